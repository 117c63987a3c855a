"""Running a command as the guard does, to see what a runner makes of it."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from spike_hooks.checkout.process import run_command
from spike_hooks.policy import Policy
from spike_hooks.record.trial import Trial, Variant
from spike_hooks.syntax.languages import language_of
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.runners.launch import Launch, runner_of
from spike_hooks.trials.suite import Suite


def run_tests(workspace, command, only=None, watch=None):
    """The report and the exit code of one run in the workspace itself."""
    runner = runner_of(language_of("a.go" if command.startswith("go ") else "a.js"))
    scratch = Path(tempfile.mkdtemp(dir=workspace.root.parent))
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    watched = {path: frozenset(range(1, (workspace.root / path).read_text().count("\n") + 1)) for path in watch or ()}
    launch = runner.prepare(Launch(command, environment, workspace.root.resolve(), scratch, only, watched or None))
    finished = run_command(["sh", "-c", launch.command], launch.checkout, launch.environment, 120)
    print(finished.output)
    return runner.read(launch, finished), finished.rc


def never_ran(report, path):
    return sorted(line for line, tests in report.coverage.tests.get(path, {}).items() if not tests)


@contextmanager
def suite_of(workspace, command, **settings):
    """Gives `run(commit, only, watch)`, for the outcome of one trial after another in one checkout."""
    repo, policy = workspace.repo(), Policy(command, **settings)
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    log = workspace.root.with_name("run.log")
    with PreparedCheckout(repo, [repo.tree_of("HEAD")], command, policy, environment) as checkout:
        suite = Suite(checkout, command, policy)

        def run(commit="HEAD", only=None, watch=None):
            outcome = suite.run(Trial(Variant(repo.tree_of(commit)), only, is_real=True), log, watch)
            print(log.read_text())
            return outcome

        yield run
