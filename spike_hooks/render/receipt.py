"""Receipts, as the ledger holds them. A line may have only the first ten fields."""

from collections.abc import Iterator, Sequence

from spike_hooks.invocation import suggest
from spike_hooks.model import GOOD_VERDICTS, Finding, Json, gaps
from spike_hooks.render.gate import finding_lines, notice_lines
from spike_hooks.render.output import plural

_MOST_LISTED = 5


def verdict_of(receipt: Json) -> str:
    return str(receipt.get("verdict") or ("accepted" if receipt["accepted"] else "rejected"))


def _subject(receipt: Json) -> str:
    return str(receipt.get("commit") or "uncommitted")[:11]


def flag_line(flag: Json) -> str:
    place = f"{flag['path']}: " if flag["path"] else ""
    return f"flag {flag['kind']}: {place}{flag['detail']}"


def attempt_note(receipt: Json) -> str:
    attempt = receipt.get("attempt")
    if not attempt:
        return ""
    if attempt["counted"]:
        place = f"attempt {attempt['number']} of {attempt['budget']}"
        return f"{place}, {attempt['result']} as it stands" if attempt.get("result") else place
    return f"not counted in the spike: {attempt['why_not']}"


def listed(lines: Sequence[str], most: int | None, noun: str) -> Iterator[str]:
    """The first few lines, and how many more there are."""
    yield from lines[:most]
    if most is not None and len(lines) > most:
        yield f"... and {plural(len(lines) - most, f'more {noun}')}"


def proof_lines(tests: Sequence[str], most: int | None = _MOST_LISTED) -> Iterator[str]:
    return listed([f"fails without the patch: {test}" for test in tests], most, "test")


def set_aside_lines(
    known_failures: Sequence[str], flaky: Sequence[str], most: int | None = _MOST_LISTED
) -> Iterator[str]:
    """The tests that had no say in the verdict."""
    yield from listed([f"known failure, also on the base: {test}" for test in known_failures], most, "known failure")
    yield from listed([f"flaky on the base: {test}" for test in flaky], most, "flaky test")


def place_line(place: Json) -> str:
    size = f", {plural(place['lines'], 'line')}" if place["lines"] else ""
    return f"{place['path']}:{place['line']}: {place['kind']}{size}: {place['detail']}"


def place_remarks(place: Json) -> Iterator[str]:
    """What a place holds besides its sentence."""
    if (call := place.get("call")) and call not in place["detail"]:
        yield f"`{call}` shows a difference. Now: {place.get('now')}. On the base: {place.get('before')}."
    if claim := place.get("claim"):
        yield f"the author's claim, not checked: {claim}"


def gap_line(place: Json) -> str:
    return f"{place['path']}:{place['line']}: {place['detail'].removesuffix('.')}"


def _hunk_lines(hunks: Sequence[Json]) -> Iterator[str]:
    doubtful = [hunk for hunk in hunks if hunk["status"] != "guarded"]
    yield from (f"{hunk['status']} hunk: {hunk['path']}:{hunk['line']}" for hunk in doubtful)
    if hunks:
        yield f"{len(hunks) - len(doubtful)} of {plural(len(hunks), 'hunk')} guarded"


def _details(receipt: Json, in_full: bool) -> Iterator[str]:
    most = None if in_full else _MOST_LISTED
    if len(findings := receipt.get("findings", ())) > 1:
        yield from finding_lines([Finding(*map(found.__getitem__, Finding._fields)) for found in findings])
    yield from notice_lines(receipt.get("notices", ()))
    if len(tests := receipt.get("fail_to_pass", ())) > 1 or any(test not in _headline(receipt) for test in tests):
        yield from proof_lines(tests, most)
    yield from set_aside_lines(receipt.get("known_failures", ()), receipt.get("flaky", ()), most)
    yield from map(flag_line, receipt.get("flags", ()))
    yield from _hunk_lines(receipt.get("hunks", ()))
    if in_full:
        yield from (f"to read: {place_line(place)}" for place in receipt.get("read", ()))
    else:
        yield from listed([gap_line(place) for place in gaps(receipt)], most, "place")
    if note := attempt_note(receipt):
        yield note


def _headline(receipt: Json) -> str:
    return f"{verdict_of(receipt)} {_subject(receipt)}: {receipt.get('reason', '')}"


def receipt_lines(receipt: Json, lead: str = "") -> Iterator[str]:
    """What a hook, or `receipt`, says about a new receipt."""
    yield f"spike-hooks: {lead}{_headline(receipt)}"
    yield from (f"  {line}" for line in _details(receipt, in_full=False))
    if verdict_of(receipt) not in GOOD_VERDICTS and receipt.get("stored", True):
        yield f"  diff and logs: {suggest('show ' + receipt['run'])}"


def log_line(receipt: Json) -> str:
    kinds = dict.fromkeys(flag["kind"] for flag in receipt.get("flags", ()))
    remarks = "".join(f"[{remark}] " for remark in (attempt_note(receipt), *kinds) if remark)
    columns = f"{receipt['run']}  {verdict_of(receipt):12}  {_subject(receipt):11}  {receipt['label']}"
    return f"{columns}  {remarks}{receipt.get('reason', '')}"


def _exit_code(code: int | None) -> str:
    return "no result" if code is None else f"exit {code}"


def full_receipt_lines(receipt: Json) -> Iterator[str]:
    yield _headline(receipt)
    yield from (f"  {line}" for line in _details(receipt, in_full=True))
    facts = {
        **{name: receipt.get(name) for name in ("run", "label", "time", "commit", "base", "test")},
        "with patch": _exit_code(receipt["test_rc"]),
        "without": _exit_code(receipt["guard_rc"]),
        "size": f"{receipt['diff_lines']} diff lines; files changed: {receipt['files']}",
        "seconds": receipt["seconds"],
        "tokens": receipt["tokens"],
        "versions": ", ".join(f"{name} {version}" for name, version in receipt.get("versions", {}).items()),
    }
    yield ""
    yield from (f"{name + ':':12}{value}" for name, value in facts.items() if value not in (None, ""))
