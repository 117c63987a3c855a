"""Building the repositories that the benchmarks run in."""

import shutil
import subprocess
import sys
from pathlib import Path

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
