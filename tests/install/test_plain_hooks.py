import os
import shutil
import sys
import sysconfig

import pytest
from workspace import DANGLING, HONEST, PROJECT, Workspace, assert_killed, assert_refused

STAGES = ("pre-commit", "prepare-commit-msg", "post-checkout", "post-commit", "post-merge", "post-rewrite")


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


def test_init_adds_the_test_key_outside_any_table(project):
    project.commit({".spike.toml": '[names]  # ours\nignore = ["test = 1"]'})
    assert project.json("init", "--test", "make")["test"] == "make"
    assert project.read(".spike.toml") == 'test = "make"\n\n[names]  # ours\nignore = ["test = 1"]'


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


def test_remedy_for_a_shared_hooks_folder_keeps_its_hooks_running(project, tmp_path):
    shared = Workspace(tmp_path / "shared hooks")
    for name in ("pre-commit", "commit-msg"):
        add_hook(shared, name, '#!/bin/sh\necho "shared $(basename "$0") $#" >&2\n')
    (tmp_path / "gitconfig").write_text(f"[core]\nhooksPath = {shared.root}\n")
    env = {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    before = files_in(shared.root), project.read(".git/config")
    done = project.spike("init", env=env)
    assert_refused(done, "core.hooksPath")
    assert project.git("status", "--short") == ""

    assert project.run("sh", "-c", done.stderr.split("`")[1] + " --test ''", env=env).returncode == 0
    assert project.json("status", env=env)["live"]
    assert project.try_commit(HONEST, env=env).stderr.splitlines() == ["shared pre-commit 0", "shared commit-msg 1"]
    assert_killed(project.try_commit(DANGLING, env=env))
    project.spike("uninstall", env=env)
    assert (files_in(shared.root), project.read(".git/config")) == before


def test_launcher_cut_at_any_line_never_passes_a_commit_in_silence(gated, path_without_us):
    launcher = gated.root / ".git/spike-launcher"
    lines = launcher.read_text().splitlines(keepends=True)
    gated.stage(DANGLING)
    for length in range(len(lines)):
        launcher.write_text("".join(lines[:length]) + lines[length][:9])
        done = gated.run(".git/hooks/prepare-commit-msg", env=path_without_us)
        assert "KILL" in done.stderr or "launcher is damaged" in done.stderr, length
    launcher.write_text("")
    assert_killed(gated.try_commit({}))
    assert "spike-hooks init" in gated.spike("status").stdout


@pytest.mark.parametrize("length", [0, 7, 150])
def test_hook_that_was_cut_short_is_reported_and_repaired(gated, length):
    hook = gated.root / ".git/hooks/pre-commit"
    whole = hook.read_bytes()
    hook.write_bytes(whole[:length])
    assert gated.try_commit(DANGLING).returncode != 0
    assert gated.json("status")["hooks"]["pre-commit"] is None
    gated.spike("init")
    assert hook.read_bytes() == whole


def test_commit_that_no_gate_hook_saw_says_so(gated):
    gated.write({".git/hooks/pre-commit": "", ".git/hooks/prepare-commit-msg": ""})
    assert "the gate did not pass this commit" in gated.try_commit(DANGLING).stderr


def test_tree_that_a_later_hook_restages_is_judged_again(gated):
    hook = gated.root / ".git/hooks/pre-commit"
    hook.write_text(hook.read_text() + "echo 'RATE = 1' >app/tax.py; git add app/tax.py\n")
    assert_killed(gated.try_commit(HONEST), "apply_tax")


def test_tracked_program_is_never_run_in_our_place(gated, path_without_us):
    add_hook(gated, "bin/spike-hooks", "#!/bin/sh\ntouch ran\n")
    (gated.root / ".git/spike-launcher").unlink()
    done = gated.try_commit({}, env={"PATH": f"{gated.root}/bin:{path_without_us['PATH']}"})
    assert ("not installed" in done.stderr, (gated.root / "ran").exists()) == (True, False)


def test_python_inside_the_worktree_is_not_run_once_git_tracks_it(project):
    project.run(sys.executable, "-m", "venv", "--without-pip", ".venv")
    [site] = project.root.glob(".venv/lib/*/site-packages")
    (site / "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    project.write({".git/info/exclude": ".venv\n"})
    init = (".venv/bin/python", "-m", "spike_hooks", "init", "--test", "")
    assert project.run(*init).returncode == 0
    assert_killed(project.try_commit(DANGLING))
    (site / "branch.pth").write_text("import os; os.mkdir('ran')\n")
    project.git("add", "--force", site / "branch.pth")
    done = project.try_commit(PROJECT)
    assert (done.returncode, "git tracks" in done.stderr, (project.root / "ran").exists()) == (1, True, False)
    assert "git tracks" in project.run(*init).stderr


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
