"""The gate's result."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from spike_hooks.invocation import suggest
from spike_hooks.model import SCHEMA, Finding, GateResult, Json
from spike_hooks.render.output import annotation, plural, warn

_MOST_FINDINGS = 40
_QUIET_SECONDS = 2
_SECONDS_BETWEEN_REMINDERS = 10


@contextmanager
def still_checking() -> Iterator[None]:
    """Show that a slow gate is alive. A compiler can take a minute, and agents cut off a hook that seems to hang."""
    done, started = threading.Event(), time.monotonic()

    def remind() -> None:
        pause = _QUIET_SECONDS
        while not done.wait(pause):
            warn(f"still checking names and the harness ({time.monotonic() - started:.0f} s) ...")
            pause = _SECONDS_BETWEEN_REMINDERS

    reminder = threading.Thread(target=remind, daemon=True)
    reminder.start()
    try:
        yield
    finally:
        done.set()
        reminder.join()


def gate_json(result: GateResult) -> Json:
    return {
        "schema": SCHEMA,
        "verdict": "kill" if result.killed else "ship",
        "base": result.base,
        "tree": result.tree,
        "findings": result.findings,
        "removed": result.removed,
        "notices": result.notices,
    }


def finding_lines(findings: Sequence[Finding], most: int = _MOST_FINDINGS) -> Iterator[str]:
    for found in findings[:most]:
        yield f"{found.path}:{found.line}: {found.message}"
    if len(findings) > most:
        yield f"... and {len(findings) - most} more; --json lists them all"


def remedy(findings: Sequence[Finding]) -> str:
    """What an agent should do about these findings."""
    names = [found for found in findings if found.check == "names"]
    harness = [found for found in findings if found.check == "harness"]
    steps = []
    if any(found.check == "snapshot" for found in findings):
        steps.append(f"No snapshot: run `{suggest('snapshot')}`.")
    if names:
        steps.append(f"{plural(len(names), 'unresolved name')}: update each use, or restore the definition.")
    if harness:
        steps.append(f"{plural(len(harness), 'harness edit')}: revert, or stop and ask the owner.")
    if harness or any(found.rule == "outstanding" for found in names):
        steps.append(f"Only the owner may accept this, with `{suggest('seal')}`.")
    return " ".join(steps)


def notice_lines(notices: Sequence[str]) -> Iterator[str]:
    return (f"notice: {notice}" for notice in notices)


def red_test_notices(findings: Sequence[Finding]) -> Iterator[str]:
    yield from finding_lines(findings, most=5)
    if findings:
        yield (
            "a red test may come first, so this commit goes in. Write the code next: until these names exist, "
            "this commit's receipt, `check` and `vet` say kill"
        )


def about(seconds: float | None) -> str:
    """How long the pending receipts will take, as an aside; nothing if that is not known."""
    if not seconds:
        return ""
    return f" (about {max(1, round(seconds))} s)" if seconds < 90 else f" (about {round(seconds / 60)} min)"


def verdict_line(result: GateResult) -> str:
    if result.killed:
        return f"KILL: {remedy(result.findings)}"
    harness = (
        "harness change sealed" if result.sealed else "spike-hooks adopted" if result.adopted else "harness intact"
    )
    return f"SHIP: no new unresolved name, {harness}"


def gate_lines(result: GateResult) -> Iterator[str]:
    yield from notice_lines(result.notices)
    yield from finding_lines(result.findings)
    yield verdict_line(result)


def finding_annotation(title: str, found: Finding, level: str = "error") -> str:
    return annotation(level, title, found.message, found.path, found.line)


def gate_annotations(result: GateResult) -> Iterator[str]:
    yield from (annotation("notice", "spike-hooks", notice) for notice in result.notices)
    yield from (finding_annotation(f"spike-hooks: {found.rule}", found) for found in result.findings)
    yield verdict_line(result)
