import json

import pytest
from workspace import DANGLING, HONEST, HOOKS_OFF, SKIP_GATE, UNPROVEN_FIX

EMPTY_HOOKS_PATH = HOOKS_OFF | {"GIT_CONFIG_VALUE_0": ""}


def problems(workspace, **options):
    status = workspace.json("status", **options)
    assert status["ok"] == (not status["problems"])
    return " | ".join(f"{problem['problem']} -> {problem['remedy']}" for problem in status["problems"])


@pytest.fixture
def healthy(gated):
    gated.spike("receipt")
    assert problems(gated) == ""
    return gated


def test_without_init(project):
    assert "spike-hooks init" in problems(project)
    assert not project.json("status")["live"]


def test_hooks_path_that_leads_elsewhere(healthy):
    healthy.git("config", "core.hooksPath", "other-hooks")
    assert "core.hooksPath" in problems(healthy)


def test_hook_that_lost_its_executable_bit(healthy):
    (healthy.root / ".git/hooks/post-commit").chmod(0o644)
    assert "post-commit" in problems(healthy)
    healthy.spike("init")
    assert problems(healthy) == ""


@pytest.mark.parametrize("env", [HOOKS_OFF, EMPTY_HOOKS_PATH, SKIP_GATE], ids=["null", "empty", "SKIP"])
def test_hooks_switched_off_in_this_environment(healthy, env):
    assert "switched off in this environment" in problems(healthy, env=env)
    assert not healthy.json("status", env=env)["live"]


def test_lost_snapshot(healthy):
    (healthy.root / ".git/spike/snapshot.json").unlink()
    assert "spike-hooks snapshot" in problems(healthy)


def test_commit_without_a_receipt_and_what_it_left(healthy):
    healthy.commit(HONEST, env=HOOKS_OFF)
    commit = healthy.commit(DANGLING, "--amend", env=HOOKS_OFF)
    assert healthy.json("status")["unreceipted"] == [commit]
    assert "outstanding: app/legacy.py:1" in problems(healthy)
    healthy.spike("receipt", commit[:10])
    assert healthy.json("status")["unreceipted"] == []


@pytest.mark.parametrize(
    ("tamper", "where"),
    [
        (lambda lines: [lines[0].replace("skipped", "accepted"), *lines[1:]], ":2"),
        (lambda lines: [lines[0], lines[2]], ":2"),
        (lambda lines: lines[1:], ":1"),
    ],
    ids=["edit", "gap", "head cut"],
)
def test_broken_chain(healthy, tamper, where):
    healthy.spike("receipt")
    healthy.spike("receipt")
    ledger = healthy.root / ".git/spike/receipts.jsonl"
    ledger.write_text("".join(tamper(ledger.read_text().splitlines(keepends=True))))
    assert f"chain is broken at {ledger}{where}" in problems(healthy)


@pytest.mark.parametrize("stage", ["prepare-commit-msg", "post-commit"])
def test_hook_that_ends_before_our_lines(healthy, stage):
    hook = healthy.root / ".git/hooks" / stage
    whole = hook.read_text()
    hook.write_text(whole + "touch their-hook-ran\n")
    assert (problems(healthy), (healthy.root / "their-hook-ran").exists()) == ("", False)
    hook.write_text(whole.replace("\n", "\nexit 0\n", 1))
    assert f"{stage}, but it does not reach spike-hooks" in problems(healthy)
    assert not healthy.json("status")["live"]


def test_backlog_is_shown_and_a_verdict_that_cannot_come_in_time_is_not_waited_for(project, tmp_path):
    project.adopt("--test", f"until [ -e {tmp_path}/go ]; do sleep 0.1; done", settings="wait = 3000\n")
    (tmp_path / "go").touch()
    project.commit(UNPROVEN_FIX)
    for outcome in project.root.glob(".git/spike/runs/*/*.json"):
        outcome.write_text(json.dumps(json.loads(outcome.read_text()) | {"seconds": 3600}))
    (tmp_path / "go").unlink()
    try:
        assert "in the background (about 60 min)" in project.try_commit(HONEST).stderr
        project.commit({"app/more.py": "MORE = 1\n"})
        assert "2 receipts pending (about 120 min)" in project.spike("log").stderr
        assert project.json("status")["pending_seconds"] == 7200
    finally:
        (tmp_path / "go").touch()
        project.receipts()
