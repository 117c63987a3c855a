"""A few files of one tree, fetched on demand."""

import io
from collections.abc import Iterable, Mapping

from spike_hooks.git.repo import SUBMODULE_MODE, Entry, Repo, split_nul

# Past this, one listing is quicker than matching each path, and the command line stays short.
_MOST_NAMED_PATHS = 200


class TreeFiles:
    """Remembers what it fetched, and asks git nothing until a path is wanted."""

    def __init__(self, repo: Repo, tree: str) -> None:
        self._repo = repo
        self._tree = tree
        self._listing: Mapping[str, Entry] | None = None
        self._entries: dict[str, Entry | None] = {}
        self._contents: dict[str, bytes] = {}

    def all(self) -> Mapping[str, Entry]:
        if self._listing is None:
            self._listing = self._repo.files(self._tree)
        return self._listing

    def find(self, paths: Iterable[str]) -> dict[str, Entry]:
        """Those of `paths` that the tree holds, in the order given. A folder is not an entry."""
        paths = [path for path in paths if path and "\0" not in path and path.split("/")[0] not in ("", ".", "..")]
        unknown = [path for path in paths if path not in self._entries]
        if unknown:
            is_few = self._listing is None and len(unknown) <= _MOST_NAMED_PATHS
            found = self._repo.entries(self._tree, unknown) if is_few else self.all()
            self._entries |= {path: found.get(path) for path in unknown}
        return {path: entry for path in paths if (entry := self._entries[path])}

    def load(self, paths: Iterable[str]) -> None:
        """Fetch in one go the contents that `read` will be asked for."""
        oids = {entry.oid for entry in self.find(paths).values() if entry.mode != SUBMODULE_MODE}
        oids -= self._contents.keys()
        self._contents.update(self._repo.blobs(oids - self._repo.absent(oids)))

    def read(self, path: str) -> bytes | None:
        """The content of a file, or the target of a symlink. None also if a partial clone cannot fetch it."""
        self.load([path])
        entry = self.find([path]).get(path)
        return self._contents.get(entry.oid) if entry else None

    def text(self, path: str) -> str:
        """A file without its byte order mark, and with one kind of line ending; empty if there is none."""
        return io.TextIOWrapper(io.BytesIO(self.read(path) or b""), "utf-8-sig", errors="replace").read()

    def containing(self, text: str, patterns: Iterable[str]) -> list[str]:
        """The files that match one of git's path patterns and hold `text`."""
        if self._repo.is_partial:
            # `git grep` would fetch one blob at a time, and give up at the first that it cannot get.
            query: tuple[str, ...] = ("diff-tree", "-r", "-z", "--name-only", self._repo.empty_tree, self._tree, "--")
            paths = split_nul(self._repo.run(*query, *patterns))
            self.load(paths)
            return [path for path in paths if text.encode() in (self.read(path) or b"")]
        query = ("grep", "-z", "-l", "-F", "--no-color", "--no-recurse-submodules", "-e", text, self._tree, "--")
        output = self._repo.attempt(*query, *patterns).stdout
        return [name.partition(":")[2] for name in split_nul(output)]
