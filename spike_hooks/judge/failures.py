"""Tests fail with the patch. Did the patch break them, did they fail before, or are they flaky?

Blame is the one rule with its sides swapped: the test fails with the patch, and passes on the base in the same way.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from spike_hooks.judge.notice import TURNS, by_turns
from spike_hooks.judge.runs import Runs
from spike_hooks.record import ids
from spike_hooks.record.ids import THE_COMMAND
from spike_hooks.record.outcome import NO_TESTS, Outcome, flipped
from spike_hooks.record.trial import Selection, Trial

_QUOTE_LENGTH = 160
_BRING_IT = "install what is missing, or add it to `copy` in .spike.toml if git ignores it"


class Failures(NamedTuple):
    broken: Sequence[str] = ()  # by the patch
    known: Sequence[str] = ()  # they fail on the base in the same way
    flaky: Sequence[str] = ()  # on the base
    problem: str = ""  # why the other tests cannot decide
    untried: str = ""  # why some tests had no say, although they might have noticed the change
    unwatched: Outcome | None = None  # the outcome to go by, if it was watching the first run that made tests fail


def sort_failures(runs: Runs) -> Failures:
    patched = runs.patched
    found = _Sorter(runs).sort() if patched.failures else Failures()
    if not found.untried and (skipped := [test for test in patched.withheld if test not in patched.failures]):
        return found._replace(untried=f"{ids.mention(skipped, 'skip')}: {patched.withheld[skipped[0]]}")
    return found


def failing(tests: Sequence[str], outcome: Outcome) -> str:
    quote = outcome.error_line(tests[0])
    return f"{ids.mention(tests, 'fail')} with the patch" + (f" ({quote[:_QUOTE_LENGTH]})" if quote else "")


class _Sorter:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._patched = runs.patched
        self._flaky: list[str] = []
        self._unsteady: list[str] = []  # they flipped with the patch
        self._last_whole = runs.patched

    def sort(self) -> Failures:
        runs, patched = self._runs, self._patched
        tests = list(patched.failures)
        self._update_base(tests)
        if (problem := runs.base.problem) and problem != NO_TESTS:
            return Failures(problem=f"{failing(tests, patched)}, and on the base {problem}")
        # An old test that passes on the base has all that it needs, so the patch is to blame if it now wants more.
        withheld = [test for test in tests if test in patched.withheld and runs.base.result_of(test) != "passed"]
        tests = [test for test in tests if test not in withheld]
        suspects = [test for test in tests if not self._failed_before(test)]
        only = runs.select(suspects)
        # A test may fail only after others have run, or only when they have not.
        broken = (only and self._broken(suspects, only)) or self._broken(suspects, None)
        withheld += [test for test in broken if test in patched.withheld]
        if broken := [test for test in broken if test not in withheld]:
            return Failures(broken, self._known(tests), self._flaky)
        rest = [test for test in tests if not self._failed_before(test) and test not in {*self._flaky, *withheld}]
        unwatched = self._last_whole if rest and self._watching_broke(rest) else None
        untried = f"{failing(withheld, patched)}: {patched.withheld[withheld[0]]}" if withheld else ""
        problem = self._problem([] if unwatched else rest, tests, unwatched or patched, untried)
        untried = untried or ("" if problem else self._stopped_early(unwatched or patched))
        return Failures((), self._known(tests), self._flaky, problem, untried, unwatched)

    def _failed_before(self, test: str) -> bool:
        return not self._runs.base.problem and self._runs.base.result_of(test) == "failed"

    def _old(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if self._failed_before(test) and test not in self._flaky]

    def _known(self, tests: Sequence[str]) -> list[str]:
        old = ids.named(self._old(tests)) if self._patched.results else []
        return [test for test in old if self._runs.base.error_kind(test) == self._patched.error_kind(test)]

    def _on_base(self, tests: Sequence[str]) -> list[str]:
        return [test for test in tests if self._runs.base.result_of(test) in ("passed", "failed")]

    def _update_base(self, tests: list[str]) -> None:
        """What is presumed of the base decides nothing. Its whole suite runs, unless a few of its tests can tell."""
        runs = self._runs
        few_can_tell = self._fill_in_listed if runs.base.is_listed else self._stored_results_hold
        if runs.base.is_presumed and not (runs.select(tests) and few_can_tell(tests)):
            runs.refresh_base()

    def _stored_results_hold(self, tests: list[str]) -> bool:
        stored, old = self._runs.base, self._on_base(tests)
        now = self._runs.run_old_tests(old) if old else stored
        is_same = all(stored.error_kind(test) == now.error_kind(test) for test in old)
        # One that was skipped may run now, and fail for a reason of its own.
        return is_same and not now.problem and not any(stored.result_of(test) == "skipped" for test in tests)

    def _fill_in_listed(self, tests: list[str]) -> bool:
        """They run with their files. One that then fails with another message may just miss a test of another file."""
        listed, patched, old = self._runs.base, self._patched, self._on_base(tests)
        if listed.suites != patched.suites or not patched.results.keys() >= set(old):
            return False
        files = set(map(listed.path_of, old))
        asked = [test for test in listed.passing if listed.path_of(test) in files]
        now = self._runs.run_old_tests(asked) if asked else listed
        if now.problem or not now.results.keys() >= set(old):
            return False
        self._runs.fill_in_base(now, old)
        return all(now.error_line(test) == patched.error_line(test) for test in old if test in now.failures)

    def _broken(self, suspects: list[str], only: Selection | None) -> list[str]:
        """Those that keep failing with the patch and passing on the base, when the same tests run on both sides."""
        runs = self._runs
        suspects = [test for test in suspects if test not in {*self._flaky, *self._unsteady}]
        old = self._on_base(suspects)
        before = [] if only or runs.base.is_presumed else [runs.base]
        after: list[Outcome] = []
        step = "again with the patch" if only else "in full again with the patch"

        def fail() -> list[str]:
            after.append(runs.run(Trial(runs.patch, only, is_real=True, step=step)))
            return [test for test in suspects if after[-1].failure_of(test)]

        def hold() -> list[str]:
            before.extend([runs.run_old_tests(old) if only else runs.refresh_base()] if old else [])
            return [
                test
                for test in suspects
                if not old or (not before[-1].problem and before[-1].result_of(test) != "failed")
            ]

        broken = by_turns(suspects, TURNS, fail, hold)
        self._unsteady += flipped(after, suspects)
        self._last_whole = after[0] if after and not only else self._last_whole
        # A test that flips on the base too is no fault of the patch. Two runs in a row show one that takes turns.
        for _ in range(TURNS.count("P") if only else 2):
            if not broken and len(flipped(before, old)) < len(old) and self._patched.results:
                hold()
        self._flaky += ids.named(flipped(before, old))
        return broken

    def _watching_broke(self, tests: list[str]) -> bool:
        """Some code cannot hold a probe, as when a just-in-time compiler reads it."""
        again, excused = self._last_whole, {*self._patched.failures} - {*tests}
        if not self._patched.coverage or self._unsteady or again.problem or again.failures.keys() - excused:
            return False
        trial = Trial(
            self._runs.patch,
            self._runs.select(tests),
            is_real=True,
            is_watched=True,
            step="with the changed lines watched",
        )
        return all(outcome.failure_of(test) for outcome in map(self._runs.run, (trial, trial)) for test in tests)

    def _problem(self, rest: list[str], tests: list[str], outcome: Outcome, untried: str) -> str:
        old = self._old(tests)
        if rest:
            return f"{failing(rest, self._patched)} but not when run again: flaky; make it repeatable"
        if untried and not outcome.passing:
            return untried
        if old and (THE_COMMAND in old or not outcome.passing):
            cause = failing(old, self._patched)
            remedy = _BRING_IT if re.search("No module named|No such file", cause) else "repair or deselect that first"
            return f"{cause}, as on the base; {remedy}"
        if other := [test for test in old if self._runs.base.error_kind(test) != self._patched.error_kind(test)]:
            kind = self._runs.base.error_kind(other[0]) or "another error"
            return f"{failing(other, self._patched)}, but on the base with {kind}; see whether the patch made it worse"
        return "" if outcome.passing else "no test passes; repair one first"

    def _stopped_early(self, outcome: Outcome) -> str:
        """In `first && second`, a run in which nothing fails gets further."""
        if not outcome.failures or not outcome.suites:
            return ""
        quickest = min(outcome.passing, key=lambda test: outcome.durations.get(test, 0.0))
        trial = Trial(self._runs.patch, Selection((quickest,)), is_real=True, step="that pass, with the patch")
        narrowed = self._runs.run(trial)
        # A runner that cannot leave out the failing test stops at the same place.
        if narrowed.suites <= outcome.suites and not (outcome.is_cut_short and narrowed.failures):
            return ""
        cause = f"{ids.mention(outcome.failures, 'fail')}, so the command never started its later steps"
        return f"{cause}; repair or deselect that, or have the command go on after a failure"
