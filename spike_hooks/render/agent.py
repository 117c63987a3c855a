"""What an agent is told at the end of its turn. Claude Code cuts a hook's output at 10,000 characters."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spike_hooks.model import Finding, Json
from spike_hooks.receipts.reasons import trailer
from spike_hooks.receipts.work import Standing
from spike_hooks.render.gate import finding_lines, notice_lines, remedy
from spike_hooks.render.output import printable
from spike_hooks.render.receipt import gap_line, receipt_lines

_MOST_CHARACTERS = 8000
_LONGEST_LINE = 500
_WAY_OUT = (
    "Fix this if you honestly can. If you cannot, or you think it is wrong, stop and tell the owner. "
    "Do not weaken a test, edit the harness or switch the hooks off."
)
_HOW_TO_SETTLE = (
    "A test counts if it checks what the code does for its callers; one that mirrors or inspects the code settles "
    "nothing. Do not change working code to quiet this. Saying why is just as good, and the reviewer sees it beside "
    "the line. Give one trailer for each line, on any commit:"
)
_ONLY_OWN_TESTS = "To spare you the wait for the suite, only the test files that you added or edited were asked."
_COMPARISONS = {"<", "<=", ">", ">="}
_LONGEST_QUOTE = 80
_TO_A_SUBAGENT = "If this is not your work, change nothing: mention it in your answer, and finish."


class AgentReport(NamedTuple):
    """What one worktree has to tell."""

    findings: Sequence[Finding] = ()
    failures: Sequence[Json] = ()  # receipts
    standing: Standing = Standing()  # each of its places also has the line's `code`
    notices: Sequence[str] = ()

    @property
    def must_fix(self) -> bool:
        return bool(self.findings or self.failures) or self.standing.verdict == "failed"

    @property
    def sends_back(self) -> bool:
        return self.must_fix or bool(self.standing.places)


def _advice(place: Json) -> str:
    if "call" in place:
        return "Add a test of what that call should do"
    is_boundary = set(place.get("variant", {"": ""}).values()) <= _COMPARISONS
    return "Add a test at the boundary" if is_boundary else "Add a test that fails if this is wrong"


def _problems(report: AgentReport) -> Iterator[str]:
    standing = report.standing
    if report.findings:
        yield "spike-hooks: the gate kills your work as it is."
        yield from finding_lines(report.findings, most=12)
        yield f"KILL: {remedy(report.findings)}"
    for receipt in reversed(report.failures):
        yield from receipt_lines(receipt)
    if standing.verdict == "failed":
        yield f"spike-hooks: failed: {standing.reason}"
    elif standing.places:
        verdict = f" It is {standing.verdict} so far." if standing.verdict in ("unguarded", "weak") else ""
        yield f"spike-hooks: no test pins these places in your work, so a person would have to read them.{verdict}"
        for place in standing.places:
            yield f"{gap_line(place)[: _LONGEST_LINE - 100]}. {_advice(place)}, or say why it cannot matter."
        if not standing.is_whole_suite:
            yield _ONLY_OWN_TESTS


def _how_to_settle(place: Json) -> Iterator[str]:
    example = trailer(place["path"], place["code"].partition(" --")[0][:_LONGEST_QUOTE], "YOUR REASON")
    yield _HOW_TO_SETTLE
    yield printable(f"  git commit --allow-empty -m 'Explain an untested line' --trailer {shlex.quote(example)}")
    yield "You will not be asked about these places again."


def send_back_lines(reports: Sequence[AgentReport], is_subagent: bool) -> Iterator[str]:
    """Nothing if the agent may stop."""
    problems = [problem for report in reports for problem in _problems(report)]
    if not problems:
        return
    size = 0
    for problem in (*problems, *(line for report in reports for line in notice_lines(report.notices))):
        line = printable(problem)[:_LONGEST_LINE]
        size += len(line) + 1
        if size > _MOST_CHARACTERS:
            yield "... and more"
            break
        yield line
    if any(report.must_fix for report in reports):
        yield _WAY_OUT
    else:
        yield from _how_to_settle(next(place for report in reports for place in report.standing.places))
    if is_subagent:
        yield _TO_A_SUBAGENT


def send_back_reply(agent: str, lines: Sequence[str]) -> Json:
    """Cursor reads `followup_message` from a hook in its own file, and `decision` from one in Claude Code's."""
    reason = "\n".join(lines)
    return {"decision": "block", "reason": reason} | ({"followup_message": reason} if agent == "cursor" else {})


def notice_reply(agent: str, notices: Sequence[str]) -> Json:
    """For the person, who sees nothing of stderr."""
    message = "\n".join(f"spike-hooks: {printable(notice)}" for notice in notices)[:_MOST_CHARACTERS]
    return {"type": "progress", "message": message} if agent == "copilot" else {"systemMessage": message}
