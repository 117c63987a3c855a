"""Fixing a spike's rules, once its suite has shown itself steady."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from spike_hooks.errors import SpikeError
from spike_hooks.git.operations import current_branch
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import staged_tree, working_tree
from spike_hooks.invocation import suggest
from spike_hooks.local.snapshot import ensure_snapshot
from spike_hooks.model import Progress
from spike_hooks.policy import Policy
from spike_hooks.receipts.versions import runtime_versions
from spike_hooks.record import ids
from spike_hooks.record.outcome import Outcome
from spike_hooks.spike.attempts import updating_spike
from spike_hooks.spike.pins import pin_warnings
from spike_hooks.spike.tasks import as_task, todays_policy
from spike_hooks.store.files import worktree_dir
from spike_hooks.store.runs import new_id
from spike_hooks.store.spikes import Fix, Rules, Spike, all_spikes, create_spike, current_spike, save_progress
from spike_hooks.trials.suite import run_suite

# The share of an attempt's time that one run may take: three minutes of the default eighteen.
_RUNS_PER_ATTEMPT = 6


class SpikeOptions(NamedTuple):
    hypothesis: str
    tasks: Sequence[str]
    label: str
    judge: str
    attempts: int
    minutes: float
    agent: str = ""
    must_pass: Sequence[str] = ()
    fixes: Sequence[str] = ()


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


def _difference(first: Outcome, second: Outcome) -> str | None:
    for test in {**first.results, **second.results}:
        results = [run.results.get(test, "absent") for run in (first, second)]
        if results[0] != results[1]:
            return f"{test} was {results[0]}, then {results[1]}"
    return None if first.rc == second.rc else f"exit code {first.rc}, then {second.rc}"


def _steady_suite(repo: Repo, tree: str, policy: Policy, environment: Mapping[str, str], progress: Progress) -> Outcome:
    """Run the suite twice, and return the quicker run."""
    runs = []
    for number in (1, 2):
        progress(f"run {number} of 2 on the clean tree")
        log = worktree_dir(repo) / f"start-{number}.log"
        runs.append(run_suite(repo, tree, policy, environment, log))
        if runs[-1].problem:
            raise SpikeError(f"no spike can be judged by this suite: {runs[-1].problem}")
    if difference := _difference(*runs):
        raise SpikeError(f"two runs on the clean tree differ ({difference}); fix that flaky test first")
    return min(runs, key=lambda run: run.seconds)


def _pace_warning(options: SpikeOptions, seconds: float) -> Iterator[str]:
    allowed = options.minutes * 60 / options.attempts / _RUNS_PER_ATTEMPT
    if seconds > allowed:
        yield (
            f"the suite is too slow for this clock: a run takes {seconds:.1f} s, and over {allowed:.1f} s "
            f"the attempts may not fit in {options.minutes:g} minutes"
        )


def _red_tests(wanted: str, run: Outcome) -> list[str]:
    """The failing tests that `wanted` names: by their id, their file or class, or the last part of their id."""
    if not run.results and not ids.named(run.failures):
        raise SpikeError("--must-pass needs a test command that reports each test's result, and this one does not")
    wanted = wanted.removeprefix("./").removesuffix("/")

    def is_named(test: str) -> bool:
        return wanted in (test, ids.name_of(test), *ids.groups_of(test))

    if red := list(filter(is_named, ids.named(run.failures))):
        return red
    if run.failure_of(wanted):
        return [wanted]  # Its file cannot be loaded yet.
    if found := next(filter(is_named, run.results), None):
        raise SpikeError(f"--must-pass takes tests that fail on the base, but {found} is {run.results[found]} there")
    example = next(iter(ids.named([*run.failures, *run.results])))
    raise SpikeError(f"--must-pass: there is no test '{wanted}'; ids here look like {example}")


def _red_warning(options: SpikeOptions, red: Sequence[str]) -> Iterator[str]:
    if red and not options.must_pass and options.judge == "guard":
        yield (
            f"{ids.mention(red, 'fail')} on the base, but any proven change wins an attempt; "
            "if that is the bug, stop and start again with --must-pass"
        )


def _past_fixes(
    repo: Repo, options: SpikeOptions, policy: Policy, environment: Mapping[str, str], progress: Progress
) -> tuple[tuple[Fix, ...], list[str]]:
    commits = [repo.commit(revision) for revision in options.fixes]
    texts = options.tasks if len(options.tasks) == len(commits) else [next(iter(options.tasks), "")] * len(commits)
    wanted = list(zip(commits, texts, strict=True))
    tasks = {pair: as_task(repo, *pair, policy, environment, progress) for pair in dict.fromkeys(wanted)}
    return tuple(tasks[pair][0] for pair in wanted), [warning for _, found in tasks.values() for warning in found]


def start_spike(
    repo: Repo, options: SpikeOptions, environment: Mapping[str, str], progress: Progress
) -> tuple[Spike, list[str]]:
    """Returns the spike as stored, and any warnings."""
    _refuse_second(current_spike(repo))
    # Past fixes are replayed in clones, so the state of the user's tree does not matter.
    base = repo.commit("HEAD") if options.fixes else _clean_base(repo)
    snapshot = ensure_snapshot(repo)
    policy = todays_policy(repo)
    fixes: tuple[Fix, ...] = ()
    red, must_pass = [], []
    if options.fixes:
        fixes, warnings = _past_fixes(repo, options, policy, environment, progress)
    else:
        run = _steady_suite(repo, repo.tree_of(base), policy, environment, progress)
        red = ids.named(run.failures)
        must_pass = [test for wanted in options.must_pass for test in _red_tests(wanted, run)]
        warnings = [*_pace_warning(options, run.seconds), *_red_warning(options, red)]
    versions = runtime_versions(repo, snapshot.tree, environment)
    with updating_spike(repo) as previous:
        _refuse_second(previous)
        if previous:
            save_progress(repo, previous._replace(stopped=True))
        ended = [spike.rules for spike in all_spikes(repo) if not spike.is_running]
        rules = Rules(
            id=new_id(),
            hypothesis=options.hypothesis,
            task=options.tasks[-1] if options.tasks and not fixes else "",
            label=options.label,
            judge=options.judge,
            attempts=options.attempts,
            minutes=options.minutes,
            started=time.time(),
            base=base,
            branch=current_branch(repo) or "",
            test=policy.test or "",
            replaces=tuple(old.id for old in ended if (old.label, old.agent) == (options.label, options.agent)),
            harness=snapshot.harness,
            versions=versions,
            agent=options.agent,
            must_pass=tuple(dict.fromkeys(must_pass)),
            red=tuple(red),
            fixes=fixes,
        )
        spike = Spike(rules, unattended=bool(fixes))
        create_spike(repo, spike)
    return spike, [*pin_warnings(repo, snapshot.tree, versions), *warnings]
