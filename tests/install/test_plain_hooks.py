import os
import shutil
import sys

import pytest
from workspace import DANGLING, HONEST, PROJECT, assert_killed, assert_refused

STAGES = ("pre-commit", "prepare-commit-msg", "post-checkout", "post-commit", "post-merge", "post-rewrite")
HUSKY_RUNNER = """\
script="$(dirname "$(dirname "$0")")/$(basename "$0")"
[ -f "$script" ] || exit 0
sh -e "$script" "$@"
exit $?
"""


def files_in(*folders):
    return {
        path: (path.lstat().st_mode, os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes())
        for folder in folders
        for path in folder.rglob("*")
    }


def add_hook(workspace, name, text, mode=0o755):
    workspace.write({name: text})
    (workspace.root / name).chmod(mode)


@pytest.fixture
def path_without_us(tmp_path):
    """An environment with git and a shell, and no spike-hooks."""
    folders = [
        folder for folder in os.environ["PATH"].split(os.pathsep) if not shutil.which("spike-hooks", path=folder)
    ]
    return {"PATH": os.pathsep.join(folders)}


def test_init_detects_the_tests_announces_its_files_and_is_idempotent(project):
    first = project.json("init")
    assert "pytest" in first["test"]
    assert set(first["written"]) == {".spike.toml", *(f".git/hooks/{stage}" for stage in STAGES)}
    assert project.git("status", "--short") == "?? .spike.toml"
    before = files_in(project.root / ".git/hooks")
    assert project.json("init")["written"] == []
    assert files_in(project.root / ".git/hooks") == before
    assert project.json("status")["ok"]


def test_init_without_tests_sets_up_the_gate_alone_and_says_so(workspace):
    workspace.commit({"app.py": "x = 1\n"})
    assert "gate alone" in workspace.spike("init").stdout
    assert 'test = ""' in workspace.read(".spike.toml")


def test_init_changes_only_the_test_key_of_existing_settings(project):
    settings = b'\xef\xbb\xbf# ours\r\ntest = """old\r\ncommand"""  # why\r\n\r\n[names]\r\nignore = ["_"]\r\n'
    project.commit({".spike.toml": settings})
    project.spike("init")
    assert (project.root / ".spike.toml").read_bytes() == settings
    assert "spike-hooks seal" in project.spike("init", "--test", 'new "one"').stdout
    assert (project.root / ".spike.toml").read_bytes() == settings.replace(b'"""old\r\ncommand"""', rb'"new \"one\""')


def test_existing_hooks_keep_running_and_come_back_byte_for_byte(project):
    log = project.root.parent / "ran"
    add_hook(project, ".git/hooks/pre-commit", f'#!/bin/bash\nbasename "$0" >> {log}\nexit 0')
    python_hook = (
        f"#!{sys.executable}\nimport helper, os, sys\nprint(os.path.basename(sys.argv[0]), file=open('{log}', 'a'))\n"
    )
    add_hook(project, ".git/hooks/post-commit", python_hook)
    project.write({".git/hooks/helper.py": ""})
    add_hook(project, ".git/hooks/dispatch", f'#!/bin/sh\necho "$(basename "$0") $1 $(wc -l)" | tr -s " " >> {log}\n')
    (project.root / ".git/hooks/post-rewrite").symlink_to("dispatch")
    add_hook(project, ".git/hooks/prepare-commit-msg", "#!/bin/sh\nexit 1\n", mode=0o644)
    before = files_in(project.root / ".git/hooks")

    project.spike("init", "--test", "")
    project.commit({}, "--amend", env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert log.read_text().splitlines() == ["pre-commit", "post-commit", "post-rewrite amend 1"]
    assert_killed(project.try_commit(DANGLING, "--no-verify"))
    assert len(project.receipts()) == 1

    project.spike("uninstall")
    assert files_in(*project.root.glob(".git/hooks*")) == before
    assert len(project.receipts()) == 1


def test_existing_hook_can_still_stop_a_commit(project):
    add_hook(project, ".git/hooks/pre-commit", "#!/bin/sh\necho lint failed >&2\nexit 1\n")
    project.spike("init")
    done = project.try_commit(HONEST)
    assert (done.returncode, done.stderr) == (1, "lint failed\n")


def test_uninstall_keeps_what_the_user_added_since(gated):
    hook = gated.root / ".git/hooks/pre-commit"
    hook.write_text(hook.read_text() + "echo mine\n")
    gated.spike("uninstall")
    assert gated.try_commit(DANGLING).stderr == "mine\n"


def test_commits_made_while_uninstalled_are_not_blamed(gated):
    gated.spike("uninstall")
    gated.commit(DANGLING)
    gated.spike("init")
    gated.commit(HONEST)


@pytest.fixture
def husky(project):
    def generate():
        project.write({".husky/_/.gitignore": "*\n", ".husky/_/h": HUSKY_RUNNER})
        for stage in STAGES:
            add_hook(project, f".husky/_/{stage}", '#!/usr/bin/env sh\n. "$(dirname "$0")/h"\n')

    generate()
    project.commit({".husky/pre-commit": "echo husky ran >&2\n"})
    project.git("config", "core.hooksPath", ".husky/_")
    return generate


def test_husky_keeps_running_and_may_regenerate_its_folder(project, husky):
    before = files_in(project.root / ".husky")
    project.spike("init", "--test", "")
    husky()
    assert "husky ran" in project.try_commit(HONEST).stderr
    assert_killed(project.try_commit(DANGLING))
    assert project.json("status")["live"]
    project.spike("uninstall")
    assert files_in(project.root / ".husky") == before


def test_committed_hooks_hold_no_local_path_and_let_a_teammate_through(project, path_without_us):
    project.git("config", "core.hooksPath", ".githooks")
    project.adopt("--agent", "claude")
    for local in (sys.prefix, str(project.root)):
        assert project.run("git", "grep", "-F", local).stdout == ""
    teammate = project.clone("teammate", "--config", "core.hooksPath=.githooks")
    done = teammate.try_commit(DANGLING, env=path_without_us)
    assert done.returncode == 0
    [line] = done.stderr.splitlines()
    assert "install" in line


def test_hooks_work_and_suggest_a_working_command_when_we_are_not_on_path(gated, path_without_us):
    (gated.root / ".git/spike/snapshot.json").unlink()
    done = gated.try_commit(HONEST, env=path_without_us)
    assert_killed(done)
    assert gated.run("sh", "-c", done.stderr.split("`")[1], env=path_without_us).returncode == 0
    gated.commit(HONEST, env=path_without_us)


def test_project_files_cannot_shadow_the_hooks_modules(gated):
    gated.write({"spike_hooks/__main__.py": "", "spike_hooks/__init__.py": "", "argparse.py": "raise SystemExit(0)\n"})
    assert_killed(gated.try_commit(DANGLING, env={"PYTHONPATH": str(gated.root)}))


def test_init_refuses_a_hooks_folder_that_others_share(project, tmp_path):
    (tmp_path / "gitconfig").write_text(f"[core]\nhooksPath = {tmp_path}/shared\n")
    env = {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    done = project.spike("init", env=env)
    assert_refused(done, "core.hooksPath")
    assert not (tmp_path / "shared").exists()
    assert project.git("status", "--short") == ""
    project.run("sh", "-c", done.stderr.split("`")[1], env=env)
    assert project.spike("init", env=env).returncode == 0
    assert_killed(project.try_commit(DANGLING, env=env))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_real_installation_guards_its_own_files_and_fails_open_once_deleted(
    project, published, tmp_path, origin, path_without_us
):
    venv = tmp_path / "tool env"
    source = f"git+{published.root.as_uri()}"
    if origin == "wheel":
        assert (
            published.run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ".").returncode == 0
        )
        [source] = tmp_path.glob("*.whl")
    project.run("uv", "venv", "-q", "--python", sys.executable, venv)
    done = project.run(
        sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "-q", "--no-compile", source
    )
    assert done.returncode == 0, done.stderr
    [package] = venv.glob("lib/*/site-packages/spike_hooks")
    assert (package / "fixtures/spike_symbols/app/legacy.py").exists()

    assert project.run(venv / "bin/spike-hooks", "init", "--test", "").returncode == 0
    assert_killed(project.try_commit(DANGLING, env=path_without_us), "apply_tax")
    project.commit(PROJECT, env=path_without_us)

    with (package / "gate/gate.py").open("a") as file:
        file.write("# edited\n")
    assert_killed(project.try_commit(HONEST), "installed files")
    [metadata] = package.parent.glob("spike_hooks-*.dist-info/METADATA")
    metadata.write_text(metadata.read_text().replace("Version: ", "Version: 9", 1))
    project.commit(HONEST)

    project.receipts()
    shutil.rmtree(venv)
    done = project.try_commit(DANGLING, env=path_without_us)
    assert (done.returncode, len(done.stderr.splitlines())) == (0, 1)
    assert "not installed" in done.stderr
