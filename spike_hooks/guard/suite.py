"""Running a project's tests on a tree."""

import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from spike_hooks.checkout.prepared import PreparedCheckout
from spike_hooks.checkout.process import Finished, capped, plain_text, write_log
from spike_hooks.checkout.redirect import take_imports
from spike_hooks.git.repo import Repo
from spike_hooks.guard import runners
from spike_hooks.languages.roles.runner import Coverage, Failure, Launch, Outcome, Report, Selection
from spike_hooks.policy import Policy
from spike_hooks.project.detect import test_command
from spike_hooks.store.cache import Cache

NO_COMMAND = "no tests were found; add some, or set `test` in .spike.toml"
REUSE_SECONDS = 3600  # what a result cannot show, such as a database or the date, changes sooner or later
# These differ between two shells, or two commits, of one person.
_INCIDENTAL = ("PWD", "SHLVL", "COLUMNS", "LINES")


class SuiteRun(NamedTuple):
    rc: int | None  # None: it did not finish
    seconds: float
    outcomes: Mapping[str, Outcome]  # empty for a runner that gives no per-test results
    failures: Mapping[str, Failure]
    problem: str | None  # why it proves nothing: a timeout, a crash, no runner, no tests, the wrong tree
    coverage: Coverage | None = None  # of the changed source

    @property
    def is_green(self) -> bool:
        return not self.failures and not self.problem


def run_suite(repo: Repo, tree: str, policy: Policy, environment: Mapping[str, str], log: Path) -> SuiteRun:
    """Run a tree's tests once."""
    command = test_command(repo, tree, policy)
    if not command:
        return SuiteRun(None, 0.0, {}, {}, NO_COMMAND)
    with PreparedCheckout(repo, [tree], command, policy, environment) as checkout:
        return Suite(repo, checkout, command, policy).run(tree, log)


class Suite:
    """Runs one command on the trees of a checkout, and on mixtures of them."""

    def __init__(self, repo: Repo, checkout: PreparedCheckout, command: str, policy: Policy) -> None:
        self.checkout = checkout
        self._command = command
        self._policy = policy
        self.green_runs = GreenRuns(repo, command, checkout.environment, checkout.inputs)

    def run(
        self, tree: str, log: Path, only: Selection | None = None, reuse: bool = False, timeout: float | None = None
    ) -> SuiteRun:
        """Run all tests or `only` some, within the policy's time limit and within `timeout`."""
        timeout = min(self._policy.timeout, self._policy.timeout if timeout is None else timeout)
        earlier = self.green_runs.get(tree) if reuse else None
        if earlier and earlier[0] <= timeout:
            seconds, outcomes, output = earlier
            self._log(log, output, "reused: this tree passed earlier, with this command and environment")
            return SuiteRun(0, seconds, outcomes, {}, None)
        root, environment, scratch = self.checkout.switch_to(tree)
        launch = runners.prepare(Launch(self.checkout.localize(self._command), environment, root, scratch, only))
        finished = self.checkout.run(launch.command, launch.environment, timeout)
        finished = finished._replace(output=plain_text(finished.output))
        ending = "timed out" if finished.rc is None else f"exit code {finished.rc}"
        self._log(log, finished.output, f"{ending} after {finished.seconds:.1f} s")
        report = runners.read(launch, finished)
        imports = take_imports(launch.checkout)
        problem = _problem(finished, report, imports.leaks, timeout)
        run = SuiteRun(finished.rc, finished.seconds, report.outcomes, report.failures, problem, report.coverage)
        if only is None and run.is_green:
            self.green_runs.put(tree, run, capped(finished.output), imports.elsewhere)
        elif only is None:
            self.green_runs.forget(tree)
        return run

    def _log(self, log: Path, output: str, ending: str) -> None:
        write_log(log, f"$ {self._command}\n{output.rstrip()}\n[{ending}]\n")


def _problem(finished: Finished, report: Report, leaks: Sequence[str], timeout: float) -> str | None:
    if finished.rc is None:
        return f"the tests ran out of time after {timeout:.3g} s; look for a hang, or raise `timeout` in .spike.toml"
    if leaks:
        return f"the tests loaded {leaks[0]} from the working tree instead of the checkout; drop that absolute path"
    return report.problem


def _stamp(path: str) -> list[int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_ctime_ns, status.st_size]


class GreenRuns:
    """The green runs of one command in one environment. `inputs` are the files and folders that it brings along."""

    def __init__(self, repo: Repo, command: str, environment: Mapping[str, str], inputs: Iterable[str]) -> None:
        self._cache = Cache(repo, "runs", version=1, keep=40)
        variables = {name: value for name, value in environment.items() if name not in _INCIDENTAL}
        # Installing a program changes its folder on PATH.
        stamps = {path: _stamp(path) for path in (*inputs, *environment["PATH"].split(os.pathsep))}
        self._setting = json.dumps([command, variables, stamps], sort_keys=True)

    def get(self, tree: str) -> tuple[float, Mapping[str, Outcome], str] | None:
        stored = self._cache.get(self._setting + tree)
        if stored is None:
            return None
        made, stamps, run = json.loads(stored)
        is_fresh = 0 <= time.time() - made < REUSE_SECONDS and all(_stamp(path) == stamps[path] for path in stamps)
        return tuple(run) if is_fresh else None

    def put(self, tree: str, run: SuiteRun, output: str, used: Iterable[str]) -> None:
        """`used` is what the run turned out to load from outside its checkout."""
        stamps = {path: _stamp(path) for path in used}
        self._cache.put(
            self._setting + tree, json.dumps([time.time(), stamps, [run.seconds, run.outcomes, output]]).encode()
        )

    def forget(self, tree: str) -> None:
        self._cache.put(self._setting + tree, b"")
