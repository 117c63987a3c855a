"""Receipts, as the ledger holds them. A line may have only the first ten fields."""

from collections.abc import Iterator, Sequence

from spike_hooks.invocation import suggest
from spike_hooks.model import GOOD_VERDICTS, Finding, Json
from spike_hooks.render.gate import finding_lines, notice_lines
from spike_hooks.render.output import plural

_MOST_TESTS = 5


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
        return f"attempt {attempt['number']} of {attempt['budget']}"
    return f"not counted in the spike: {attempt['why_not']}"


def proof_lines(tests: Sequence[str], most: int = _MOST_TESTS) -> Iterator[str]:
    yield from (f"fails without the patch: {test}" for test in tests[:most])
    if len(tests) > most:
        yield f"... and {plural(len(tests) - most, 'more test')}"


def hunk_lines(hunks: Sequence[Json]) -> Iterator[str]:
    doubtful = [hunk for hunk in hunks if hunk["status"] != "guarded"]
    yield from (f"{hunk['status']} hunk: {hunk['path']}:{hunk['line']}" for hunk in doubtful)
    if hunks:
        yield f"{len(hunks) - len(doubtful)} of {plural(len(hunks), 'hunk')} guarded"


def _details(receipt: Json, most_tests: int) -> Iterator[str]:
    if len(findings := receipt.get("findings", ())) > 1:
        yield from finding_lines([Finding(*map(found.__getitem__, Finding._fields)) for found in findings])
    yield from notice_lines(receipt.get("notices", ()))
    if len(tests := receipt.get("fail_to_pass", ())) > 1 or any(test not in _headline(receipt) for test in tests):
        yield from proof_lines(tests, most_tests)
    yield from map(flag_line, receipt.get("flags", ()))
    yield from hunk_lines(receipt.get("hunks", ()))
    if note := attempt_note(receipt):
        yield note


def _headline(receipt: Json) -> str:
    return f"{verdict_of(receipt)} {_subject(receipt)}: {receipt.get('reason', '')}"


def receipt_lines(receipt: Json, lead: str = "") -> Iterator[str]:
    """What a hook, or `receipt`, says about a new receipt."""
    yield f"spike-hooks: {lead}{_headline(receipt)}"
    yield from (f"  {line}" for line in _details(receipt, _MOST_TESTS))
    if verdict_of(receipt) not in GOOD_VERDICTS:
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
    yield from (f"  {line}" for line in _details(receipt, len(receipt.get("fail_to_pass", ()))))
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
