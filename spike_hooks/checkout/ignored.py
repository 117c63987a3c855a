"""Files that git ignores but tests and compilers need, brought from the user's tree into a checkout."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from spike_hooks.checkout.disposable import users_trees
from spike_hooks.checkout.packages import NODE_MODULES as NODE_MODULES
from spike_hooks.checkout.packages import TOOL_CACHES, link_destination
from spike_hooks.git.repo import Repo, split_nul
from spike_hooks.policy import path_matcher

# Build products that sit among the source: generated modules, extensions, catalogues and package metadata.
_BUILT = (
    *("/*_version.py", "version.py", "_version.py", "__version__.py", "*_pb2*.py", "*.so", "*.dylib", "*.mo"),
    *("*.egg-info/", "*.go", "go.work", "*.ts", "*.[cm]ts", "*.tsx", "gen/", "generated/", "__generated__/"),
    *("/.python-version", "/.tool-versions"),
)
# Yarn's Plug'n'Play has these in place of node_modules.
_PLUG_AND_PLAY = (".pnp.*", "**/.yarn/")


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

    paths = list(filter(path_matcher((*_BUILT, *_PLUG_AND_PLAY)), listing("--exclude-standard", "--directory")))
    if patterns:
        paths += listing(*(f"--exclude={pattern}" for pattern in patterns))
    return [path.rstrip("/") for path in paths]


def has_room_for(item: Ignored, checkout: Path) -> bool:
    """Whether `item` is yet to be brought into a checkout, and can be."""
    target = checkout / item.path
    # A link that the tree itself holds could lead the copy out of the checkout.
    if os.path.lexists(target) or not Path(os.path.realpath(target)).is_relative_to(checkout):
        return False
    # A folder made only for a build product would be importable, although this tree does not have it.
    needs_its_folder = path_matcher(_BUILT)(item.path) or target.name == NODE_MODULES
    return (item.home / item.path).exists() and (target.parent.is_dir() or not needs_its_folder)


def bring(items: Iterable[Ignored], checkout: Path, read_only: bool = False) -> None:
    """Copy `items` into a checkout, with each link into the user's tree turned to the checkout.

    With `read_only` the caller vouches that nothing will write to them. Packages are then linked, which is much faster.
    """
    for item in items:
        if has_room_for(item, checkout):
            (checkout / item.path).parent.mkdir(parents=True, exist_ok=True)
            _copy(item.home / item.path, checkout / item.path, item.home, checkout, read_only)


def _copy(source: Path, target: Path, home: Path, checkout: Path, read_only: bool) -> None:
    if source.name in (".pnp.cjs", ".pnp.js", ".pnp.data.json"):
        target.write_bytes(os.fsencode(_relocated_map(os.fsdecode(source.read_bytes()), source.parent, target.parent)))
    elif source.is_file():
        shutil.copy2(source, target)
    elif source.is_dir():
        target.mkdir()
        for entry in source.iterdir():
            if entry.name in TOOL_CACHES:
                continue
            if entry.is_symlink():
                (target / entry.name).symlink_to(link_destination(entry, [home], checkout))
            elif read_only and not entry.name.startswith("@"):
                (target / entry.name).symlink_to(entry)
            else:
                _copy(entry, target / entry.name, home, checkout, read_only)


def _relocated_map(script: str, old: Path, new: Path) -> str:
    """Yarn's map of packages finds its global cache by relative paths, which hold only in the user's tree."""

    def relocate(found: re.Match[str]) -> str:
        if found["virtual"]:  # The number counts the steps up from .yarn/.
            place = os.path.normpath(f"{old}/.yarn/{'../' * int(found['steps'])}{found['path']}")
        else:
            place = os.path.normpath(old / found["path"])
        if Path(place).is_relative_to(old):
            return found[0]
        if not found["virtual"]:
            return f'{found["key"]}{os.path.relpath(place, new)}/"'
        path = os.path.relpath(place, new / ".yarn")
        return f'{found["key"]}{found["virtual"]}{path.count("../")}/{path.replace("../", "")}/"'

    virtual = r"(?P<virtual>\./\.yarn/__virtual__/[^/]+/)(?P<steps>\d+)/"
    return re.sub(rf'(?P<key>"packageLocation": ")({virtual})?(?P<path>[^"]*)"', relocate, script)
