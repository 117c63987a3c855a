"""The end of a turn hands the agent the places that no test pins."""

import json
import re

import pytest
from workspace import HOOKS_OFF, PROVEN_FIX, PROVING_TEST, UNPROVEN_FIX, wait_for

from spike_hooks.receipts.reasons import Reasons

FEES = {"app/fees.py": "def pays_fee(amount, limit):\n    return amount <= limit\n"}


def fee_test(*checks):
    body = "".join(f"    assert {check}\n" for check in checks)
    return {"tests/test_fees.py": f"from app.fees import pays_fee\n\n\ndef test_fee():\n{body}"}


AWAY_FROM_THE_BOUNDARY = FEES | fee_test("pays_fee(50, 100)", "not pays_fee(101, 100)")
AT_THE_BOUNDARY = fee_test("pays_fee(50, 100)", "not pays_fee(101, 100)", "pays_fee(100, 100)")
BOUNDARY = "app/fees.py:2: the tests still pass with `<` in place of `<=`. Add a test at the boundary, or say why"


@pytest.fixture
def at_work(guarded):
    guarded.git("switch", "-qc", "work")
    return guarded


def end_turn(workspace, event="Stop"):
    done = workspace.spike("hook", "agent", stdin=json.dumps({"hook_event_name": event}))
    assert done.returncode == (2 if "spike-hooks: " in done.stderr.replace("spike-hooks: still", "") else 0)
    return done.stderr if done.returncode else ""


def vet(workspace):
    return workspace.json("vet", "work", "--base", "main")["branches"][0]


def test_a_boundary_is_handed_back_once_and_a_later_test_settles_it(at_work):
    at_work.commit(AWAY_FROM_THE_BOUNDARY)
    assert [place["variant"] for place in at_work.receipts()[-1]["read"]] == [{"from": "<=", "to": "<"}]
    assert BOUNDARY in end_turn(at_work, "SubagentStop")
    assert BOUNDARY in end_turn(at_work)
    at_work.commit({"app/fees.py": "# Moved down.\n" + FEES["app/fees.py"]})
    assert end_turn(at_work) == ""
    at_work.commit(AT_THE_BOUNDARY)
    assert (end_turn(at_work), vet(at_work)["verdict"]) == ("", "ship")


@pytest.mark.parametrize("later", [PROVING_TEST, {"app/pricing.py": None}], ids=["tested", "taken back"])
def test_the_work_is_judged_as_a_whole(at_work, later):
    before = at_work.read("app/pricing.py")
    at_work.commit(UNPROVEN_FIX)
    at_work.commit({path: text or before for path, text in later.items()} | {"README.md": "Totals.\n"})
    assert "app/pricing.py" not in end_turn(at_work)


def test_the_agent_hears_of_its_own_change_while_the_suite_runs(project, tmp_path):
    slow = f"""
        import os, time

        def test_slow():
            while not os.path.exists("{tmp_path}/go"):
                time.sleep(0.1)
    """
    project.commit({"tests/test_a_slow.py": slow})
    project.adopt("--test", "python -m pytest -q", settings="wait = 0\n")
    try:
        project.commit(AWAY_FROM_THE_BOUNDARY)
        assert BOUNDARY in end_turn(project)
        project.commit(AT_THE_BOUNDARY)
        assert end_turn(project) == ""
        project.commit(fee_test("not pays_fee(100, 100)"))
        assert "failed" in end_turn(project)
        assert project.spike("log", "--json").stdout == ""
    finally:
        (tmp_path / "go").touch()
    assert project.receipts()[0]["verdict"] == "accepted"


def test_at_most_ten_places_are_told_and_only_those_that_a_test_can_settle(at_work):
    untested = {f"app/extra_{number:02}.py": f"def extra():\n    return {number}\n" for number in range(12)}
    at_work.commit(PROVEN_FIX | untested | {"app/banner.txt": "Sale\n", "requirements.txt": "flask\n"})
    told = end_turn(at_work)
    assert len(re.findall(r"^app/extra_\d+\.py:\d+: ", told, re.MULTILINE)) == 10
    assert not re.search("requirements|banner|Fix this", told)
    assert end_turn(at_work) == ""


def test_the_authors_reason_reaches_the_reviewer_across_a_rebase(at_work):
    at_work.commit(AWAY_FROM_THE_BOUNDARY)
    [command] = re.findall(r"git commit .*", end_turn(at_work))
    assert at_work.run("sh", "-c", command.replace("YOUR REASON", "nobody pays just 100")).returncode == 0
    at_work.commit({"app/fees.py": "# Moved down.\n" + FEES["app/fees.py"]}, env=HOOKS_OFF)
    at_work.git("rebase", "-q", "--force-rebase", "main", env=HOOKS_OFF)
    branch = vet(at_work)
    assert branch["verdict"] == "review"
    assert [(place["line"], place["claim"]) for place in branch["read"]] == [(3, "nobody pays just 100")]


def test_a_failure_is_not_told_once_the_suite_has_passed_again(at_work):
    at_work.commit(PROVING_TEST)
    at_work.commit(UNPROVEN_FIX)
    assert "failed" not in end_turn(at_work)
    at_work.commit({"app/pricing.py": "def total(price, discount):\n    return 0\n"})
    assert "failed" in end_turn(at_work)


def test_a_commit_waits_for_its_verdict_and_not_for_the_list(project):
    project.adopt("--test", "python -m pytest -q")
    slow_on_a_variant = fee_test("pays_fee(50, 100)", "pays_fee(100, 100) or __import__('time').sleep(2)")
    said = project.try_commit(FEES | slow_on_a_variant).stderr
    wait_for(lambda: list(project.root.glob(".git/spike/runs/*/verdict.json")))
    assert project.spike("log", "--json").stdout == ""
    assert "reading list follows" in said or "the tests run in the background" in said  # The latter on a busy machine.
    assert project.receipts()[-1]["verdict"] == "accepted"


@pytest.mark.parametrize(
    ("given", "applies"),
    [
        ("app/fees.py: amount  <= limit -- why", True),
        ("app/fees.py: amount &lt;= limit -- why", True),
        ("app/fees.py -- why", True),
        ("app/fees.py: amount < limit -- why", False),
        ("app/fees.py: def pays_fee -- why", False),
        ("app/fees.py.old: amount -- why", False),
        ("app/fees.py: amount <= limit", False),
    ],
)
def test_a_reason_is_about_the_code_that_it_quotes(project, given, applies):
    head, repo = project.commit(FEES, "--trailer", f"Untested: {given}"), project.repo()
    reasons = Reasons(repo, repo.tree_of(head), repo.parents(head), head)
    assert reasons.about({"path": "app/fees.py", "line": 2}) == ("why" if applies else None)
