"""Fixing a spike's rules, once its suite has shown itself steady."""

import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from spike_hooks.errors import SpikeError
from spike_hooks.gate.clone_state import trusted_policy
from spike_hooks.git.operations import current_branch
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import staged_tree, working_tree
from spike_hooks.guard.suite import SuiteRun, run_suite
from spike_hooks.invocation import suggest
from spike_hooks.local.snapshot import clone_state, ensure_snapshot
from spike_hooks.model import Progress
from spike_hooks.policy import Policy
from spike_hooks.project.detect import test_command
from spike_hooks.receipts.versions import runtime_versions
from spike_hooks.spike.attempts import updating_spike
from spike_hooks.spike.pins import pin_warnings
from spike_hooks.store.files import worktree_dir
from spike_hooks.store.runs import new_id
from spike_hooks.store.spikes import Rules, Spike, all_spikes, create_spike, current_spike, save_progress

# The share of an attempt's time that one run may take: three minutes of the default eighteen.
_RUNS_PER_ATTEMPT = 6


class SpikeOptions(NamedTuple):
    hypothesis: str
    task: str
    label: str
    judge: str
    attempts: int
    minutes: float


def _refuse_second(spike: Spike | None) -> None:
    if spike and spike.is_running:
        raise SpikeError(f"a spike is running in this worktree; end it first with `{suggest('stop')}`")


def _clean_base(repo: Repo) -> str:
    head = repo.head()
    if head is None:
        raise SpikeError("a spike needs a base commit; commit the project first")
    base = repo.tree_of(head)
    if dirty := [*repo.changes(base, working_tree(repo)), *repo.changes(base, staged_tree(repo))]:
        raise SpikeError(f"the tree is dirty ({dirty[0].path}); a spike starts clean, so commit or stash your changes")
    return head


def _difference(first: SuiteRun, second: SuiteRun) -> str | None:
    for test in {**first.outcomes, **second.outcomes}:
        results = [run.outcomes.get(test, "absent") for run in (first, second)]
        if results[0] != results[1]:
            return f"{test} was {results[0]}, then {results[1]}"
    return None if first.rc == second.rc else f"exit code {first.rc}, then {second.rc}"


def _steady_suite(repo: Repo, tree: str, policy: Policy, environment: Mapping[str, str], progress: Progress) -> float:
    """Run the suite twice, and return the seconds that the quicker run took."""
    runs = []
    for number in (1, 2):
        progress(f"run {number} of 2 on the clean tree")
        log = worktree_dir(repo) / f"start-{number}.log"
        runs.append(run_suite(repo, tree, policy, environment, log))
        if runs[-1].problem:
            raise SpikeError(f"no spike can be judged by this suite: {runs[-1].problem}")
    if difference := _difference(*runs):
        raise SpikeError(f"two runs on the clean tree differ ({difference}); fix that flaky test first")
    return min(run.seconds for run in runs)


def _pace_warning(options: SpikeOptions, seconds: float) -> Iterator[str]:
    allowed = options.minutes * 60 / options.attempts / _RUNS_PER_ATTEMPT
    if seconds > allowed:
        yield (
            f"the suite is too slow for this clock: a run takes {seconds:.1f} s, and over {allowed:.1f} s "
            f"the attempts may not fit in {options.minutes:g} minutes"
        )


def start_spike(
    repo: Repo, options: SpikeOptions, environment: Mapping[str, str], progress: Progress
) -> tuple[Rules, list[str]]:
    """Returns the rules as stored, and any warnings."""
    _refuse_second(current_spike(repo))
    base = _clean_base(repo)
    snapshot = ensure_snapshot(repo)
    policy = trusted_policy(repo, clone_state(repo), (base,))
    test = test_command(repo, snapshot.tree, policy)
    seconds = _steady_suite(repo, snapshot.tree, policy, environment, progress)
    versions = runtime_versions(repo, snapshot.tree, environment)
    with updating_spike(repo) as previous:
        _refuse_second(previous)
        if previous:
            save_progress(repo, previous._replace(stopped=True))
        ended = [spike.rules for spike in all_spikes(repo) if not spike.is_running]
        rules = Rules(
            id=new_id(),
            **options._asdict(),
            started=time.time(),
            base=base,
            branch=current_branch(repo) or "",
            test=test,
            replaces=tuple(earlier.id for earlier in ended if earlier.label == options.label),
            harness=snapshot.harness,
            versions=versions,
        )
        create_spike(repo, rules)
    return rules, [*pin_warnings(repo, snapshot.tree, versions), *_pace_warning(options, seconds)]
