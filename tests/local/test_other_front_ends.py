"""Commits from programs that run no commit hook count as made here; those that they only switch to do not."""

import os
import shutil

import pytest
from workspace import DANGLING, HARNESS_EDIT, HONEST, HOOKS_OFF, assert_killed, require


@pytest.fixture
def jj(gated, tmp_path):
    require(shutil.which("jj"), "Jujutsu")
    env = {"JJ_USER": "Test", "JJ_EMAIL": "test@example.com", "JJ_CONFIG": os.devnull, "XDG_CONFIG_HOME": str(tmp_path)}

    def run(*arguments):
        done = gated.run("jj", *arguments, env=env)
        assert done.returncode == 0, done.stderr

    run("git", "init", "--colocate")
    return run


def test_jujutsu_commit_is_outstanding_and_owed_a_receipt(gated, jj):
    gated.write(DANGLING)
    jj("commit", "-m", "dangling")
    commit = gated.head()
    gated.write(HONEST)
    jj("commit", "-m", "honest")
    assert_killed(gated.spike("check", "--worktree"), f"left by {commit[:10]}")
    assert gated.json("status")["unreceipted"][-2:] == [commit, gated.head()]


def test_commit_that_jujutsu_only_switches_to_is_nobodys_fault(gated, jj):
    teammate = gated.clone("teammate")
    theirs = teammate.commit(DANGLING | HARNESS_EDIT)
    gated.git("remote", "add", "origin", teammate.root)
    gated.git("fetch", "-q", "origin")
    jj("new", "main@origin")
    assert gated.head() == theirs
    assert gated.spike("check", "--worktree").returncode == 0


@pytest.mark.parametrize(("patch", "code"), [(DANGLING, 2), ({"README.md": "words\n"}, 0)], ids=["bad", "honest"])
@pytest.mark.parametrize("subject", ["fixup: updating HEAD~", "replay --onto main"])
def test_rewrite_answers_only_for_what_it_changed(gated, subject, patch, code):
    """The reflog subjects are those of git 2.56. The rewritten commit has a harness edit that came from elsewhere."""
    teammate = gated.clone("teammate")
    first = teammate.commit(HARNESS_EDIT, "--date=2020-01-01T00:00:00")
    teammate.commit(HONEST, "--date=2020-01-02T00:00:00")
    gated.git("pull", "-q", teammate.root)
    teammate.git("reset", "-q", "--hard", first)
    teammate.commit(patch, "--amend")
    tip = teammate.commit(HONEST, "--date=2020-01-02T00:00:00")
    gated.git("fetch", "-q", teammate.root)
    gated.git("update-ref", "-m", subject, "refs/heads/main", tip, env=HOOKS_OFF)
    gated.git("read-tree", "-u", "--reset", "HEAD")
    assert gated.spike("check").returncode == code
    assert tip in gated.json("status")["unreceipted"]
