"""What an agent is told at the end of its turn. Claude Code cuts a hook's output at 10,000 characters."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spike_hooks.model import GOOD_VERDICTS, Finding, Json
from spike_hooks.render.gate import finding_lines, notice_lines, remedy
from spike_hooks.render.output import printable
from spike_hooks.render.receipt import receipt_lines

_MOST_CHARACTERS = 8000
_LONGEST_LINE = 500
_WAY_OUT = (
    "Fix this if you honestly can. If you cannot, or you think it is wrong, stop and tell the owner. "
    "Do not weaken a test, edit the harness or switch the hooks off."
)
_ONLY_UNTESTED = (
    "No test runs these new lines, so a person will have to read them. Add a test where one is worth having, or "
    "remove what is not needed. Otherwise say why, and finish: you will not be asked about them again."
)
_TO_A_SUBAGENT = "If this is not your work, change nothing: mention it in your answer, and finish."


class AgentReport(NamedTuple):
    """What one worktree has to tell."""

    findings: Sequence[Finding] = ()
    receipts: Sequence[Json] = ()
    notices: Sequence[str] = ()

    @property
    def sends_back(self) -> bool:
        return bool(self.findings or self.receipts)


def _problems(report: AgentReport) -> Iterator[str]:
    if report.findings:
        yield "spike-hooks: the gate kills your work as it is."
        yield from finding_lines(report.findings, most=12)
        yield f"KILL: {remedy(report.findings)}"
    for receipt in reversed(report.receipts):
        yield from receipt_lines(receipt)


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
    is_bad = any(receipt["verdict"] not in GOOD_VERDICTS for report in reports for receipt in report.receipts)
    yield _WAY_OUT if is_bad or any(report.findings for report in reports) else _ONLY_UNTESTED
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
