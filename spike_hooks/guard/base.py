"""The base's results, which come from the store or from a run, under the ids that its tests have with the patch."""

from collections.abc import Collection
from functools import cached_property

from spike_hooks.guard.experiment import Experiment
from spike_hooks.guard.memory import Results
from spike_hooks.record import ids
from spike_hooks.record.outcome import NO_TESTS, Outcome
from spike_hooks.record.trial import Selection

_STEP = "on the base"
_NO_RUN = Outcome({}, {}, NO_TESTS)


class Base:
    """Nothing runs until it is asked for."""

    def __init__(self, experiment: Experiment, results: Results) -> None:
        self._experiment = experiment
        self._results = results
        self._tree = experiment.patch.base
        self._new_paths = {old: new for new, old in experiment.patch.renames.items()}
        self._whole = results.run_of(self._tree)
        self.is_fresh = False  # whether the whole suite has just run; a stored result never decides

    @property
    def known(self) -> Outcome | None:
        return self.whole if self._whole else None

    @cached_property
    def whole(self) -> Outcome:
        own = self._own_ids()
        return own.renamed(self._pairs(own))

    def _own_ids(self) -> Outcome:
        self._whole = self._whole or self._run_whole()
        return self._whole

    def refresh(self) -> Outcome:
        """Run the whole suite now."""
        self._whole = self._run_whole()
        vars(self).pop("whole", None)
        return self.whole

    def run(self, tests: Collection[str] | None, step: str = _STEP, tree: str | None = None) -> Outcome:
        """Run some or all of the base's tests, on the base or on another tree that has them."""
        own = self._own_ids()
        pairs = self._pairs(own)
        old_ids = {new: old for old, new in pairs.items()}
        asked = [old_ids.get(test, test) for test in tests or ()]
        only = Selection(tuple(asked)) if asked else None
        run = self._experiment.run_with_own_ids(step, tree or self._tree, only)
        unknown = [test for test in run.results if test not in own.results]
        run = run.renamed(ids.pair(unknown, [test for test in asked or own.results if test not in run.results]))
        return run.renamed(pairs | self._moved_files(run))

    def _run_whole(self) -> Outcome:
        self.is_fresh = True
        if self._tree == self._experiment.patch.repo.empty_tree:
            return _NO_RUN
        run = self._experiment.run_with_own_ids(_STEP, self._tree)
        self._results.keep_run(self._tree, run)
        return run

    def _pairs(self, own: Outcome) -> dict[str, str]:
        return ids.pair(own.results, self._experiment.tests, self._new_paths) | self._moved_files(own)

    def _moved_files(self, run: Outcome) -> dict[str, str]:
        return {failure: self._new_paths[failure] for failure in run.failures if failure in self._new_paths}
