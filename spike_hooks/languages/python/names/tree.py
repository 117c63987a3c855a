"""One git tree, read only as far as it is asked about."""

from collections.abc import Iterator, Mapping

from spike_hooks.git.objects import ObjectReader, is_folder
from spike_hooks.git.repo import Entry
from spike_hooks.languages.python.names import paths
from spike_hooks.languages.python.names.facts import MAX_SOURCE_BYTES, Facts
from spike_hooks.languages.python.names.library import Library

_NO_FACTS = Facts()


class Tree:
    def __init__(self, oid: str, objects: ObjectReader, library: Library) -> None:
        self.oid = oid
        self._objects = objects
        self._library = library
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
                yield from self.files(paths.join(folder, name))
            else:
                yield paths.join(folder, name)

    def content(self, path: str) -> bytes:
        """Empty for a file that is absent or past the size limit."""
        entry = self.entry(path)
        return (entry and entry.is_file and self._objects.read(entry.oid, MAX_SOURCE_BYTES)) or b""

    def text(self, path: str) -> str:
        return self.content(path).decode("utf-8-sig", "replace")

    def has_read(self, path: str) -> bool:
        return path in self._facts

    def facts(self, path: str) -> Facts:
        if path not in self._facts:
            entry = self.entry(path)
            has_facts = entry and paths.may_hold_names(path, entry)
            self._facts[path] = self._library.facts(path, entry.oid) if entry and has_facts else _NO_FACTS
        return self._facts[path]
