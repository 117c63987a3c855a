"""One checkout, made ready for each run of a test command in turn."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from spike_hooks.checkout.disposable import disposable_checkout, switch_checkout
from spike_hooks.checkout.environment import checkout_command, checkout_environment, committers_environment
from spike_hooks.checkout.ignored import NODE_MODULES, bring, drop_caches, needed_by_tests
from spike_hooks.checkout.process import Finished, run_command
from spike_hooks.checkout.redirect import first_party_modules, install_probe
from spike_hooks.checkout.venvs import find_venvs
from spike_hooks.git.repo import Repo
from spike_hooks.policy import Policy


class Ready(NamedTuple):
    root: Path
    environment: Mapping[str, str]
    scratch: Path  # an empty folder outside the checkout, for this run alone


class PreparedCheckout(ExitStack):
    """The runs take turns in one folder, cleaned in between, because build caches and test ids depend on its path."""

    def __init__(
        self,
        repo: Repo,
        trees: Sequence[str],
        command: str,
        policy: Policy,
        environment: Mapping[str, str],
        commit: str | None = None,
        sandbox: bool = False,
    ) -> None:
        super().__init__()
        self._repo = repo
        self._trees = trees
        self._policy = policy
        self._commit = commit
        self._sandbox = sandbox
        self._root: Path | None = None
        self.environment = committers_environment(repo, environment)
        self._venvs = find_venvs(repo, command, self.environment)
        self.ignored = needed_by_tests(repo, trees[0], policy.copy)

    @property
    def inputs(self) -> list[str]:
        """The files and folders outside the tree that every run gets."""
        return [str(home / path) for home, path in self.ignored] + [f"{venv}/bin" for venv in self._venvs.all]

    def switch_to(self, tree: str) -> Ready:
        root = self._clean(tree)
        bring(self.ignored, root)
        environment = checkout_environment(self._repo, root, self._venvs, self.environment)
        return Ready(root, environment, Path(tempfile.mkdtemp(prefix="run-", dir=root.parent.parent)))

    def localize(self, command: str) -> str:
        assert self._root
        return checkout_command(self._repo, self._root, command)

    def run(self, command: str, environment: Mapping[str, str], timeout: float) -> Finished:
        assert self._root
        return run_command(["/bin/sh", "-c", command], self._root, environment, timeout)

    def _clean(self, tree: str) -> Path:
        if self._root is None:
            self._root = self.enter_context(disposable_checkout(self._repo, tree, self._commit))
            modules = first_party_modules(self._repo, self._trees, self._policy.names.roots)
            install_probe(self._repo, self._root, modules, self._venvs.all)
            return self._root
        switch_checkout(self._repo, self._root, tree, self._commit, NODE_MODULES, "__pycache__")
        drop_caches(self.ignored, self._root)
        for folder, inside, _ in os.walk(self._root):
            if "__pycache__" in inside:
                _drop_stale_bytecode(Path(folder))
            inside[:] = {*inside} - {".git", NODE_MODULES, "__pycache__"}
        return self._root


def _drop_stale_bytecode(folder: Path) -> None:
    """The rest is kept for the next run, since compiling it again can cost as much as the tests."""
    with suppress(OSError):
        # Python compares whole seconds and sizes, which a one-character fix can leave the same.
        for compiled in [] if (folder / "__pycache__").is_symlink() else (folder / "__pycache__").iterdir():
            source = folder / f"{compiled.name.partition('.')[0]}.py"
            if source.is_symlink() or not source.exists() or source.stat().st_ctime_ns >= compiled.stat().st_mtime_ns:
                compiled.unlink()
        # An empty folder would still be importable.
        os.removedirs(folder / "__pycache__")
