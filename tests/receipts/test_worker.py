"""Receipts from the hooks: their fields, their order, and what faults do to them."""

import hashlib
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from workspace import DANGLING, HONEST, PROVEN_FIX, SKIP_GATE, UNPROVEN_FIX, wait_for


@pytest.fixture
def held(project, tmp_path):
    """Hooks whose suite reports its folder, and then waits until the file `go` exists."""
    command = f"pwd >> {tmp_path}/started; until [ -e {tmp_path}/go ]; do sleep 0.1; done; python -m pytest -q"
    yield project.adopt("--test", command, settings="wait = 0.2\n")
    (tmp_path / "go").touch()


def worker_pid(workspace):
    for line in workspace.run("ps", "-axww", "-o", "pid=,args=").stdout.splitlines():
        pid, _, command = line.strip().partition(" ")
        if command.endswith(f"hook worker {workspace.root / '.git'}"):
            return int(pid)
    return None


def test_receipt_has_every_field_its_diff_and_its_logs(guarded):
    base = guarded.head()
    done = guarded.try_commit(PROVEN_FIX, env={"SPIKE_LABEL": "floor", "SPIKE_TOKENS": "1200"})
    assert "accepted" in done.stderr
    [receipt] = guarded.receipts()
    diff = guarded.run("git", "diff", "--binary", "HEAD^", "HEAD").stdout
    first_ten = ["run", "label", "base", "diff_lines", "files", "test_rc", "guard_rc", "tokens", "seconds", "accepted"]
    assert list(receipt)[:10] == first_ten
    assert receipt == receipt | {
        "label": "floor",
        "base": base,
        "diff_lines": diff.count("\n"),
        "files": 2,
        "test_rc": 0,
        "guard_rc": 1,
        "tokens": 1200,
        "accepted": True,
        "schema": 1,
        "verdict": "accepted",
        "commit": guarded.head(),
        "tree": guarded.git("rev-parse", "HEAD^{tree}"),
        "test": "python -m pytest -q",
        "findings": [],
        "fail_to_pass": ["tests/test_floor.py::test_floor"],
        "flags": [],
        "spike": None,
        "prev": None,
    }
    assert {"spike-hooks", "git", "python"} <= set(receipt["versions"])
    shown = guarded.json("show", receipt["run"])
    assert shown["diff"] == diff
    assert any("1 failed" in log for log in shown["logs"].values())


def test_killed_receipt_shows_green_tests_beside_a_red_gate(guarded):
    guarded.commit(DANGLING, env=SKIP_GATE)
    [receipt] = guarded.receipts()
    assert (receipt["verdict"], receipt["test_rc"], receipt["guard_rc"]) == ("killed", 0, None)
    assert "gate-bypassed" in guarded.spike("log").stdout
    assert "gate-bypassed" in guarded.spike("show").stdout


def test_commit_does_not_wait_for_a_slow_suite_and_the_next_hook_tells_the_verdict_once(held, tmp_path):
    assert "log --wait" in held.try_commit(UNPROVEN_FIX).stderr
    assert held.json("status")["pending"] == 1
    (tmp_path / "go").touch()
    wait_for(lambda: held.json("status")["pending"] == 0)
    assert "unguarded" in held.run("git", "switch", "-c", "one").stderr
    assert "unguarded" not in held.run("git", "switch", "-c", "two").stderr


def test_receipts_come_in_commit_order_and_skip_a_queued_commit_that_was_amended(held, tmp_path):
    first = held.commit(UNPROVEN_FIX)
    wait_for((tmp_path / "started").exists)
    held.commit({"README.md": "draft\n"})
    amended = held.commit({"README.md": "final\n"}, "--amend")
    last = held.commit({"README.md": "later\n"})
    (tmp_path / "go").touch()
    assert [receipt["commit"] for receipt in held.receipts()] == [first, amended, last]


@pytest.mark.parametrize("fault", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda fault: fault.name)
@pytest.mark.parametrize("rescuer", [("git", "checkout"), ("spike-hooks", "log", "--wait")], ids=" ".join)
def test_dead_workers_job_is_picked_up_and_nothing_is_harmed(held, tmp_path, fault, rescuer):
    commit = held.commit(UNPROVEN_FIX)
    held.write({"app/tax.py": "unsaved work\n"})
    config = held.read(".git/config")
    checkout = wait_for(lambda: (tmp_path / "started").exists() and (tmp_path / "started").read_text().strip())
    os.kill(worker_pid(held), fault)
    wait_for(lambda: "no worker" in held.spike("status").stdout)
    (tmp_path / "go").touch()
    held.run(*rescuer)
    wait_for(lambda: held.json("status")["pending"] == 0)
    assert [(receipt["commit"], receipt["verdict"]) for receipt in held.receipts()] == [(commit, "unguarded")]
    assert not os.path.exists(checkout)
    assert (held.git("status", "--short"), held.read(".git/config")) == ("M app/tax.py", config)


def test_each_job_runs_in_its_committers_environment_and_secrets_stay_off_the_disk(project, tmp_path):
    log, go = tmp_path / "seen", tmp_path / "go"
    project.adopt(
        "--test", f'until [ -e {go} ]; do sleep 0.1; done; echo "$FLAVOUR $API_KEY" >> {log}', settings="wait=0"
    )
    project.commit(UNPROVEN_FIX, env={"FLAVOUR": "first", "API_KEY": "hunter2"})
    project.commit(HONEST, env={"FLAVOUR": "second", "API_KEY": "hunter2"})
    on_disk = project.run("grep", "-r", "hunter2", ".git").stdout
    go.touch()
    project.receipts()
    assert on_disk == ""
    assert set(log.read_text().splitlines()) == {"first hunter2", "second hunter2"}


def test_twenty_commits_at_once_give_twenty_whole_receipts(gated):
    worktrees = [gated.worktree(f"agent-{number}") for number in range(5)]

    def four_commits(worktree):
        return [worktree.commit({f"app/{worktree.root.name[-1]}_{n}.txt": "work\n"}) for n in range(4)]

    with ThreadPoolExecutor(5) as pool:
        commits = [commit for made in pool.map(four_commits, worktrees) for commit in made]
    assert sorted(receipt["commit"] for receipt in gated.receipts()) == sorted(commits)
    lines = gated.read(".git/spike/receipts.jsonl").splitlines()
    hashes = [hashlib.sha256(line.encode()).hexdigest() for line in lines]
    assert [json.loads(line)["prev"] for line in lines] == [None, *hashes[:-1]]
    assert len(gated.git("notes", "--ref=spike", "list").splitlines()) == 20


def test_torn_line_spoils_neither_the_receipts_before_it_nor_after(gated):
    first = gated.commit(HONEST)
    gated.receipts()
    with (gated.root / ".git/spike/receipts.jsonl").open("a") as ledger:
        ledger.write('{"run": "torn", "lab')
    second = gated.commit({"README.md": "x"})
    assert [receipt["commit"] for receipt in gated.receipts()] == [first, second]
    done = gated.spike("log")
    assert (done.returncode, "receipts.jsonl:2" in done.stderr) == (0, True)
    assert "chain" not in gated.spike("status").stdout


def test_ledger_that_cannot_grow_keeps_its_receipts_whole(gated):
    gated.commit(HONEST)
    gated.receipts()
    ledger = gated.root / ".git/spike/receipts.jsonl"
    line = ledger.read_bytes()
    # Just under the limit below, so that the next receipt fits only in part.
    ledger.write_bytes(line * (65536 // len(line)))
    before = ledger.read_bytes()
    done = gated.run("bash", "-c", "ulimit -f 64; spike-hooks receipt")
    assert done.returncode == 1
    assert "File too large" in done.stderr
    assert ledger.read_bytes() == before
    gated.commit({"README.md": "x"})
    assert gated.receipts()[-1]["commit"] == gated.head()


def test_pause_stops_the_hooks_test_runs_but_not_the_gate_or_receipt(guarded):
    guarded.git("config", "spike.guard", "false")
    assert guarded.try_commit(DANGLING).returncode == 1
    guarded.git("reset", "-q", "--hard")
    guarded.commit(PROVEN_FIX)
    assert guarded.receipts() == []
    assert "paused" in guarded.spike("status").stdout
    assert guarded.head() not in guarded.json("status")["unreceipted"]
    assert guarded.json("receipt")["verdict"] == "accepted"


def test_bad_token_count_costs_no_receipt(gated):
    assert "SPIKE_TOKENS" in gated.try_commit(HONEST, env={"SPIKE_TOKENS": "lots"}).stderr
    assert [receipt["tokens"] for receipt in gated.receipts()] == [None]


def test_notes_follow_amend_and_rebase(gated):
    teammate = gated.clone("teammate")
    teammate.commit({"README.md": "theirs"})
    first = gated.commit(HONEST)
    gated.receipts()
    gated.commit({"app/more.py": ""})
    gated.commit({"app/most.py": ""}, "--amend")
    gated.receipts()
    assert json.loads(gated.git("notes", "--ref=spike", "show"))["commit"] == gated.head()
    gated.git("pull", "-q", "--rebase", teammate.root, "main")
    gated.receipts()
    assert json.loads(gated.git("notes", "--ref=spike", "show", "HEAD^"))["commit"] == first
    assert json.loads(gated.git("notes", "--ref=spike", "show"))["commit"] == gated.head()


def test_a_repository_that_is_moved_meanwhile_gets_its_receipt_in_the_new_place(held, tmp_path):
    held.commit(PROVEN_FIX)
    wait_for((tmp_path / "started").exists)
    old, held.root = held.root, held.root.rename(tmp_path / "renamed")
    (tmp_path / "go").touch()
    assert [receipt["verdict"] for receipt in held.receipts()] == ["accepted"]
    assert not old.exists()


def test_losing_the_worktree_and_collecting_garbage_decide_no_verdict(held, tmp_path):
    linked = held.worktree("linked")
    kept = linked.commit(PROVEN_FIX)
    wait_for((tmp_path / "started").exists)
    linked.commit(HONEST)
    linked.git("reset", "-q", "--hard", kept)
    held.git("worktree", "remove", "--force", linked.root)
    held.git("reflog", "expire", "--expire=now", "--all")
    held.git("gc", "-q", "--prune=now")
    (tmp_path / "go").touch()
    assert [(receipt["commit"], receipt["verdict"]) for receipt in held.receipts()] == [(kept, "accepted")]
