"""Results, as frozen data.

They are named tuples because importing `dataclasses` costs a tenth of the gate's whole budget.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

SCHEMA = 1
# The seconds that variants may take in a hook or a plain `receipt`.
SHORT_BUDGET = 15.0

Verdict = Literal["accepted", "weak", "unguarded", "failed", "killed", "skipped", "inconclusive"]
GOOD_VERDICTS = ("accepted", "skipped")
FAILING_VERDICTS = ("failed", "inconclusive")

FlagKind = Literal[
    "test-deleted",
    "test-skipped",
    "assertion-removed",
    "expectation-rewritten",
    "dependency-added",
    "network-call",
    "suppression-added",
    "test-special-cased",
    "error-swallowed",
    "import-undeclared",
    "gate-bypassed",
    "sealed",
]

PathClass = Literal["test", "docs", "source"]
Json = dict[str, Any]

# Told in a few words what a slow job is about to do.
Progress = Callable[[str], None]


def silent(_step: str) -> None:
    """The `Progress` of a job that nobody watches."""


class Finding(NamedTuple):
    """One reason to kill. `message` says where things stand and, where it helps, what to do."""

    check: Literal["names", "harness", "snapshot"]
    rule: str
    path: str
    line: int
    name: str
    message: str


class Removed(NamedTuple):
    """A definition that a patch took away."""

    module: str
    name: str


class Flag(NamedTuple):
    """Something that a reviewer should look at. It changes no verdict."""

    kind: FlagKind
    path: str
    detail: str


class Hunk(NamedTuple):
    """One source hunk; `line` is its first line in the patched file."""

    path: str
    line: int
    status: Literal["guarded", "unguarded", "unknown"]


# Why lines are left to a reviewer, the weightiest first.
ReadKind = Literal[
    "edge",
    "migration",
    "route",
    "always",
    "checks",
    "agent-rules",
    "test-changed",
    "dependency",
    "not-run",
    "unproven",
    "unknown",
    "other",
]
# Why lines need no reviewer.
AccountedKind = Literal["proven", "inert", "equal", "new-test", "prose"]


class ToRead(NamedTuple):
    """One place on the reading list. `lines` counts added and removed lines."""

    path: str
    line: int
    lines: int
    kind: ReadKind
    detail: str
    last_line: int | None = None  # of the new file
    variant: dict[str, str] | None = None  # the one that no test noticed, as "from" and "to"
    # A call that shows the line's fault, and what it does with the patch and on the base.
    call: str | None = None
    now: str | None = None
    before: str | None = None
    claim: str | None = None  # the author's reason why the line cannot matter


class Region(NamedTuple):
    """Changed lines of one file that share their kind. A binary, a link, a mode or a move has a region of no lines."""

    path: str  # in the patched tree, unless the patch deletes it
    added: tuple[int, ...]  # line numbers in the patched file
    removed: tuple[int, ...]  # line numbers in the base's file
    kind: ReadKind | AccountedKind
    detail: str = ""  # for `proven`, the test that fails without these lines; for `equal`, the step


class Reading(NamedTuple):
    """Every changed line is in exactly one region, and `read` lists the regions that are not accounted for."""

    read: tuple[ToRead, ...] = ()
    regions: tuple[Region, ...] = ()
    hunks: tuple[Hunk, ...] | None = None  # None: no hunk was undone

    @property
    def changed_lines(self) -> int:
        return sum(len(region.added) + len(region.removed) or 1 for region in self.regions)


class Edit(NamedTuple):
    """A piece of the harness going from one digest to another. None means absent; `part` is "" for a whole file."""

    path: str
    part: str
    before: str | None
    after: str | None
    # The file's blobs. With them, an edit of a part can be found again in another version of the file.
    blob_before: str | None = None
    blob_after: str | None = None


class GateResult(NamedTuple):
    base: str | None
    tree: str
    findings: tuple[Finding, ...] = ()
    removed: tuple[Removed, ...] = ()
    notices: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()  # what the harness findings are about
    # Paths that ship only under a seal, or only because they adopt spike-hooks.
    sealed: tuple[str, ...] = ()
    adopted: tuple[str, ...] = ()

    @property
    def killed(self) -> bool:
        return bool(self.findings)


class GuardResult(NamedTuple):
    verdict: Verdict
    reason: str
    test: str = ""
    test_rc: int | None = None
    guard_rc: int | None = None
    fail_to_pass: tuple[str, ...] = ()
    flags: tuple[Flag, ...] = ()
    known_failures: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


AttemptResult = Literal["won", "lost", "discarded"]


class Attempt(NamedTuple):
    """A receipt's place in a spike, with enough of the spike's rules to report on it from the ledger alone."""

    spike: str
    number: int
    counted: bool
    why_not: str | None
    label: str
    budget: int
    judge: str
    hypothesis: str
    task: str
    replaces: tuple[str, ...]
    step: int = 0  # orders the receipts of one attempt, whose latest decides
    agent: str | None = None
    agent_seconds: float | None = None
    fix: str | None = None  # the past commit whose tests judge it
    result: AttemptResult | None = None  # None: not judged yet
    cause: str = ""


class Problem(NamedTuple):
    """Something that `status` found wrong."""

    problem: str
    remedy: str


def gaps(receipt: Json) -> tuple[Json, ...]:
    """The places on a receipt's reading list that a test could settle, and that their author has not explained."""
    # Of work that no test proves at all, we know that much even where its lines could not be asked about.
    kinds = ("edge", "not-run", "unproven", *(["unknown"] if receipt.get("verdict") in ("unguarded", "weak") else []))
    return tuple(place for place in receipt.get("read", ()) if place["kind"] in kinds and "claim" not in place)


def to_json(value: Any) -> Any:
    """Turn nested results into what `json.dumps` writes as objects and arrays."""
    if isinstance(value, ToRead):
        value = {key: item for key, item in value._asdict().items() if item is not None}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value
