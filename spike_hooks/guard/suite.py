"""Running a project's tests on a tree."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from spike_hooks.git.repo import Repo
from spike_hooks.guard.bytecode import bytecode_set_aside
from spike_hooks.guard.checkout import disposable_checkout, switch_checkout
from spike_hooks.guard.detect import test_command
from spike_hooks.guard.environment import checkout_command, checkout_environment, committers_environment
from spike_hooks.guard.ignored import NODE_MODULES, bring, drop_caches, needed_by_tests
from spike_hooks.guard.logs import capped, plain_text, write_log
from spike_hooks.guard.process import Finished, run_command
from spike_hooks.guard.redirect import first_party_modules, install_probe, take_imports
from spike_hooks.guard.reuse import GreenRun, GreenRuns
from spike_hooks.guard.runners import table
from spike_hooks.guard.runners.protocol import Failure, Launch, Outcome, Report, Selection
from spike_hooks.guard.venvs import find_venvs
from spike_hooks.policy import Policy

NO_COMMAND = "no tests were found; add some, or set `test` in .spike.toml"


class SuiteRun(NamedTuple):
    rc: int | None  # None: it did not finish
    seconds: float
    outcomes: Mapping[str, Outcome]  # empty for a runner that gives no per-test results
    failures: Mapping[str, Failure]
    problem: str | None  # why it proves nothing: a timeout, a crash, no runner, no tests, the wrong tree

    @property
    def is_green(self) -> bool:
        return not self.failures and not self.problem


def run_suite(
    repo: Repo, tree: str, policy: Policy, environment: Mapping[str, str], log: Path, reuse: bool = False
) -> SuiteRun:
    """Run a tree's tests once."""
    command = test_command(repo, tree, policy)
    if not command:
        return SuiteRun(None, 0.0, {}, {}, NO_COMMAND)
    with Bench(repo, [tree], command, policy, environment) as bench:
        return bench.run(tree, log, reuse=reuse)


class Bench(ExitStack):
    """Runs one command on `trees` and on mixtures of them.

    The runs take turns in one checkout, cleaned in between, because build caches and test ids depend on its path.
    """

    def __init__(
        self,
        repo: Repo,
        trees: Sequence[str],
        command: str,
        policy: Policy,
        environment: Mapping[str, str],
        commit: str | None = None,
    ) -> None:
        super().__init__()
        self._repo = repo
        self._trees = trees
        self._command = command
        self._policy = policy
        self._commit = commit
        self._environment = committers_environment(repo, environment)
        self._venvs = find_venvs(repo, command, self._environment)
        self._checkout: Path | None = None
        self.ignored = needed_by_tests(repo, trees[0], policy.copy)
        inputs = [str(home / path) for home, path in self.ignored] + [f"{venv}/bin" for venv in self._venvs.all]
        self.green_runs = GreenRuns(repo, command, self._environment, inputs)

    def run(
        self, tree: str, log: Path, only: Selection | None = None, reuse: bool = False, timeout: float | None = None
    ) -> SuiteRun:
        """Run all tests or `only` some, within the policy's time limit and within `timeout`."""
        timeout = min(self._policy.timeout, self._policy.timeout if timeout is None else timeout)
        earlier = self.green_runs.get(tree) if reuse else None
        if earlier and earlier.seconds <= timeout:
            self._log(log, earlier.output, "reused: this tree passed earlier, with this command and environment")
            return SuiteRun(0, earlier.seconds, earlier.outcomes, {}, None)
        launch = self._launch(tree, only)
        finished = run_command(["/bin/sh", "-c", launch.command], launch.checkout, launch.environment, timeout)
        finished = finished._replace(output=plain_text(finished.output))
        ending = "timed out" if finished.rc is None else f"exit code {finished.rc}"
        self._log(log, finished.output, f"{ending} after {finished.seconds:.1f} s")
        report = table.read(launch, finished)
        imports = take_imports(launch.checkout)
        problem = _problem(finished, report, imports.leaks, timeout)
        run = SuiteRun(finished.rc, finished.seconds, report.outcomes, report.failures, problem)
        if only is None and run.is_green:
            self.green_runs.put(tree, GreenRun(run.seconds, run.outcomes, capped(finished.output)), imports.elsewhere)
        elif only is None:
            self.green_runs.forget(tree)
        return run

    def _log(self, log: Path, output: str, ending: str) -> None:
        write_log(log, f"$ {self._command}\n{output.rstrip()}\n[{ending}]\n")

    def _launch(self, tree: str, only: Selection | None) -> Launch:
        checkout = self._clean_checkout(tree)
        bring(self.ignored, checkout)
        environment = checkout_environment(self._repo, checkout, self._venvs, self._environment)
        command = checkout_command(self._repo, checkout, self._command)
        scratch = Path(tempfile.mkdtemp(prefix="run-", dir=checkout.parent.parent))
        return table.prepare(Launch(command, environment, checkout, scratch, only))

    def _clean_checkout(self, tree: str) -> Path:
        if self._checkout is None:
            self._checkout = self.enter_context(disposable_checkout(self._repo, tree, self._commit))
            modules = first_party_modules(self._repo, self._trees, self._policy.names.roots)
            install_probe(self._repo, self._checkout, modules, self._venvs.all)
            return self._checkout
        shelf = self._checkout.parent.with_name("bytecode")
        with bytecode_set_aside(self._checkout, self._repo.files(self._trees[0]), shelf):
            switch_checkout(self._repo, self._checkout, tree, self._commit, keep=NODE_MODULES)
        drop_caches(self.ignored, self._checkout)
        return self._checkout


def _problem(finished: Finished, report: Report, leaks: Sequence[str], timeout: float) -> str | None:
    if finished.rc is None:
        return f"the tests ran out of time after {timeout:.3g} s; look for a hang, or raise `timeout` in .spike.toml"
    if leaks:
        return f"the tests loaded {leaks[0]} from the working tree instead of the checkout; drop that absolute path"
    return report.problem
