import json
import os
import shutil
import signal
import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

import pytest
from workspace import PROJECT, TOOLS, Workspace, require

from spike_hooks.cli import main
from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.model import Finding, GateResult
from spike_hooks.policy import Policy
from spike_hooks.receipts.evaluate import Submission, evaluate
from spike_hooks.trials.bench import Bench
from spike_hooks.trials.confinement.sandbox import require_sandbox


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in terminalreporter.getreports("skipped"))
    for reason, number in reasons.most_common():
        terminalreporter.write_line(f"skipped {number}: {reason}")


@pytest.fixture(autouse=True, scope="session")
def isolated_environment(tmp_path_factory):
    """Shut out the developer's git settings, and put this venv and the CI tools first on PATH."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if (
                name.startswith(("GIT_", "SPIKE_", "PRE_COMMIT", "PYTEST_XDIST", "GITHUB_"))
                and name != "GIT_SSL_CAINFO"
            ):
                patch.delenv(name)
        folders = [Path(sys.executable).parent, TOOLS / "bin", os.environ["PATH"]]
        patch.setenv("PATH", os.pathsep.join(map(str, folders)))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        patch.setenv("PYTHONHASHSEED", "0")  # One paused runner can then serve every repeat of a trial.
        patch.setenv("GIT_EDITOR", "true")
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "Test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.com")
        patch.setenv("PRE_COMMIT_HOME", str(tmp_path_factory.mktemp("pre-commit-home")))
        patch.setenv("PREK_HOME", str(tmp_path_factory.mktemp("prek-home")))
        # Without bytecode, each of the thousands of processes below would compile its imports again.
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        # Loading this venv's plugins is a sixth of each start of pytest. A test that needs one names it with -p.
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        # A shell starts background jobs with Ctrl-C ignored, and the processes that we interrupt would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        yield


@pytest.fixture
def workspace(tmp_path):
    """An empty repository."""
    return Workspace.create(tmp_path / "repo")


@pytest.fixture
def project(workspace):
    """A small Python project with one commit, and no hooks."""
    workspace.commit(PROJECT)
    return workspace


@pytest.fixture(scope="session")
def adopted(tmp_path_factory, isolated_environment):
    """The project after `adopt`. Copying it is ten times as quick as adopting again."""

    @cache
    def adopt(test, wait):
        template = Workspace.create(tmp_path_factory.mktemp("template") / "repo")
        template.commit(PROJECT)
        return template.adopt("--test", test, settings=f"wait = {wait}\n")

    return adopt


@pytest.fixture
def gated(workspace, adopted):
    """The project with the hooks installed, for the gate alone: no test runs slow it down."""
    return workspace.become(adopted("", wait=0))


@pytest.fixture
def guarded(workspace, adopted):
    """The project with the hooks installed; each commit waits for its receipt."""
    return workspace.become(adopted("python -m pytest -q", wait=120))


@pytest.fixture(scope="session")
def published(tmp_path_factory, isolated_environment):
    """A repository of this project as it is on disk, for pip, pre-commit and prek to install from."""
    source = Path(__file__).parent.parent
    copy = Workspace.create(tmp_path_factory.mktemp("published") / "spike-hooks")
    for folder in ("spike_hooks", "fixtures"):
        shutil.copytree(source / folder, copy.root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml", "action.yml"):
        shutil.copy(source / name, copy.root)
    copy.commit({})
    return copy


@pytest.fixture
def bubblewrap(tmp_path, monkeypatch):
    require(shutil.which("bwrap"), "bubblewrap")
    monkeypatch.chdir(tmp_path)  # A program in the current working tree, as ours in .tools is, would be refused.
    try:
        require_sandbox()
    except SpikeError as error:
        pytest.skip(str(error))


@pytest.fixture
def without_bubblewrap(tmp_path):
    """The variables of a machine on which it cannot start."""
    Workspace(tmp_path).write({"broken/bwrap": "#!/bin/sh\necho 'bwrap: no namespaces here' >&2; exit 1\n"})
    (tmp_path / "broken/bwrap").chmod(0o755)
    return {"PATH": f"{tmp_path}/broken:{os.environ['PATH']}"}


@pytest.fixture
def go():
    require(shutil.which("go"), "Go")


@pytest.fixture
def npm_install(workspace):
    """Give the workspace an ignored node_modules with some of the sets in .tools."""

    def install(*sets, folder="."):
        require(shutil.which("node") and shutil.which("npm"), "Node.js")
        (workspace.root / ".git/info").mkdir(exist_ok=True)
        (workspace.root / ".git/info/exclude").write_text("node_modules\n")
        target = workspace.root / folder / "node_modules"
        (target / ".bin").mkdir(parents=True, exist_ok=True)
        for name in sets:
            require((TOOLS / name / "installed").exists(), name)
            source = TOOLS / name / "node_modules"
            for entry in (*source.glob("[!.]*"), *source.glob(".bin/*")):
                link = target / entry.relative_to(source)
                if not link.exists():
                    link.symlink_to(entry)

    return install


@pytest.fixture
def guard(tmp_path):
    """Runs the guard on a workspace's last commit. `guard.logs` names the logs of the latest run."""
    numbers = count()
    (tmp_path / "scratch").mkdir()

    def run(workspace, test="python -m pytest -q", env=None, policy=None, killed=False, **options):
        log_dir = tmp_path / f"logs-{next(numbers)}"
        environment = os.environ | {"SCRATCH": str(tmp_path / "scratch"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        environment = {name: value for name, value in (environment | (env or {})).items() if value is not None}
        if "SCRATCH" in (test or "") or workspace.run("git", "grep", "-q", "SCRATCH").returncode == 0:
            workspace.git("config", "spike.sandbox", "false")  # Its tests keep state outside the checkout.
        repo = workspace.repo()
        patch = workspace.patch(base=repo.lookup("HEAD^"))
        gate = GateResult(None, patch.tree, (Finding("names", "", "a.py", 1, "", "dangles"),) if killed else ())
        policy = Policy(test, **(policy or {}))
        result = evaluate(Submission(patch, (), policy, environment, log_dir, repo.head(), gate=gate, **options)).guard
        run.logs = {log.stem: log.read_text() for log in sorted(log_dir.glob("*.log"))}
        return result

    return run


@pytest.fixture
def steady(monkeypatch):
    """For tests that leave nothing to chance: in this process each trial runs once, and its repeats are on record."""
    first = cache(Bench.run)
    monkeypatch.setattr(Bench, "run", lambda bench, trial: first(bench, replace(trial, repeat=0)))


@pytest.fixture
def answer(workspace, monkeypatch, capsys):
    """The exit code and the JSON of a command. It runs in this process, since a new one would double a quick test."""

    def run(*arguments):
        monkeypatch.chdir(workspace.root)
        status = main([*arguments, "--json"])
        printed = capsys.readouterr()
        assert printed.out, printed.err
        return status, json.loads(printed.out)

    return run


@pytest.fixture
def receipt(workspace, answer, steady):
    """Commit two sets of files, and take the second commit's receipt. Only a `weak` verdict depends on variants."""

    def take(before, after, command=None, varies=False):
        workspace.commit(before)
        workspace.commit(after)
        options = [*(["--test", command] if command else []), *([] if varies else ["--budget", "1e-9"])]
        return answer("receipt", "HEAD", *options)[1]

    return take


@pytest.fixture(scope="session")
def scratch(tmp_path_factory, isolated_environment):
    """A repository to make trees in."""
    return Repo.discover(Workspace.create(tmp_path_factory.mktemp("trees") / "repo").root)
