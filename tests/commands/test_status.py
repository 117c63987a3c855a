import pytest
from workspace import DANGLING, HONEST, HOOKS_OFF, SKIP_GATE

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
