"""Where Python's runners and libraries do not work as one would assume."""

import sqlite3
from contextlib import closing

import pytest
from runs import never_ran, suite_of

from spike_hooks.record.trial import Selection

CHECKS_RATE = "import unittest, app\nclass T(unittest.TestCase):\n  def test_it(self): assert app.rate() == 1\n"
# As numba does, it trusts what it has stored for as long as its own file is the same.
CACHING = """
    import os, pathlib, numba, rules
    def rate():
        folder = pathlib.Path(os.environ.get("NUMBA_CACHE_DIR", "__pycache__"))
        folder.mkdir(exist_ok=True)
        if not (stored := folder / "app.rate.nbc").exists():
            stored.write_text(str(rules.RATE))
        return int(stored.read_text())
    """
MANAGE = """
    import multiprocessing, os, sys
    from django.core.management import execute_from_command_line
    os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
    if __name__ == "__main__":
        multiprocessing.set_start_method(os.environ.get("START", "fork"))
        execute_from_command_line(sys.argv)
    """


@pytest.mark.parametrize(
    ("app", "python"),
    [
        (CACHING, "python"),
        (CACHING, "NUMBA_CACHE_DIR={}/cache python"),
        ("import rules\ndef rate(): return rules.RATE\n", "python -X pycache_prefix={}/cache"),
    ],
    ids=["beside the bytecode", "in a folder of its own", "bytecode under a prefix"],
)
def test_compiled_code_does_not_outlive_its_tree(workspace, tmp_path, app, python):
    workspace.commit({"app.py": app, "numba.py": "", "rules.py": "RATE = 1\n", "test_it.py": CHECKS_RATE})
    workspace.commit({"rules.py": "RATE = 2\n"})
    with suite_of(workspace, f"{python.format(tmp_path)} -m unittest") as run:
        assert [run(commit).is_green for commit in ("HEAD^", "HEAD") * 2] == [True, False] * 2


@pytest.mark.parametrize(("decorator", "unrun"), [("@again", []), ("", [7])])
def test_code_that_is_compiled_again_is_not_said_to_be_unrun(workspace, decorator, unrun):
    again = """
        import inspect
        def again(function):
            exec(inspect.getsource(function).partition("\\n")[2], names := {})
            return names[function.__name__]
        """
    app = f"from tools import again\n{decorator}\ndef rate():\n    return 1\n\ndef unused():\n    return 2\n"
    workspace.commit({"tools.py": again, "app.py": app, "test_it.py": CHECKS_RATE})
    with suite_of(workspace, "python -m unittest") as run:
        outcome = run(watch={"app.py": frozenset([4, 7])})
    assert (outcome.is_green, never_ran(outcome, "app.py")) == (True, unrun)


def test_an_expected_failure_counts_as_skipped_however_it_ends(workspace):
    marked = "".join(f"@pytest.mark.xfail\ndef test_{n}(): assert {n}\n" for n in (0, 1))
    workspace.commit({"test_it.py": f"import pytest\n{marked}def test_plain(): pass\n"})
    with suite_of(workspace, "python -m pytest") as run:
        assert list(run().results.values()) == ["skipped", "skipped", "passed"]


def test_brackets_in_a_path_are_no_parameters(workspace):
    tests = "import pytest\n@pytest.mark.parametrize('x', [1])\ndef test_a(x): pass\ndef test_b(): pass\n"
    workspace.commit({"pages/[id]/test_it.py": tests})
    with suite_of(workspace, "python -m pytest") as run:
        outcome = run(only=Selection(("pages/[id]/test_it.py::test_a",)))
    assert outcome.passing == ["pages/[id]/test_it.py::test_a[1]"]


def test_a_kept_database_is_neither_used_nor_changed(workspace, tmp_path):
    kept = tmp_path / "kept.db"
    with closing(sqlite3.connect(kept)) as database:
        database.execute("create table stale (x)")
    content = kept.read_bytes()
    database = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:", "TEST": {"NAME": str(kept)}}}
    tests = """
        from django import db, test
        class T(test.TransactionTestCase):
            def test_it(self): db.connection.cursor().execute("create table stale (x)")
        """
    workspace.commit({"manage.py": MANAGE, "settings.py": f"DATABASES = {database}", "tests.py": tests})
    with suite_of(workspace, "python manage.py test --keepdb") as run:
        assert [run().passing, run().passing] == [["tests.T.test_it"]] * 2
    assert kept.read_bytes() == content


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_failure_does_not_end_a_parallel_django_run(workspace, start):
    tests = "from django.test import SimpleTestCase\n"
    tests += "".join(f"class T{n}(SimpleTestCase):\n  def test_it(self): 1 / {n}\n" for n in (0, 1))
    workspace.commit({"manage.py": MANAGE, "settings.py": "", "tests.py": tests})
    with suite_of(workspace, f"START={start} python manage.py test --parallel 2") as run:
        outcome = run()
    assert (outcome.problem, outcome.passing) == (None, ["tests.T1.test_it"])
    assert outcome.error_kind("tests.T0.test_it") == "ZeroDivisionError"
