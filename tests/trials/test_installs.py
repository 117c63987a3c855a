"""However the project is installed, the tests import the checkout and the venv stays as it is."""

import os
import shutil
import sys
import sysconfig

import pytest
from workspace import FIXED_PRICING, PRICING, PROJECT, PROVEN_FIX, PROVING_TEST, Workspace

BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "flit_core": "flit_core.buildapi",
    "uv_build": "uv_build",
}
STYLES = {
    "setuptools-flat": ("setuptools", "app", "[tool.setuptools]\npackages = ['app']", ["-e"]),
    "setuptools-src": ("setuptools", "src/app", "", ["-e"]),
    "setuptools-strict": ("setuptools", "src/app", "", ["-C", "editable_mode=strict", "-e"]),
    "setuptools-renamed": ("setuptools", "code", "[tool.setuptools]\npackage-dir = {app = 'code'}", ["-e"]),
    "setuptools-renamed-regular": ("setuptools", "code", "[tool.setuptools]\npackage-dir = {app = 'code'}", []),
    "setuptools-regular": ("setuptools", "src/app", "", []),
    "hatchling-src": ("hatchling", "src/app", "", ["-e"]),
    "hatchling-exact": ("hatchling", "app", "[tool.hatch.build]\ndev-mode-exact = true", ["-e"]),
    "hatchling-regular": ("hatchling", "app", "", []),
    "flit": ("flit_core", "app", "", ["-e"]),
    "uv": ("uv_build", "src/app", "", ["-e"]),
}
OFFLINE = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1"}


def installed_project(workspace, style):
    """A project with a proven fix, installed in its own `.venv`, which borrows pytest and the backends from ours."""
    backend, package, settings, options = STYLES[style]
    pyproject = f"""[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"
[project]\nname = "app"\nversion = "1"\ndescription = "App"\n{settings}\n"""
    workspace.commit(
        {
            ".gitignore": "__pycache__/\n.venv/\nbuild/\n*.egg-info/\n",
            "pyproject.toml": pyproject,
            f"{package}/__init__.py": "",
            f"{package}/pricing.py": PRICING,
            "tests/test_pricing.py": PROJECT["tests/test_pricing.py"],
        }
    )
    new_module = {f"{package}/fees.py": "FEE = 1\n", "tests/test_fees.py": "import app.fees\ndef test_fee(): pass\n"}
    workspace.commit({f"{package}/pricing.py": FIXED_PRICING} | PROVING_TEST | new_module)
    venv = make_venv(workspace.root / ".venv", workspace)
    isolation = [] if backend == "uv_build" else ["--no-build-isolation"]
    done = workspace.run("uv", "pip", "install", "-p", venv, *isolation, *options, ".", env=OFFLINE)
    assert done.returncode == 0, done.stderr
    return venv


def make_venv(venv, workspace):
    assert workspace.run(sys.executable, "-m", "venv", "--without-pip", venv).returncode == 0
    (next(venv.glob("lib/*/site-packages")) / "tools.pth").write_text(sysconfig.get_path("purelib") + "\n")
    script = f"#!{venv}/bin/python\nimport sys, pytest\nsys.exit(pytest.main())\n"
    (venv / "bin/pytest").write_text(script)
    (venv / "bin/pytest").chmod(0o755)
    return venv


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {path: path.read_bytes() for path in files if "__pycache__" not in path.parts}


def assert_proven(result, guard):
    assert (result.verdict, result.fail_to_pass) == ("accepted", ("tests/test_floor.py::test_floor",)), guard.logs
    assert "No module named 'app.fees'" in guard.logs["003-without-the-patch"]


@pytest.mark.parametrize("style", STYLES)
def test_each_install_style_with_the_venv_not_activated(workspace, guard, style):
    installed_project(workspace, style)
    before = contents(workspace.root / ".venv")
    assert_proven(guard(workspace, "pytest -q"), guard)
    assert contents(workspace.root / ".venv") == before


@pytest.mark.parametrize(
    "command",
    [
        "uv run pytest -q",
        ".venv/bin/pytest -q",
        ". .venv/bin/activate && PYTHONPATH=tests pytest -q",
        "uv pip install -q -e . && pytest -q",
        "cd {root} && {root}/.venv/bin/python -m pytest -q",
    ],
)
def test_commands_that_name_or_change_the_venv(workspace, guard, command):
    installed_project(workspace, "uv")
    before = contents(workspace.root)
    assert_proven(guard(workspace, command.format(root=workspace.root), env=OFFLINE), guard)
    assert contents(workspace.root).items() >= before.items()
    assert not list(workspace.root.glob("tests/__pycache__"))


def test_a_linked_worktree_uses_the_main_trees_venv_but_not_its_code(workspace, guard, tmp_path):
    installed_project(workspace, "setuptools-flat")
    workspace.git("worktree", "add", "-q", "--detach", tmp_path / "linked")
    assert_proven(guard(Workspace(tmp_path / "linked"), "pytest -q"), guard)


def test_a_bare_clone_with_a_venv_that_points_at_another_clone(workspace, guard, tmp_path):
    venv = installed_project(workspace, "hatchling-src")
    workspace.git("clone", "-q", "--bare", ".", tmp_path / "bare.git")
    assert_proven(guard(Workspace(tmp_path / "bare.git"), "pytest -q", env={"VIRTUAL_ENV": str(venv)}), guard)


def test_code_loaded_from_the_working_tree_is_inconclusive(project, guard):
    loader = f"""
        import importlib.util, sys
        spec = importlib.util.spec_from_file_location("app.pricing", {str(project.root / "app/pricing.py")!r})
        sys.modules["app.pricing"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["app.pricing"])
    """
    project.commit({"conftest.py": loader})
    project.commit(PROVEN_FIX)
    result = guard(project)
    assert result.verdict == "inconclusive"
    assert "app/pricing.py from the working tree" in result.reason


def test_the_users_sitecustomize_still_runs(project, guard, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('customized')\n")
    project.commit(PROVEN_FIX)
    assert guard(project, env={"PYTHONPATH": str(tmp_path)}, killed=True).test_rc == 0
    assert "customized" in guard.logs["001-with-the-patch"]


def test_python_works_where_only_python3_exists(project, guard, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (tmp_path / "bin/python3").chmod(0o755)
    os.symlink(shutil.which("git"), tmp_path / "bin/git")
    project.commit(PROVEN_FIX)
    assert guard(project, env={"PATH": str(tmp_path / "bin"), "VIRTUAL_ENV": None}).verdict == "accepted"


def test_ignored_files_that_tests_need_are_there_and_others_are_not(project, guard):
    check = """
        import os, app._version
        def test_files():
            assert os.path.exists("local/keys/a.pem") and not os.path.exists("local/notes")
            open("local/keys/a.pem", "w").close()
    """
    project.commit({".gitignore": "_version.py\nlocal/\n", "tests/test_files.py": check})
    project.write({"app/_version.py": "", "local/keys/a.pem": "key", "local/notes": ""})
    project.commit(PROVEN_FIX)
    assert guard(project, policy={"copy": ("*.pem",)}).verdict == "accepted"
    assert (project.root / "local/keys/a.pem").read_text() == "key"


def test_an_extension_that_was_built_once_cannot_show_its_source_unguarded(project, guard):
    project.commit({".gitignore": "*.so\n", "app/fast.c": "int a;\n", "app/fast.so": ""})
    project.commit({"app/fast.c": "int b;\n"})
    assert guard(project).verdict == "inconclusive"


def test_the_bases_results_are_reused_until_the_installed_packages_change(project, guard):
    project.commit({".gitignore": ".venv/\n__pycache__/\n"})
    venv = make_venv(project.root / ".venv", project)
    project.commit({"tests/test_floor.py": "def test_floor(): pass\n"})

    def runs_the_base():
        assert guard(project).verdict == "skipped"
        return "002-on-the-base" in guard.logs

    assert runs_the_base()
    assert not runs_the_base()
    (next(venv.glob("lib/*/site-packages")) / "upgraded.py").touch()
    assert runs_the_base()


def test_a_venv_outside_the_project_is_found_by_asking_its_manager(project, guard, tmp_path):
    venv = make_venv(tmp_path / "cache/venv", project)
    (next(venv.glob("lib/*/site-packages")) / "only_here.py").touch()
    (tmp_path / "poetry").write_text(f"#!/bin/sh\n[ -e poetry.lock ] && echo {venv}\n")
    (tmp_path / "poetry").chmod(0o755)
    project.commit({"poetry.lock": "", "conftest.py": "import only_here\n"})
    project.commit(PROVEN_FIX)
    assert guard(project, env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "VIRTUAL_ENV": None}).verdict == "accepted"
