"""The revert guard: do the tests fail without the patch's source?"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from spike_hooks.checkout.prepared import PreparedCheckout
from spike_hooks.checkout.process import plain_text
from spike_hooks.git.patch import Patch
from spike_hooks.guard.expectations import rewritten_expectations
from spike_hooks.guard.experiment import Experiment
from spike_hooks.guard.proof import Judgement, Removal, assign_blame, weigh
from spike_hooks.guard.split import SplitPatch
from spike_hooks.guard.suite import NO_COMMAND, Suite, SuiteRun
from spike_hooks.model import GuardResult, Progress, silent
from spike_hooks.policy import Policy
from spike_hooks.project.detect import test_command

_KILLED = Judgement("killed", "the gate kills this tree")
_NOTHING_TO_GUARD = Judgement("skipped", "nothing to guard: no code and no test changed")
_COMPILED_SOURCE = r".*\.(c|cc|cpp|h|hpp|pyx|pxd|rs|f90|proto)"
_COMPILED_PRODUCT = r".*(\.so|\.dylib|_pb2\.py|\.pb\.go)"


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
    sandbox: bool = False


class Guarded(NamedTuple):
    """The verdict, with what the reading list needs to go on from there."""

    result: GuardResult
    split: SplitPatch
    experiment: Experiment | None = None  # None: no tests ran
    patched: SuiteRun | None = None  # the whole suite with the patch
    missing: tuple[str, ...] = ()  # the new names that make it weak


@contextmanager
def open_guard(request: GuardRequest, progress: Progress = silent) -> Iterator[Guarded]:
    """Judge a patch. Its checkout stays open for more runs until the block ends."""
    patch, policy = request.patch, request.policy
    command = test_command(patch.repo, patch.base, policy) or test_command(patch.repo, patch.tree, policy)
    split = SplitPatch(patch, policy, command)
    if judgement := _without_running(request, split, command):
        yield Guarded(GuardResult(judgement.verdict, judgement.reason, command), split)
        return
    trees = [patch.tree, patch.base]
    with PreparedCheckout(
        patch.repo, trees, command, policy, request.environment, request.commit, request.sandbox
    ) as checkout:
        suite = Suite(patch.repo, checkout, command, policy)
        experiment = Experiment(split, suite, request.log_dir, request.reuse, progress)
        patched = experiment.run("with the patch", patch.tree)
        result, missing = _by_running(request, experiment, patched)
        reason = " ".join(plain_text(result.reason).split())
        yield Guarded(result._replace(test=command, reason=reason), split, experiment, patched, missing)


def _without_running(request: GuardRequest, split: SplitPatch, command: str) -> Judgement | None:
    if request.killed:
        return None if command else _KILLED
    if not split.tests and split.depth != "code" and not split.changes_doctests:
        return _NOTHING_TO_GUARD
    if not request.run_tests:
        return Judgement("inconclusive", "the gate ships it, but no tests were run")
    if command:
        return None
    if request.policy.test is not None:
        return Judgement("skipped", "the gate runs alone here: `test` is empty")
    return Judgement("inconclusive", NO_COMMAND) if split.depth == "code" else Judgement("skipped", "no source changed")


def _by_running(
    request: GuardRequest, experiment: Experiment, patched: SuiteRun
) -> tuple[GuardResult, tuple[str, ...]]:
    guard_rc = None
    if request.killed:
        judgement = _KILLED
    elif patched.problem:
        judgement = Judgement("inconclusive", patched.problem)
    elif patched.failures:
        judgement = assign_blame(experiment, patched)
    else:
        judgement, guard_rc = _revert(experiment, patched)
    has_new_code = not request.killed and not patched.problem and experiment.split.depth == "code"
    flags = rewritten_expectations(experiment, patched) if has_new_code else ()
    verdict, reason, fail_to_pass, missing = judgement
    return GuardResult(verdict, reason, "", patched.rc, guard_rc, fail_to_pass, flags), missing


def _revert(experiment: Experiment, patched: SuiteRun) -> tuple[Judgement, int | None]:
    split = experiment.split
    nothing_to_revert = Judgement("skipped", "only tests, docs or comments changed, and the tests pass")
    if split.depth == "comments":
        return nothing_to_revert, None
    removal = Removal("without the patch", split.without(split.source), split.additions)
    reverted = experiment.run(removal.words, removal.tree)
    judgement = weigh(experiment, patched, removal, reverted)
    if judgement.verdict == "unguarded":
        # A docstring needs no test, but may have one: it can be a command's help text.
        judgement = nothing_to_revert if split.depth == "docstrings" else _stale_build(experiment) or judgement
    return judgement, reverted.rc


def _stale_build(experiment: Experiment) -> Judgement | None:
    """Both runs use the build products of the user's tree, so they cannot tell two versions of their source apart."""
    sources = [change.path for change in experiment.split.source if re.fullmatch(_COMPILED_SOURCE, change.path)]
    products = [item.path for item in experiment.suite.checkout.ignored if re.fullmatch(_COMPILED_PRODUCT, item.path)]
    if not sources or not products:
        return None
    cause = f"{sources[0]} changed, but both runs used the same {products[0]}"
    return Judgement("inconclusive", f"{cause}; make `test` build it")
