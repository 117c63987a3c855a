"""Git as people really have it set up."""

import json
import os
import random

import pytest
from workspace import DANGLING, PROVEN_FIX, Workspace

from spike_hooks.checkout.venvs import is_tracked, project_venv
from spike_hooks.git import history
from spike_hooks.git.files import TreeFiles
from spike_hooks.git.operations import reflog

OUTPUT_SETTINGS = """[i18n]
logOutputEncoding = UTF-16
commitEncoding = ISO-8859-1
[color]
ui = always
grep = always
[grep]
lineNumber = true
[core]
quotePath = false
[diff]
noprefix = true
suppressBlankEmpty = true
renameLimit = 1
external = false
"""


def test_output_settings_change_no_answer(project, monkeypatch):
    project.git("mv", "harness/limits.txt", "harness/é.txt")
    project.commit(PROVEN_FIX, "-m", "Café")

    def answers():
        repo, patch = project.repo(), project.patch()
        found = TreeFiles(repo, patch.tree).containing("total", ["*.py"]), repo.entries(patch.tree, ["app"])
        return patch.diff, patch.renames, found, reflog(repo, 5, "HEAD"), history.commits_between(repo, "HEAD^", "HEAD")

    expected = answers()
    project.write({".git/config": project.read(".git/config") + OUTPUT_SETTINGS})
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u0")
    monkeypatch.setenv("GIT_ICASE_PATHSPECS", "1")
    assert answers() == expected


def test_a_diff_names_a_binary_file_and_still_counts_its_lines(project):
    project.commit({**PROVEN_FIX, "model.bin": b"\0" + random.Random(1).randbytes(50_000)})
    patch = project.patch()
    assert len(patch.diff) < 1000
    assert patch.diff_lines == project.run("git", "diff", "--binary", "HEAD^", "HEAD").stdout.count("\n") > 900


@pytest.mark.parametrize("command", [["check", "--base", "main", "--head", "evil"], ["vet", "--no-run"]])
def test_neither_a_branchs_modules_nor_its_git_are_run(project, tmp_path, command):
    project.git("switch", "-qc", "evil")
    modules = {f"{name}.py": f"open('{tmp_path}/ran', 'w')\n" for name in ("argparse", "json", "git", "subprocess")}
    project.write({"bin/git": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (project.root / "bin/git").chmod(0o755)
    project.commit({**DANGLING, **modules})
    done = project.spike(*command, env={"PYTHONPATH": ".", "PATH": f"{project.root}/bin:bin:{os.environ['PATH']}"})
    assert done.returncode == 2, done.stderr
    assert not (tmp_path / "ran").exists()


def test_a_venv_that_git_tracks_is_not_the_projects(project, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    project.write({".venv/pyvenv.cfg": "", ".venv/bin/python": "", ".venv/.gitkeep": ""})
    project.git("add", ".venv/.gitkeep")
    assert project_venv(project.repo()) == project.root / ".venv"
    project.write({".venv/lib/python3/site-packages/start.pth": "import os"})
    project.git("add", ".venv/lib")
    assert project_venv(project.repo()) is None
    (project.root / "tools").symlink_to("/usr")
    assert not is_tracked(project.repo(), project.root / "tools/bin/env")
    project.git("add", "tools")
    assert is_tracked(project.repo(), project.root / "tools/bin/env")


def test_a_read_only_git_dir_and_home_still_give_verdicts(project, tmp_path):
    project.adopt("--test", "python -m pytest -q", settings="wait = 0\n")
    Workspace(tmp_path).write({"home/keep": "", "tmp/keep": ""})
    # Root may write anywhere unless it gives that up.
    unprivileged = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []
    places = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}

    def spike(*arguments):
        return project.run(*unprivileged, "spike-hooks", *arguments, env=places, stdin="{}")

    project.run("chmod", "-R", "a-w", ".git", tmp_path / "home")
    try:
        project.write(PROVEN_FIX)
        done = spike("receipt", "--worktree", "--json")
        assert done.returncode == 0, done.stderr
        receipt = json.loads(done.stdout)
        assert (receipt["verdict"], receipt["stored"]) == ("accepted", False)
        assert "not stored" in receipt["notices"][-1]
        project.write(DANGLING)
        assert "apply_tax" in spike("check", "--worktree").stdout
        assert [spike("hook", "agent").returncode for _ in range(2)] == [2, 0]
    finally:
        project.run("chmod", "-R", "u+w", ".git", tmp_path / "home")
    assert not list(tmp_path.glob("tmp/spike-objects-*"))
