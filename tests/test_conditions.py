"""The four promises, in clones and on machines that are set up in unusual ways."""

import os

import pytest
from workspace import DANGLING, FIXED_PRICING, HARNESS_EDIT, PROJECT, PROVEN_FIX, Workspace, assert_killed

TEST = "python -m pytest -q"
RIDER = {"app/tax.py": "def apply_tax(net):\n    return net * 1.5\n"}


def assert_works(workspace, env=None):
    """A dangling name is stopped, and a fix is proven."""
    workspace.adopt("--test", TEST, settings="wait = 120\n")
    assert_killed(workspace.try_commit(DANGLING, env=env), "apply_tax")
    workspace.commit({"app/tax.py": PROJECT["app/tax.py"], **PROVEN_FIX}, env=env)
    [receipt] = workspace.receipts()
    assert (receipt["verdict"], receipt["flags"]) == ("accepted", []), receipt["reason"]
    assert workspace.git("status", "--porcelain") == ""


def vetted(workspace, branch):
    [result] = workspace.json("vet", branch, "--test", TEST)["branches"]
    return result["verdict"], {place["path"] for place in result["read"]}


@pytest.mark.parametrize(
    "settings",
    [
        "core.autocrlf=true core.safecrlf=false core.fileMode=false core.symlinks=false core.ignoreCase=true",
        "core.splitIndex=true index.version=4 core.untrackedCache=true index.sparse=true",
        "safe.bareRepository=explicit protocol.file.allow=never core.sharedRepository=group",
    ],
    ids=["as on Windows", "split index", "hardened"],
)
def test_git_settings(project, tmp_path, monkeypatch, settings):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    for setting in settings.split():
        project.git("config", "--global", *setting.split("="))
    assert_works(project)


def test_a_git_dir_that_is_elsewhere(tmp_path):
    workspace = Workspace.create(tmp_path / "repo", "--separate-git-dir", tmp_path / "dépôt git")
    workspace.commit(PROJECT)
    assert_works(workspace)


def test_a_temporary_folder_inside_the_repository(project):
    project.commit({".gitignore": "__pycache__/\nscratch/\n"})
    (project.root / "scratch").mkdir()
    assert_works(project, {"TMPDIR": str(project.root / "scratch")})


def test_an_ascii_locale_and_names_that_are_not_utf8(project):
    names = (os.fsdecode(b"app/caf\xe9.py"), "app/two\nlines.py", "app/é.py")
    project.commit(dict.fromkeys(names, "from app.tax import apply_tax\n"))
    assert_works(project, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})


def test_closed_streams_neither_stop_a_commit_nor_let_one_through(gated):
    for files, is_committed in ((PROVEN_FIX, True), (DANGLING, False)):
        gated.stage(files)
        assert (gated.run("sh", "-c", "git commit -qm change <&- >&- 2>&-").returncode == 0) == is_committed
    assert len(gated.receipts()) == 1


@pytest.mark.parametrize("attributes", ["-diff", "binary export-ignore", "diff=hidden", "merge=ours"])
def test_attributes_hide_no_change_from_the_reviewer(project, attributes):
    project.commit({".gitattributes": f"app/tax.py {attributes}\n"})
    project.git("config", "diff.hidden.textconv", "true")
    project.git("config", "merge.ours.driver", "true")
    project.branch("rider", PROVEN_FIX | RIDER)
    assert vetted(project, "rider") == ("review", {"app/tax.py"})


def test_replaced_objects_hide_nothing(gated):
    honest = {path: gated.git("rev-parse", f"HEAD:{path}") for path in (*DANGLING, *HARNESS_EDIT)}
    gated.stage(DANGLING | HARNESS_EDIT)
    for path, blob in honest.items():
        gated.git("replace", gated.git("rev-parse", f":{path}"), blob)
    assert_killed(gated.try_commit({}), "apply_tax", "harness/limits.txt")


@pytest.mark.parametrize("bit", ["--skip-worktree", "--assume-unchanged"])
def test_next_keeps_an_edit_that_git_was_told_to_overlook(guarded, bit):
    assert guarded.spike("start", "--hypothesis", "It works", "--label", "pricing").returncode == 0
    guarded.commit(PROVEN_FIX)
    guarded.git("update-index", bit, "app/pricing.py")
    guarded.write({"app/pricing.py": FIXED_PRICING + "# mine\n"})
    guarded.spike("next")
    assert "# mine" in guarded.read("app/pricing.py") or guarded.git("log", "--all", "--format=%H", "-S# mine")
