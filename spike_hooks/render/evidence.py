"""A receipt with its diff and its logs."""

import re
from collections.abc import Iterator, Mapping, Sequence

from spike_hooks.git.diff import spans
from spike_hooks.model import Json
from spike_hooks.render.receipt import full_receipt_lines

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_MARGIN = len("unguarded")


def text_lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _with_statuses(diff: Sequence[str], hunks: Sequence[Json]) -> Iterator[str]:
    """The diff with each hunk's status in the margin of its changed lines."""
    statuses = {(hunk["path"], hunk["line"]): hunk["status"] for hunk in hunks}
    margins = {row: statuses.get((span.path, span.line), "") for span in spans(diff) for row in span.rows}
    return (f"{margins.get(row, ''):{_MARGIN}} | {line}" for row, line in enumerate(diff))


def evidence_lines(receipt: Json, diff: str | None, logs: Mapping[str, str]) -> Iterator[str]:
    yield from full_receipt_lines(receipt)
    yield from ("", "== diff")
    if diff is None:
        yield "(not kept in this clone)"
    elif receipt.get("hunks"):
        yield from _with_statuses(text_lines(diff), receipt["hunks"])
    else:
        yield from text_lines(diff)
    for name, log in logs.items():
        yield from ("", f"== log: {name}")
        yield from text_lines(_COLOUR.sub("", log))
