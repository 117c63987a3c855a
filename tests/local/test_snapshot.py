import json
import shutil

import pytest
from workspace import DANGLING, HARNESS_EDIT, HONEST, assert_killed


@pytest.fixture
def snapshot_file(gated):
    return gated.root / ".git/spike/snapshot.json"


@pytest.mark.parametrize(
    "damage",
    [lambda path: path.unlink(), lambda path: path.write_text('{"vers'), lambda path: shutil.rmtree(path.parent)],
    ids=["deleted", "torn", "whole folder"],
)
def test_lost_snapshot_kills_until_it_is_retaken(gated, snapshot_file, damage):
    damage(snapshot_file)
    gated.git("checkout")
    gated.git("switch", "-q", "-c", "other")
    assert_killed(gated.try_commit(HONEST), "spike-hooks snapshot")
    assert_killed(gated.try_commit(HONEST, "--no-verify"))
    assert [found["check"] for found in gated.json("check")["findings"]] == ["snapshot"]
    assert gated.spike("snapshot").returncode == 0
    gated.commit(HONEST)


def test_snapshot_in_another_format_is_rebuilt_silently(gated, snapshot_file):
    snapshot_file.write_text('{"version": 0}')
    assert gated.json("check")["notices"] == []
    assert json.loads(snapshot_file.read_text())["commit"] == gated.head()


def test_snapshot_comes_from_objects_and_not_from_working_files(gated, snapshot_file):
    snapshot_file.unlink()
    gated.stage(DANGLING | HARNESS_EDIT)
    snapshot = gated.json("snapshot")
    assert "apply_tax" in snapshot["names"]["app.tax"]
    assert snapshot["harness"]["harness/limits.txt"] == gated.git("rev-parse", "HEAD:harness/limits.txt")
    assert {found["check"] for found in gated.json("check")["findings"]} == {"names", "harness"}


def test_checkout_moves_the_snapshot(gated, snapshot_file):
    gated.git("switch", "-q", "--detach", "HEAD^")
    snapshot = json.loads(snapshot_file.read_text())
    assert (snapshot["commit"], sorted(snapshot["harness"])) == (gated.head(), ["harness/limits.txt"])


@pytest.mark.parametrize(
    "files", [HONEST, HARNESS_EDIT, {"pytest.ini": "[pytest]\naddopts = -x\n"}], ids=["source", "edit", "addition"]
)
def test_a_moved_snapshot_equals_a_fresh_one(gated, snapshot_file, files):
    gated.stage(files)
    gated.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Next")
    for revision in (gated.head(), "HEAD^"):
        gated.git("switch", "-q", "--detach", revision)
        moved = json.loads(snapshot_file.read_text())
        assert (moved["commit"], moved["harness"]) == (gated.head(), gated.json("snapshot")["harness"])


def test_checkout_survives_a_snapshot_whose_tree_git_has_pruned(gated, snapshot_file):
    snapshot_file.write_text(json.dumps(json.loads(snapshot_file.read_text()) | {"commit": "1" * 40, "tree": "2" * 40}))
    gated.git("switch", "-q", "-c", "other")
    assert json.loads(snapshot_file.read_text())["commit"] == gated.head()


def test_new_worktree_gets_a_snapshot_of_head_and_is_told_so(project):
    project.stage(DANGLING)
    result = project.json("check")
    assert result["verdict"] == "kill"
    assert "had no snapshot" in result["notices"][0]
    assert project.json("check")["notices"] == []


def test_state_is_out_of_reach_of_git_clean(gated):
    gated.commit(HONEST)
    gated.git("clean", "-fdxq")
    assert gated.git("status", "--short", "--ignored") == ""
    assert gated.spike("check").returncode == 0
    assert len(gated.receipts()) == 1


def test_checkout_survives_a_broken_policy_and_an_unwritable_store(gated):
    gated.git("switch", "-q", "-c", "other")
    shutil.rmtree(gated.root / ".git/spike")
    (gated.root / ".git/spike").write_text("in the way")
    gated.git("switch", "-q", "main")
    assert gated.git("branch", "--show-current") == "main"


def test_detected_test_command_follows_checkouts(workspace):
    workspace.commit({"app.py": "X = 1\n", "Makefile": "test:\n\ttrue\n"})
    workspace.spike("snapshot")
    commands = []
    case = "from unittest import TestCase\n"
    for files in ({"app.py": "X = 2\n"}, {"test_app.py": case}, {"test_app.py": "def test_x(): ...\n"}):
        workspace.commit(files)
        workspace.spike("hook", "post-checkout", "", "", "1")
        commands.append(workspace.json("status")["test"])
    assert commands == ["make test", "python -m unittest", "python -m pytest -q"]
