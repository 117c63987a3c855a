import os
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from workspace import FIXED_PRICING, PRICING, PROVEN_FIX, PROVING_TEST, Workspace

from spike_hooks.git.trees import overlay
from spike_hooks.guard.split import SplitPatch
from spike_hooks.languages.python.runner.source import hollow
from spike_hooks.model import Hunk
from spike_hooks.policy import Policy
from spike_hooks.reading.pieces import Pieces
from spike_hooks.receipts.evaluate import Submission, evaluate

LABEL = "\n\ndef label(price):\n    return f'{price} EUR'\n"
WITH_TAX = {"app/pricing.py": PRICING + "\n\ndef with_tax(net):\n    return net * 2\n"}


@pytest.fixture
def guard(tmp_path):
    def run(workspace, deep_budget):
        policy, bases = Policy("python -m pytest -q"), (workspace.git("rev-parse", "HEAD^"),)
        submission = Submission(workspace.patch(), bases, policy, os.environ, tmp_path / "logs", budget=deep_budget)
        _, result, reading = evaluate(submission)
        return SimpleNamespace(**result._asdict(), hunks=reading.hunks)

    return run


def statuses(result):
    return [(hunk.line, hunk.status) for hunk in result.hunks]


def asserting(claim):
    return {"tests/test_new.py": f"from app import pricing\n\ndef test_new():\n    assert {claim}\n"}


def test_each_hunk_gets_its_own_status_and_comments_get_none(project, guard):
    project.commit({"app/pricing.py": PRICING + LABEL + "\n\n# The end\n"})
    project.commit({"app/pricing.py": FIXED_PRICING + LABEL.replace("EUR", "USD") + "\n\n# End\n"} | PROVING_TEST)
    result = guard(project, deep_budget=300)
    assert result.verdict == "accepted"
    assert statuses(result) == [(2, "guarded"), (6, "unguarded")]


def test_a_hunk_is_not_guarded_by_the_name_error_that_its_revert_causes(project, guard):
    project.commit({"app/pricing.py": "# Prices\n" + PRICING})
    project.commit(
        {
            "app/pricing.py": "import operator\n# Prices\n"
            + PRICING.replace("price - discount", "operator.sub(price, discount)")
        }
    )
    assert statuses(guard(project, deep_budget=300)) == [(1, "unguarded"), (4, "unguarded")]


def test_a_new_module_is_tried_with_the_hunks_that_import_it(project, guard):
    caller = "from app.limits import floor\n" + PRICING.replace("price - discount", "floor(price - discount)")
    project.commit({"app/pricing.py": caller, "app/limits.py": "def floor(n):\n    return n\n"})
    assert {hunk.status for hunk in guard(project, deep_budget=300).hunks} == {"unguarded"}


def test_hunks_that_break_the_syntax_alone_are_tried_together(project, guard):
    project.commit({"app/pricing.py": PRICING + "FEES = [\n    1,\n]\n"})
    project.commit({"app/pricing.py": PRICING + "FEES = (\n    1,\n)\n"})
    assert statuses(guard(project, deep_budget=300)) == [(3, "unguarded"), (5, "unguarded")]


@pytest.mark.parametrize(
    ("claim", "verdict", "status"),
    [("pricing.with_tax(1) == 2", "accepted", "guarded"), ("callable(pricing.with_tax)", "unguarded", "unguarded")],
)
def test_hollowing_settles_weak(project, guard, claim, verdict, status):
    project.commit(WITH_TAX | asserting(claim))
    result = guard(project, deep_budget=300)
    assert (result.verdict, statuses(result)) == (verdict, [(3, status)])
    assert "hollowing" in result.reason


def test_hollowing_does_not_judge_a_new_constant(project, guard):
    project.commit({"app/pricing.py": WITH_TAX["app/pricing.py"] + "RATE = 2\n"} | asserting("pricing.RATE == 2"))
    result = guard(project, deep_budget=300)
    assert (result.verdict, statuses(result)) == ("weak", [(3, "unknown")])


def test_what_the_budget_does_not_reach_is_unknown(project, guard):
    project.commit(PROVEN_FIX | {"app/tax.py": "def apply_tax(net):\n    return net * 1.2\n"})
    result = guard(project, deep_budget=0.01)
    assert result.verdict == "accepted"
    assert result.hunks == (Hunk("app/pricing.py", 2, "unknown"), Hunk("app/tax.py", 2, "unknown"))


def test_hollow_keeps_everything_but_bodies():
    source = "# coding: latin-1\ndef f(é=1): yield é\n\n"
    source += 'async def g():\n    """Doc."""\n    @f\n    def h(): 1\n    raise h\n'
    content = source.encode("latin-1")
    expected = '# coding: latin-1\ndef f(é=1): return None\n\nasync def g():\n    """Doc."""\n    return None\n'
    assert hollow(b"", content).content == expected.encode("latin-1")


TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- c\n", "++ d\r\n", "e\rf\n", "@@ -1", "é"]), max_size=14)


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(old=TEXTS, new=TEXTS)
def test_undoing_every_piece_gives_the_parent(tmp_path_factory, old, new):
    workspace = Workspace.create(tmp_path_factory.mktemp("pieces") / "repo")
    workspace.commit({"app/d'été x.dat": "".join(old).encode(), "app/gone.bin": b"\0"})
    workspace.commit({"app/d'été x.dat": "".join(new).encode(), "app/gone.bin": None})
    patch = workspace.patch()
    pieces = Pieces(SplitPatch(patch, Policy(), ""))
    assert overlay(patch.repo, patch.tree, pieces.undoing(pieces.all)) == patch.base
