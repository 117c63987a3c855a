"""The record as the rules read it, with every test under the id that it has with the patch."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from spike_hooks.change.change import Change
from spike_hooks.record import ids
from spike_hooks.record.outcome import NO_TESTS, Outcome
from spike_hooks.record.record import Record
from spike_hooks.record.trial import Selection, Trial, Variant

_ON_THE_BASE = "on the base"
_SLOW_SECONDS = 20


class Runs:
    """Nothing is asked for until a rule needs it. `suite` stands for all tests, where only some are to be judged."""

    def __init__(self, change: Change, record: Record, suite: Selection | None = None) -> None:
        self.change = change
        self.patch = Variant(change.patch.tree)
        self.passes: Counter[str] = Counter()  # how often each test has passed, on any variant of the patch
        self._record = record
        self._suite = suite
        self._new_paths = {old: new for new, old in change.patch.renames.items()}

    @cached_property
    def patched(self) -> Outcome:
        """The whole suite with the patch."""
        trial = Trial(self.patch, self._suite, is_real=True, is_watched=True, may_be_stored=True, step="with the patch")
        outcome = self._record.outcome(trial)
        self.passes.update(outcome.passing)
        return outcome

    def run(self, trial: Trial) -> Outcome:
        """Of the patch's tests, on any variant."""
        outcome, known = self._record.outcome(replace(trial, only=trial.only or self._suite)), self.patched.results
        # A case that is gone is only the same as one that was asked for.
        asked = [test for test in trial.only.tests if test in known] if trial.only else ()
        unknown = [test for test in outcome.results if test not in known]
        missing = [test for test in asked or known if test not in outcome.results] if unknown else ()
        outcome = outcome.renamed(ids.pair(unknown, missing))
        self.passes.update(outcome.passing)
        return outcome

    def select(self, tests: Collection[str]) -> Selection | None:
        """None if only the whole suite will do, because the runner or the failure does not name tests."""
        return Selection(tuple(tests)) if self.patched.results and len(ids.named(tests)) == len(tests) else None

    @cached_property
    def base(self) -> Outcome:
        """The whole suite on the base. If it `is_presumed`, it decides nothing."""
        return self._base_by_own_ids.renamed(self._new_ids | self._moved_files(self._base_by_own_ids))

    def refresh_base(self) -> Outcome:
        """Run the base's whole suite now."""
        self._base_by_own_ids = self._whole_base(may_be_stored=False)
        for derived in ("base", "_new_ids"):
            vars(self).pop(derived, None)
        return self.base

    def fill_in_base(self, outcome: Outcome, tests: Collection[str]) -> None:
        """Take the results of some tests from a run of the base."""
        results = {test: outcome.results[test] for test in tests}
        failures = {test: outcome.failures[test] for test in tests if test in outcome.failures}
        self.base = self.base._replace(
            results={**self.base.results, **results}, failures={**self.base.failures, **failures}
        )

    def run_old_tests(self, tests: Collection[str] | None, trial: Trial | None = None) -> Outcome:
        """Some or all of the base's tests, on the base or in a trial of another tree that has them."""
        trial = trial or Trial(Variant(self.change.patch.base), is_real=True, step=_ON_THE_BASE)
        own, old_ids = self._base_by_own_ids, {new: old for old, new in self._new_ids.items()}
        asked = [old_ids.get(test, test) for test in tests or ()]
        outcome = self._record.outcome(replace(trial, only=Selection(tuple(asked)) if asked else self._suite))
        unknown = [test for test in outcome.results if test not in own.results]
        missing = [test for test in asked or own.results if test not in outcome.results]
        outcome = outcome.renamed(ids.pair(unknown, missing))
        return outcome.renamed(self._new_ids | self._moved_files(outcome))

    @cached_property
    def _base_by_own_ids(self) -> Outcome:
        return self._whole_base(may_be_stored=True)

    def _whole_base(self, may_be_stored: bool) -> Outcome:
        patch = self.change.patch
        if patch.base == patch.repo.empty_tree:
            return Outcome({}, {}, NO_TESTS)
        trial = Trial(Variant(patch.base), self._suite, is_real=True, may_be_stored=may_be_stored, step=_ON_THE_BASE)
        # The rules run those of the base's tests that turn out to matter.
        is_slow = self.patched.seconds > _SLOW_SECONDS and self.change.depth == "code"
        return self._record.outcome(replace(trial, may_only_list=may_be_stored and is_slow))

    @cached_property
    def _new_ids(self) -> dict[str, str]:
        return ids.pair(self._base_by_own_ids.results, self.patched.results, self._new_paths)

    def _moved_files(self, outcome: Outcome) -> dict[str, str]:
        return {failure: self._new_paths[failure] for failure in outcome.failures if failure in self._new_paths}
