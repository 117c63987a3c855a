"""The guard: each test is compared with itself on the base. Does one turn green, and does none turn red?"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from spike_hooks.change.split import SplitPatch
from spike_hooks.checkout.process import plain_text
from spike_hooks.git.patch import Patch
from spike_hooks.guard import advice
from spike_hooks.guard.absent import account_for_absent
from spike_hooks.guard.base import Base
from spike_hooks.guard.edits import EditedTests, rewritten_expectations, stopped_tests
from spike_hooks.guard.experiment import Experiment
from spike_hooks.guard.failures import Failures, failing, sort_failures
from spike_hooks.guard.memory import Blame, Results
from spike_hooks.guard.proof import Proof, Search
from spike_hooks.model import GuardResult, Progress, silent
from spike_hooks.policy import Policy
from spike_hooks.project.detect import test_command
from spike_hooks.record import ids
from spike_hooks.record.outcome import Outcome
from spike_hooks.trials.confinement.choice import Confinement
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.suite import NO_COMMAND, Suite

_KILLED = GuardResult("killed", "the gate kills this tree")
_NO_CODE = Proof("skipped", "only tests, docs or code that cannot change behaviour changed, and no test broke")
_REUSED = "no test was run: these trees were tested for an earlier receipt, and these are its results"


class GuardRequest(NamedTuple):
    patch: Patch
    policy: Policy
    environment: Mapping[str, str]  # the committer's
    log_dir: Path
    commit: str | None = None
    killed: bool = False  # by the gate: only run the patched tree
    reuse: bool = True
    run_tests: bool = True  # False: say only what can be told without running any of the tree's code
    is_vetting: bool = False  # then only results that `vet` stored are reused
    confinement: Confinement | None = None
    deep: bool = False  # hollow new functions even where that takes runs of the whole suite


class Guarded(NamedTuple):
    """The verdict, with what the reading list needs to go on from there."""

    result: GuardResult
    split: SplitPatch
    experiment: Experiment | None = None  # None: no tests ran
    patched: Outcome | None = None  # the whole suite with the patch
    base: Outcome | None = None  # the whole suite on the base, perhaps from the store


@contextmanager
def open_guard(request: GuardRequest, progress: Progress = silent) -> Iterator[Guarded]:
    """Judge a patch. Its checkout stays open for more runs until the block ends."""
    patch, policy = request.patch, request.policy
    command = test_command(patch.repo, patch.base, policy) or test_command(patch.repo, patch.tree, policy)
    split = SplitPatch(patch, policy, command)
    if result := _without_running(request, split, command):
        yield Guarded(result._replace(test=command), split)
        return
    trees = [patch.tree, patch.base]
    peers = "sandbox" if request.confinement and request.confinement.hides else "vet" if request.is_vetting else "hooks"
    with PreparedCheckout(
        patch.repo, trees, command, policy, request.environment, request.commit, request.confinement, peers
    ) as checkout:
        suite = Suite(checkout, command, policy)
        setting = [command, policy.setup, checkout.confinement]
        results = Results(patch.repo, suite, setting, request.is_vetting, request.reuse)
        question = json.dumps([trees, policy, request.killed, request.deep])
        earlier = results.verdict_of(question, request.commit, request.log_dir)
        experiment = Experiment(split, suite, request.log_dir, progress)
        base = Base(experiment, results)
        if earlier:
            result, patched = earlier[0]._replace(notices=(*earlier[0].notices, _REUSED)), earlier[1]
            experiment.tests = patched.results
        else:
            result, patched = judge(request, experiment, base, results)
            result = account_for_absent(result, patch, checkout)
            result = result._replace(test=command, reason=" ".join(plain_text(result.reason).split()))
            results.keep_verdict(question, request.commit, request.log_dir, result, patched)
        yield Guarded(result, split, experiment, patched, base.known)


def _without_running(request: GuardRequest, split: SplitPatch, command: str) -> GuardResult | None:
    if request.killed:
        return None if command else _KILLED
    # Tests may read the docs, which is worth a reviewer's wait but not a committer's.
    checks_docs = request.is_vetting and request.run_tests and command and split.patch.changes
    if not split.tests and split.depth == "comments" and not checks_docs:
        return GuardResult("skipped", "nothing to guard: no code and no test changed")
    if not request.run_tests:
        return GuardResult("inconclusive", "the gate ships it, but no tests were run")
    if command:
        return None
    if request.policy.test is not None:
        return GuardResult("skipped", "the gate runs alone here: `test` is empty")
    if split.depth == "code":
        return GuardResult("inconclusive", NO_COMMAND)
    return GuardResult("skipped", "no source changed")


def judge(request: GuardRequest, experiment: Experiment, base: Base, results: Results) -> tuple[GuardResult, Outcome]:
    """The verdict, and the run of the whole suite with the patch."""
    split = experiment.split
    patched = experiment.run("with the patch", split.patch.tree, watched=True)
    experiment.tests = patched.results
    results.keep_run(split.patch.tree, patched)
    if request.killed:
        return _KILLED._replace(test_rc=patched.rc), patched
    if problem := patched.problem or (not request.policy.setup and advice.stale_build(experiment)):
        return GuardResult("inconclusive", problem, test_rc=patched.rc), patched
    failures = sort_failures(experiment, base, patched)
    if failures.unwatched:
        patched = failures.unwatched._replace(reads=patched.reads)
        results.keep_run(split.patch.tree, patched)
    blamed = _blamed_earlier(request, patched, failures)
    known = tuple(test for test in failures.known if test not in blamed)
    edits = EditedTests(split)
    proof = _objection(patched, failures, blamed) or _prove(request, experiment, base, patched, edits, failures)
    flaky = tuple(dict.fromkeys([*failures.flaky, *proof.flaky]))
    flags = rewritten_expectations(edits, base, patched, flaky)
    # After a new failure the command may have stopped early.
    if patched.results and (split.tests or split.depth == "code") and not failures.broken and not failures.doubt:
        flags += stopped_tests(split, base, patched)
    reason = proof.reason + (
        "" if proof.verdict in ("failed", "inconclusive") else _old_failures(patched, known, flaky)
    )
    guard_rc = proof.run.rc if proof.run else None
    result = GuardResult(
        proof.verdict, reason, "", patched.rc, guard_rc, proof.fail_to_pass, tuple(flags), known, flaky
    )
    return result, patched


def _blamed_earlier(request: GuardRequest, patched: Outcome, failures: Failures) -> dict[str, str]:
    """`vet` judges a whole branch at once, and trusts nothing that a hook stored."""
    if request.is_vetting or not patched.results:
        return {}
    old = [test for test in patched.failures if test not in {*failures.broken, *failures.flaky}]
    return Blame(request.patch.repo, request.patch.tree, request.commit).settle(failures.broken, old)


def _objection(patched: Outcome, failures: Failures, blamed: Mapping[str, str]) -> Proof | None:
    if failures.broken:
        return Proof("failed", f"{failing(failures.broken, patched)}, and did not on the base")
    if blamed:
        commit = next(iter(blamed.values()))
        return Proof(
            "inconclusive", f"{ids.mention(blamed, 'fail')} since commit {commit} on this branch; fix that first"
        )
    return Proof("inconclusive", failures.doubt) if failures.doubt else None


def _prove(
    request: GuardRequest, experiment: Experiment, base: Base, patched: Outcome, edits: EditedTests, failures: Failures
) -> Proof:
    split = experiment.split
    if split.depth == "comments" or (split.depth != "code" and not split.tests):
        return _NO_CODE
    proof = Search(experiment, base, patched, edits, failures.flaky).find(bool(patched.results) or request.deep)
    # A docstring needs no test, but may have one: it can be a command's help text.
    if split.depth != "code" and proof.verdict != "accepted":
        return _NO_CODE._replace(flaky=proof.flaky, run=proof.run)
    proof = advice.in_other_languages(proof, split, patched)
    return proof._replace(reason=proof.reason or advice.why_unguarded(experiment, patched, request.commit))


def _old_failures(patched: Outcome, known: tuple[str, ...], flaky: tuple[str, ...]) -> str:
    causes = [f"{ids.mention(known, 'fail')} on the base too"] if known else []
    if failed := [test for test in flaky if test in patched.failures]:
        causes.append(f"{ids.mention(failed, 'flip')} on the base")
    return f"; the command exits with {patched.rc} because {' and '.join(causes)}" if causes else ""
