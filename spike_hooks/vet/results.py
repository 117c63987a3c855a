"""What vetting finds."""

from collections import defaultdict
from typing import Literal, NamedTuple

from spike_hooks.model import Finding, Flag, Hunk, Reading, ToRead, Verdict

# Best first. `error` is no verdict on the branch: it could not be judged.
BranchVerdict = Literal["ship", "review", "error", "kill"]
BRANCH_VERDICTS: tuple[BranchVerdict, ...] = ("ship", "review", "error", "kill")


class Compared(NamedTuple):
    """The two trees that were judged, and the account of the lines between them, numbered as in those trees."""

    base: str
    tree: str
    reading: Reading


class EqualStep(NamedTuple):
    """One step of a refactor, and all that it accounts for."""

    detail: str
    lines: int
    files: int


class Assessment(NamedTuple):
    """Of one tree against its base: a whole branch, or one commit. Locations are those of the branch's own files."""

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
    read: tuple[ToRead, ...] = ()
    changed_lines: int = 0
    known_failures: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    seen: tuple[ToRead, ...] = ()  # what `--since` took out of `read`
    compared: Compared | None = None

    @property
    def lines_to_read(self) -> int:
        return min(sum(place.lines or 1 for place in self.read), self.changed_lines)

    @property
    def equal(self) -> list[EqualStep]:
        """The largest first."""
        steps = defaultdict(list)
        for region in self.compared.reading.regions if self.compared else ():
            if region.kind == "equal":
                steps[region.detail].append(region)
        found = (
            EqualStep(detail, Reading(regions=tuple(regions)).changed_lines, len({region.path for region in regions}))
            for detail, regions in steps.items()
        )
        return sorted(found, key=lambda step: -step.lines)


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
    sealed: tuple[str, ...] = ()  # paths that the receipt let through because the owner had sealed them


class BranchResult(NamedTuple):
    branch: str
    assessment: Assessment
    commit: str | None = None
    merge_base: str | None = None
    merged: str | None = None  # a commit of the branch on today's base, or its tip if they conflict
    commits: tuple[CommitResult, ...] = ()
    claims: tuple[Claim, ...] = ()
    subject: str = ""  # of the commit that says what the branch is for
    subjects: tuple[str, ...] = ()  # of all its commits, oldest first
    without_notes: tuple[str, ...] = ()  # the commits that have no note, if others have one


class BranchPair(NamedTuple):
    branches: tuple[str, str]
    kind: Literal["conflict", "names"]
    conflicts: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


class Step(NamedTuple):
    """What `vet` is about to do."""

    doing: str
    done: int
    branches: int
    seconds_left: float  # 0: not known


class Vetting(NamedTuple):
    base: str
    base_name: str
    branches: tuple[BranchResult, ...]
    pairs: tuple[BranchPair, ...]
    notices: tuple[str, ...] = ()
    sandbox: bool = False
    confinement: str = "none"
    since: str | None = None  # the commit of the earlier look
    interrupted_by: int | None = None  # the signal that ended it before all was judged

    @property
    def worst(self) -> BranchVerdict:
        return max((result.assessment.verdict for result in self.branches), key=BRANCH_VERDICTS.index, default="ship")
