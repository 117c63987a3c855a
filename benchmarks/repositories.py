"""Building and reading the repositories that the benchmarks run in."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from timing import children_cpu_seconds

from spike_hooks.policy import Policy
from spike_hooks.project.paths import classify

SPIKE_HOOKS = Path(sys.executable).with_name("spike-hooks")
IDENTITY = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com")


def git(repo: Path, *arguments: str) -> None:
    """With no hooks."""
    options = (*IDENTITY, "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0")
    subprocess.run(["git", *options, *arguments], cwd=repo, check=True, capture_output=True)


def unpack(sdist: Path, scratch: Path) -> Path:
    shutil.unpack_archive(sdist, scratch / "source", filter="data")
    (source,) = (scratch / "source").iterdir()
    return source


def commit_all(repo: Path) -> Path:
    git(repo, "init", "-q")
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Import")
    git(repo, "gc", "-q")  # packed, as a clone is
    return repo


def forget(repo: Path) -> None:
    shutil.rmtree(repo / ".git" / "spike", ignore_errors=True)


def output(repo: Path, *command: str | Path) -> str:
    return subprocess.run(command, cwd=repo, capture_output=True, text=True, errors="replace").stdout


def changed_lines(repo: Path, commit: str) -> dict[str, int]:
    """How many lines the commit adds and removes in each Python file, against its first parent."""
    rows = (row.split("\t") for row in output(repo, "git", "diff", "--numstat", f"{commit}^", commit).splitlines())
    return {path: int(added) + int(removed) for added, removed, path in rows if path.rstrip("}").endswith(".py")}


def is_python_source(path: str) -> bool:
    return path.endswith(".py") and classify(path, Policy()) == "source"


def vet(repo: Path, commit: str, test: str, *options: str) -> dict:
    """The report on a merged change, with the `cpu_seconds` that it took."""
    command = (SPIKE_HOOKS, "vet", commit, "--base", f"{commit}^", "--test", test, "--json", "--sandbox", *options)
    before = children_cpu_seconds()
    done = subprocess.run(command, cwd=repo, capture_output=True, text=True)
    if not done.stdout:
        raise SystemExit(f"vet failed on {commit} in {repo}:\n{done.stderr}")
    return json.loads(done.stdout)["branches"][0] | {"cpu_seconds": children_cpu_seconds() - before}
