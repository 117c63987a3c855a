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

from spike_hooks.checkout.absent import Absent, FailedRun, find_absent, pointers_read
from spike_hooks.checkout.disposable import Checkout, empty_checkout, is_real_folder, remove_folder, users_trees
from spike_hooks.checkout.ignored import Ignored, bring, has_room_for, needed_by_tests
from spike_hooks.checkout.packages import NODE_MODULES, TOOL_CACHES, PackageCopy, link_workspace_packages
from spike_hooks.checkout.process import Finished
from spike_hooks.checkout.venvs import Venvs, find_venvs
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import overlay, write_blob
from spike_hooks.policy import Policy
from spike_hooks.record.trial import Variant, edited
from spike_hooks.store.secrets import is_secret
from spike_hooks.trials.bytecode import PYCACHE, KeptBytecode, drop_stale
from spike_hooks.trials.confinement.choice import Confinement, for_commits
from spike_hooks.trials.confinement.enclosure import Enclosure
from spike_hooks.trials.confinement.view import is_the_users
from spike_hooks.trials.database import Databases
from spike_hooks.trials.dotenv import settings_at
from spike_hooks.trials.environment import NO_INSTALLS, checkout_command, checkout_environment, committers_environment
from spike_hooks.trials.redirect import first_party_modules, install_probe


class Ready(NamedTuple):
    root: Path
    environment: Mapping[str, str]
    scratch: Path  # an empty folder outside the checkout, for this run alone


class PreparedCheckout(ExitStack):
    """The runs take turns in one folder, cleaned in between, because build caches and test ids depend on its path.

    `trees` are the patched tree and then the base. Checkouts with the same `shares_with` pass their bytecode on.
    With no `confinement` it has that of a hook.
    """

    def __init__(
        self,
        repo: Repo,
        trees: Sequence[str],
        command: str,
        policy: Policy,
        environment: Mapping[str, str],
        commit: str | None = None,
        confinement: Confinement | None = None,
        shares_with: str | None = None,
    ) -> None:
        super().__init__()
        self.repo = repo
        self._trees = trees
        self._policy = policy
        self._commit = commit
        self._command = command
        self.confinement = confinement or for_commits(repo)
        self._shares_with = shares_with
        self._ready: Ready | None = None
        self.residents = ExitStack()  # ends the commands that stay from one run to the next
        self._packages = ExitStack()
        self._copies: dict[str, PackageCopy] = {}
        self._brought: dict[str, tuple[int, int]] = {}
        self._trees_run: set[str] = set()
        self.tree = trees[0]  # the one that is checked out
        self.last_failure = FailedRun()
        self.environment = (NO_INSTALLS if policy.test is None else {}) | committers_environment(repo, environment)
        self.ignored = needed_by_tests(repo, trees[0], policy.copy)
        self.secrets = {name: value for name, value in self.environment.items() if is_secret(name, value)}
        self.databases = Databases(repo, trees[0], command, policy, self.environment, self.ignored)
        self.kept_out = sorted(self.secrets.keys() - self.confinement.variables) if self.confinement.hides else []
        self.environment = {name: value for name, value in self.environment.items() if name not in self.kept_out}
        self.kept_out = [name for name in self.kept_out if name not in self.databases.given]
        for home, path in self.ignored:
            settings = settings_at(home / path).items()
            self.secrets |= {f"{name} of {path}": value for name, value in settings if is_secret(name, value)}
        if self.confinement.hides:
            self.ignored = [item for item in self.ignored if is_the_users(repo, item.home / item.path)]

    @cached_property
    def absent(self) -> list[Absent]:
        """What this clone lacks of any of the trees."""
        found = (item for tree in self._trees for item in find_absent(self.repo, tree, self._commit or "HEAD"))
        return list(dict.fromkeys(found))

    @property
    def inputs(self) -> list[str]:
        """What every run depends on besides its tree: the files and folders that it gets, and those that it lacks."""
        given = [str(home / path) for home, path in self.ignored] + [f"{venv}/bin" for venv in self._venvs.all]
        return given + [f"{item.path} (absent)" for item in self.absent]

    @property
    def holds_patch(self) -> bool:
        return self.tree == self._trees[0]

    @property
    def is_pristine(self) -> bool:
        """Whether the latest run may be stored for other branches: if confined, no other tree came first."""
        return not self.confinement.hides or len(self._trees_run) == 1

    def switch_to(self, variant: Variant, is_real: bool = False) -> Ready:
        """`is_real` is that of the trial. It decides how the commands that follow are confined."""
        root, tree = self._checkout.root, self._tree_of(variant)
        if self.confinement.hides and tree not in self._trees_run:
            self._keep_bytecode()
        if self.confinement.hides and tree in self._trees[1:] and self._trees_run - {tree}:
            # The base's results are kept for other branches, so nothing that this one has left may reach them.
            self.residents.close()
            self._return_packages()
            self._checkout.clear()
            self.enclosure.forget()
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
        environment = checkout_environment(self.repo, root, self._venvs, self.environment)
        scratch = Path(tempfile.mkdtemp(prefix="run-", dir=root.parent.parent))
        environment |= self.databases.renew(scratch)
        self.tree = tree
        self._ready = Ready(root, self.enclosure.enter(environment, scratch, is_real, self.holds_patch), scratch)
        return self._ready

    def edited_files(self, variant: Variant) -> dict[str, bytes]:
        files = self.repo.files(variant.tree)
        by_path = groupby(sorted(variant.edits, key=attrgetter("path")), attrgetter("path"))
        return {path: edited(self.repo.blob(files[path].oid), edits) for path, edits in by_path}

    def _tree_of(self, variant: Variant) -> str:
        files, contents = self.repo.files(variant.tree), self.edited_files(variant)
        entries = {path: files[path]._replace(oid=write_blob(self.repo, contents[path])) for path in contents}
        return overlay(self.repo, variant.tree, entries) if entries else variant.tree

    def localize(self, command: str) -> str:
        return checkout_command(self.repo, self._checkout.root, command)

    def run(self, command: str, environment: Mapping[str, str], timeout: float) -> Finished:
        assert self._ready
        root = self._ready.root
        with pointers_read(root, self.absent) as read:
            readable = [*_with_alternates(self._checkout.borrowed)]
            readable += [place for copy in self._copies.values() for place in copy.outside]
            finished = self.enclosure.run(self.databases.around(command), environment, timeout, readable)
        if finished.rc != 0 and self.absent:
            self.last_failure = FailedRun(finished.output.replace(f"{root}/", ""), frozenset(read))
        return finished

    @cached_property
    def _venvs(self) -> Venvs:
        return find_venvs(self.repo, self._command, self.environment)

    @cached_property
    def _checkout(self) -> Checkout:
        checkout = self.enter_context(empty_checkout(self.repo))
        self.callback(self._return_packages)
        self.callback(self._keep_bytecode)
        self.callback(self.residents.close)
        modules = first_party_modules(self.repo, self._trees, self._policy.names.roots)
        install_probe(self.repo, checkout.root, modules, self._venvs.all)
        return checkout

    @cached_property
    def _bytecode(self) -> KeptBytecode | None:
        kind = self._shares_with
        return KeptBytecode(self.repo, self._checkout.root, kind, self._command) if kind else None

    def _keep_bytecode(self) -> None:
        """Of a confined `vet` only the base's, since a branch's tests could forge some for other branches."""
        tree = self._trees[-1 if self.confinement.hides else 0]
        is_trusted = self._trees_run == {tree} if self.confinement.hides else bool(self._trees_run)
        if is_trusted and self._bytecode:
            self._bytecode.keep(tree)

    @cached_property
    def enclosure(self) -> Enclosure:
        words = re.findall(r"[\w.@+~/-]*/[\w.@+-]+", f"{self._command} {self._policy.setup}")
        named = [home / os.path.expanduser(word) for word in words for home in users_trees(self.repo) or [Path("/")]]
        programs = [path for path in named if os.path.isfile(path) and os.access(path, os.X_OK)]
        programs += [venv / "bin/python" for venv in self._venvs.all] + self.databases.programs
        root = self._checkout.root
        return Enclosure(self.repo, self._trees, root, self.confinement, self.environment, programs, self.kept_out)

    @cached_property
    def _manifests(self) -> list[str]:
        paths = dict.fromkeys(path for tree in self._trees for path in self.repo.files(tree))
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
            homes = list(dict.fromkeys([item.home, *users_trees(self.repo)]))
            self._copies[item.path] = PackageCopy(source, target, homes, root)
            self._packages.enter_context(self._copies[item.path].in_place(self.repo.temporary_root))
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
