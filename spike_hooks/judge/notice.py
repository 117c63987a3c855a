"""The one rule: a test notices a variant if it fails there, passes on the patch in just the same way, and neither is
chance. A test that only looks at the code notices nothing."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from spike_hooks.judge.runs import Runs
from spike_hooks.record import ids
from spike_hooks.record.ids import THE_COMMAND
from spike_hooks.record.outcome import NO_TESTS, Failure, Outcome, flipped
from spike_hooks.record.trial import Selection, Trial

# The runs that follow one failure and one pass: F must fail again, and P must pass. A coin gets through all ten less
# than once in a thousand, and since they have no period, neither does a test that fails by turns.
TURNS = "FPFFPPFP"
# For a test that has given the other result once. There are enough more that its second chance adds next to nothing.
_SECOND_TURNS = "FFPFPPFFFPPFPPPF"
_FEWEST_TURNS = 2
_INSPECTS = re.compile(
    r"\b(signature|getfullargspec|getsource\w*|get_type_hints)\(|\.parameters\[|\.__(code|(kw)?defaults|annotations)__\b"
)
_Item = TypeVar("_Item")

# The tests, which pass with the patch, that each failure on a variant stands for.
Suspects = Mapping[str, Sequence[str]]


class Inconclusive(Exception):
    """A run told nothing. The message has the cause and the remedy."""


def by_turns(
    items: Iterable[_Item], turns: str, fail: Callable[[], Collection[_Item]], hold: Callable[[], Collection[_Item]]
) -> list[_Item]:
    """Those of `items` that `fail` gives on every F, and `hold` on every P."""
    left = list(items)
    for turn in turns:
        if left:
            found = fail() if turn == "F" else hold()
            left = [item for item in left if item in found]
    return left


class Notices:
    """Applies the rule, and remembers what that has shown of each test."""

    def __init__(self, runs: Runs, flaky: Iterable[str] = ()) -> None:
        self.runs = runs
        self.flaky = dict.fromkeys(flaky)
        self.steady: set[str] = set()  # they have been through all the turns
        self.contrary: set[str] = set()  # they once gave the other result, perhaps for want of other tests
        self.lookers: dict[str, str] = {}  # they failed, but only look at the code; each with how
        self.withheld: dict[str, str] = {}  # they may fail only for being confined; each with the remedy

    def reads_code(self, test: str) -> str | None:
        """The file that a test reads as text."""
        path, reader = self.runs.patched.reads.get(test, ("", ""))
        return path if path and self.runs.change.class_of(reader) != "source" else None

    def suspects(self, trial: Trial, outcome: Outcome) -> Suspects:
        found = {}
        for failure in outcome.failures:
            tests = self._behind(failure, trial.only, outcome)
            for test in tests:
                if path := self.reads_code(test):
                    self.lookers[test] = f"reads {path} as text"
                elif self._inspects(outcome.failures[failure]):
                    self.lookers[test] = "only inspects the code"
            if tests := [test for test in tests if test not in self.flaky and test not in self.lookers]:
                found[failure] = tests
        return found

    def _behind(self, failure: str, only: Selection | None, outcome: Outcome) -> list[str]:
        results = self.runs.patched.results
        if not results or outcome.failures[failure].is_unlisted:
            return [failure]
        behind = [test for test in ids.tests_behind(failure, results) if results[test] == "passed"]
        if failure in outcome.results:
            return behind
        selected = set(only.tests if only else behind)
        return [test for test in behind if failure != THE_COMMAND and test not in outcome.results and test in selected]

    def _inspects(self, failure: Failure) -> bool:
        error = next(iter(failure.errors), None)
        return bool(error and _INSPECTS.search(error.statement) and self.runs.change.class_of(error.path) == "test")

    def alone(self, suspects: Suspects) -> Selection | None:
        """Also by the failure's own id: on a variant, a test may have cases that it lacks with the patch."""
        cases = [failure for failure in suspects if failure != ids.without_parameters(failure)]
        return self.runs.select(dict.fromkeys([*cases, *(test for tests in suspects.values() for test in tests)]))

    def with_their_files(self, tests: Iterable[str]) -> Selection | None:
        patched = self.runs.patched
        paths = set(map(patched.path_of, tests))
        return self.runs.select([test for test in patched.passing if patched.path_of(test) in paths] or [THE_COMMAND])

    def confirm(
        self,
        trial: Trial,
        first: Outcome,
        suspects: Suspects,
        only: Selection | None,
        counts: Callable[[Failure], bool] = lambda _: True,
    ) -> list[str]:
        """The suspects of the outcome `first` that notice the trial's variant, when the tests `only` are run."""
        on_variant = replace(trial, only=only, step=f"again {trial.step}")
        on_patch = replace(on_variant, variant=self.runs.change.control_of(trial.variant), step="again with the patch")
        failing, passing = [first] if only == trial.only else [], list[Outcome]()
        pairs = [(failure, test) for failure in suspects if failure not in self.flaky for test in suspects[failure]]

        def fail() -> set[tuple[str, str]]:
            failing.append(outcome := self._run(on_variant))
            self.withheld |= outcome.withheld
            failures = {} if outcome.problem else outcome.failures
            failures = {test: failure for test, failure in failures.items() if test not in outcome.withheld}
            return {(failure, test) for failure, test in pairs if failure in failures and counts(failures[failure])}

        def hold() -> set[tuple[str, str]]:
            passing.append(outcome := self._run(on_patch))
            self.withheld |= outcome.withheld
            return {(failure, test) for failure, test in pairs if self._passes(test, outcome)}

        tests = [test for _, test in pairs]
        noticing = list(dict.fromkeys(test for _, test in by_turns(pairs, self._turns(tests), fail, hold)))
        # One flip of a steady test is the doing of an earlier variant, which left something behind.
        flips = (*flipped(failing, suspects), *flipped(passing, tests))
        self.flaky |= dict.fromkeys(test for test in flips if test not in self.steady)
        self.contrary.update(set(tests).difference(noticing, self.steady))
        self.steady.update(noticing)
        return noticing

    def _turns(self, tests: Collection[str]) -> str:
        """Each earlier pass of a test is a toss too."""
        untried = [test for test in tests if test not in self.steady]
        if not self.contrary.isdisjoint(untried):
            return _SECOND_TURNS
        tosses = min((max(self.runs.passes[test], 1) for test in untried), default=len(TURNS))
        return TURNS[: max(len(TURNS) + 1 - tosses, _FEWEST_TURNS)]

    def _run(self, trial: Trial) -> Outcome:
        """A few tests may not run without the others. Any other problem would be there the next time too."""
        outcome = self.runs.run(trial)
        if outcome.problem and (
            not trial.only or outcome.rc is None or (outcome.failures and outcome.problem != NO_TESTS)
        ):
            raise Inconclusive(outcome.problem)
        return outcome

    def _passes(self, test: str, outcome: Outcome) -> bool:
        if test in self.runs.patched.results:
            return outcome.results.get(test) == "passed" and not outcome.problem
        return outcome.is_green
