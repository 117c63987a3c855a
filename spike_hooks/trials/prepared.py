"""One checkout, made ready for each run of a test command in turn."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from spike_hooks.checkout.absent import Absent, find_absent, pointers_read
from spike_hooks.checkout.disposable import Checkout, empty_checkout, is_real_folder, remove_folder, users_trees
from spike_hooks.checkout.ignored import Ignored, bring, has_room_for, needed_by_tests
from spike_hooks.checkout.packages import NODE_MODULES, TOOL_CACHES, PackageCopy, link_workspace_packages
from spike_hooks.checkout.process import Finished, run_command
from spike_hooks.checkout.venvs import Venvs, find_venvs
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import overlay, write_blob
from spike_hooks.policy import Policy
from spike_hooks.record.trial import Variant, edited
from spike_hooks.trials.bytecode import PYCACHE, KeptBytecode, drop_stale
from spike_hooks.trials.confinement.sandbox import Sandbox, is_the_users, without_secrets
from spike_hooks.trials.environment import NO_INSTALLS, checkout_command, checkout_environment, committers_environment
from spike_hooks.trials.redirect import first_party_modules, install_probe, record_folder


class FailedRun(NamedTuple):
    output: str = ""  # with the checkout's paths made relative
    pointers_read: frozenset[str] = frozenset()


class Ready(NamedTuple):
    root: Path
    environment: Mapping[str, str]
    scratch: Path  # an empty folder outside the checkout, for this run alone


class PreparedCheckout(ExitStack):
    """The runs take turns in one folder, cleaned in between, because build caches and test ids depend on its path.

    `trees` are the patched tree and then the base. Checkouts with the same `shares_with` pass their bytecode on.
    """

    def __init__(
        self,
        repo: Repo,
        trees: Sequence[str],
        command: str,
        policy: Policy,
        environment: Mapping[str, str],
        commit: str | None = None,
        sandbox: bool = False,
        shares_with: str | None = None,
    ) -> None:
        super().__init__()
        self._repo = repo
        self._trees = trees
        self._policy = policy
        self._commit = commit
        self._command = command
        self._is_sandboxed = sandbox
        self._shares_with = shares_with
        self._ready: Ready | None = None
        self._packages = ExitStack()
        self._copies: dict[str, PackageCopy] = {}
        self._brought: dict[str, tuple[int, int]] = {}
        self._trees_run: set[str] = set()
        self.last_failure = FailedRun()
        self.environment = (NO_INSTALLS if policy.test is None else {}) | committers_environment(repo, environment)
        self.ignored = needed_by_tests(repo, trees[0], policy.copy)
        if sandbox:
            self.environment = without_secrets(self.environment)
            self.ignored = [item for item in self.ignored if is_the_users(repo, item.home / item.path)]

    @cached_property
    def absent(self) -> list[Absent]:
        """What this clone lacks of any of the trees."""
        found = (item for tree in self._trees for item in find_absent(self._repo, tree, self._commit or "HEAD"))
        return list(dict.fromkeys(found))

    @property
    def inputs(self) -> list[str]:
        """What every run depends on besides its tree: the files and folders that it gets, and those that it lacks."""
        given = [str(home / path) for home, path in self.ignored] + [f"{venv}/bin" for venv in self._venvs.all]
        return given + [f"{item.path} (absent)" for item in self.absent]

    @property
    def is_pristine(self) -> bool:
        """Whether the latest run may be stored for other branches: in a sandbox, if no other tree's code came first."""
        return not self._is_sandboxed or len(self._trees_run) == 1

    def switch_to(self, variant: Variant) -> Ready:
        root, tree = self._checkout.root, self._tree_of(variant)
        if self._is_sandboxed and tree not in self._trees_run:
            self._keep_bytecode()
        if self._is_sandboxed and tree in self._trees[1:] and self._trees_run - {tree}:
            # The base's results are kept for other branches, so nothing that this one has left may reach them.
            self._return_packages()
            self._checkout.clear()
            self._sandbox.forget()
            self._trees_run.clear()
        is_new = not self._trees_run
        self._trees_run.add(tree)
        for path in self._checkout.switch(tree, self._commit, self._can_stay):
            if os.path.basename(path) == PYCACHE:
                drop_stale(root / path)
            for cache in TOOL_CACHES if path.endswith(NODE_MODULES) else ():
                remove_folder(root / path / cache)
        if is_new and self._bytecode:
            self._bytecode.restore(tree)
        for item in self.ignored:
            if has_room_for(item, root):
                self._bring(item)
        if self._copies:
            link_workspace_packages(root, self._manifests)
        environment = checkout_environment(self._repo, root, self._venvs, self.environment)
        scratch = Path(tempfile.mkdtemp(prefix="run-", dir=root.parent.parent))
        self._ready = Ready(root, environment, scratch)
        return self._ready

    def _tree_of(self, variant: Variant) -> str:
        files, entries = self._repo.files(variant.tree), {}
        for path, edits in groupby(sorted(variant.edits, key=attrgetter("path")), attrgetter("path")):
            content = edited(self._repo.blob(files[path].oid), edits)
            entries[path] = files[path]._replace(oid=write_blob(self._repo, content))
        return overlay(self._repo, variant.tree, entries) if entries else variant.tree

    def localize(self, command: str) -> str:
        return checkout_command(self._repo, self._checkout.root, command)

    def run(self, command: str, environment: Mapping[str, str], timeout: float) -> Finished:
        assert self._ready
        root = self._ready.root
        with pointers_read(root, self.absent) as read:
            if self._is_sandboxed:
                readable = [*_with_alternates(self._checkout.borrowed)]
                readable += [place for copy in self._copies.values() for place in copy.outside]
                own = (self._ready.scratch, record_folder(root))
                finished = self._sandbox.run(command, environment, timeout, readable, own)
            else:
                finished = run_command(["/bin/sh", "-c", command], root, environment, timeout)
        if finished.rc != 0 and self.absent:
            self.last_failure = FailedRun(finished.output.replace(f"{root}/", ""), frozenset(read))
        return finished

    @cached_property
    def _venvs(self) -> Venvs:
        return find_venvs(self._repo, self._command, self.environment)

    @cached_property
    def _checkout(self) -> Checkout:
        checkout = self.enter_context(empty_checkout(self._repo))
        self.callback(self._return_packages)
        self.callback(self._keep_bytecode)
        modules = first_party_modules(self._repo, self._trees, self._policy.names.roots)
        install_probe(self._repo, checkout.root, modules, self._venvs.all)
        return checkout

    @cached_property
    def _bytecode(self) -> KeptBytecode | None:
        kind = self._shares_with
        return KeptBytecode(self._repo, self._checkout.root, kind, self._command) if kind else None

    def _keep_bytecode(self) -> None:
        """From a sandbox only the base's, since a branch's tests could forge some for other branches."""
        tree = self._trees[-1 if self._is_sandboxed else 0]
        is_trusted = self._trees_run == {tree} if self._is_sandboxed else bool(self._trees_run)
        if is_trusted and self._bytecode:
            self._bytecode.keep(tree)

    @cached_property
    def _sandbox(self) -> Sandbox:
        words = re.findall(r"[\w.@+~/-]*/[\w.@+-]+", f"{self._command} {self._policy.setup}")
        named = [home / os.path.expanduser(word) for word in words for home in users_trees(self._repo) or [Path("/")]]
        programs = [path for path in named if os.path.isfile(path) and os.access(path, os.X_OK)]
        programs += [venv / "bin/python" for venv in self._venvs.all]
        return Sandbox(self._repo, self._checkout.root, self.environment, programs)

    @cached_property
    def _manifests(self) -> list[str]:
        paths = dict.fromkeys(path for tree in self._trees for path in self._repo.files(tree))
        return [path for path in paths if path.rpartition("/")[2] == "package.json" and NODE_MODULES not in path]

    def _can_stay(self, path: str) -> bool:
        place = self._checkout.root / path
        if place.name in (NODE_MODULES, PYCACHE):
            return is_real_folder(place) and os.access(place, os.R_OK | os.W_OK | os.X_OK)
        return path in self._brought and self._brought[path] == _status(place)

    def _bring(self, item: Ignored) -> None:
        root = self._checkout.root
        source, target = item.home / item.path, root / item.path
        if target.name == NODE_MODULES:
            homes = list(dict.fromkeys([item.home, *users_trees(self._repo)]))
            self._copies[item.path] = PackageCopy(source, target, homes, root)
            self._packages.enter_context(self._copies[item.path].in_place(self._repo.temporary_root))
        else:
            bring([item], root)
            if target.is_file():
                self._brought[item.path] = _status(target)

    def _return_packages(self) -> None:
        self._packages.close()
        self._copies.clear()


def _status(file: Path) -> tuple[int, int]:
    status = file.lstat()
    return status.st_ino, status.st_ctime_ns


def _with_alternates(stores: list[Path]) -> list[Path]:
    for store in stores:  # The list grows as it is read.
        with suppress(OSError):
            lines = os.fsdecode((store / "info/alternates").read_bytes()).splitlines()
            stores += {(store / line).resolve() for line in lines if line and line[0] != "#"}.difference(stores)
    return stores
