"""The revert guard: do the tests fail without the patch's source?"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from spike_hooks.git.patch import Patch
from spike_hooks.guard.blame import assign_blame
from spike_hooks.guard.detect import test_command
from spike_hooks.guard.expectations import rewritten_expectations
from spike_hooks.guard.flags.static import static_flags
from spike_hooks.guard.logs import plain_text
from spike_hooks.guard.proof import Removal, Ruling, weigh
from spike_hooks.guard.sides import Sides
from spike_hooks.guard.suite import NO_COMMAND, Bench, SuiteRun
from spike_hooks.guard.trial import Trial
from spike_hooks.model import GuardResult, Progress, silent
from spike_hooks.policy import Policy

_KILLED = Ruling("killed", "the gate kills this tree")
_NOTHING_TO_GUARD = Ruling("skipped", "nothing to guard: no code and no test changed")
_COMPILED_SOURCE = r".*\.(c|cc|cpp|h|hpp|pyx|pxd|rs|f90|proto)"
_COMPILED_PRODUCT = r".*(\.so|\.dylib|_pb2\.py|\.pb\.go)"


class GuardRequest(NamedTuple):
    patch: Patch
    policy: Policy
    environment: Mapping[str, str]  # the committer's
    log_dir: Path
    commit: str | None = None
    killed: bool = False  # by the gate: only run the patched tree
    deep_budget: float | None = None  # seconds; None: not deep
    reuse: bool = True
    run_tests: bool = True  # False: say only what can be told without running any of the tree's code


def run_guard(request: GuardRequest, progress: Progress = silent) -> GuardResult:
    patch, policy = request.patch, request.policy
    command = test_command(patch.repo, patch.base, policy) or test_command(patch.repo, patch.tree, policy)
    sides = Sides(patch, policy, command)
    if ruling := _without_running(request, sides, command):
        result = GuardResult(ruling.verdict, ruling.reason)
    else:
        trees = [patch.tree, patch.base]
        with Bench(patch.repo, trees, command, policy, request.environment, request.commit) as bench:
            result = _by_running(request, Trial(sides, bench, request.log_dir, request.reuse, progress))
    flags = (*static_flags(patch, policy), *result.flags)
    return result._replace(test=command, reason=" ".join(plain_text(result.reason).split()), flags=flags)


def _without_running(request: GuardRequest, sides: Sides, command: str) -> Ruling | None:
    if request.killed:
        return None if command else _KILLED
    if not sides.tests and sides.depth != "code" and not sides.changes_doctests:
        return _NOTHING_TO_GUARD
    if not request.run_tests:
        return Ruling("inconclusive", "the gate ships it, but no tests were run")
    if command:
        return None
    if request.policy.test is not None:
        return Ruling("skipped", "the gate runs alone here: `test` is empty")
    return Ruling("inconclusive", NO_COMMAND) if sides.depth == "code" else Ruling("skipped", "no source changed")


def _by_running(request: GuardRequest, trial: Trial) -> GuardResult:
    patched = trial.run("with the patch", trial.patch.tree)
    guard_rc = None
    if request.killed:
        ruling = _KILLED
    elif patched.problem:
        ruling = Ruling("inconclusive", patched.problem)
    elif patched.failures:
        ruling = assign_blame(trial, patched)
    else:
        ruling, guard_rc = _revert(trial, patched)
    has_new_code = not request.killed and not patched.problem and trial.sides.depth == "code"
    flags = rewritten_expectations(trial, patched) if has_new_code else ()
    hunks = None
    if request.deep_budget is not None:
        from spike_hooks.guard.deep.examine import examine

        trial.limit_to(request.deep_budget)
        ruling, hunks = examine(trial, patched, ruling)
    elif ruling.verdict == "weak":
        ruling = ruling._replace(reason=f"{ruling.reason}, or try --deep")
    return GuardResult(ruling.verdict, ruling.reason, "", patched.rc, guard_rc, ruling.fail_to_pass, flags, hunks)


def _revert(trial: Trial, patched: SuiteRun) -> tuple[Ruling, int | None]:
    sides = trial.sides
    nothing_to_revert = Ruling("skipped", "only tests, docs or comments changed, and the tests pass")
    if sides.depth == "comments":
        return nothing_to_revert, None
    removal = Removal("without the patch", sides.without(sides.source), sides.additions)
    reverted = trial.run(removal.words, removal.tree)
    ruling = weigh(trial, patched, removal, reverted)
    if ruling.verdict == "unguarded":
        # A docstring needs no test, but may have one: it can be a command's help text.
        ruling = nothing_to_revert if sides.depth == "docstrings" else _stale_build(trial) or ruling
    return ruling, reverted.rc


def _stale_build(trial: Trial) -> Ruling | None:
    """Both runs use the build products of the user's tree, so they cannot tell two versions of their source apart."""
    source = next((change.path for change in trial.sides.source if re.fullmatch(_COMPILED_SOURCE, change.path)), None)
    product = next((item.path for item in trial.bench.ignored if re.fullmatch(_COMPILED_PRODUCT, item.path)), None)
    if source and product:
        return Ruling("inconclusive", f"{source} changed, but both runs used the same {product}; make `test` build it")
    return None
