"""Green runs, kept so that the same tree need not run again.

A red run is never kept: running it again is what shows it to be flaky.
"""

import json
import os
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from spike_hooks.git.repo import Repo
from spike_hooks.languages.roles.runner import Outcome
from spike_hooks.store.cache import Cache

REUSE_SECONDS = 3600  # what a result cannot show, such as a database or the date, changes sooner or later
# These differ between two shells, or two commits, of one person.
_INCIDENTAL = ("PWD", "SHLVL", "COLUMNS", "LINES")


class GreenRun(NamedTuple):
    seconds: float
    outcomes: Mapping[str, Outcome]
    output: str


def _stamp(path: str) -> list[int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [status.st_ctime_ns, status.st_size]


class GreenRuns:
    """The green runs of one command in one environment. `inputs` are the files and folders that it brings along."""

    def __init__(self, repo: Repo, command: str, environment: Mapping[str, str], inputs: Iterable[str]) -> None:
        self._cache = Cache(repo, "runs", version=1, keep=40)
        variables = {name: value for name, value in environment.items() if name not in _INCIDENTAL}
        # Installing a program changes its folder on PATH.
        stamps = {path: _stamp(path) for path in (*inputs, *environment["PATH"].split(os.pathsep))}
        self._setting = json.dumps([command, variables, stamps], sort_keys=True)

    def get(self, tree: str) -> GreenRun | None:
        stored = self._cache.get(self._setting + tree)
        if stored is None:
            return None
        made, stamps, run = json.loads(stored)
        is_fresh = 0 <= time.time() - made < REUSE_SECONDS and all(_stamp(path) == stamps[path] for path in stamps)
        return GreenRun(*run) if is_fresh else None

    def put(self, tree: str, run: GreenRun, used: Iterable[str]) -> None:
        """`used` is what the run turned out to load from outside its checkout."""
        stamps = {path: _stamp(path) for path in used}
        self._cache.put(self._setting + tree, json.dumps([time.time(), stamps, run]).encode())

    def forget(self, tree: str) -> None:
        self._cache.put(self._setting + tree, b"")
