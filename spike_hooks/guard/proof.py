"""Does a test really fail for want of the patch, or because of it?"""

import re
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from spike_hooks.guard import ids
from spike_hooks.guard.experiment import Experiment
from spike_hooks.guard.runners import missing_name
from spike_hooks.guard.suite import SuiteRun
from spike_hooks.languages.roles.additions import Additions
from spike_hooks.languages.roles.runner import NO_TESTS, THE_COMMAND
from spike_hooks.model import Verdict

# The reruns take the quickest failures first, up to this share of the suite's time and this many tests.
_RERUN_SHARE = 0.02
_RERUN_TESTS = 25
_QUOTE_LENGTH = 160
_BRING_IT = "install what is missing, or add it to `copy` in .spike.toml if git ignores it"


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str
    fail_to_pass: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # the new names that make it weak


class Removal(NamedTuple):
    """The patched tree with something taken away. `words` completes "the test fails ..."."""

    words: str
    tree: str
    additions: Additions


def weigh(experiment: Experiment, patched: SuiteRun, removal: Removal, run: SuiteRun) -> Judgement:
    """Judge `run`, which is of `removal.tree`: accepted, weak, unguarded or inconclusive."""
    missing = {test: name for test in run.failures if (name := missing_name(run.failures[test], removal.additions))}
    # A shell's "not found" reads as a missing runner, also when it is about a script that the patch adds.
    if run.problem and list(missing) != [THE_COMMAND]:
        return Judgement("inconclusive", f"{removal.words}, {run.problem}")
    turned = {test: _turned_green(test, run, patched) for test in run.failures if test not in missing}
    real = {test: proven for test, proven in turned.items() if proven}
    if real:
        finding = _Confirmation(experiment, patched, removal, real, may_lean=not missing).decide(run)
        if finding:
            return finding
    if missing:
        names = tuple(dict.fromkeys(missing.values()))
        cause = f"{ids.mention(list(missing), 'fail')} {removal.words} only for want of {names[0]}, which is new"
        return Judgement("weak", f"{cause}; test through code that existed before", (), names)
    if THE_COMMAND in run.failures:
        return Judgement("inconclusive", f"the command fails {removal.words}, but no test does; see the log")
    return Judgement("unguarded", f"the tests also pass {removal.words}; add one that fails {removal.words}")


def only_fails_to_load(patched: SuiteRun, run: SuiteRun) -> bool:
    """Whether `run` is red although no test got as far as running and failing."""
    return bool(patched.outcomes and run.failures) and "failed" not in run.outcomes.values()


def _turned_green(failure: str, run: SuiteRun, patched: SuiteRun) -> list[str]:
    """The tests behind a failure that ran and passed with the patch."""
    if not patched.outcomes or run.failures[failure].is_unlisted:
        return [failure]
    if failure == THE_COMMAND:
        return []
    return [test for test in ids.tests_behind(failure, patched.outcomes) if patched.outcomes[test] == "passed"]


class _Confirmation(NamedTuple):
    """A failure is proof once it has happened again, and the same tests have passed again with the patch."""

    experiment: Experiment
    patched: SuiteRun
    removal: Removal
    real: Mapping[str, list[str]]  # the tests that each failure stands for
    may_lean: bool  # on the tests before it; not if one of those stopped halfway, at a missing name

    def decide(self, run: SuiteRun) -> Judgement | None:
        """None if the failures only follow from tests that lack a new name."""
        refuted: list[str] = []
        is_flaky = self.may_lean
        for batch in self._batches(run):
            again = self.experiment.rerun(f"again {self.removal.words}", self.removal.tree, self._tests(batch))
            if again.problem:
                return Judgement("inconclusive", f"on a second run {self.removal.words}, {again.problem}")
            repeated = [failure for failure in batch if self._repeats(failure, again)]
            held = self._passing_with_patch(repeated) if repeated else []
            refuted += [failure for failure in batch if failure not in held]
            is_flaky |= any(failure not in again.failures for failure in batch)
            if held:
                proven = [test for failure in self.real if failure not in refuted for test in self.real[failure]]
                reason = f"{ids.mention(proven, 'fail')} {self.removal.words}, and with it the tests pass"
                return Judgement("accepted", reason, tuple(dict.fromkeys(ids.named(proven))))
        self.experiment.suite.green_runs.forget(self.experiment.patch.tree)
        reason = f"{ids.mention(refuted, 'give')} another result when run again: flaky, or dependent on test order"
        return Judgement("inconclusive", f"{reason}; make it repeatable") if is_flaky else None

    def _batches(self, run: SuiteRun) -> list[list[str]]:
        failures = sorted(self.real, key=lambda failure: run.failures[failure].seconds)
        totals = accumulate(run.failures[failure].seconds for failure in failures[:_RERUN_TESTS])
        quick = max(sum(total <= max(run.seconds * _RERUN_SHARE, 0.1) for total in totals), 1)
        return [batch for batch in (failures[:quick], failures[quick:]) if batch]

    def _tests(self, failures: list[str]) -> list[str]:
        """What to run in either tree, which need not have the same cases of a test."""
        cases = [failure for failure in failures if failure != ids.without_parameters(failure)]
        return list(dict.fromkeys(cases + [test for failure in failures for test in self.real[failure][:_RERUN_TESTS]]))

    def _repeats(self, failure: str, again: SuiteRun) -> bool:
        return failure in again.failures and not missing_name(again.failures[failure], self.removal.additions)

    def _passing_with_patch(self, failures: list[str]) -> list[str]:
        tree = self.experiment.patch.tree
        held = self._passing(failures, self.experiment.rerun("again with the patch", tree, self._tests(failures)))
        if not held and self.may_lean and self.patched.outcomes:
            return self._passing(failures, self.experiment.run("in full again with the patch", tree, fresh=True))
        return held

    def _passing(self, failures: list[str], run: SuiteRun) -> list[str]:
        def passes(test: str) -> bool:
            return run.outcomes.get(test) == "passed" if test in self.patched.outcomes else run.is_green

        return [failure for failure in failures if not run.problem and passes(self.real[failure][0])]


def assign_blame(experiment: Experiment, patched: SuiteRun) -> Judgement:
    patch = experiment.patch
    new = list(patched.failures)
    if patch.base != patch.repo.empty_tree:
        parent = experiment.run("on the parent", patch.base)
        if parent.problem and parent.problem != NO_TESTS:
            return Judgement("inconclusive", f"{_failing(new, patched)}, and on the parent {parent.problem}")
        old = [] if parent.problem else list(parent.failures)
        new = [
            test
            for test in new
            if not any(not test or ids.is_within(ids.renamed(test, patch.renames), it) for it in old)
        ]
    if not new:
        failing = _failing(list(patched.failures), patched)
        remedy = _BRING_IT if re.search("No module named|No such file", failing) else "repair or deselect that first"
        return Judgement("inconclusive", f"{failing}, as on the parent; {remedy}")
    if not _fails_again(experiment, new):
        return Judgement("inconclusive", f"{_failing(new, patched)} but not when run again: flaky; make it repeatable")
    return Judgement("failed", f"{_failing(new, patched)}, which the parent did not")


def _fails_again(experiment: Experiment, tests: list[str]) -> bool:
    tree = experiment.patch.tree
    if ids.named(tests) and set(experiment.rerun("again with the patch", tree, tests).failures).intersection(tests):
        return True
    # A test may fail only after others have run.
    return not set(experiment.run("in full again with the patch", tree, fresh=True).failures).isdisjoint(tests)


def _failing(tests: list[str], run: SuiteRun) -> str:
    """With the line that says most: a message's first, or the last of a whole command's output."""
    error = next(iter(run.failures[tests[0]].errors), None)
    lines = error.text.strip().splitlines() if error else []
    quote = lines[-1 if tests[0] == THE_COMMAND and not error.path else 0].strip() if error and lines else ""
    return f"{ids.mention(tests, 'fail')} with the patch" + (f" ({quote[:_QUOTE_LENGTH]})" if quote else "")
