"""Whether any test notices one variant of the patch. Those that reach the change are asked, the likeliest first."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from spike_hooks.change.files import Changed
from spike_hooks.judge import advice
from spike_hooks.judge.missing import missing_name
from spike_hooks.judge.notice import Inconclusive, Notices, Suspects
from spike_hooks.record import ids
from spike_hooks.record.ids import EVERY_TEST, THE_COMMAND
from spike_hooks.record.outcome import NOT_BUILT, OUT_OF_BUDGET, Outcome
from spike_hooks.record.trial import Selection, Trial, Variant

# A variant may hang. It gets this many times what its tests took with the patch, and this many seconds more.
_PATIENCE = 4
_GRACE_SECONDS = 8
# Not every runner can stop at a failure, so the likeliest tests get a run of their own if this many more would follow.
_MANY_TESTS = 30


class Answer(NamedTuple):
    kind: Literal["noticed", "unnoticed", "not viable", "unknown"]
    detail: str = ""  # the test that notices, or why there is no telling
    lacks_a_name: bool = False  # that test failed only for want of something new


_UNNOTICED = Answer("unnoticed")
DOES_NOT_LOAD = Answer("not viable", "the code does not compile or load without it")


def tests_running(changed: Changed, patched: Outcome) -> frozenset[str] | None:
    """Those that were seen to run a change; None if it was not watched."""
    watched = patched.coverage.tests.get(changed.file.path, {}) if patched.coverage else {}
    old, new = changed.pair.old, changed.pair.new
    lines: Iterable[int] = new.lines if new else changed.added
    # A removed statement would have run, and a changed signature matters, when its function is called.
    if function := changed.definition if new is None else new if old and new.name else None:
        lines = (line for it in function.walk() if it.in_function and it is not function for line in it.lines)
    found = [watched[line] for line in lines if line in watched]
    return frozenset().union(*found) if found else None


class Variants:
    """`failing` are the tests that fail without the patch."""

    def __init__(self, notices: Notices, failing: Collection[str]) -> None:
        self._notices = notices
        self._runs, self._patched = notices.runs, notices.runs.patched
        self._passing = frozenset(self._patched.passing)
        self.failing = frozenset(failing)
        self._needs_others: set[str] = set()  # the tests that do not pass on their own
        self.is_out_of_budget = False

    def tests_for(self, changes: Iterable[Changed]) -> set[str]:
        """The passing tests that could notice a variant of some changes."""
        coverage = self._patched.coverage
        if coverage is None or EVERY_TEST in coverage.unseen:
            return set(self._passing)
        tests = set(coverage.unseen)
        for changed in changes:
            running = tests_running(changed, self._patched)
            if running is not None and EVERY_TEST not in running:
                tests |= running
            elif changed.statement and changed.statement.in_function:
                return set(self._passing)
            else:
                # Old tests passed without this code, so they can need it only through other changed code.
                anywhere = set().union(*(it for lines in coverage.tests.values() for it in lines.values()))
                tests |= self.failing | (
                    self._passing if anywhere == {EVERY_TEST} and self._has_functions else anywhere
                )
        return tests & self._passing

    @property
    def _has_functions(self) -> bool:
        changes = (changed for file in self._runs.change.source_files for changed in file.changed)
        return any(changed.statement and changed.statement.in_function for changed in changes)

    def ask(self, changed: Changed, variant: Variant, tests: Collection[str], runs_on_import: bool) -> Answer:
        """Code that `runs_on_import` is noticed by a test that cannot even load."""
        trial = Trial(variant, is_optional=True, step=f"with {changed.file.path}:{changed.place} varied")
        notices, durations = self._notices, self._patched.durations
        usable = (test for test in tests if test not in notices.flaky and not notices.reads_code(test))
        order = sorted(
            usable, key=lambda it: (it not in notices.steady, it not in self.failing, durations.get(it, 0), it)
        )
        likely = [test for test in order if test in notices.steady or test in self.failing]
        groups = [likely, order[len(likely) :]] if len(order) > len(likely) + _MANY_TESTS else [order]
        try:
            for group in groups if self._patched.results else [[THE_COMMAND]]:
                if (answer := self._ask_each(changed, trial, group, runs_on_import)) != _UNNOTICED:
                    return answer
            return self._ask_with_others(trial, [test for test in order if test in self._needs_others])
        except Inconclusive as problem:
            self.is_out_of_budget |= str(problem) == OUT_OF_BUDGET
            if NOT_BUILT in str(problem):
                return DOES_NOT_LOAD
            return Answer("unknown", "the tests hang without it" if "out of time" in str(problem) else str(problem))

    def _ask_each(self, changed: Changed, trial: Trial, tests: list[str], runs_on_import: bool) -> Answer:
        """The run stops at the first failure. If that turns out to show nothing, the tests after it get their turn."""
        while tests := [test for test in tests if test not in self._needs_others]:
            only = Selection(tuple(tests), stop_at_failure=True) if self._patched.results else None
            outcome = self._run(trial := replace(trial, only=only, timeout=self._time_limit(tests)))
            # Some runners run more than they are asked to.
            suspects = {
                failure: asked
                for failure, found in self._notices.suspects(trial, outcome).items()
                if (asked := [test for test in found if not only or test in tests])
            }
            ran = {failure: found for failure, found in suspects.items() if failure in outcome.results or not only}
            if outcome.failures and not self._has_loaded(changed, outcome, suspects, runs_on_import):
                return DOES_NOT_LOAD
            first = {failure: found[:1] for failure, found in list((ran or suspects).items())[:1]}
            if noticing := self._notices.confirm(trial, outcome, first, self._notices.alone(first)) if first else ():
                return Answer("noticed", noticing[0], self._lacks_a_name(outcome, first))
            failed = {*outcome.failures, *(test for found in first.values() for test in found)}.intersection(tests)
            if not only or not failed:
                break
            tried = {test for found in first.values() for test in found} or failed
            self._needs_others |= (tried & self._notices.contrary) - self._notices.flaky.keys()
            tests = [test for test in tests if test not in tried and outcome.results.get(test) != "passed"]
        return _UNNOTICED

    def _has_loaded(self, changed: Changed, outcome: Outcome, suspects: Suspects, runs_on_import: bool) -> bool:
        """Or has failed to in a way that counts. A compiler's complaint about a function's body does not."""
        if not self._patched.results:
            return not advice.may_not_have_compiled(changed.file.path, outcome)
        if not suspects or not outcome.results.keys().isdisjoint(suspects):
            return bool(outcome.results)
        if changed.statement and changed.statement.in_function:
            return runs_on_import and not self._lacks_a_name(outcome, suspects)
        return runs_on_import

    def _lacks_a_name(self, outcome: Outcome, suspects: Suspects) -> bool:
        return any(missing_name(outcome.failures[it], self._runs.change.additions) for it in suspects)

    def _ask_with_others(self, trial: Trial, tests: Sequence[str]) -> Answer:
        """Some tests pass only after others of their file."""
        if not tests:
            return _UNNOTICED
        only = self._notices.with_their_files(tests)
        outcome = self._run(trial := replace(trial, only=only, timeout=self._time_limit(only.tests if only else ())))
        suspects = {it: found for it, found in self._notices.suspects(trial, outcome).items() if it in tests}
        if noticing := self._notices.confirm(trial, outcome, suspects, only):
            return Answer("noticed", noticing[0], self._lacks_a_name(outcome, suspects))
        unclear = ids.named(test for test in suspects if test not in self._notices.flaky)
        return (
            Answer("unknown", f"{unclear[0]} does not pass on its own, so its failure shows nothing")
            if unclear
            else _UNNOTICED
        )

    def _run(self, trial: Trial) -> Outcome:
        outcome = self._runs.run(trial)
        if outcome.problem:
            raise Inconclusive(outcome.problem)
        return outcome

    def _time_limit(self, tests: Collection[str]) -> float:
        durations = self._patched.durations
        own = sum(durations.get(test, 0.0) for test in tests)  # more than the suite's time, if that ran in parallel
        return _PATIENCE * max(self._patched.seconds - sum(durations.values()) + own, own) + _GRACE_SECONDS
