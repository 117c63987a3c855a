"""A warm trial gives the cold answer, and is as warm as that allows."""

import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from spike_hooks.policy import Policy
from spike_hooks.record.trial import Edit, Selection, Trial, Variant
from spike_hooks.trials.confinement.choice import for_branches
from spike_hooks.trials.loops import ENDLESS
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.suite import Suite

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has warm trials")

SHOP = """\
import functools, os
LOADED_IN = os.getpid()
FEE = 5

def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments) + 0
    return wrapper

@logged
def total(price, tax=1):
    price = abs(price)
    return price + tax + FEE

def clean(text):
    return text.strip()

def countdown(n):
    while n > 0:
        n -= 1
    return n

def crash():
    return 1 // 0

TITLE = clean(" tea ")
"""
# Each test's error says how warm it ran: late, the module was loaded by another process.
TESTS = """\
import inspect, os, subprocess, sys, unittest
import shop
from shop import total

def way():
    return "late" if shop.LOADED_IN != os.getpid() else "early" if "spike_warm" in sys.modules else "cold"

class T(unittest.TestCase):
    def test_total(self): self.assertTrue(total(-1) == 7, way())
    def test_title(self): self.assertTrue(shop.TITLE == "tea", way())
    def test_loop(self): self.assertTrue(shop.countdown(5) == 0, way())
    def test_line(self): shop.crash()
    def test_text(self): self.assertTrue("abs" in open(shop.__file__).read(), way())
    def test_child(self):
        self.assertTrue(not subprocess.call([sys.executable, "-c", "import shop; exit(shop.total(-1) - 7)"]), way())
    def test_litter(self):
        for folder in (".", os.environ["TMPDIR"]):
            os.mkdir(os.path.join(folder, "litter"))
        self.assertTrue(total(-1) == 7, way())
    def test_order(self): self.fail(hash("tea"))
    def test_daemon(self):
        self.fail(subprocess.Popen(["sleep", "60"], start_new_session=True).pid)
"""
PYTEST, UNITTEST = "python -m pytest -q", "python -m unittest"


class Bench:
    def __init__(self, workspace, command, stack, log, confinement):
        self.repo, self.log = workspace.repo(), log
        self.tree = self.repo.tree_of("HEAD")
        self.prefix = "test_shop.py::T::test_" if command == PYTEST else "test_shop.T.test_"
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        environment.pop("PYTHONHASHSEED", None)
        checkout = stack.enter_context(
            PreparedCheckout(self.repo, [self.tree], command, Policy(command), environment, confinement=confinement)
        )
        if not checkout.confinement.allows_variants:
            pytest.skip(checkout.confinement.no_fence)
        self.suite = Suite(checkout, command, Policy(command))

    def errors(self, test, old="", new="", repeat=0):
        edits = (Edit("shop.py", SHOP.index(old), SHOP.index(old) + len(old), new.encode()),) if old else ()
        only = Selection((self.prefix + test,), stop_at_failure=True)
        outcome = self.suite.run(Trial(Variant(self.tree, edits), only, repeat), self.log)
        assert not outcome.problem and [*outcome.results] == [*only.tests], self.log.read_text()
        return [failure.errors[0] for failure in outcome.failures.values()]

    def way(self, *arguments, **options):
        """The last word of the test's error; None if it passes."""
        return next((error.text.split()[-1] for error in self.errors(*arguments, **options)), None)


@pytest.fixture
def bench(workspace, tmp_path):
    with ExitStack() as stack:

        def make(command=PYTEST, files=(), confinement=None):
            workspace.commit({"shop.py": SHOP, "test_shop.py": TESTS, **dict(files)})
            return Bench(workspace, command, stack, tmp_path / "log", confinement)

        yield make


@pytest.mark.parametrize(("command", "otherwise"), [(PYTEST, "early"), (UNITTEST, "cold")])
def test_only_code_that_has_not_run_is_swapped(bench, command, otherwise):
    way = bench(command).way
    assert way("total", "abs(price)", "price") == "late"
    assert way("total", "abs(price)", "abs(price)") is None
    assert way("total", "+ 0", "+ 1") == "late"
    assert way("total", "tax=1", "tax=2") == otherwise
    assert way("total", "FEE = 5", "FEE = 6") == otherwise
    assert way("title", ".strip()", "") == otherwise
    assert way("total", "price + tax", "price - tax") == "late"


def test_each_fork_of_django_has_the_database_as_it_was_migrated(bench):
    settings = "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\nSECRET_KEY = 'x'\n"
    writes = (
        "\n    def setUp(self): __import__('django.db').db.connection.cursor().execute('create table pages (title)')"
    )
    tests = TESTS.replace("(unittest.TestCase):", "(unittest.TestCase):\n    databases = {'default'}" + writes)
    way = bench("python -m django test --settings settings", {"settings.py": settings, "test_shop.py": tests}).way
    assert [way("total", "abs(price)", new) for new in ("price", "-price", "0")] == ["late", None, "late"]


@pytest.mark.parametrize("test", ["child", "text"])
def test_an_edit_reaches_those_who_take_the_file_from_the_disk(bench, test):
    assert bench().way(test, "abs(price)", "price") == "early"


def test_an_error_quotes_the_right_line_below_an_edit(bench):
    (error,) = bench().errors("line", "    price = abs(price)\n", "")
    assert (error.path, error.statement) == ("shop.py", "return 1 // 0")


def test_no_fork_finds_what_another_has_left(bench):
    way = bench().way
    assert [way("litter", "abs(price)", new) for new in ("price", "-price", "price")] == ["late", None, "late"]
    assert [way("litter"), way("litter")] == [None, None]
    assert not Path(f"/proc/{way('daemon')}").exists()


@pytest.mark.parametrize(
    "conftest",
    [
        "import threading, time\nthreading.Thread(target=time.sleep, args=[9], daemon=True).start()",
        "import sqlite3\nDB = sqlite3.connect('shop.db')\nDB.execute('create table pages (title)')",
        "import subprocess\nsubprocess.run(['true'])",
        "import inspect, shop\ninspect.getsource(shop)",
        "import os\nPID = os.getpid()\ndef pytest_runtest_setup(): assert PID == os.getpid()",
    ],
)
def test_what_a_fork_cannot_share_makes_the_trial_start_earlier(bench, conftest):
    assert bench(files={"conftest.py": conftest}).way("total", "abs(price)", "price") == "early"


def test_a_branchs_runner_is_held_still_between_its_trials(bench, bubblewrap, workspace):
    trials = bench(confinement=for_branches(workspace.repo(), True))
    assert [trials.way("total", *edit) for edit in (("+ 0", "+ 1"), ("tax=1", "tax=2")) * 2] == ["late", "early"] * 2
    states = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink() == trials.suite.root:
                states.append((process / "stat").read_text().rpartition(")")[2].split()[0])
    assert set(states) == {"t"}


def test_each_repeat_has_its_own_order_of_sets(bench):
    way = bench().way
    assert way("order", repeat=1) == way("order", repeat=1) != way("order", repeat=2)


def test_a_command_of_several_steps_runs_cold(bench):
    assert bench(f"true && {UNITTEST}").way("total", "abs(price)", "price") == "cold"


@pytest.mark.parametrize("command", [PYTEST, f"true && {UNITTEST}"])
def test_an_endless_loop_fails_its_test(bench, command):
    trials = bench(command)
    assert not trials.errors("loop")
    assert ENDLESS in trials.errors("loop", "n -= 1", "pass")[0].text


def test_a_slow_variant_is_no_endless_loop(bench):
    trials = bench()
    assert not trials.errors("loop")
    assert not trials.errors("loop", "n -= 1", "n -= 1; __import__('time').sleep(0.15)")
