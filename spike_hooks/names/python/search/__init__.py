"""Finds the files that may depend on a name, without parsing any.

The word index of one tree is kept in the git dir. It serves nearby trees too: their few other files are scanned.
"""

import marshal
import mmap
import os
import re
import struct
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

from spike_hooks.errors import GitError
from spike_hooks.git.objects import ObjectReader
from spike_hooks.git.repo import Entry, Repo
from spike_hooks.names.python import paths
from spike_hooks.names.python.facts import MAX_SOURCE_BYTES
from spike_hooks.names.python.search import words
from spike_hooks.store.files import shared_dir, write_atomically

_KEYS_PER_BUCKET = 32
_MARSHAL_VERSION = 2  # later ones look for repeated objects, which is slow
_NUMBER = struct.Struct("<Q")
_SPAN = struct.Struct("<QQ")


class DamagedIndex(Exception):
    """The file is not what was written."""


def _checksum(number: int, count: int, content: bytes) -> bytes:
    # With the bucket's place mixed in, a damaged header cannot lead to a sound but wrong bucket.
    return zlib.crc32(content, zlib.crc32(_SPAN.pack(number, count))).to_bytes(4)


def pack(entries: Mapping[bytes, Any]) -> bytes:
    """The number of buckets, where each one starts, then the buckets."""
    count = len(entries) // _KEYS_PER_BUCKET + 1
    buckets: list[dict[bytes, Any]] = [{} for _ in range(count)]
    for key, value in entries.items():
        buckets[zlib.crc32(key) % count][key] = value
    dumps = (marshal.dumps(bucket, _MARSHAL_VERSION) for bucket in buckets)
    chunks = [_checksum(number, count, dumped) + dumped for number, dumped in enumerate(dumps)]
    starts = accumulate(map(len, chunks), initial=_NUMBER.size * (count + 2))
    return b"".join([*map(_NUMBER.pack, (count, *starts)), *chunks])


class StoredDict:
    """A dictionary in a file, from which one key can be read without loading the rest."""

    def __init__(self, content: bytes | mmap.mmap) -> None:
        self._content = content
        self._buckets: dict[int, dict[bytes, Any]] = {}

    @classmethod
    def open(cls, path: Path) -> "StoredDict":
        """Writers replace the file and never change it, so the mapping stays sound."""
        try:
            with path.open("rb") as file:
                return cls(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except (OSError, ValueError):
            raise DamagedIndex from None

    def get(self, key: bytes) -> Any:
        try:
            (count,) = _NUMBER.unpack_from(self._content)
            number = zlib.crc32(key) % count
            if number not in self._buckets:
                self._buckets[number] = self._load(number, count)
        except (struct.error, ZeroDivisionError):
            raise DamagedIndex from None
        return self._buckets[number].get(key)

    def _load(self, number: int, count: int) -> Any:
        start, end = _SPAN.unpack_from(self._content, _NUMBER.size * (number + 1))
        chunk = self._content[start:end]
        if len(chunk) <= 4 or chunk[:4] != _checksum(number, count, chunk[4:]):
            raise DamagedIndex
        return marshal.loads(chunk[4:])


_FILE = "python-words-5"
# Scanning this many files on every run costs about as much as starting Python.
_MAX_DRIFT = 100
_PATHS_PER_PAGE = 64
_PAGE_KEY = b"#%d"
_TREE_KEY = b"#tree"
_ABSENT_KEY = b"#absent"

_File = tuple[str, Entry]
_Lookup = StoredDict | dict[bytes, Any]


def _is_indexed(file: _File) -> bool:
    return (
        paths.may_hold_names(*file)
        or file[0].endswith((".proto", ".pyx"))
        or (file[1].is_file and paths.is_template(file[0]))
    )


def _entries(objects: ObjectReader, files: Sequence[_File]) -> dict[bytes, Any]:
    """Files are listed by their position in `files`."""
    mentions: dict[bytes, list[int]] = defaultdict(list)
    related: dict[bytes, set[bytes]] = defaultdict(set)
    for number, source in enumerate(objects.read_many([entry.oid for _, entry in files], MAX_SOURCE_BYTES)):
        path = files[number][0]
        keys, links = words.scan(path, source or b"")
        for key in keys:
            mentions[key].append(number)
        for key, word in (*links, *words.holders(path)):
            related[key].add(word)
    pages = {
        _PAGE_KEY % (start // _PATHS_PER_PAGE): [path for path, _ in files[start : start + _PATHS_PER_PAGE]]
        for start in range(0, len(files), _PATHS_PER_PAGE)
    }
    return {**mentions, **related, **pages}


def _keys(prefix: bytes, names: Iterable[str]) -> list[bytes]:
    return [prefix + os.fsencode(name) for name in names]


def _files(table: _Lookup, keys: list[bytes], and_any_of: list[bytes] | None = None) -> set[str]:
    numbers = {number for key in keys for number in table.get(key) or ()}
    if numbers and and_any_of is not None:
        numbers.intersection_update(number for key in and_any_of for number in table.get(key) or ())
    pages: dict[int, Any] = {page: table.get(_PAGE_KEY % page) for page in {n // _PATHS_PER_PAGE for n in numbers}}
    return {pages[number // _PATHS_PER_PAGE][number % _PATHS_PER_PAGE] for number in numbers}


class WordIndex:
    """Answers for all of `trees` at once, so an answer may hold more than any one of them has. Built on first use."""

    def __init__(self, repo: Repo, objects: ObjectReader, *trees: str) -> None:
        self._file = shared_dir(repo) / "cache" / _FILE
        self._repo = repo
        self._objects = objects
        self.absent: set[str] = set()  # the files that a partial clone lacks and cannot fetch
        self._trees = trees
        self._tables: tuple[StoredDict, _Lookup] | None = None

    def refresh(self) -> tuple[StoredDict, list[_File]]:
        """The stored index, rebuilt unless it is close to the first tree, and the files that it lacks."""
        with suppress(DamagedIndex, GitError):  # git may have pruned the tree that was indexed
            table = StoredDict.open(self._file)
            skipped = [(path, Entry(*entry)) for path, entry in table.get(_ABSENT_KEY)]
            drift = self._present(self._arrivals(table.get(_TREE_KEY), self._trees[0]) + skipped)
            if len(drift) <= _MAX_DRIFT:
                return table, drift
        return self._rebuild(), []

    def _rebuild(self) -> StoredDict:
        files = self._arrivals(None, self._trees[0])
        entries = _entries(self._objects, self._present(files))
        skipped = [(path, tuple(entry)) for path, entry in files if path in self.absent]
        content = pack(entries | {_TREE_KEY: self._trees[0], _ABSENT_KEY: skipped})
        with suppress(OSError):
            write_atomically(self._file, content)
        return StoredDict(content)

    def _arrivals(self, old: str | None, new: str) -> list[_File]:
        return list(filter(_is_indexed, self._objects.arrivals(old, new)))

    def _present(self, files: list[_File]) -> list[_File]:
        absent = self._repo.absent(entry.oid for _, entry in files)
        self.absent.update(path for path, entry in files if entry.oid in absent)
        return [file for file in files if file[1].oid not in absent]

    def _ask(self, question: Callable[[_Lookup], set[str]]) -> set[str]:
        """The joint answer of the stored index and of the files that it lacks."""
        if self._tables is None:
            stored, drift = self.refresh()
            drift += self._present([file for tree in self._trees[1:] for file in self._arrivals(self._trees[0], tree)])
            self._tables = stored, _entries(self._objects, drift)
        stored, recent = self._tables
        try:
            return question(stored) | question(recent)
        except DamagedIndex:
            self._tables = self._rebuild(), recent
            return self._ask(question)

    def mentioning(self, word: str, and_any_of: Iterable[str] | None = None) -> set[str]:
        others = None if and_any_of is None else _keys(b"", and_any_of)
        return self._ask(lambda table: _files(table, _keys(b"", [word]), others))

    def spelling(self, text: str) -> set[str]:
        """The files that have every word of a text, such as `shop/cart.html`."""
        return set.intersection(*map(self.mentioning, re.findall(r"\w+", text) or [""]))

    def defining(self, class_names: Iterable[str]) -> set[str]:
        keys = _keys(words.DEFINES_CLASS, class_names)
        return self._ask(lambda table: _files(table, keys))

    def setting_attributes_of(self, names: Iterable[str]) -> set[str]:
        keys = _keys(words.SETS_ATTRIBUTES, names)
        return self._ask(lambda table: _files(table, keys))

    def holding(self, name: str) -> set[str]:
        """The folders with a module or a folder of this name."""
        return self._related((words.HOLDERS,), [name])

    def routes_to_module(self, name: str) -> set[str]:
        """A module's name, and every other name through which its contents may be reached."""
        return self._closure((words.ALIASES, words.STAR_IMPORTERS), {name})

    def routes_to_class(self, name: str) -> set[str]:
        return self._closure((words.ALIASES, words.SUBCLASSES), {name})

    def origins(self, names: set[str]) -> set[str]:
        """Some class names, with those of their ancestors."""
        return self._closure((words.ORIGINS,), names)

    def _related(self, relations: tuple[bytes, ...], names: Iterable[str]) -> set[str]:
        keys = [key for relation in relations for key in _keys(relation, names)]
        return self._ask(lambda table: {os.fsdecode(word) for key in keys for word in table.get(key) or ()})

    def _closure(self, relations: tuple[bytes, ...], start: set[str]) -> set[str]:
        found, fresh = set(start), start
        while fresh := self._related(relations, fresh) - found:
            found |= fresh
        return found
