"""Tests fail with the patch. Did the patch break them, did they fail before, or are they flaky?"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from spike_hooks.guard.base import Base
from spike_hooks.guard.experiment import Experiment
from spike_hooks.record import ids
from spike_hooks.record.ids import THE_COMMAND
from spike_hooks.record.outcome import NO_TESTS, Outcome, flipped
from spike_hooks.record.trial import Selection

_QUOTE_LENGTH = 160
_BRING_IT = "install what is missing, or add it to `copy` in .spike.toml if git ignores it"


class Failures(NamedTuple):
    broken: Sequence[str] = ()  # by the patch
    known: Sequence[str] = ()  # they fail on the base in the same way
    flaky: Sequence[str] = ()  # on the base
    doubt: str = ""  # why the other tests cannot decide
    unwatched: Outcome | None = None  # the run to go by, if it was watching the first that made tests fail


def sort_failures(experiment: Experiment, base: Base, patched: Outcome) -> Failures:
    return _Sorter(experiment, base, patched).sort() if patched.failures else Failures()


def failing(tests: Sequence[str], run: Outcome) -> str:
    """With the line that says most: a message's first, or the last of a whole command's output."""
    error = next(iter(run.failures[tests[0]].errors), None)
    lines = error.text.strip().splitlines() if error else []
    quote = lines[-1 if tests[0] == THE_COMMAND and not error.path else 0].strip() if error and lines else ""
    return f"{ids.mention(tests, 'fail')} with the patch" + (f" ({quote[:_QUOTE_LENGTH]})" if quote else "")


class _Sorter:
    def __init__(self, experiment: Experiment, base: Base, patched: Outcome) -> None:
        self._experiment = experiment
        self._base = base
        self._patched = patched
        self._flaky: list[str] = []
        self._unsteady: list[str] = []  # they flipped with the patch
        self._last_whole = patched

    def sort(self) -> Failures:
        tests = list(self._patched.failures)
        self._update_base(tests)
        if (problem := self._base.whole.problem) and problem != NO_TESTS:
            return Failures(doubt=f"{failing(tests, self._patched)}, and on the base {problem}")
        suspects = [test for test in tests if not self._failed_before(test)]
        only = self._experiment.select(suspects)
        # A test may fail only after others have run, or only when they have not.
        broken = (only and suspects and self._broken(suspects, only)) or self._broken(suspects, None)
        old = [test for test in tests if self._failed_before(test) and test not in self._flaky]
        known = [test for test in old if self._base.whole.error_kind(test) == self._patched.error_kind(test)]
        rest = [test for test in tests if test not in {*old, *self._flaky}]
        unwatched = self._last_whole if rest and not broken and self._watching_broke(rest, old) else None
        doubt = "" if broken else self._doubt([] if unwatched else rest, old, known, unwatched or self._patched)
        return Failures(broken, ids.named(known) if self._patched.results else (), self._flaky, doubt, unwatched)

    def _failed_before(self, test: str) -> bool:
        return not self._base.whole.problem and self._base.whole.result_of(test) == "failed"

    def _on_base(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if self._base.whole.result_of(test) in ("passed", "failed")]

    def _update_base(self, tests: list[str]) -> None:
        """Stored results hold only if the tests that matter give the same results now."""
        stored = self._base.whole
        if self._base.is_fresh:
            return
        if self._experiment.select(tests):
            old = self._on_base(tests)
            now = self._base.run(old) if old else stored
            is_same = all(stored.error_kind(test) == now.error_kind(test) for test in old)
            # One that was skipped may run now, and fail for a reason of its own.
            if is_same and not now.problem and not any(stored.result_of(test) == "skipped" for test in tests):
                return
        self._base.refresh()

    def _broken(self, suspects: list[str], only: Selection | None) -> list[str]:
        """Those that keep passing on the base and failing with the patch, when the same tests run on both sides."""
        suspects = [test for test in suspects if test not in self._flaky]
        before = self._base_runs(self._on_base(suspects), only)
        self._flaky += ids.named(flipped(before, suspects))
        suspects = [test for test in suspects if test not in self._flaky]
        if not suspects or any(run.problem for run in before):
            return []
        step = "again with the patch" if only else "in full again with the patch"
        after = [self._experiment.run(step, self._experiment.patch.tree, only) for _ in range(2 if only else 1)]
        if not only:
            self._last_whole = after[0]
        self._unsteady += flipped(after, suspects)
        return [
            test
            for test in suspects
            if all(run.result_of(test) != "failed" for run in before)
            and all(run.failure_of(test) for run in after)
            and test not in self._unsteady
        ]

    def _base_runs(self, tests: list[str], only: Selection | None) -> list[Outcome]:
        """Two in a row, which shows up a test that passes every other time."""
        if not tests or not self._patched.results:
            return []
        if only:
            return [self._base.run(tests), self._base.run(tests)]
        return [self._base.whole if self._base.is_fresh else self._base.refresh(), self._base.refresh()]

    def _watching_broke(self, tests: list[str], old: list[str]) -> bool:
        """Some code cannot hold a probe, as when a just-in-time compiler reads it."""
        again, only = self._last_whole, self._experiment.select(tests)
        if not self._patched.coverage or self._unsteady or again.problem or set(again.failures) - {*old, *self._flaky}:
            return False
        tree = self._experiment.patch.tree
        runs = (self._experiment.run("with the changed lines watched", tree, only, watched=True) for _ in range(2))
        return all(run.failure_of(test) for run in runs for test in tests)

    def _doubt(self, rest: list[str], old: list[str], known: list[str], run: Outcome) -> str:
        if rest:
            return f"{failing(rest, self._patched)} but not when run again: flaky; make it repeatable"
        if old and (THE_COMMAND in old or not run.passing):
            cause = failing(old, self._patched)
            remedy = _BRING_IT if re.search("No module named|No such file", cause) else "repair or deselect that first"
            return f"{cause}, as on the base; {remedy}"
        if other := [test for test in old if test not in known]:
            kind = self._base.whole.error_kind(other[0]) or "another error"
            return f"{failing(other, self._patched)}, but on the base with {kind}; see whether the patch made it worse"
        return "" if run.passing else "no test passes; repair one first"
