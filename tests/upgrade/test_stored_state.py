"""After an upgrade in place, with no new `init`, all that the release stored still counts."""

import json

import pytest
from workspace import DANGLING, HONEST, PRICING, assert_killed

NO_RECEIPT = {"SKIP": "spike-receipt"}


def test_the_queue_is_worked_off_and_the_spike_goes_on(upgraded):
    ledger = upgraded.root / ".git/spike/receipts.jsonl"
    released = ledger.read_bytes()
    *old, queued = upgraded.receipts()
    assert old == [json.loads(line) for line in released.splitlines()]
    assert (queued["verdict"], queued["commit"], queued["attempt"]["number"]) == ("accepted", upgraded.head(), 2)

    assert upgraded.spike("next").returncode == 0
    upgraded.commit({"app/pricing.py": "def total(price, discount):\n    return -discount + price\n"})
    assert upgraded.receipts()[-1]["attempt"]["number"] == 3
    (row,) = upgraded.json("report")["labels"]
    assert (row["label"], row["attempts"], row["accepted"], row["tokens"]) == ("bounds", 3, 2, 1200)
    assert ledger.read_bytes().startswith(released)
    (problem,) = upgraded.json("status")["problems"]  # The chain is whole; only the adoption skipped its receipt.
    assert upgraded.git("rev-parse", "--short", "bypassed~3") in problem["problem"]
    assert json.loads(upgraded.git("notes", "--ref=spike", "show", old[-1]["commit"])) == old[-1]
    assert "max(price - discount, 0)" in upgraded.spike("show", old[-1]["run"]).stdout


def test_the_released_hooks_gate_commits_by_the_stored_seals_and_audit(upgraded):
    for job in upgraded.root.glob(".git/spike/queue/*"):
        job.unlink()
    assert upgraded.spike("stop").returncode == 0
    upgraded.commit(HONEST, env=NO_RECEIPT)  # The ungated edit of harness/quotas.txt stays sealed.
    assert_killed(upgraded.try_commit(DANGLING, "--no-verify"), "apply_tax")
    upgraded.git("reset", "-q", "--hard")
    upgraded.git("switch", "-q", "bypassed")
    assert_killed(upgraded.try_commit(HONEST), "apply_tax")


def test_the_attempt_under_way_is_decided_by_its_latest_work(upgraded):
    upgraded.write({"app/pricing.py": PRICING})
    assert upgraded.spike("next").returncode == 0
    assert [attempt["result"] for attempt in upgraded.json("report")["attempts"]] == ["won", "lost"]


def test_a_red_test_still_waits_for_its_code(release, upgraded):
    if release.name == "0.1.0":
        pytest.skip("it let no red test in")
    upgraded.git("switch", "-q", "red")
    assert [found["name"] for found in upgraded.json("check")["findings"]] == ["rounded"]


def test_a_snapshot_lost_after_the_upgrade_is_still_noticed(upgraded):
    assert upgraded.json("check")["verdict"] == "ship"
    (upgraded.root / ".git/spike/snapshot.json").unlink()
    assert [found["check"] for found in upgraded.json("check")["findings"]] == ["snapshot"]


def test_the_released_agent_settings_send_the_agent_back(upgraded):
    for file, event in ((".claude/settings.json", "Stop"), (".gemini/settings.json", "AfterAgent")):
        upgraded.write({**DANGLING, "notes.txt": event})  # Each tree is told once.
        command = json.loads(upgraded.read(file))["hooks"][event][0]["hooks"][0]["command"]
        done = upgraded.run("sh", "-c", command, stdin=json.dumps({"session_id": event, "hook_event_name": event}))
        assert "apply_tax" in done.stdout + done.stderr


def test_uninstall_removes_what_the_released_init_wrote(upgraded):
    assert upgraded.spike("uninstall").returncode == 0
    left = [*upgraded.root.glob(".git/hooks/*"), *upgraded.root.glob(".claude/*"), *upgraded.root.glob(".codex/*")]
    assert [path.name for path in left if "spike-hooks" in path.read_text()] == []
    assert (upgraded.root / ".git/spike/receipts.jsonl").exists()
