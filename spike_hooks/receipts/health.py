"""Is the clone's record whole: the snapshot, the chain of receipts, and a receipt for every commit made here?"""

import time
from collections.abc import Iterator
from typing import NamedTuple

from spike_hooks.errors import SpikeError
from spike_hooks.gate.clone_state import CloneState, trusted_policy
from spike_hooks.gate.gate import run_gate
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import suggest
from spike_hooks.local.audit import commits_owed_a_receipt
from spike_hooks.local.snapshot import clone_state
from spike_hooks.model import Problem
from spike_hooks.project.detect import test_command
from spike_hooks.receipts import worker
from spike_hooks.receipts.backlog import expected_seconds
from spike_hooks.store.ledger import read_ledger
from spike_hooks.store.queue import is_settled, is_waived, pending_jobs
from spike_hooks.store.snapshot import read_mark, read_snapshot
from spike_hooks.trials.confinement.choice import for_commits

_MOST_LISTED = 5
_WORKER_START_SECONDS = 2


class Health(NamedTuple):
    snapshot: str  # "ok", "lost" or "none"
    test: str | None
    receipts: int
    pending: int
    pending_seconds: float | None  # about how long those will take
    unreceipted: tuple[str, ...]
    problems: tuple[Problem, ...]
    confinement: str = "none"  # of the variants that hooks run
    no_fence: str = ""


def _read_chain(repo: Repo) -> tuple[list[str], list[Problem]]:
    """The commit of each receipt, and where the ledger is damaged."""
    commits, problems = [], []
    previous = None
    for line in read_ledger(repo):
        if line.receipt is None:
            remedy = "readers skip it, and it is safe to delete"
            problems.append(Problem(f"damaged ledger line {line.where}: {line.problem}", remedy))
            continue
        commits.append(str(line.receipt.get("commit")))
        if line.receipt.get("prev", previous) != previous:
            cause = f"the `prev` chain is broken at {line.where}: the line before it was edited or removed"
            problems.append(Problem(cause, f"trust no receipt before it; `{suggest('vet')}` recomputes a branch"))
        previous = line.digest
    return commits, problems[:_MOST_LISTED]


def _outstanding(repo: Repo, state: CloneState, head: str | None) -> Iterator[Problem]:
    if head and state.bypasses:
        result = run_gate(repo, (head,), repo.tree_of(head), trusted_policy(repo, state, (head,)), state)
        for found in result.findings[:_MOST_LISTED]:
            remedy = f"fix it, or the owner runs `{suggest('seal')}`"
            yield Problem(f"outstanding: {found.path}:{found.line}: {found.message}", remedy)


def _is_abandoned(repo: Repo) -> bool:
    """A worker that a commit has just started needs a moment to take its lock."""
    deadline = time.monotonic() + _WORKER_START_SECONDS
    while pending_jobs(repo) and not worker.is_running(repo):
        if time.monotonic() > deadline:
            return True
        time.sleep(0.1)
    return False


def check_health(repo: Repo) -> Health:
    mark, head = read_mark(repo), repo.head()
    state = clone_state(repo)
    pending = pending_jobs(repo)
    commits, problems = _read_chain(repo)
    snapshot = "none" if mark is None else "ok" if read_snapshot(repo) else "lost"
    if snapshot == "lost":
        problems.append(Problem("the snapshot is lost, so every commit is killed", f"run `{suggest('snapshot')}`"))
    test = None
    try:
        test = test_command(repo, repo.tree_of(head), trusted_policy(repo, state, (head,) if head else ()))
        problems += _outstanding(repo, state, head)
    except SpikeError as error:
        problems.append(Problem(str(error), "until then no commit can be judged"))
    if pending and _is_abandoned(repo):
        problems.append(Problem("receipts are pending, but no worker is running", f"run `{suggest('log --wait')}`"))
    in_hand = {*commits, *(job.commit for job in pending)}

    def is_dealt_with(commit: str) -> bool:
        return commit in in_hand or is_waived(repo, commit)

    owed = commits_owed_a_receipt(repo, mark, is_dealt_with, "HEAD", "--branches") if mark else []
    for commit in owed[-_MOST_LISTED:]:
        lost = "lost its receipt" if is_settled(repo, commit) else "has no receipt"
        problems.append(
            Problem(f"commit {commit[:10]} was made here and {lost}", f"run `{suggest('receipt ' + commit[:10])}`")
        )
    seconds, confinement = expected_seconds(repo, pending), for_commits(repo)
    health = Health(snapshot, test, len(commits), len(pending), seconds, tuple(owed), tuple(problems))
    return health._replace(confinement=confinement.kind, no_fence=confinement.no_fence)
