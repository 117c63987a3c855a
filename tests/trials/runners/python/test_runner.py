"""Per-test results, coverage and narrowing under pytest, unittest and Django."""

import os
import sys
from contextlib import contextmanager

import pytest
from workspace import FIXED_PRICING, PRICING, PROVEN_FIX, UNPROVEN_FIX

from spike_hooks.judge.runs import Runs
from spike_hooks.policy import Policy
from spike_hooks.receipts.evaluate import read_change
from spike_hooks.record.ids import EVERY_TEST
from spike_hooks.record.record import Record
from spike_hooks.record.trial import Selection, Trial
from spike_hooks.trials.bench import Bench, Setting
from spike_hooks.trials.runners.python.source import probes_for

BRANCHES = '''\
import functools
LIMIT = {limit}

def total(price, discount):
    """Never below {limit}."""
    if discount > price:
        return max({limit},
                   price - discount)
    if price > 100:
        raise ValueError({limit})
    return price - discount
'''
USERS = """
import subprocess, sys, unittest
from app.pricing import total

class T(unittest.TestCase):
    def test_blinding(self): sys.settrace(None)
    def test_low(self): total(1, 2)
    def test_plain(self): total(2, 1)
    def test_child(self): subprocess.run(["true"])
"""


@contextmanager
def watched(project, command, tmp_path):
    """One run, of the patched tree."""
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    change = read_change(project.patch(), Policy(command))
    with Bench(change, Setting(environment, tmp_path / "logs")) as bench:
        it = Runs(change, Record(bench.run))
        assert not it.patched.problem, [log.read_text() for log in (tmp_path / "logs").iterdir()]
        yield it


def names(tests):
    return {test.rpartition("test_")[2] for test in tests}


@pytest.mark.parametrize(
    "command", ["pytest test_users.py", "pytest -p xdist -n 2 -p pytest_cov.plugin --cov=app test_users.py", "unittest"]
)
def test_which_tests_run_which_changed_lines(project, tmp_path, command):
    project.commit({"app/pricing.py": BRANCHES.format(limit=1), "test_users.py": USERS})
    project.commit({"app/pricing.py": BRANCHES.format(limit=0)})
    with watched(project, f"python -m {command}", tmp_path) as runs:
        lines, unseen = runs.patched.coverage.tests["app/pricing.py"], runs.patched.coverage.unseen
    assert (lines[2], lines[10], names(unseen)) == ({EVERY_TEST}, set(), {"child"})
    assert (names(lines[6]), names(lines[7]), names(lines[8])) == ({"low", "plain"}, {"low"}, {"low"})
    assert 11 not in lines


def test_a_file_that_runs_without_its_probes_has_no_coverage(project, tmp_path):
    project.commit(UNPROVEN_FIX | {"test_it.py": "import runpy\ndef test_it(): runpy.run_path('app/pricing.py')\n"})
    with watched(project, "python -m pytest", tmp_path) as runs:
        assert runs.patched.coverage.tests == {}


def test_code_that_cannot_hold_a_probe_is_judged_without(project, guard):
    project.commit(
        {"test_it.py": "from app.pricing import total\ndef test_it(): assert len(total.__code__.co_names) < 2"}
    )
    project.commit(PROVEN_FIX)
    assert guard(project).verdict == "accepted"


@pytest.mark.parametrize("runner", ["pytest -p pytest_cov.plugin --cov=app --cov-fail-under=30 test_it.py", "unittest"])
def test_a_selection_runs_in_its_order_and_stops_at_a_failure(project, tmp_path, runner):
    methods = "".join(f"  def test_{name}(self): assert {name != 'b'}\n" for name in "abcd")
    project.commit(
        UNPROVEN_FIX | {"test_it.py": f"import unittest, app.pricing\nclass T(unittest.TestCase):\n{methods}"}
    )
    with watched(project, f"python -m {runner}", tmp_path) as runs:
        a, b, c, _ = runs.patched.results
        run = runs.run(Trial(runs.patch, Selection((c, b, a), stop_at_failure=True)))
    assert (list(run.results.items()), run.problem) == ([(c, "passed"), (b, "failed")], None)


READERS = {
    "beside-a-real-call": "def test_it():\n    total(1, 1)\n    assert 'max' in Path(pricing.__file__).read_text()\n",
    "on-import": "TEXT = open('app/pricing.py').read()\ndef test_it(): assert 'max' in TEXT\n",
    "twice": "def test_a(): inspect.getsource(total)\ndef test_b(): assert 'max' in inspect.getsource(total)\n",
    "in-a-shared-fixture": "@pytest.fixture(scope='module')\ndef text(): return inspect.getsource(total)\n"
    "def test_a(text): pass\ndef test_b(text): assert 'max' in text\n",
}
IMPORTS = (
    "import inspect, pytest, traceback\nfrom pathlib import Path\nfrom app import pricing\ntotal = pricing.total\n"
)


@pytest.mark.parametrize("test", READERS.values(), ids=READERS)
def test_reading_the_program_as_text_proves_nothing(project, guard, test):
    project.commit(UNPROVEN_FIX | {"tests/test_it.py": IMPORTS + test})
    result = guard(project)
    assert result.verdict == "weak"
    assert "reads app/pricing.py as text" in result.reason


def test_printing_a_traceback_is_not_reading_the_program(project, guard):
    test = "def test_it():\n try: total(1, None)\n except TypeError: traceback.print_exc()\n assert not total(1, 2)\n"
    project.commit(UNPROVEN_FIX | {"tests/test_it.py": IMPORTS + test})
    assert guard(project).verdict == "accepted"


DJANGO = {
    "manage.py": "import os, sys\nfrom django.core.management import execute_from_command_line as run\n"
    "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nif __name__ == '__main__': run(sys.argv)\n",
    "settings.py": "SECRET_KEY = 'x'\nINSTALLED_APPS = ['app']\n",
    "app/tests.py": "from django.test import SimpleTestCase\nfrom app.pricing import total\n"
    "class Old(SimpleTestCase):\n  def test_green(self): pass\n  def test_red(self): raise OSError\n"
    "class Down(SimpleTestCase):\n  @classmethod\n  def setUpClass(cls): raise OSError\n  def test_it(self): pass\n",
}


def test_django_gives_each_tests_result(project, guard):
    project.commit(DJANGO)
    new = "class New(SimpleTestCase):\n  def test_rows(self):\n    with self.subTest(1): assert total(5, 8) == 0\n"
    project.commit({"app/pricing.py": FIXED_PRICING, "app/tests.py": DJANGO["app/tests.py"] + new})
    result = guard(project, "python manage.py test --failfast app")
    assert (result.verdict, result.fail_to_pass) == ("accepted", ("app.tests.New.test_rows",)), guard.logs
    assert sorted(result.known_failures) == ["app.tests.Down", "app.tests.Old.test_red"]
    assert "Ran 1 test " in next(log for name, log in guard.logs.items() if name[4:] == "without-the-patch")


TOX = f"skip_install = true\nallowlist_externals = ['*']\ncommands = [['{sys.executable}', '-m', 'pytest']]\n"


@pytest.mark.parametrize(("file", "table"), [("tox.toml", "env_run_base"), ("pyproject.toml", "tool.tox.env_run_base")])
def test_tox_with_a_toml_config_gives_each_tests_result(project, tmp_path, file, table):
    project.commit({file: f"[{table}]\n{TOX}"})
    with watched(project, "tox -e py", tmp_path) as runs:
        assert runs.patched.results == {"tests/test_pricing.py::test_total": "passed"}


def test_a_change_between_statements_counts_for_its_function_or_module():
    source = b'"""Doc."""\nfrom __future__ import annotations\nimport os\n\ndef f():\n    a = 1\n\n    b = 2\n'
    assert [probe[::3] for probe in probes_for(source, {7})] == [(6, False)]
    assert [probe[::3] for probe in probes_for(source, {4})] == [(3, True)]
    assert probes_for(PRICING.encode() + b"(", {1}) == []


@pytest.mark.parametrize("runner", ["pytest -p xdist -n 2 test_it.py test_gone.py", "unittest"])
def test_a_runner_can_list_its_tests_without_running_them(project, tmp_path, runner):
    case = "import unittest\nclass T(unittest.TestCase):\n  def test_a(self): pass\n  def test_b(self): assert False\n"
    project.commit(UNPROVEN_FIX | {"test_it.py": case, "test_gone.py": "import gone\n"})
    with watched(project, f"python -m {runner}", tmp_path) as runs:
        listed = runs.run(Trial(runs.patch, is_real=True, may_only_list=True))
    assert listed.results == dict.fromkeys(runs.patched.results, "passed")
    assert (listed.is_listed, [failure.partition(".")[0] for failure in listed.failures]) == (True, ["test_gone"])
