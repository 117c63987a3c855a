"""The files of one tree, as the JavaScript checker reads them: from git's objects, with no checkout."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from posixpath import join, normpath

from spike_hooks.git.objects import ObjectReader
from spike_hooks.git.repo import Entry, Repo, split_nul
from spike_hooks.names.javascript.facts import Facts
from spike_hooks.names.javascript.facts_cache import FactsCache
from spike_hooks.syntax.formats import is_ignored
from spike_hooks.syntax.javascript import SOURCE

_LARGEST_FILE = 5_000_000
_MOST_WORDS = 500  # past this, reading every file is quicker than searching them
_SOURCE = re.compile(SOURCE, re.DOTALL)


def is_source(path: str) -> bool:
    return bool(_SOURCE.fullmatch(path))


def folders_above(path: str) -> list[str]:
    """The nearest first; the root is empty."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in reversed(range(len(parts)))]


def locate(folder: str, relative: str) -> str:
    """A path from the root, which is empty."""
    path = normpath(join(folder, relative))
    return "" if path == "." else path


def anchored(glob: str) -> str:
    """A glob from the root, in which only `*` and `?` are special, as a pattern for `path_matcher`."""
    return "/" + (glob.replace("\\", "/").replace("[", "\\[") or "**")


class Tree:
    def __init__(self, repo: Repo, oid: str, objects: ObjectReader, facts: FactsCache) -> None:
        self.oid = oid
        self.repo = repo
        self._objects = objects
        self._facts = facts
        self._contents: dict[str, bytes] = {}
        self.installed = cache(self._installed)

    @cached_property
    def files(self) -> Mapping[str, Entry]:
        return self.repo.files(self.oid)

    @cached_property
    def sources(self) -> list[str]:
        return [path for path in self.files if self.has_source(path)]

    def has_source(self, path: str) -> bool:
        """Whether this is a JavaScript or TypeScript file of the project's own."""
        is_file = path in self.files and self.files[path].is_file
        return is_file and is_source(path) and "node_modules/" not in path

    def facts(self, path: str) -> Facts:
        return self._facts.get(path, self.files[path].oid) if self.has_source(path) else Facts()

    def content(self, path: str) -> bytes:
        """Empty if there is no such file."""
        if path not in self._contents:
            entry = self.files.get(path)
            self._contents[path] = (entry and entry.is_file and self._objects.read(entry.oid, _LARGEST_FILE)) or b""
        return self._contents[path]

    def text(self, path: str) -> str:
        return self.content(path).decode("utf-8-sig", "replace")

    def _installed(self, path: str) -> bytes | None:
        """A file below a `node_modules` of the user's trees."""
        for home in self._homes:
            with suppress(OSError, ValueError):
                if (home / path).is_file():
                    return (home / path).read_bytes()
        return None

    @cached_property
    def _homes(self) -> list[Path]:
        from spike_hooks.checkout.disposable import users_trees

        return users_trees(self.repo)

    def names_in(self, folder: str) -> list[str]:
        """The files of a folder, without its subfolders."""
        return self._folders.get(folder, [])

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in self.files:
            folder, _, name = path.rpartition("/")
            folders.setdefault(folder, []).append(name)
        return {above: [] for folder in folders for above in folders_above(folder)} | folders

    def is_opaque(self, path: str) -> bool:
        """Whether a path leads out of what the tree holds: above its root, or through a link or a submodule."""
        steps = (self.files.get(step) for step in (path, *folders_above(path)))
        is_outside = f"{path}/".startswith(("../", "/")) or "node_modules" in path.split("/")
        return is_outside or any(entry and not entry.is_file for entry in steps)

    def ignores(self, *paths: str) -> bool:
        """Whether git ignores one of these paths, so that what belongs there is generated or private."""
        return any(is_ignored(path, self.text) for path in paths)

    def mentioning(self, words: Iterable[str]) -> list[str]:
        """The source files that hold one of these texts, and perhaps others."""
        wanted = sorted(set(filter(None, words)))
        if not wanted:
            return []
        if len(wanted) > _MOST_WORDS or not all(word.isprintable() for word in wanted):
            return self.sources
        options = ("-z", "-l", "-F", "--no-color", "--no-recurse-submodules", *(f"-e{word}" for word in wanted))
        query = ("grep", *options, self.oid, "--", "*.*[jt]s", "*.[jt]sx")
        names = split_nul(self.repo.attempt(*query, extra_env={"GIT_LITERAL_PATHSPECS": "0"}).stdout)
        return [path for name in names if self.has_source(path := name.partition(":")[2])]
