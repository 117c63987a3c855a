"""Choosing the branches, and vetting them side by side."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import TypeVar

from spike_hooks.checkout.process import stop_all
from spike_hooks.errors import SpikeError
from spike_hooks.git import history
from spike_hooks.git.operations import current_branch
from spike_hooks.git.repo import Repo
from spike_hooks.vet.assess import VetOptions, assess
from spike_hooks.vet.claims import claims
from spike_hooks.vet.merges import harness_after_merge, try_merge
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


def _vet_known(terms: VetOptions, notes: Mapping[str, str], name: str, tip: str) -> BranchResult:
    repo = terms.repo
    merge_base = history.merge_base(repo, terms.base, tip)
    if merge_base == tip:
        return BranchResult(name, Assessment("ship", "the base has all of it already", guard="skipped"), tip, tip)
    if merge_base == terms.base:
        merged, assessment = tip, assess(terms, (merge_base,), tip)
    else:
        trial = try_merge(repo, terms.policy, terms.base, tip)
        merged = tip if trial.conflicts else history.commit_tree(repo, trial.tree, [terms.base, tip], "Trial merge")
        findings = (
            f._replace(rule="after-merge", message=f"after merging into the base: {f.message}")
            for f in (*trial.findings, *harness_after_merge(repo, terms.policy, terms.base, trial))
        )
        assessment = assess(terms, (merge_base,), tip, tuple(findings), trial.conflicts)
    result = BranchResult(name, assessment, tip, merge_base, merged)
    commits = history.commits_between(repo, terms.base, tip) if terms.each or notes else []
    if terms.each:
        each = (
            CommitResult(commit, subject, assess(terms, repo.parents(commit), commit)) for commit, subject in commits
        )
        result = result._replace(commits=tuple(each))
    return result._replace(claims=claims(repo, notes, [commit for commit, _ in commits], result))


def _vet_branch(terms: VetOptions, notes: Mapping[str, str], name: str, tip: str | None) -> BranchResult:
    try:
        if tip is None:
            raise SpikeError("unknown branch; check its spelling, or `git fetch` it and name it as REMOTE/BRANCH")
        if terms.run_tests:
            terms.progress(name)
        return _vet_known(terms._replace(progress=lambda step: terms.progress(f"{name}: {step}")), notes, name, tip)
    except SpikeError as error:
        return BranchResult(name, Assessment("error", str(error)), tip)


def _pair(terms: VetOptions, first: BranchResult, second: BranchResult) -> Pair | str | None:
    """What is wrong with merging both, or a notice if that cannot be told."""
    names = (first.branch, second.branch)
    try:
        trial = try_merge(terms.repo, terms.policy, str(first.merged), str(second.merged))
    except SpikeError as error:
        return f"{' + '.join(names)} was not checked: {error}"
    # A branch that conflicts with the base does so with every branch that holds the base; that is no news.
    both_changed = {*_changed(terms.repo, first)} & {*_changed(terms.repo, second)} if trial.conflicts else set()
    known = {*first.assessment.conflicts, *second.assessment.conflicts} - both_changed
    if conflicts := tuple(path for path in trial.conflicts if path not in known):
        return Pair(names, "conflict", conflicts=conflicts)
    return Pair(names, "names", findings=trial.findings) if trial.findings else None


def _changed(repo: Repo, result: BranchResult) -> Iterator[str]:
    return (change.path for change in repo.changes(str(result.merge_base), str(result.commit)))


def _side_by_side(jobs: int, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    with ThreadPoolExecutor(jobs) as pool:
        try:
            return list(pool.map(work, items))
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            stop_all()
            raise


def vet(
    terms: VetOptions, base_name: str, branches: Mapping[str, str | None], shard: tuple[int, int], jobs: int
) -> Vetting:
    """Shard I of N takes every Nth branch, and the pairs whose first branch it took."""
    mine = list(branches)[shard[0] - 1 :: shard[1]]
    notes = history.notes(terms.repo)
    # Other shards' branches are needed only for pairs, which are static.
    static = terms._replace(run_tests=False, each=False)
    results = _side_by_side(
        jobs, lambda name: _vet_branch(terms if name in mine else static, notes, name, branches[name]), branches
    )
    alive = [result for result in results if result.merged and result.assessment.verdict != "kill"]
    candidates = [(first, second) for first, second in combinations(alive, 2) if first.branch in mine]
    if candidates:
        terms.progress(f"pairs of branches: {len(candidates)}")
    pairs = _side_by_side(jobs, lambda pair: _pair(terms, *pair), candidates)
    ranked = sorted(
        (result for result in results if result.branch in mine),
        key=lambda r: (
            BRANCH_VERDICTS.index(r.assessment.verdict),
            r.assessment.guard != "accepted",
            r.assessment.diff_lines,
        ),
    )
    return Vetting(
        terms.base,
        base_name,
        tuple(ranked),
        tuple(pair for pair in pairs if isinstance(pair, Pair)),
        tuple(notice for notice in pairs if isinstance(notice, str)),
    )
