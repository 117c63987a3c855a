"""The files of one side of a patch, parsed when they are first asked for."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property

from spike_hooks.change.equal.module import Module
from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import Repo, split_nul
from spike_hooks.model import PathClass
from spike_hooks.project.paths import kind_of
from spike_hooks.syntax.source import LARGEST_PARSED

Reader = Callable[["Tree", str, bytes], Module | None]

# A byte of source takes about sixty as a syntax tree. Files beyond this count as ones that we cannot read.
MOST_PARSED = 4_000_000
_FEW_WORDS = 20
_WORDS_PER_SEARCH = 500


class Tree:
    def __init__(self, repo: Repo, tree: str, class_of: Callable[[str], PathClass], read: Reader) -> None:
        self.class_of = class_of
        self.files = TreeFiles(repo, tree)
        self.written: dict[str, bytes] = {}
        self.moved: dict[str, str] = {}  # to where
        self._repo = repo
        self._tree = tree
        self._read = read
        self._modules: dict[str, Module | None] = {}
        self._parsed = 0
        self.lacks_files = False
        self._grep = cache(self._ask_git)
        self._searched: set[str] = set()
        self._mentions: defaultdict[str, set[str]] = defaultdict(set)

    def __contains__(self, path: str) -> bool:
        return path in self.written or (path in self.files.all() and path not in self.moved)

    @cached_property
    def _paths_by_name(self) -> Mapping[str, list[str]]:
        found = defaultdict(list)
        for path in self.files.all():
            found[os.path.basename(path)].append(path)
        return found

    def named(self, name: str) -> list[str]:
        """The files of this name, in any folder."""
        return self._paths_by_name[name]

    @cached_property
    def folders(self) -> set[str]:
        return {path[: slash.start()] for path in self.files.all() for slash in re.finditer("/", path)}

    def content(self, path: str) -> bytes:
        return self.written[path] if path in self.written else self.files.read(path) or b""

    def module(self, path: str) -> Module | None:
        """None if there is no such file, or we cannot parse it."""
        if path not in self._modules:
            content = self.content(path)
            is_file = path in self.written or (path in self and self.files.all()[path].is_file)
            fits = len(content) <= LARGEST_PARSED and (path in self.written or self._parsed < MOST_PARSED)
            module = self._modules[path] = self._read(self, path, content) if is_file and fits else None
            self._parsed += len(content) if module and path not in self.written else 0
        return self._modules[path]

    def read(self, path: str, content: bytes) -> Module | None:
        """What `path` would be with this content."""
        return self._read(self, path, content)

    def write(self, path: str, content: bytes) -> None:
        if path not in self:
            self.named(os.path.basename(path)).append(path)
        self.written[path] = content
        self._modules.pop(path, None)
        self._index(path, None)

    def delete(self, path: str, new_path: str) -> None:
        """What was at `path` is now at `new_path`."""
        self.moved[path] = new_path
        self.named(os.path.basename(path)).remove(path)
        self.written.pop(path, None)
        self._modules.pop(path, None)

    def search(self, words: Iterable[str]) -> None:
        """Prepare for many calls of `mentioning`, by reading each file once. For a few, git is quicker."""
        wanted = {*words} - self._searched
        if len(wanted) > _FEW_WORDS:
            self._searched |= wanted
            paths = self._grep(tuple(sorted(wanted)))
            self.files.load(paths)
            for path in paths:
                self._index(path, wanted)

    def _ask_git(self, words: tuple[str, ...]) -> set[str]:
        paths: set[str] = set()
        for start in range(0, len(words), _WORDS_PER_SEARCH):
            pattern = "|".join(map(re.escape, words[start : start + _WORDS_PER_SEARCH]))
            query = ("grep", "-z", "-l", "-w", "-E", "--no-color", "--no-recurse-submodules", "-e", pattern, self._tree)
            done = self._repo.attempt(*query, extra_env={"GIT_NO_LAZY_FETCH": "1"})
            paths.update(name.partition(":")[2] for name in split_nul(done.stdout))
            self.lacks_files |= done.returncode > 1 or b"unable to read" in done.stderr
        return {path for path in paths if kind_of(path) != "prose" or self.class_of(path) != "docs"}

    @property
    def has_gaps(self) -> bool:
        """Whether a search may have missed something: this clone lacks a file, or there was too much to parse."""
        return self.lacks_files or self._parsed >= MOST_PARSED

    def _index(self, path: str, wanted: set[str] | None) -> None:
        words = {*re.findall(r"\w+", self.content(path).decode(errors="replace"))}
        for word in words & wanted if wanted else words:
            self._mentions[word].add(path)

    def mentioning(self, *words: str) -> list[str]:
        """The files, other than prose, that hold one of these words, or did before they were rewritten."""
        found = self._grep(tuple(word for word in words if word not in self._searched))
        return sorted(found.union(*(self._mentions[word] for word in words)) - self.moved.keys())

    def modules_using(self, *words: str) -> Iterator[Module]:
        return filter(None, map(self.module, self.mentioning(*words)))

    def sources_using(self, *words: str) -> Iterator[Module]:
        """Not the tests."""
        paths = (path for path in self.mentioning(*words) if self.class_of(path) == "source")
        return filter(None, map(self.module, paths))
