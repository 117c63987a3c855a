"""A word index of one tree, kept in the git dir. It serves nearby trees too: their few other files are scanned."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from spike_hooks.errors import GitError
from spike_hooks.gate.names.python import paths
from spike_hooks.gate.names.python.facts import MAX_SOURCE_BYTES
from spike_hooks.gate.names.python.search import words
from spike_hooks.gate.names.python.search.table import DamagedTable, Table, pack
from spike_hooks.git.objects import ObjectReader
from spike_hooks.git.repo import Entry, Repo
from spike_hooks.store.files import shared_dir, write_atomically

_FILE = "python-words-1"
# Scanning this many files on every run costs about as much as starting Python.
_MAX_DRIFT = 100
_PATHS_PER_PAGE = 64
_TREE_KEY = b"#tree"

_File = tuple[str, Entry]


def _page_key(page: int) -> bytes:
    return b"#%d" % page


def _is_indexed(file: _File) -> bool:
    return paths.may_hold_names(*file) or file[0].endswith((".proto", ".pyx"))


def _entries(objects: ObjectReader, files: Sequence[_File]) -> dict[bytes, Any]:
    """Files are listed by their position in `files`."""
    mentions: dict[bytes, list[int]] = defaultdict(list)
    related: dict[bytes, set[bytes]] = defaultdict(set)
    for number, source in enumerate(objects.read_many([entry.oid for _, entry in files], MAX_SOURCE_BYTES)):
        path = files[number][0]
        keys, links = words.scan(path, source or b"")
        for key in keys:
            mentions[key].append(number)
        for name, new_name in links:
            related[words.PASSED_ON_AS + name].add(new_name)
            related[words.DERIVED_FROM + new_name].add(name)
        for name, folder in words.holders(path):
            related[words.HELD_BY + name].add(folder)
    pages = {
        _page_key(start // _PATHS_PER_PAGE): [path for path, _ in files[start : start + _PATHS_PER_PAGE]]
        for start in range(0, len(files), _PATHS_PER_PAGE)
    }
    return {**mentions, **related, **pages}


class WordIndex:
    """Answers for all of `trees` at once, so an answer may hold more than any one of them has. Built on first use."""

    def __init__(self, repo: Repo, objects: ObjectReader, *trees: str) -> None:
        self._file = shared_dir(repo) / "cache" / _FILE
        self._objects = objects
        self._trees = trees
        self._tables: list[Table | dict[bytes, Any]] = []

    def refresh(self) -> None:
        """Make sure that the stored index is close to the first tree."""
        self._stored()

    def _stored(self) -> tuple[Table, list[_File]]:
        with suppress(DamagedTable, GitError):  # git may have pruned the tree that was indexed
            table = Table.open(self._file)
            drift = self._arrivals(table.get(_TREE_KEY), self._trees[0])
            if len(drift) <= _MAX_DRIFT:
                return table, drift
        return self._rebuild(), []

    def _rebuild(self) -> Table:
        content = pack(_entries(self._objects, self._arrivals(None, self._trees[0])) | {_TREE_KEY: self._trees[0]})
        with suppress(OSError):
            write_atomically(self._file, content)
        return Table(content)

    def _arrivals(self, old: str | None, new: str) -> list[_File]:
        return list(filter(_is_indexed, self._objects.arrivals(old, new)))

    def _lookup(self, key: bytes, position: int) -> Any:
        if not self._tables:
            table, drift = self._stored()
            drift += [file for tree in self._trees[1:] for file in self._arrivals(self._trees[0], tree)]
            self._tables = [table, _entries(self._objects, drift)]
        return self._tables[position].get(key) or ()

    def _answer(self, question: Any, *arguments: Any) -> Any:
        try:
            return question(*arguments, 0) | question(*arguments, 1)
        except DamagedTable:
            self._tables[0] = self._rebuild()
            return self._answer(question, *arguments)

    def _files(self, key: bytes, others: Iterable[bytes] | None, position: int) -> set[str]:
        numbers = set(self._lookup(key, position))
        if others is not None and numbers:
            numbers.intersection_update(number for other in others for number in self._lookup(other, position))
        places = (divmod(number, _PATHS_PER_PAGE) for number in numbers)
        return {self._lookup(_page_key(page), position)[line] for page, line in places}

    def _related(self, key: bytes, position: int) -> set[str]:
        return set(map(os.fsdecode, self._lookup(key, position)))

    def mentioning(self, word: str, and_any_of: Iterable[str] | None = None) -> set[str]:
        others = None if and_any_of is None else list(map(os.fsencode, and_any_of))
        found: set[str] = self._answer(self._files, os.fsencode(word), others)
        return found

    def defining(self, class_name: str) -> set[str]:
        found: set[str] = self._answer(self._files, words.DEFINES_CLASS + os.fsencode(class_name), None)
        return found

    def holding(self, name: str) -> set[str]:
        """The folders with a module or a folder of this name."""
        found: set[str] = self._answer(self._related, words.HELD_BY + os.fsencode(name))
        return found

    def passed_on_as(self, name: str) -> set[str]:
        """A module's or class's name, and every other name through which its contents may be reached."""
        return self._closure(words.PASSED_ON_AS, {name})

    def derived_from(self, names: set[str]) -> set[str]:
        return self._closure(words.DERIVED_FROM, names)

    def _closure(self, relation: bytes, start: set[str]) -> set[str]:
        found, pending = set(start), list(start)
        while pending:
            fresh = self._answer(self._related, relation + os.fsencode(pending.pop())) - found
            found |= fresh
            pending += fresh
        return found
