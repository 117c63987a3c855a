"""What happened in the demo."""

from collections.abc import Iterator, Sequence

from spike_hooks.demo.play import Played
from spike_hooks.render.tables import text_table


def _row(played: Played) -> tuple[object, ...]:
    result = played.result if played.is_as_expected else f"{played.result} (EXPECTED {played.expected})"
    return played.patch, played.test_rc, played.gate_rc, "made" if played.committed else "stopped", result


def demo_lines(rows: Sequence[Played], report: str) -> Iterator[str]:
    yield from text_table(("patch", "tests exit", "gate exit", "commit", "result"), map(_row, rows))
    yield from ("", "A short spike: two proven fixes, and one attempt that the gate stops.", *report.splitlines())
