"""Choosing the branches, and vetting them in parallel."""

import signal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import combinations
from typing import TypeVar

from spike_hooks.checkout.process import stop_all
from spike_hooks.errors import SpikeError
from spike_hooks.gate.names import check_names
from spike_hooks.git import history
from spike_hooks.git.operations import current_branch
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import merge
from spike_hooks.project.paths import classify
from spike_hooks.store.cache import Cache
from spike_hooks.vet.assess import VetOptions, assess, gate_after_merge
from spike_hooks.vet.claims import read_claims
from spike_hooks.vet.pace import Pace
from spike_hooks.vet.results import BRANCH_VERDICTS, Assessment, BranchPair, BranchResult, CommitResult, Step, Vetting
from spike_hooks.vet.since import remember, second_look

_POLL_SECONDS = 0.2
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_ALREADY_MERGED = Assessment("ship", "the base has all of it already", guard="skipped")
_INTERRUPTED = Assessment("error", "interrupted before it was judged; vet it again")


def choose_branches(repo: Repo, base: str, named: Sequence[str], take_all: bool) -> dict[str, str | None]:
    """Each branch's commit, or None for an unknown name. Sorted, so that every shard sees the same order."""
    if not named and not take_all:
        return {current_branch(repo) or "HEAD": repo.head()}
    # A tag of the same name would win a plain look-up.
    chosen = {name: repo.lookup(f"refs/heads/{name}^{{commit}}") or repo.lookup(f"{name}^{{commit}}") for name in named}
    for branch in history.unmerged_branches(repo, base) if take_all else ():
        if branch.commit not in chosen.values():
            chosen.setdefault(branch.name, branch.commit)
    return dict(sorted(chosen.items()))


def _assess_branch(options: VetOptions, merge_base: str, tip: str) -> tuple[str, Assessment]:
    """Judge what merging would do to today's base. Returns that merge too, or the tip if there is none."""
    repo = options.repo
    if merge_base == options.base:
        return tip, assess(options, (merge_base,), tip)
    trial = merge(repo, options.base, tip)
    gate = gate_after_merge(options, merge_base, tip, trial)
    if trial.conflicts:
        return tip, assess(options, (merge_base,), tip, gate, trial.conflicts)
    merged = history.commit_tree(repo, trial.tree, [options.base, tip], "Trial merge")
    if trial.tree == repo.tree_of(options.base):
        return merged, _ALREADY_MERGED
    return merged, assess(options, (options.base,), merged, gate, merge_of=tip)


def _main_commit(options: VetOptions, commits: Sequence[str]) -> str:
    """The first that changes source. A red test may come before it, and what follows it builds on it."""
    repo, own = options.repo, []
    for commit in commits if commits[1:] else ():
        if len(parents := repo.parents(commit)) == 1:
            own.append(commit)
            if any(classify(change.path, options.policy) == "source" for change in repo.changes(parents[0], commit)):
                return commit
    return (own or commits)[0]


def _vet_known(options: VetOptions, notes: Mapping[str, str], name: str, tip: str) -> BranchResult:
    repo = options.repo
    merge_base = history.merge_base(repo, options.base, tip)
    if merge_base == tip:
        return BranchResult(name, _ALREADY_MERGED, tip, tip)
    merged, assessment = _assess_branch(options, merge_base, tip)
    subjects = dict(history.commits_between(repo, options.base, tip))
    each = (
        CommitResult(commit, subject, assess(options, repo.parents(commit), commit))
        for commit, subject in (subjects.items() if options.each else ())
    )
    result = BranchResult(name, assessment, tip, merge_base, merged, tuple(each))
    result = result._replace(subject=subjects[_main_commit(options, list(subjects))], subjects=tuple(subjects.values()))
    if options.since:
        result = second_look(options, result, options.since)
    if notes.keys().isdisjoint(subjects):
        return result
    claims = read_claims(repo, notes, list(subjects), result)
    if merged != tip and claims[-1].commit == tip and claims[-1].contradiction:
        # No receipt speaks for a merge that its author never made.
        unmerged = assess(options._replace(budget=None), (merge_base,), tip)
        claims = read_claims(repo, notes, list(subjects), result._replace(assessment=unmerged))
    return result._replace(claims=claims, without_notes=tuple(commit for commit in subjects if commit not in notes))


def _vet_branch(options: VetOptions, notes: Mapping[str, str], name: str, tip: str | None) -> BranchResult:
    try:
        if tip is None:
            raise SpikeError("unknown branch; check its spelling, or `git fetch` it and name it as REMOTE/BRANCH")
        return _vet_known(options._replace(progress=lambda step: options.progress(f"{name}: {step}")), notes, name, tip)
    except SpikeError as error:
        return BranchResult(name, Assessment("error", str(error)), tip)


def _pair(options: VetOptions, first: BranchResult, second: BranchResult) -> BranchPair | str | None:
    """What is wrong with merging both, or a notice if that cannot be told."""
    repo, names, parents = options.repo, (first.branch, second.branch), (str(first.merged), str(second.merged))
    try:
        merged = merge(repo, *parents)
        patches = (Patch(repo, repo.tree_of(parent), merged.tree) for parent in parents)
        findings = () if merged.conflicts else check_names(patches, options.policy).findings
    except SpikeError as error:
        return f"{' + '.join(names)} was not checked: {error}"
    # A branch that conflicts with the base does so with every branch that holds the base; that is no news.
    both_changed = {*_changed(repo, first)} & {*_changed(repo, second)} if merged.conflicts else set()
    known = {*first.assessment.conflicts, *second.assessment.conflicts} - both_changed
    if conflicts := tuple(path for path in merged.conflicts if path not in known):
        return BranchPair(names, "conflict", conflicts=conflicts)
    return BranchPair(names, "names", findings=findings) if findings else None


def _changed(repo: Repo, result: BranchResult) -> Iterator[str]:
    return (change.path for change in repo.changes(str(result.merge_base), str(result.commit)))


def _result_of(future: Future[_Result]) -> _Result:
    """Python handles a signal that another thread has caught only once this one wakes."""
    while not future.done():
        wait([future], _POLL_SECONDS)
    return future.result()


def _in_parallel(jobs: int, work: Callable[[_Item], _Result], items: Iterable[_Item], done: list[_Result]) -> None:
    """Add the results to `done`, in order. After an interrupt, only those that were ready by then."""
    pool, futures = ThreadPoolExecutor(jobs), []
    try:
        futures += [pool.submit(work, item) for item in items]
        done += [*map(_result_of, futures)]
    except BaseException:
        done += [future.result() for future in futures if future.done() and not future.exception()]
        stop_all()
        raise
    finally:
        # A signal does not reach a thread that computes, so the answer must not wait for one.
        pool.shutdown(wait=False, cancel_futures=True)


def _rank(result: BranchResult) -> tuple[int, ...]:
    found = result.assessment
    return BRANCH_VERDICTS.index(found.verdict), found.guard != "accepted", found.lines_to_read, found.diff_lines


def vet(
    options: VetOptions,
    base_name: str,
    branches: Mapping[str, str | None],
    shard: tuple[int, int],
    jobs: int,
    watch: Callable[[Step], None],
) -> Vetting:
    """Shard I of N takes every Nth branch, and the pairs whose first branch it took."""
    mine = list(branches)[shard[0] - 1 :: shard[1]]
    notes = history.notes(options.repo)
    pace = Pace(
        Cache(options.repo, "vet-seconds", 1), f"{options.policy.test} {options.budget}", len(mine), jobs, watch
    )
    # Other shards' branches are needed only for pairs, which are static.
    static = options._replace(run_tests=False, each=False, budget=None)

    def judge(name: str) -> BranchResult:
        if name not in mine or not options.run_tests:
            return _vet_branch(options if name in mine else static, notes, name, branches[name])
        pace.start(name)
        result = _vet_branch(options._replace(progress=pace.report), notes, name, branches[name])
        pace.finish(name, ran_tests=result.assessment.test_rc is not None)
        return result

    results: list[BranchResult] = []
    pairs: list[BranchPair | str | None] = []
    interrupted_by = None
    try:
        _in_parallel(jobs, judge, branches, results)
        alive = [result for result in results if result.merged and result.assessment.verdict != "kill"]
        candidates = [(first, second) for first, second in combinations(alive, 2) if first.branch in mine]
        if candidates:
            watch(Step(f"pairs of branches: {len(candidates)}", len(mine), len(mine), 0))
        _in_parallel(jobs, lambda pair: _pair(options, *pair), candidates, pairs)
    except (KeyboardInterrupt, SystemExit) as stop:
        interrupted_by = signal.SIGINT if isinstance(stop, KeyboardInterrupt) else signal.SIGTERM
        pairs += ["interrupted before all pairs were checked"] if len(branches) > 1 else []
    judged = {result.branch: result for result in results if result.branch in mine}
    for result in judged.values() if options.run_tests else ():
        remember(options.repo, result)
    return Vetting(
        options.base,
        base_name,
        tuple(
            sorted((judged.get(name) or BranchResult(name, _INTERRUPTED, branches[name]) for name in mine), key=_rank)
        ),
        tuple(pair for pair in pairs if isinstance(pair, BranchPair)),
        tuple(notice for notice in pairs if isinstance(notice, str)),
        options.confinement.kind == "sandbox",
        options.confinement.kind,
        options.since,
        interrupted_by,
    )
