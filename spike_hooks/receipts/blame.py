"""Which commit broke a test, remembered from one receipt to the next."""

import json
from collections.abc import Collection, Iterable
from functools import cached_property

from spike_hooks.git.repo import Repo
from spike_hooks.store.cache import Cache

_MOST_ANCESTORS = 200


class Blame:
    """For each tree that has a receipt: its failing tests that a commit broke, each with that commit's tree."""

    def __init__(self, repo: Repo, tree: str, commit: str | None) -> None:
        self._repo = repo
        self._tree = tree
        self._commit = commit
        self._cache = Cache(repo, "blame", version=1, keep=2000)

    @cached_property
    def _earlier(self) -> dict[str, str]:
        records = filter(None, map(self._cache.get, self._ancestors))
        return {test: tree for test, tree in json.loads(next(records, b"{}")).items() if tree in self._ancestors}

    def broken_earlier(self) -> dict[str, str]:
        """The commit that broke each test which was still failing at the last receipt before this one."""
        return {test: self._ancestors[tree] for test, tree in self._earlier.items()}

    def keep(self, broken: Iterable[str], failing: Collection[str]) -> None:
        inherited = {test: tree for test, tree in self._earlier.items() if test in failing}
        self._cache.put(self._tree, json.dumps(inherited | dict.fromkeys(broken, self._tree)).encode())

    @cached_property
    def _ancestors(self) -> dict[str, str]:
        """The oldest commit of each tree, the nearest tree first."""
        query = ("rev-list", "--topo-order", f"-n{_MOST_ANCESTORS}", "--no-commit-header", "--format=%T %h")
        rows = self._repo.attempt(*query, self._commit or "HEAD", "--").stdout.decode().splitlines()
        return {tree: commit for tree, commit in map(str.split, rows) if tree != self._tree}
