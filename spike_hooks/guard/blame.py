"""Tests fail with the patch. Is the patch to blame?"""

import re

from spike_hooks.guard import ids
from spike_hooks.guard.experiment import Experiment
from spike_hooks.guard.proof import Judgement
from spike_hooks.guard.suite import SuiteRun
from spike_hooks.languages.roles.runner import NO_TESTS, THE_COMMAND, Failure

_QUOTE_LENGTH = 160
_BRING_IT = "install what is missing, or add it to `copy` in .spike.toml if git ignores it"


def assign_blame(experiment: Experiment, patched: SuiteRun) -> Judgement:
    patch = experiment.patch
    new = list(patched.failures)
    if patch.base != patch.repo.empty_tree:
        parent = experiment.run("on the parent", patch.base)
        if parent.problem and parent.problem != NO_TESTS:
            return Judgement("inconclusive", f"{_failing(new, patched)}, and on the parent {parent.problem}")
        old = [] if parent.problem else list(parent.failures)
        new = [test for test in new if not _failed_before(ids.renamed(test, patch.renames), old)]
    if not new:
        failing = _failing(list(patched.failures), patched)
        remedy = _BRING_IT if re.search("No module named|No such file", failing) else "repair or deselect that first"
        return Judgement("inconclusive", f"{failing}, as on the parent; {remedy}")
    if not _fails_again(experiment, new):
        return Judgement("inconclusive", f"{_failing(new, patched)} but not when run again: flaky; make it repeatable")
    return Judgement("failed", f"{_failing(new, patched)}, which the parent did not")


def _failed_before(test: str, old_failures: list[str]) -> bool:
    return any(test == THE_COMMAND or ids.is_within(test, old) for old in old_failures)


def _fails_again(experiment: Experiment, tests: list[str]) -> bool:
    tree = experiment.patch.tree
    if ids.named(tests) and set(experiment.rerun("again with the patch", tree, tests).failures).intersection(tests):
        return True
    # A test may fail only after others have run.
    return not set(experiment.run("in full again with the patch", tree, fresh=True).failures).isdisjoint(tests)


def _failing(tests: list[str], run: SuiteRun) -> str:
    quote = _quote(tests[0], run.failures[tests[0]])
    return f"{ids.mention(tests, 'fail')} with the patch" + (f" ({quote})" if quote else "")


def _quote(test: str, failure: Failure) -> str:
    """The line that says most: a message's first, or the last of a whole command's output."""
    error = failure.errors[0] if failure.errors else None
    lines = error.text.strip().splitlines() if error else []
    if not error or not lines:
        return ""
    return lines[-1 if test == THE_COMMAND and not error.path else 0].strip()[:_QUOTE_LENGTH]
