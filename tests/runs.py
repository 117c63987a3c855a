"""Running a command as the guard does, to see what a runner makes of it."""

import os
import tempfile
from pathlib import Path

from spike_hooks.checkout.process import run_command
from spike_hooks.syntax.languages import language_of
from spike_hooks.trials.runners.launch import Launch, runner_of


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
    return sorted(line for line, tests in report.coverage.tests[path].items() if not tests)
