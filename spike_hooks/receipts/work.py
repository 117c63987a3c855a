"""All that was done here since the work left its base, judged as one patch: a later test settles an earlier line."""

import time
from contextlib import suppress
from typing import NamedTuple

from spike_hooks.errors import SpikeError
from spike_hooks.git import history
from spike_hooks.git.files import TreeFiles
from spike_hooks.git.operations import is_ancestor
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.model import SHORT_BUDGET, GateResult, Json, gaps, to_json
from spike_hooks.policy import Policy
from spike_hooks.project.detect import test_command
from spike_hooks.project.paths import classify, is_test_module
from spike_hooks.project.trace import Trace
from spike_hooks.receipts.backlog import seconds_to_verdict
from spike_hooks.receipts.evaluate import Submission, evaluate
from spike_hooks.receipts.reasons import Reasons
from spike_hooks.receipts.worker import detached_environment
from spike_hooks.record.trial import Selection
from spike_hooks.store import queue, runs

# Older commits and verdicts are about other work than this agent's.
STALE_AFTER = 12 * 3600
# Somebody is waiting: no run may take longer than the first, nor all of them than the second.
_QUICK_SECONDS = 20
_LONGEST_SECONDS = 60


class Work(NamedTuple):
    base: str
    head: str
    receipts: list[Json]  # of its commits, newest first
    is_pending: bool  # some commit has none yet


class Standing(NamedTuple):
    """Where the work stands. It is advice for its author, and no receipt."""

    verdict: str = ""
    reason: str = ""
    places: tuple[Json, ...] = ()  # those of the reading list that a test could settle
    is_whole_suite: bool = True


def recent_work(repo: Repo, head: str) -> Work:
    """Back from `head` through the commits that were lately made here, but not past the default branch."""
    fork = head
    with suppress(SpikeError):
        fork = history.merge_base(repo, history.default_branch(repo), head)
    queued = {job.commit: job.bases[0] for job in queue.pending_jobs(repo) if job.bases}
    oldest = time.strftime(runs.TIME_FORMAT, time.gmtime(time.time() - STALE_AFTER))
    base, receipts, is_pending = head, [], False
    while base != fork or fork == head:
        if base in queued:
            base, is_pending = queued.pop(base), True
            continue
        receipt = runs.read_outcome(repo, queue.run_of(repo, base))
        if not receipt or receipt["base"] in (None, base) or receipt["time"] < oldest:
            break
        receipts.append(receipt)
        base = receipt["base"]
    has_merged_fork = fork != head and is_ancestor(repo, base, fork)
    return Work(fork if has_merged_fork else base, head, receipts, is_pending)


def _still_open(repo: Repo, receipt: Json, tree: str, policy: Policy) -> list[Json]:
    """A receipt's places that no later work can have settled."""
    since = {change.path for change in repo.changes(receipt["tree"], tree)}
    has_new_tests = any(classify(path, policy) == "test" for path in since)
    return [] if has_new_tests else [place for place in gaps(receipt) if place["path"] not in since]


def by_receipts(repo: Repo, work: Work, tree: str, policy: Policy) -> tuple[Standing, bool]:
    """What the receipts say of `work` as it is in `tree`, and whether that is the whole answer."""
    changed = {change.path for change in repo.changes(repo.tree_of(work.base), tree)}
    listing = list(filter(gaps, work.receipts))
    still_open = [place for receipt in listing for place in _still_open(repo, receipt, tree, policy)]
    reasons = Reasons(repo, tree, (work.base,), work.head if still_open else None)
    places = tuple(place for place in still_open if place["path"] in changed and not reasons.about(place))
    # A later commit's list may hold what only takes an earlier one back.
    are_all = all(receipt["base"] == work.base and list(gaps(receipt)) == still_open for receipt in listing)
    verdict = listing[0]["verdict"] if listing and len(work.receipts) == 1 else ""
    return Standing(verdict, places=places), not changed or (are_all and not work.is_pending)


def _own_tests(patch: Patch, policy: Policy) -> Selection | None:
    """The test files that the patch adds or edits, if the test command leads to a runner that can run them alone."""
    files = tuple(change.path for change in patch.changes if change.new and is_test_module(change.path))
    trace = Trace(patch.repo, TreeFiles(patch.repo, patch.tree), test_command(patch.repo, patch.tree, policy))
    has_runner = any(step.runs_tests for steps in trace.steps.values() for step in steps)
    return Selection(files=files) if files and has_runner else None


def by_trials(repo: Repo, work: Work, tree: str, policy: Policy) -> Standing | None:
    """Judge it now. A slow suite is left to the worker, and the work's own tests stand in. None: they tell nothing."""
    patch = Patch(repo, repo.tree_of(work.base), tree)
    is_quick = not work.is_pending and all(seconds_to_verdict(repo, it) < _QUICK_SECONDS for it in work.receipts)
    own = None if is_quick else _own_tests(patch, policy)
    if not (is_quick or own):
        return None
    submission = Submission(
        patch,
        (work.base,),
        policy._replace(timeout=min(policy.timeout, _QUICK_SECONDS)),
        detached_environment(repo),
        runs.run_dir(repo, runs.new_id()),
        work.head,
        gate=GateResult(work.base, tree),  # It has just passed this tree.
        budget=SHORT_BUDGET,
        is_advice=True,
        suite=own,
        deadline=time.monotonic() + _LONGEST_SECONDS,
    )
    _, guard, reading = evaluate(submission)
    places = gaps({"verdict": guard.verdict, "read": to_json(reading.read)})
    return None if guard.verdict == "inconclusive" else Standing(guard.verdict, guard.reason, places, is_quick)
