"""One git tree, read only as far as it is asked about."""

import marshal
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from posixpath import basename, join
from typing import Any

import spike_hooks
from spike_hooks.errors import MissingObject
from spike_hooks.git.objects import ObjectReader, is_folder
from spike_hooks.git.repo import Entry, Repo
from spike_hooks.names.python import facts, paths
from spike_hooks.names.python.facts import MAX_OTHER_BYTES, MAX_SOURCE_BYTES, Declared, Facts, ReadError
from spike_hooks.names.python.interpreters import OURS, Interpreter, Interpreters
from spike_hooks.store.cache import Cache

_FORMAT = 13
_MAX_STORED = 1000
_MAX_REMEMBERED = 3000
_NOT_FETCHED = Facts(error=ReadError(False, 1, "is not in this partial clone and could not be fetched"))
_TOO_LARGE = Facts(error=ReadError(False, 1, f"is larger than {MAX_SOURCE_BYTES >> 20} MiB"))
# Has another Python read sources with our own code, which comes after its standard library on the path.
_READER = (
    "-c",
    f"import sys; sys.path.append(sys.argv[1]); from {__package__}.reading import serve; serve()",
    os.path.dirname(spike_hooks.__path__[0]),
)

_remembered: dict[str, Facts] = {}


def _kind(path: str) -> str:
    """As much of a file's name as decides how it is read."""
    name = basename(path)
    is_telling = name in paths.MANIFESTS or "." not in name or paths.is_launch_file(name)
    return name if is_telling else name[name.rindex(".") :]


class FactsCache:
    """Facts by blob id: from memory, else from the cache, else from the source."""

    def __init__(self, repo: Repo, objects: ObjectReader, interpreters: Interpreters) -> None:
        self._repo = repo
        self._objects = objects
        self.interpreters = interpreters
        self._derived: dict[str, Any] = {}
        self._stored = 0
        self._cache = Cache(repo, "python-facts", _FORMAT, keep=_MAX_STORED)

    def facts(self, path: str, oid: str, python: Interpreter = OURS) -> Facts:
        kind = _kind(path)
        key = f"{oid} {kind} {python.minor}"  # what parses, and what is a builtin, depend on the version
        found = _remembered.get(key)
        if found is None:
            if stored := self._cache.get(key):
                found = facts.load(stored)
            else:
                try:
                    found = self._read(kind, self._objects.read(oid, MAX_SOURCE_BYTES), python)
                except MissingObject:
                    if not self._repo.is_partial:
                        raise
                    return _NOT_FETCHED
                if found is None:
                    return Facts(error=ReadError(False, 1, f"could not be read with {python.program}"))
                self._stored += 1
                if self._stored <= _MAX_STORED:  # any more would only push the first ones out
                    self._cache.put(key, facts.dump(found))
            if len(_remembered) > _MAX_REMEMBERED:
                _remembered.clear()
            _remembered[key] = found
        return found

    def content(self, oid: str) -> bytes | None:
        """None if it is past the size limit, or if a partial clone cannot fetch it."""
        with suppress(*[MissingObject] if self._repo.is_partial else []):
            return self._objects.read(oid, MAX_SOURCE_BYTES)
        return None

    def derived(self, oid: str, reader: Callable[[bytes], Any]) -> Any:
        """What a framework's reader makes of a blob, which must be something that marshal can store."""
        key = f"{oid} {reader.__module__}.{reader.__name__} {OURS.minor}"
        if key not in self._derived:
            stored = self._cache.get(key)
            content = None if stored else self.content(oid)
            # What cannot be had is read as a syntax error, which every reader takes for unknown.
            self._derived[key] = marshal.loads(stored) if stored else reader(b"(" if content is None else content)
            if content is not None:
                self._cache.put(key, marshal.dumps(self._derived[key]))
        return self._derived[key]

    def _read(self, kind: str, content: bytes | None, python: Interpreter) -> Facts | None:
        is_source = kind.endswith(paths.SOURCE_SUFFIXES)
        if content is None:
            return _TOO_LARGE if is_source else Facts()
        if python != OURS:
            answer = self.interpreters.ask(python, _READER, f"{kind == '.pyi':d}{content.hex()}".encode())
            return facts.load(bytes.fromhex(answer.decode())) if answer else None
        found = Facts()
        if kind == ".ipynb":
            from spike_hooks.names.python.reading.notebooks import read_notebook

            found = read_notebook(content)
        elif is_source or re.match(rb"#!.*(python|uv run)", content):
            from spike_hooks.names.python.reading import read_source

            found = read_source(content, is_stub=kind == ".pyi")
        elif len(content) <= MAX_OTHER_BYTES and (paths.is_launch_file(kind) or re.match(rb"#!.*sh\b", content)):
            from spike_hooks.names.python.launch_files import read_launch_file

            found = read_launch_file(kind, content)
        if kind in paths.MANIFESTS or kind in (".txt", ".in"):
            from spike_hooks.names.python.declarations import read_manifest

            found = read_manifest(kind, content, found)
        return found


_NO_FACTS = Facts()


class Tree:
    def __init__(self, oid: str, objects: ObjectReader, cache: FactsCache) -> None:
        self.oid = oid
        self._objects = objects
        self._cache = cache
        self.interpreters = cache.interpreters
        self._folders: dict[str, Mapping[str, Entry]] = {}
        self._facts: dict[str, Facts] = {}

    def folder(self, path: str) -> Mapping[str, Entry]:
        """What a folder holds; nothing if there is no such folder."""
        if path not in self._folders:
            entry = self.entry(path) if path else Entry("40000", self.oid)
            self._folders[path] = self._objects.folder(entry.oid) if entry and is_folder(entry) else {}
        return self._folders[path]

    def entry(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        return self.folder(folder).get(name)

    def files(self, folder: str = "") -> Iterator[str]:
        for name, entry in self.folder(folder).items():
            if is_folder(entry):
                yield from self.files(join(folder, name))
            else:
                yield join(folder, name)

    def content(self, path: str) -> bytes:
        """Empty for a file that is absent or past the size limit."""
        entry = self.entry(path)
        return (entry and entry.is_file and self._cache.content(entry.oid)) or b""

    def text(self, path: str) -> str:
        return self.content(path).decode("utf-8-sig", "replace")

    def declared(self, path: str) -> Declared:
        entry = self.entry(path)
        return self._cache.facts(path, entry.oid).declared if entry and entry.is_file else _NO_FACTS.declared

    def declared_around(self, path: str) -> Iterator[Declared]:
        """What the projects around a file declare, the nearest first."""
        return (self.declared(join(one, name)) for one in paths.ancestors(path) for name in paths.PROJECT_FILES)

    def derived(self, path: str, reader: Callable[[bytes], Any]) -> Any:
        entry = self.entry(path)
        return self._cache.derived(entry.oid, reader) if entry and entry.is_file else reader(b"")

    def has_read(self, path: str) -> bool:
        return path in self._facts

    def facts(self, path: str) -> Facts:
        if path not in self._facts:
            entry = self.entry(path)
            found = _NO_FACTS
            if entry and paths.may_hold_names(path, entry):
                found = self._cache.facts(path, entry.oid)
                if found.error and found.error.is_syntax:  # which may be only too new for us
                    found = self._cache.facts(path, entry.oid, self.interpreters.parser(self, path))
            self._facts[path] = found
        return self._facts[path]
