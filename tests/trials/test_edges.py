"""What an edge trial finds, and what it must leave alone."""

import os
from contextlib import ExitStack

import pytest

from spike_hooks.policy import Policy
from spike_hooks.record.edges import Edges
from spike_hooks.record.trial import Selection, Trial, Variant
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.suite import Suite

SHOP = """\
import asyncio, dataclasses, os, sqlite3, subprocess

@dataclasses.dataclass
class Basket:
    prices: list
    def mean(self): return sum(self.prices) / len(self.prices)
    @property
    def head(self): return self.prices[0]

def initial(name, *, suffix="."): return name[0] + suffix
def port(text): return int(text)
def rate(order): return order["net"] / order["count"]
def letters(word): yield word[0]
def login(user, token): return user[0]
def spin(step):
    while step < 1: pass

def positive(count):
    if not count: raise TypeError("none")

def clear(folder, prefix):
    for name in os.listdir(folder):
        if name.startswith(prefix): os.remove(os.path.join(folder, name))

def purge(file, prefix):
    database = sqlite3.connect(file, isolation_level=None)
    database.execute("create table if not exists rows (name)").execute("delete from rows where name > ?", [prefix])
    database.close()

def sweep(name):
    if not name: os.remove(os.path.join(os.environ["OUTSIDE"], "keep"))

def shell(word): subprocess.run(["true", word])
async def last(rows): return rows[-1]
async def first(rows): return rows[0]

async def later(rows):
    await asyncio.sleep(0)
    return rows[0]
"""
TESTS = """\
import os, unittest
from shop import *

class T(unittest.TestCase):
    def test_calls(self):
        initial("tea"), port("80"), rate({"net": 4, "count": 2}), list(letters("ab")), positive(1)
        self.assertEqual(Basket([2, 4]).mean(), 3)
        self.assertEqual(Basket([3]).head, 3)
    def test_secret(self): login("ann", os.environ["SHOP_TOKEN"])
    def test_spin(self): spin(1)
    def test_clear(self): clear(os.environ["OUTSIDE"], prefix="tmp-")
    def test_purge(self): purge(os.path.join(os.environ["OUTSIDE"], "rows.db"), "tmp-")
    def test_sweep(self): sweep("tmp")
    def test_shell(self): shell("word")
    def test_run(self): asyncio.run(last("a")), asyncio.run(later("a"))

class A(unittest.IsolatedAsyncioTestCase):
    async def test_await(self): await first("a")
"""


@pytest.fixture
def try_edges(workspace, tmp_path):
    """Every empty edge that the tests offer, with no confinement."""
    workspace.commit({"shop.py": SHOP, "test_shop.py": TESTS, "run.py": "import unittest\nunittest.main(None)\n"})
    workspace.git("config", "spike.sandbox", "false")
    (outside := tmp_path / "outside").mkdir()
    (outside / "keep").touch()
    own = {"OUTSIDE": str(outside), "SHOP_TOKEN": "s3cr3t-value", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    repo, lines = workspace.repo(), tuple(("shop.py", line) for line in range(1, SHOP.count("\n") + 1))

    def run(command):
        tree, edges = repo.tree_of("HEAD"), Edges(("test_shop.py",), lines)
        checkout = stack.enter_context(PreparedCheckout(repo, [tree], command, Policy(command), os.environ | own))
        suite, only = Suite(checkout, command, Policy(command)), Selection(files=("test_shop.py",))
        survey = suite.run(Trial(Variant(tree), only, edges=edges), tmp_path / "log")
        empty = tuple(edge for edge in survey.edges.possible if edge.argument.kind == "empty")
        outcome = suite.run(Trial(Variant(tree), only, edges=edges._replace(tried=empty)), tmp_path / "log")
        assert outcome.results == survey.results
        return {edge.argument.function for edge in empty}, {it.call: it for it in outcome.edges.effects.values()}

    with ExitStack() as stack:
        yield run


@pytest.mark.parametrize("command", ["python -m pytest -q", "python -m unittest", "python run.py"])
def test_calls_are_repeated_at_their_edges_and_nothing_outside_is_touched(try_edges, tmp_path, command):
    functions, effects = try_edges(command)
    assert {call: effect.ending for call, effect in effects.items()} == {
        "initial('')": "crashed",
        "initial('tea', suffix='')": "returned",
        "port('')": "refused",
        "positive(0)": "refused",
        "rate({})": "crashed",
        "rate({'count': 2, 'net': 0})": "returned",
        "rate({'count': 0, 'net': 4})": "crashed",
        "letters('')": "crashed",
        "last('')": "crashed",
        "first('')": "crashed",
        "Basket([]).mean()": "crashed",
        "Basket([]).head": "crashed",
        "Basket([0]).head": "returned",
        "Basket([0, 4]).mean()": "returned",
        "login('', '<SHOP_TOKEN>')": "crashed",
        "login('ann', '')": "returned",
    }
    assert effects["Basket([]).mean()"][2:4] == ("ZeroDivisionError: division by zero", (("shop.py", 6),) * 2)
    assert functions.isdisjoint({"clear", "purge", "shell"}) and {"sweep", "spin"} <= functions
    assert (tmp_path / "outside/keep").exists()
