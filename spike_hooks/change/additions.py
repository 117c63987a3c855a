"""The names and files that a patch brings, which tests cannot find once it is reverted."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import PurePosixPath

from spike_hooks.git.repo import Entry, FileChange, Repo, split_nul
from spike_hooks.model import PathClass


class Additions:
    """What `changes` add on the way to the tree `tree`."""

    def __init__(
        self, repo: Repo, tree: str, changes: Sequence[FileChange], class_of: Callable[[str], PathClass]
    ) -> None:
        self._repo = repo
        self._tree = tree
        self._changes = changes
        self._class_of = class_of
        self.tests_mention = cache(self._tests_mention)
        self.files = tuple(change.path for change in changes if change.old is None)

    def is_source(self, path: str) -> bool:
        return bool(path) and self._class_of(path) == "source"

    def has_name(self, name: str) -> bool:
        """Whether a new or changed line spells `name`, or a new file or its folder is called so."""
        return name in self._words

    def redefines_class(self, name: str) -> bool:
        return bool(re.search(rf"\bclass {re.escape(name)}\b", self._new_lines))

    def gains(self, pattern: str) -> bool:
        """Whether the changed files match `pattern` in more places than they did."""
        old = [self._content(change.old) for change in self._changes]
        new = [self._content(change.new) for change in self._changes]
        before, after = (re.findall(pattern, b"\n".join(files).decode(errors="replace")) for files in (old, new))
        return len(after) > len(before)

    def _tests_mention(self, name: str) -> bool:
        found = self._repo.attempt("grep", "-lzwF", "-e", name, self._tree).stdout
        return any(self._class_of(record.partition(":")[2]) == "test" for record in split_nul(found))

    def text_of(self, path: str) -> str:
        return (self._repo.read(self._tree, path) or b"").decode(errors="replace")

    def file_named_in(self, text: str) -> str | None:
        """A new file whose name, or whose new folder's name, `text` holds."""
        for path, name in self._new_entries.items():
            if name in text and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w/-]|\.\w)", text):
                return path
        return None

    def module_named_in(self, command: str) -> str | None:
        """A new Python module that `command` starts with `-m`."""
        for module in re.findall(r"-m['\", ]+([\w.]+)", command):
            path = module.replace(".", "/")
            if any(f"/{file}".endswith((f"/{path}.py", f"/{path}/__main__.py")) for file in self.files):
                return str(module)
        return None

    @cached_property
    def _new_entries(self) -> dict[str, str]:
        added = set(self.files)
        kept = (path for path in self._repo.files(self._tree) if path not in added)
        old_folders = {folder for path in kept for folder in PurePosixPath(path).parents} if added else set()
        folders = {folder for path in added for folder in PurePosixPath(path).parents[:-1]} - old_folders
        return {str(path): path.name for path in (*map(PurePosixPath, self.files), *sorted(folders))}

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        entries = [entry for change in self._changes for entry in (change.old, change.new) if entry and entry.is_file]
        return dict(self._repo.blobs(entry.oid for entry in entries))

    def _content(self, entry: Entry | None) -> bytes:
        return self._contents.get(entry.oid, b"") if entry else b""

    @cached_property
    def _new_lines(self) -> str:
        versions = ([Counter(self._content(entry).splitlines()) for entry in (it.old, it.new)] for it in self._changes)
        new = (line for before, after in versions for line in after - before)
        return b"\n".join(new).decode(errors="replace")

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(re.findall(r"[\w$]+", " ".join((self._new_lines, *self.files))))
