"""Running a project's tests on a tree."""

import re
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, TypeVar

from spike_hooks.checkout.prepared import PreparedCheckout
from spike_hooks.checkout.process import Finished, plain_text, write_log
from spike_hooks.checkout.redirect import take_imports
from spike_hooks.git.repo import Repo
from spike_hooks.guard import ids, runners
from spike_hooks.languages.roles.runner import THE_COMMAND, Coverage, Failure, Launch, Outcome, Report, Selection
from spike_hooks.policy import Policy
from spike_hooks.project.detect import test_command

NO_COMMAND = "no tests were found; add some, or set `test` in .spike.toml"
_Value = TypeVar("_Value")


class SuiteRun(NamedTuple):
    """A runner's `Report`, with what only the guard can tell."""

    rc: int | None  # None: it did not finish
    seconds: float
    outcomes: Mapping[str, Outcome]  # empty for a runner that gives no per-test results
    failures: Mapping[str, Failure]
    problem: str | None  # why it proves nothing: a timeout, a crash, no runner, no tests, the wrong tree
    coverage: Coverage | None = None  # of the changed source
    durations: Mapping[str, float] = MappingProxyType({})
    paths: Mapping[str, str] = MappingProxyType({})
    reads: Mapping[str, tuple[str, str]] = MappingProxyType({})

    @property
    def is_green(self) -> bool:
        return not self.failures and not self.problem

    @property
    def passing(self) -> list[str]:
        return [test for test, outcome in self.outcomes.items() if outcome == "passed"]

    def path_of(self, test: str) -> str:
        return self.paths.get(test) or test.partition("::")[0]

    def failure_of(self, test: str) -> Failure | None:
        """Its own, or that of the file or class which kept it from running."""
        if test in self.failures or test in self.outcomes:
            return self.failures.get(test)
        return next((self.failures[group] for group in ids.groups_of(test) if group in self.failures), None)

    def outcome_of(self, test: str) -> Outcome | None:
        """None if the run has no such test. A file or class has passed if it got as far as its tests."""
        if test in self.outcomes:
            return self.outcomes[test]
        if self.failure_of(test) or (self.failures and (test == THE_COMMAND or not self.outcomes)):
            return "failed"
        if any(self.outcomes.get(group) == "skipped" for group in ids.groups_of(test)):
            return "skipped"
        is_group = test == ids.without_parameters(test) and ids.tests_behind(test, self.outcomes)
        return "passed" if not self.problem and (is_group or not self.outcomes) else None

    def error_kind(self, test: str) -> str | None:
        """The word that its error starts with, such as `TypeError`; None if it did not fail."""
        failure = self.failure_of(test)
        found = failure and failure.errors and re.match(r"\s*([\w.]+)( \[\w+\])?(:|\n|$)", failure.errors[0].text)
        return found[1] if found else failure and ""

    def renamed(self, names: Mapping[str, str]) -> "SuiteRun":
        def rename(by_test: Mapping[str, _Value]) -> Mapping[str, _Value]:
            return {names.get(test, test): value for test, value in by_test.items()} if names else by_test

        return self._replace(
            outcomes=rename(self.outcomes),
            failures=rename(self.failures),
            durations=rename(self.durations),
            paths=rename(self.paths),
        )


def flipped(runs: Sequence[SuiteRun], tests: Iterable[str]) -> list[str]:
    """Those of `tests` that both passed and failed in runs which should be alike."""
    return [test for test in tests if {"passed", "failed"} <= {run.outcome_of(test) for run in runs}]


def run_suite(repo: Repo, tree: str, policy: Policy, environment: Mapping[str, str], log: Path) -> SuiteRun:
    """Run a tree's tests once."""
    command = test_command(repo, tree, policy)
    if not command:
        return SuiteRun(None, 0.0, {}, {}, NO_COMMAND)
    with PreparedCheckout(repo, [tree], command, policy, environment) as checkout:
        return Suite(checkout, command, policy).run(tree, log)


class Suite:
    """Runs one command on the trees of a checkout, and on mixtures of them."""

    def __init__(self, checkout: PreparedCheckout, command: str, policy: Policy) -> None:
        self.checkout = checkout
        self.root = Path()  # of the checkout, once something has run
        self.loaded: set[str] = set()  # what the runs have loaded from outside the checkout
        self._command = command
        self._policy = policy

    def run(
        self,
        tree: str,
        log: Path,
        only: Selection | None = None,
        timeout: float = inf,
        watch: Mapping[str, frozenset[int]] | None = None,
    ) -> SuiteRun:
        """Run all tests or `only` some, within the policy's time limit and within `timeout`."""
        timeout = min(self._policy.timeout, timeout)
        self.root, environment, scratch = self.checkout.switch_to(tree)
        built, transcript = Finished(0, 0.0, ""), ""
        if setup := self._policy.setup:
            built = self.checkout.run(self.checkout.localize(setup), environment, timeout)
            transcript = _transcript(setup, built)
        if built.rc != 0:
            write_log(log, transcript)
            return SuiteRun(None, built.seconds, {}, {}, f"`setup` {_ending(built)}, so no test ran; see the log")
        command = self.checkout.localize(self._command)
        launch = runners.prepare(Launch(command, environment, self.root, scratch, only, watch))
        finished = self.checkout.run(launch.command, launch.environment, timeout)
        finished = finished._replace(output=plain_text(finished.output))
        write_log(log, transcript + _transcript(self._command, finished))
        report = runners.read(launch, finished)
        imports = take_imports(launch.checkout)
        self.loaded.update(imports.elsewhere)
        report = report._replace(problem=_problem(finished, report, imports.leaks, timeout))
        return SuiteRun(finished.rc, built.seconds + finished.seconds, **report._asdict())


def _ending(finished: Finished) -> str:
    return "timed out" if finished.rc is None else f"ended with exit code {finished.rc}"


def _transcript(command: str, finished: Finished) -> str:
    return f"$ {command}\n{finished.output.rstrip()}\n[{_ending(finished)} after {finished.seconds:.1f} s]\n"


def _problem(finished: Finished, report: Report, leaks: Sequence[str], timeout: float) -> str | None:
    if finished.rc is None:
        return f"the tests ran out of time after {timeout:.3g} s; look for a hang, or raise `timeout` in .spike.toml"
    if leaks:
        return f"the tests loaded {leaks[0]} from the working tree instead of the checkout; drop that absolute path"
    return report.problem
