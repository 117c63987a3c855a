"""The real husky and the real lefthook."""

import shutil

import pytest
from workspace import DANGLING, HONEST, PROJECT, assert_killed, assert_refused, require

LEFTHOOK_CONFIG = """\
# Our linters.
pre-commit:
  commands:
    lint:
      run: echo their lint
prepare-commit-msg:
  jobs:
    - run: "true"
post-commit:
  commands:
    note:
      run: "true"
"""


def run_manager(workspace, *command):
    require(shutil.which(command[0]), command[0])
    done = workspace.run(*command)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def husky(project):
    run_manager(project, "husky")
    project.commit({".husky/pre-commit": "echo husky ran >&2\n"})
    return project


def test_husky_keeps_running_and_may_regenerate_its_folder(husky):
    husky.spike("init", "--test", "")
    run_manager(husky, "husky")
    assert "husky ran" in husky.try_commit(HONEST).stderr
    assert_killed(husky.try_commit(DANGLING))
    assert husky.json("status")["live"]
    husky.spike("uninstall")
    assert husky.git("diff", "HEAD^", "--", ".husky") == ""


def test_husky_worktrees_are_gated_before_and_after_husky_is_set_up_in_them(husky):
    older = husky.worktree("older")
    husky.adopt("--test", "")
    newer = husky.worktree("newer")
    for worktree in (older, newer):
        assert worktree.git("status", "--short") == ""
        assert_killed(worktree.try_commit(DANGLING))
    run_manager(newer, "husky")
    assert_killed(newer.try_commit(DANGLING))
    assert "husky ran" in newer.try_commit(PROJECT).stderr
    husky.spike("uninstall")
    assert not (older.root / ".husky/_").exists()


def test_lefthook_may_rewrite_its_hooks(project):
    project.commit({"lefthook.yml": LEFTHOOK_CONFIG})
    run_manager(project, "lefthook", "install")
    project.adopt("--test", "")
    assert [line for line in project.git("diff", "HEAD^", "lefthook.yml").splitlines()[4:] if line[0] == "-"] == []
    run_manager(project, "lefthook", "install")
    hooks = project.json("status")["hooks"]
    assert (hooks["pre-commit"], hooks["post-commit"], hooks["post-merge"]) == ("lefthook", "lefthook", "plain")
    assert not project.json("status", env={"LEFTHOOK": "0"})["live"]
    assert_killed(project.try_commit(DANGLING), "apply_tax")
    assert_killed(project.worktree("linked").try_commit(DANGLING, "--no-verify"), "apply_tax")
    assert "their lint" in project.try_commit(PROJECT | HONEST).stderr
    assert [receipt["commit"] for receipt in project.receipts()] == [project.head()]
    project.write({"lefthook.yml": project.read("lefthook.yml").replace("Our", "All")})
    project.spike("uninstall")
    assert project.read("lefthook.yml") == LEFTHOOK_CONFIG.replace("Our", "All")


def test_lefthook_with_a_toml_config_gets_a_local_one(project):
    project.commit({"lefthook.toml": '[prepare-commit-msg.commands.a]\nrun = "true"\n'})
    run_manager(project, "lefthook", "install")
    assert "lefthook-local.yml" in project.json("init", "--test", "")["written"]
    run_manager(project, "lefthook", "install")
    assert_killed(project.try_commit(DANGLING, "--no-verify"), "apply_tax")


@pytest.mark.parametrize("config", ["pre-commit: [\n", "- a\n", "pre-commit: {commands: [a]}\n"])
def test_broken_lefthook_config_is_refused(project, config):
    project.commit({"lefthook.yml": config})
    assert_refused(project.spike("init"), "lefthook.yml")
    assert project.git("status", "--short") == ""
