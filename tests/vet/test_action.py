"""The GitHub Action's own commands, run as its runner would run them."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from workspace import DANGLING, UNPROVEN_FIX, Workspace

ROOT = Path(__file__).parents[2]


def run_step(workspace, step, inputs, runner_env):
    env = {name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", value)[1]] for name, value in step["env"].items()}
    assert "${{" not in step["run"]
    return workspace.run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], env=runner_env | env)


def test_action_installs_vets_annotates_and_summarises(project, published, tmp_path):
    project.branch("bad", DANGLING)
    project.branch("$(false);unproven", UNPROVEN_FIX)
    action = YAML(typ="safe").load(ROOT / "action.yml")
    install, vet = action["runs"]["steps"]
    inputs = {name: details["default"] for name, details in action["inputs"].items()}
    inputs |= {"base": "main", "python": sys.executable}
    summary, output = tmp_path / "summary.md", tmp_path / "output"
    runner_env = {
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_ACTION_PATH": str(published.root),
        "GITHUB_STEP_SUMMARY": str(summary),
        "GITHUB_OUTPUT": str(output),
        "PYTHONPATH": ".",
    }
    # The judged code is checked out, and shadows modules that pip and spike-hooks import.
    project.write(dict.fromkeys(("argparse.py", "sitecustomize.py"), "open('imported', 'w')\n"))
    installed = run_step(project, install, inputs, runner_env)
    assert installed.returncode == 0, installed.stderr

    killed = run_step(project, vet, inputs | {"all": "true", "run-tests": "false"}, runner_env)
    assert (killed.returncode, "::error file=app/legacy.py,line=1" in killed.stdout) == (2, True)
    assert "| bad | kill |" in summary.read_text()
    assert not (project.root / "imported").exists()
    project.write({"argparse.py": None, "sitecustomize.py": None})
    inputs |= {"branches": "$(false);unproven"}
    assert run_step(project, vet, inputs, runner_env).returncode == 0
    assert run_step(project, vet, inputs | {"fail-on": "review"}, runner_env).returncode == 3
    assert output.read_text().split() == ["exit-code=2", "exit-code=3", "exit-code=3"]

    project.branch("writes", {"tests/test_writes.py": f"def test_writes():\n    open('{tmp_path}/written', 'w')\n"})
    for chosen, is_written in (({}, False), ({"sandbox": "false"}, True)):
        run_step(project, vet, inputs | {"branches": "writes"} | chosen, runner_env)
        assert (tmp_path / "written").exists() == is_written


def test_the_workflows_own_steps_run_nothing_of_the_branch(project, tmp_path):
    build = f"echo {{}} >> {tmp_path}/built\n"
    project.commit({"build.sh": build.format("base")})
    project.branch("pull", {"build.sh": build.format("branch")})
    project.git("clone", "-q", "--branch=pull", project.root, tmp_path / "job")
    job = Workspace(tmp_path / "job")
    # Any installer runs the build code of the tree that it finds.
    Workspace(tmp_path).write({"bin/pip": "#!/bin/sh\nsh build.sh\n", "bin/sudo": "#!/bin/sh\n"})
    for program in (tmp_path / "bin").iterdir():
        program.chmod(0o755)
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "GITHUB_BASE_REF": "main"}
    steps = YAML(typ="safe").load(ROOT / "docs/examples/vet.yml")["jobs"]["vet"]["steps"]

    def all_pass():
        return all(job.run("bash", "-ec", step["run"], env=env).returncode == 0 for step in steps if "run" in step)

    assert all_pass()
    project.git("notes", "--ref=spike", "add", "-m", "receipt", "pull")
    assert all_pass()
    assert (tmp_path / "built").read_text().split() == ["base", "base"]
    assert "receipt" in job.git("notes", "--ref=spike", "show", "pull")
    job.git("remote", "set-url", "origin", tmp_path / "gone")
    assert not all_pass()


def test_workflow_example_passes_actionlint(workspace):
    if not shutil.which("actionlint") and not os.environ.get("CI"):
        pytest.skip("needs actionlint; .ci/install-tools installs it")
    example = (ROOT / "docs/examples/vet.yml").read_text()
    # As a local action, ours has its inputs checked too.
    local = re.sub(r"OWNER/spike-hooks@\S+", "./", example)
    workspace.write({".github/workflows/vet.yml": example, ".github/workflows/local.yml": local})
    shutil.copy(ROOT / "action.yml", workspace.root)
    done = workspace.run("actionlint")
    assert done.returncode == 0, done.stdout
