"""What an agent is told when it is sent back. Claude Code cuts a hook's output at 10,000 characters."""

from collections.abc import Iterator, Sequence

from spike_hooks.model import Finding, Json
from spike_hooks.render.gate import finding_lines, remedy
from spike_hooks.render.output import printable
from spike_hooks.render.receipt import receipt_lines

_MOST_CHARACTERS = 8000
_LONGEST_LINE = 500
_WAY_OUT = (
    "Fix this if you honestly can. If you cannot, or you think it is wrong, stop and tell the owner. "
    "Do not weaken a test, edit the harness or switch the hooks off."
)


def _problems(findings: Sequence[Finding], receipts: Sequence[Json]) -> Iterator[str]:
    if findings:
        yield "spike-hooks: the gate kills your work as it is."
        yield from finding_lines(findings, most=12)
        yield f"KILL: {remedy(findings)}"
    for receipt in reversed(receipts):
        yield from receipt_lines(receipt)


def send_back_lines(findings: Sequence[Finding], receipts: Sequence[Json]) -> Iterator[str]:
    size = 0
    for problem in _problems(findings, receipts):
        line = printable(problem)[:_LONGEST_LINE]
        size += len(line) + 1
        if size > _MOST_CHARACTERS:
            yield "... and more"
            break
        yield line
    yield _WAY_OUT
