"""Judges real changes in this process, as `vet` does, so that a benchmark can watch each trial."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from reading_list import source_changes

from spike_hooks.change.change import Change
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.policy import Policy
from spike_hooks.trials.bench import Bench, Setting
from spike_hooks.trials.confinement.choice import for_branches


def parser(description: str) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("repo", type=Path, metavar="REPO", help="a clone with the project installed in its .venv")
    made.add_argument("--test", default="python -m pytest -q")
    made.add_argument("--changes", type=int, default=10, help="how many of the latest that change Python source")
    made.add_argument("--commits", nargs="+", default=(), help="these in place of the latest")
    made.add_argument("--skip", type=int, default=0)
    made.add_argument("--budget", type=float, default=300)
    return made


def changes(options: argparse.Namespace) -> Iterator[Change]:
    """Those that change what the code does."""
    repo = Repo.discover(options.repo, dict(os.environ))
    patches = (
        (it, Patch(repo, repo.tree_of(f"{it}^"), repo.tree_of(it)))
        for it in options.commits or source_changes(options.repo)
    )
    found = (Change(patch, Policy(options.test), options.test, commit) for commit, patch in patches)
    return islice((it for it in found if it.depth == "code"), options.skip, options.skip + options.changes)


@contextmanager
def bench_for(change: Change, budget: float) -> Iterator[Bench]:
    unwanted = ("VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    confinement = for_branches(change.patch.repo, None)
    with (
        tempfile.TemporaryDirectory() as logs,
        Bench(change, Setting(environment, Path(logs), confinement, True, budget)) as bench,
    ):
        yield bench
