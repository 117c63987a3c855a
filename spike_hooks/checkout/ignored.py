"""Files that git ignores but tests and compilers need, brought from the user's tree into a checkout."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from spike_hooks.checkout.disposable import remove_folder, users_trees
from spike_hooks.git.repo import Repo, split_nul
from spike_hooks.policy import path_matcher

NODE_MODULES = "node_modules"
# Build products that sit among the source: generated modules, extensions, catalogues and package metadata.
_BUILT = (
    *("/*_version.py", "version.py", "_version.py", "__version__.py", "*_pb2*.py", "*.so", "*.dylib", "*.mo"),
    *("*.egg-info/", "*.go", "go.work", "*.ts", "*.[cm]ts", "*.tsx", "gen/", "generated/", "__generated__/"),
    *("/.python-version", "/.tool-versions"),
)
_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", "__pycache__")


class Ignored(NamedTuple):
    """A file or folder, at `path` below the user's tree `home`."""

    home: Path
    path: str


def node_modules(repo: Repo, tree: str) -> list[Ignored]:
    """The installed packages beside each `package.json` of a tree."""
    manifests = [path for path in repo.files(tree) if path.rpartition("/")[2] == "package.json"]
    folders = dict.fromkeys([NODE_MODULES, *(path.removesuffix("package.json") + NODE_MODULES for path in manifests)])
    for home in users_trees(repo):
        if found := [Ignored(home, folder) for folder in folders if (home / folder).is_dir()]:
            return found
    return []


def needed_by_tests(repo: Repo, tree: str, patterns: tuple[str, ...]) -> list[Ignored]:
    """Installed packages, build products, and whatever matches the policy's `copy` list."""
    found = {item.path: item for item in node_modules(repo, tree)}
    for home in users_trees(repo):
        for path in _untracked(repo, home, patterns):
            found.setdefault(path, Ignored(home, path))
    return list(found.values())


def _untracked(repo: Repo, home: Path, patterns: tuple[str, ...]) -> list[str]:
    place = {} if home == repo.root.resolve() else {"GIT_DIR": str(repo.common_dir), "GIT_WORK_TREE": str(home)}
    index = {"GIT_INDEX_FILE": str((repo.common_dir if place else repo.git_dir) / "index")}

    def listing(*options: str) -> list[str]:
        query = ("-C", str(home), "ls-files", "-z", "--others", "--ignored", *options)
        return split_nul(repo.attempt(*query, extra_env=place | index).stdout)

    paths = [path for path in listing("--exclude-standard", "--directory") if path_matcher(_BUILT)(path)]
    if patterns:
        paths += listing(*(f"--exclude={pattern}" for pattern in patterns))
    return [path.rstrip("/") for path in paths]


def bring(items: Iterable[Ignored], checkout: Path, read_only: bool = False) -> None:
    """Copy `items` into a checkout, with each link into the user's tree turned to the checkout.

    With `read_only` the caller vouches that nothing will write to them. Packages are then linked, which is much faster.
    """
    for home, path in items:
        source, target = home / path, checkout / path
        # A link that the tree itself holds could lead the copy out of the checkout.
        if os.path.lexists(target) or not source.exists() or not target.resolve().is_relative_to(checkout):
            continue
        # A folder made only for a build product would be importable, although this tree does not have it.
        if target.parent.is_dir() or not (path_matcher(_BUILT)(path) or target.name == NODE_MODULES):
            target.parent.mkdir(parents=True, exist_ok=True)
            _Copier(home, checkout, read_only).copy(source, target)


def drop_caches(items: Iterable[Ignored], checkout: Path) -> None:
    """Remove what tools have cached among the packages that were brought into a checkout."""
    for item in items:
        if item.path.endswith(NODE_MODULES) and (checkout / item.path).resolve().is_relative_to(checkout):
            for cache in _CACHES:
                remove_folder(checkout / item.path / cache)


class _Copier(NamedTuple):
    home: Path
    checkout: Path
    read_only: bool

    def copy(self, source: Path, target: Path) -> None:
        if source.is_file():
            shutil.copy2(source, target)
        elif source.is_dir():
            target.mkdir()
            for entry in os.scandir(source):
                if entry.name not in _CACHES:
                    self._copy_entry(entry, target / entry.name)

    def _copy_entry(self, entry: os.DirEntry[str], target: Path) -> None:
        source = Path(entry.path)
        if entry.is_symlink():
            target.symlink_to(self._destination(source))
        elif self.read_only and not entry.name.startswith("@"):
            target.symlink_to(source)
        else:
            self.copy(source, target)

    def _destination(self, link: Path) -> Path:
        as_written = Path(os.path.normpath(link.parent / os.readlink(link)))
        resolved = Path(os.path.realpath(link))
        for destination in (as_written, resolved):
            if destination.is_relative_to(self.home):
                return self.checkout / destination.relative_to(self.home)
        return resolved
