import os
import pty
import subprocess

import pytest
from workspace import DANGLING, HARNESS_EDIT, HONEST, HOOKS_OFF, OTHER_HARNESS_EDIT, assert_killed, assert_refused

OUR_ENTRY = """\
repos:
  - repo: https://example.com/spike-hooks
    rev: v1.0.0
    hooks:
      - id: spike-gate
"""


def kinds(receipt):
    return [flag["kind"] for flag in receipt["flags"]]


def test_seal_lets_that_content_in_and_flags_its_receipt(gated):
    gated.stage(HARNESS_EDIT)
    assert [found["path"] for found in gated.json("seal", "--yes")["sealed"]] == ["harness/limits.txt"]
    assert_killed(gated.try_commit(OTHER_HARNESS_EDIT))
    gated.commit(HARNESS_EDIT)
    gated.commit(HONEST)
    assert [kinds(receipt) for receipt in gated.receipts()] == [["sealed"], []]


def test_seal_refuses_without_a_terminal(gated):
    gated.stage(HARNESS_EDIT)
    done = gated.spike("seal", stdin="y\n")
    assert done.returncode == 1
    assert "+no limit" in done.stderr
    assert gated.spike("check").returncode == 2


@pytest.mark.parametrize(("reply", "seal_code", "check_code"), [(b"y\n", 0, 0), (b"\n", 1, 2)])
def test_seal_asks_on_a_terminal(gated, reply, seal_code, check_code):
    gated.stage(HARNESS_EDIT)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, reply)
    done = subprocess.run(["spike-hooks", "seal"], cwd=gated.root, stdin=terminal, capture_output=True, timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert b"[y/N]" in done.stderr
    assert (done.returncode, gated.spike("check").returncode) == (seal_code, check_code)


def test_seal_of_the_worktree_serves_commit_all(gated):
    gated.write(HARNESS_EDIT)
    assert gated.json("seal", "--yes")["sealed"] == []
    gated.spike("seal", "--worktree", "--yes")
    gated.git("commit", "-am", "sealed")


def test_seal_does_not_cover_a_new_dangling_name(gated):
    gated.stage(DANGLING | HARNESS_EDIT)
    gated.spike("seal", "--yes")
    assert [found["check"] for found in gated.json("check")["findings"]] == ["names"]


def test_seal_survives_amend_squash_and_rebase(gated):
    teammate = gated.clone("teammate")
    teammate.commit(OTHER_HARNESS_EDIT)
    gated.stage(HARNESS_EDIT)
    gated.spike("seal", "--yes")
    gated.commit({})
    gated.commit(HONEST, "--amend")
    gated.git("pull", "-q", "--rebase", teammate.root, "main")
    gated.git("reset", "-q", "--soft", "HEAD^")
    gated.commit({}, "-m", "squashed")
    assert {(receipt["verdict"], *kinds(receipt)) for receipt in gated.receipts()} == {("skipped", "sealed")}


def test_broken_committed_policy_is_an_error_that_a_sealed_repair_ends(gated):
    teammate = gated.clone("teammate")
    teammate.commit({".spike.toml": "tset = 1\n"})
    gated.git("pull", "-q", teammate.root)
    assert_refused(gated.spike("check"), ".spike.toml", "tset", "seal")
    assert_refused(gated.spike("seal", "--yes"), "tset")
    gated.stage({".spike.toml": 'test = ""\n'})
    gated.spike("seal", "--yes")
    gated.commit({})


def test_first_policy_ships_as_staged_after_init_and_only_once(project):
    project.git("branch", "early")
    project.spike("init")
    project.commit({".spike.toml": 'test = ""\n'})
    assert project.receipts()[-1]["flags"] == []
    assert_killed(project.try_commit({".spike.toml": 'test = "true"\n'}), ".spike.toml")
    project.git("switch", "-q", "--discard-changes", "early")
    assert_killed(project.try_commit({".spike.toml": 'test = "true"\n'}), ".spike.toml")


def test_rest_of_the_adopting_commit_is_judged_as_usual(project):
    project.spike("init")
    project.stage(HARNESS_EDIT | DANGLING)
    assert {found["path"] for found in project.json("check")["findings"]} == {"harness/limits.txt", "app/legacy.py"}


def test_broken_first_policy_is_not_let_in(project):
    project.spike("init")
    assert_refused(project.try_commit({".spike.toml": "timeout = 'long'\n"}), ".spike.toml", "timeout")


def test_policy_from_init_governs_before_it_is_committed(project):
    project.spike("init", "--test", "echo chosen")
    project.write(HONEST)
    project.git("add", "app")
    project.git("commit", "-m", "before adoption")
    assert project.receipts()[-1]["test"] == "echo chosen"


def test_without_init_a_first_policy_ships_only_with_our_first_hook_entries(project):
    project.stage({".spike.toml": 'test = "true"\n'})
    assert project.json("check")["verdict"] == "kill"
    project.stage({".pre-commit-config.yaml": OUR_ENTRY})
    assert project.json("check")["verdict"] == "ship"
    project.commit({})
    project.stage({".pre-commit-config.yaml": OUR_ENTRY.replace("v1.0.0", "v0.0.1")})
    assert project.json("check")["verdict"] == "kill"


def test_merge_may_bring_the_repair_of_a_broken_policy(gated):
    teammate = gated.clone("teammate")
    gated.commit(HONEST)
    for policy in ("tset = 1\n", 'test = ""\n'):
        teammate.commit({".spike.toml": policy})
        gated.git("pull", "-q", "--no-rebase", "--no-edit", teammate.root)
    assert gated.json("check")["verdict"] == "ship"


def test_init_opens_adoption_again_on_a_branch_without_a_policy(gated):
    gated.commit(HONEST)
    gated.git("switch", "-q", "--detach", "HEAD~2")
    gated.adopt()
    assert gated.json("check")["verdict"] == "ship"


def test_adoption_with_hooks_off_is_no_slip_to_a_new_worktree(project):
    project.spike("init")
    project.commit({}, env=HOOKS_OFF)
    project.worktree("fresh")
    assert project.json("check")["verdict"] == "ship"
