"""What one trial showed, in the one format that every runner reports in."""

import re
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple, TypeVar

from spike_hooks.record import ids
from spike_hooks.record.edges import EdgeReport
from spike_hooks.record.ids import THE_COMMAND

Result = Literal["passed", "failed", "skipped"]

NO_TESTS = "no tests ran; add one, or check `test` in .spike.toml"
NO_COMMAND = "no tests were found; add some, or set `test` in .spike.toml"
NOT_BUILT = "as when the tests do not compile or load; see the log"
OUT_OF_BUDGET = "the budget ran out; raise it with --budget"
# Added to the text of a JavaScript error, since the test file is gone by the time that the error is judged.
IMPORTED = "\nThe test imports: "
_Value = TypeVar("_Value")


class Coverage(NamedTuple):
    """Which tests ran the watched lines. A line counts as run when the statement that holds it starts."""

    # By path, then by line. A line that is not here was not watched, and an empty set means that it never ran.
    # EVERY_TEST stands for code that ran outside any one test, as it does on import or in a shared fixture.
    tests: Mapping[str, Mapping[int, frozenset[str]]]
    unseen: frozenset[str] = frozenset()  # tests that may have run any line unseen, as in a child process


class Error(NamedTuple):
    """One error message, and the innermost place in the repository that led to it, if that is known."""

    text: str
    path: str = ""
    statement: str = ""


class Failure(NamedTuple):
    errors: tuple[Error, ...]  # the one that ended the test, then any that led to it
    seconds: float = 0.0
    is_unlisted: bool = False  # its runner names the tests that fail, but not those that pass


class Outcome(NamedTuple):
    results: Mapping[str, Result]  # empty if the runner does not list the tests that pass
    failures: Mapping[str, Failure]
    problem: str | None = None  # why this run tells nothing, as "cause; remedy"
    coverage: Coverage | None = None  # None: the runner cannot tell
    durations: Mapping[str, float] = MappingProxyType({})  # in seconds, by test
    paths: Mapping[str, str] = MappingProxyType({})  # each test's file in the repository, unless its id starts so
    # For a test during which a watched file was read as text: that file, and the one whose code read it.
    reads: Mapping[str, tuple[str, str]] = MappingProxyType({})
    suites: int = 0  # how many the command got as far as starting: in `a && b`, a failure of `a` leaves it at one
    is_cut_short: bool = False  # the last step of `a && b` was not reached, or a suite wrote no `results`
    # The bench adds the rest.
    rc: int | None = None  # None: the command did not finish
    seconds: float = 0.0
    # The failures and skips that may be for want of something that we took away, each with the remedy.
    withheld: Mapping[str, str] = MappingProxyType({})
    is_stored: bool = False  # by an earlier receipt
    edges: EdgeReport | None = None  # of an edge trial
    is_listed: bool = False  # its tests did not run, and are taken to pass

    @property
    def is_presumed(self) -> bool:
        """Then it may spare work, but decides nothing."""
        return self.is_stored or self.is_listed

    @property
    def is_green(self) -> bool:
        return not self.failures and not self.problem

    @property
    def passing(self) -> list[str]:
        return [test for test, outcome in self.results.items() if outcome == "passed"]

    def path_of(self, test: str) -> str:
        return self.paths.get(test) or test.partition("::")[0]

    def failure_of(self, test: str) -> Failure | None:
        """Its own, or that of the file or class which kept it from running."""
        if test in self.failures or test in self.results:
            return self.failures.get(test)
        return next((self.failures[group] for group in ids.groups_of(test) if group in self.failures), None)

    def result_of(self, test: str) -> Result | None:
        """None if the run has no such test. A file or class has passed if it got as far as its tests."""
        if test in self.results:
            return self.results[test]
        if self.failure_of(test) or (self.failures and (test == THE_COMMAND or not self.results)):
            return "failed"
        if any(self.results.get(group) == "skipped" for group in ids.groups_of(test)):
            return "skipped"
        is_group = test == ids.without_parameters(test) and ids.tests_behind(test, self.results)
        return "passed" if not self.problem and (is_group or not self.results) else None

    def error_kind(self, test: str) -> str | None:
        """The word that its error starts with, such as `TypeError`; None if it did not fail."""
        failure = self.failure_of(test)
        found = failure and failure.errors and re.match(r"\s*([\w.]+)( \[\w+\])?(:|\n|$)", failure.errors[0].text)
        return found[1] if found else failure and ""

    def error_line(self, test: str) -> str:
        """The line that says most: a message's first, or the last of a whole command's output."""
        error = next(iter(self.failures[test].errors), Error(""))
        lines = error.text.strip().splitlines() or [""]
        return lines[-1 if test == THE_COMMAND and not error.path else 0].strip()

    def renamed(self, names: Mapping[str, str]) -> "Outcome":
        def rename(by_test: Mapping[str, _Value]) -> Mapping[str, _Value]:
            return {names.get(test, test): value for test, value in by_test.items()} if names else by_test

        return self._replace(
            results=rename(self.results),
            failures=rename(self.failures),
            durations=rename(self.durations),
            paths=rename(self.paths),
        )


def flipped(runs: Sequence[Outcome], tests: Iterable[str]) -> list[str]:
    """Those of `tests` that both passed and failed in runs which should be alike."""
    return [test for test in tests if {"passed", "failed"} <= {run.result_of(test) for run in runs}]
