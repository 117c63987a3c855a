"""Commands that hold several suites."""

import json
import shutil

import pytest
from runs import suite_of
from workspace import require

from spike_hooks.project.shell import last_step
from spike_hooks.record.trial import Selection

PYTHON = "import unittest\nclass T(unittest.TestCase):\n  def test_green(self): pass\n  def test_red(self): 1 / 0\n"
SUITES = {
    "test_a.py": PYTHON,
    "a.test.js": 'require("node:test")("green", () => {});',
    "go.mod": "module example.com/m\n",
    "a_test.go": "package m\nnot Go",
    "package.json": json.dumps({"scripts": {"unittest": "node --test"}}),
}


@pytest.mark.parametrize(
    ("command", "rest"),
    [
        ("a && b && c", " c"),
        ("é 'x && y' && (cd b && c) 2>&1 | tee log", " (cd b && c) 2>&1 | tee log"),
        ("a &&\n  b || true; c", "\n  b || true; c"),
        ("a || (b && c); [[ d && e ]] # && f", None),
        ("a && (", None),
    ],
)
def test_the_last_step_of_a_command(command, rest):
    offset = last_step(command.encode())
    assert (offset and command.encode()[offset:].decode()) == rest


@pytest.mark.parametrize(("second", "suites"), [("node --test", 3), ("go test ./...", 3), ("true", 2)])
def test_a_failure_keeps_the_second_suite_from_starting(workspace, npm_install, go, second, suites):
    npm_install()
    workspace.commit(SUITES)
    with suite_of(workspace, f"python -m pytest && {second}") as run:
        whole, narrowed = run(), run(only=Selection(("test_a.py::T::test_green",)))
    assert (whole.suites, narrowed.suites, narrowed.rc) == (1, suites, 0)
    assert narrowed.results == {"test_a.py::T::test_green": "passed"}


@pytest.mark.parametrize("first", ["python -m pytest", "python3.14 -m unittest"])
def test_a_suite_without_a_selected_test_succeeds(workspace, npm_install, first):
    npm_install()
    require(shutil.which(first.split()[0]), first)
    workspace.commit(SUITES)
    with suite_of(workspace, f"{first} && node --test") as run:
        outcome = run(only=Selection(("a.test.js::green",)))
    assert (outcome.results, outcome.rc, outcome.suites) == ({"a.test.js::green": "passed"}, 0, 3)


def test_a_scripts_name_does_not_say_what_it_runs(workspace, npm_install):
    npm_install()
    workspace.commit(SUITES)
    with suite_of(workspace, "npm run unittest") as run:
        assert run().results == {"a.test.js::green": "passed"}


def test_a_runner_that_a_test_starts_is_no_suite(workspace, npm_install):
    npm_install()
    workspace.commit(SUITES | {"test_a.py": PYTHON.replace("1 / 0", "__import__('os').system('node --test')")})
    with suite_of(workspace, "python -m unittest") as run:
        assert list(run().results) == ["test_a.T.test_green", "test_a.T.test_red"]


def test_a_python_suite_that_is_not_needed_is_not_loaded(workspace, npm_install):
    npm_install()
    workspace.commit(SUITES | {"conftest.py": "1 / 0"})
    with suite_of(workspace, "python -m pytest && node --test") as run:
        assert run(only=Selection(files=("a.test.js",))).is_green
