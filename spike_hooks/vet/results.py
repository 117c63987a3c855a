"""What vetting finds."""

from typing import Literal, NamedTuple

from spike_hooks.model import Finding, Flag, Hunk, Verdict

# Best first. `error` is no verdict on the branch: it could not be judged.
BranchVerdict = Literal["ship", "review", "error", "kill"]
BRANCH_VERDICTS: tuple[BranchVerdict, ...] = ("ship", "review", "error", "kill")


class Assessment(NamedTuple):
    """Of one tree against its base: a whole branch, or one commit."""

    verdict: BranchVerdict
    reason: str
    findings: tuple[Finding, ...] = ()
    flags: tuple[Flag, ...] = ()
    notices: tuple[str, ...] = ()
    guard: Verdict | None = None  # None: no tests were run
    test_rc: int | None = None
    guard_rc: int | None = None
    fail_to_pass: tuple[str, ...] = ()
    hunks: tuple[Hunk, ...] | None = None
    diff_lines: int = 0
    files: int = 0
    conflicts: tuple[str, ...] = ()
    logs: str | None = None


class CommitResult(NamedTuple):
    commit: str
    subject: str
    assessment: Assessment


class Claim(NamedTuple):
    """What the author's receipt, a git note, says of one commit."""

    commit: str
    verdict: str
    rewritten: bool  # the receipt was made for an earlier form of the commit
    contradiction: str | None


class BranchResult(NamedTuple):
    branch: str
    assessment: Assessment
    commit: str | None = None
    merge_base: str | None = None
    merged: str | None = None  # a commit of the branch on today's base, or its tip if they conflict
    commits: tuple[CommitResult, ...] = ()
    claims: tuple[Claim, ...] = ()


class Pair(NamedTuple):
    branches: tuple[str, str]
    kind: Literal["conflict", "names"]
    conflicts: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


class Vetting(NamedTuple):
    base: str
    base_name: str
    branches: tuple[BranchResult, ...]
    pairs: tuple[Pair, ...]
    notices: tuple[str, ...] = ()

    @property
    def worst(self) -> BranchVerdict:
        return max((result.assessment.verdict for result in self.branches), key=BRANCH_VERDICTS.index, default="ship")
