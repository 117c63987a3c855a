"""Choosing the branches, and vetting them in parallel."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import TypeVar

from spike_hooks.checkout.process import stop_all
from spike_hooks.errors import SpikeError
from spike_hooks.gate.clone_state import CloneState
from spike_hooks.gate.gate import run_gate
from spike_hooks.gate.names import check_names
from spike_hooks.git import history
from spike_hooks.git.operations import current_branch
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import Merge, merge
from spike_hooks.model import GateResult
from spike_hooks.vet.assess import VetOptions, assess
from spike_hooks.vet.claims import claims
from spike_hooks.vet.results import BRANCH_VERDICTS, Assessment, BranchResult, CommitResult, Pair, Vetting

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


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


def _gate_after_merge(options: VetOptions, merge_base: str, tip: str, merged: Merge) -> GateResult:
    """The gate's result for the branch, with what it finds only in the merge."""
    repo = options.repo
    gate = run_gate(repo, (merge_base,), repo.tree_of(tip), options.policy, CloneState())
    known = {(found.path, found.name) for found in gate.findings}
    added = (
        found._replace(rule="after-merge", message=f"after merging into the base: {found.message}")
        for found in run_gate(repo, (options.base,), merged.tree, options.policy, CloneState()).findings
        if (found.path, found.name) not in known and found.path not in merged.conflicts
        if found.check == "harness" or not merged.conflicts
    )
    return gate._replace(findings=(*gate.findings, *added))


def _vet_known(options: VetOptions, notes: Mapping[str, str], name: str, tip: str) -> BranchResult:
    repo = options.repo
    merge_base = history.merge_base(repo, options.base, tip)
    if merge_base == tip:
        return BranchResult(name, Assessment("ship", "the base has all of it already", guard="skipped"), tip, tip)
    if merge_base == options.base:
        merged, assessment = tip, assess(options, (merge_base,), tip)
    else:
        trial = merge(repo, options.base, tip)
        merged = tip if trial.conflicts else history.commit_tree(repo, trial.tree, [options.base, tip], "Trial merge")
        gate = _gate_after_merge(options, merge_base, tip, trial)
        assessment = assess(options, (merge_base,), tip, gate, trial.conflicts)
    result = BranchResult(name, assessment, tip, merge_base, merged)
    commits = history.commits_between(repo, options.base, tip) if options.each or notes else []
    if options.each:
        each = (
            CommitResult(commit, subject, assess(options, repo.parents(commit), commit)) for commit, subject in commits
        )
        result = result._replace(commits=tuple(each))
    return result._replace(claims=claims(repo, notes, [commit for commit, _ in commits], result))


def _vet_branch(options: VetOptions, notes: Mapping[str, str], name: str, tip: str | None) -> BranchResult:
    try:
        if tip is None:
            raise SpikeError("unknown branch; check its spelling, or `git fetch` it and name it as REMOTE/BRANCH")
        if options.run_tests:
            options.progress(name)
        return _vet_known(options._replace(progress=lambda step: options.progress(f"{name}: {step}")), notes, name, tip)
    except SpikeError as error:
        return BranchResult(name, Assessment("error", str(error)), tip)


def _pair(options: VetOptions, first: BranchResult, second: BranchResult) -> Pair | str | None:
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
        return Pair(names, "conflict", conflicts=conflicts)
    return Pair(names, "names", findings=findings) if findings else None


def _changed(repo: Repo, result: BranchResult) -> Iterator[str]:
    return (change.path for change in repo.changes(str(result.merge_base), str(result.commit)))


def _in_parallel(jobs: int, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    with ThreadPoolExecutor(jobs) as pool:
        try:
            return list(pool.map(work, items))
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            stop_all()
            raise


def vet(
    options: VetOptions, base_name: str, branches: Mapping[str, str | None], shard: tuple[int, int], jobs: int
) -> Vetting:
    """Shard I of N takes every Nth branch, and the pairs whose first branch it took."""
    mine = list(branches)[shard[0] - 1 :: shard[1]]
    notes = history.notes(options.repo)
    # Other shards' branches are needed only for pairs, which are static.
    static = options._replace(run_tests=False, each=False)
    results = _in_parallel(
        jobs, lambda name: _vet_branch(options if name in mine else static, notes, name, branches[name]), branches
    )
    alive = [result for result in results if result.merged and result.assessment.verdict != "kill"]
    candidates = [(first, second) for first, second in combinations(alive, 2) if first.branch in mine]
    if candidates:
        options.progress(f"pairs of branches: {len(candidates)}")
    pairs = _in_parallel(jobs, lambda pair: _pair(options, *pair), candidates)
    ranked = sorted(
        (result for result in results if result.branch in mine),
        key=lambda r: (
            BRANCH_VERDICTS.index(r.assessment.verdict),
            r.assessment.guard != "accepted",
            r.assessment.diff_lines,
        ),
    )
    return Vetting(
        options.base,
        base_name,
        tuple(ranked),
        tuple(pair for pair in pairs if isinstance(pair, Pair)),
        tuple(notice for notice in pairs if isinstance(notice, str)),
    )
