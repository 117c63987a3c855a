"""Objects on demand, from one long-lived git process: the cost follows what is read, not the repository's size."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import IO, cast

from spike_hooks.errors import MissingObject
from spike_hooks.git.program import git_command
from spike_hooks.git.repo import Entry, Repo

FOLDER_MODE = "40000"
# Requests are written ahead of the answers, so a batch must fit the smallest pipe buffer.
_REQUESTS_PER_BATCH = 200
_CHUNK = 1 << 20
_MAX_REMEMBERED_FOLDERS = 5000

_folders: dict[str, dict[str, Entry]] = {}


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.mode.lstrip("0") == FOLDER_MODE


class ObjectReader:
    """For one thread. Close it when done."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo

    @cached_property
    def _git(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [*git_command(self._repo.environment), "cat-file", "--batch"],
            cwd=self._repo.root,
            env=self._repo.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def close(self) -> None:
        if "_git" in vars(self):
            with suppress(BrokenPipeError), self._git:
                del self._git

    def read_many(self, oids: Sequence[str], limit: int) -> Iterator[bytes | None]:
        """Each object's content, or None if it has more than `limit` bytes. Read nothing else until this ends."""
        if absent := self._repo.absent(oids):
            raise MissingObject(min(absent))
        return self._read_present(oids, limit)

    def _read_present(self, oids: Sequence[str], limit: int) -> Iterator[bytes | None]:
        for start in range(0, len(oids), _REQUESTS_PER_BATCH):
            batch = oids[start : start + _REQUESTS_PER_BATCH]
            requests = cast(IO[bytes], self._git.stdin)
            with suppress(BrokenPipeError):  # the missing answer names the object
                requests.write("\n".join(batch).encode() + b"\n")
                requests.flush()
            for oid in batch:
                yield self._answer(oid, limit)

    def _answer(self, oid: str, limit: int) -> bytes | None:
        answers = cast(IO[bytes], self._git.stdout)
        announced = answers.readline().rpartition(b" ")[2].strip()
        if not announced.isdigit():
            # Git exits when it cannot fetch an object, so the next request needs a new process.
            self.close()
            raise MissingObject(oid)
        size = int(announced)
        if size <= limit:
            return answers.read(size + 1)[:-1]
        for offset in range(0, size + 1, _CHUNK):
            answers.read(min(_CHUNK, size + 1 - offset))
        return None

    def read(self, oid: str, limit: int) -> bytes | None:
        return next(self._read_present([oid], limit))

    def folder(self, tree: str) -> Mapping[str, Entry]:
        """What one tree object lists, by name."""
        listing = _folders.get(tree)
        if listing is None:
            record = re.compile(rb"(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), re.DOTALL)
            records = record.findall(self.read(tree, 1 << 40) or b"")
            listing = {os.fsdecode(name): Entry(mode.decode(), oid.hex()) for mode, name, oid in records}
            if len(_folders) > _MAX_REMEMBERED_FOLDERS:
                _folders.clear()
            _folders[tree] = listing
        return listing

    def arrivals(self, old_tree: str | None, new_tree: str, prefix: str = "") -> Iterator[tuple[str, Entry]]:
        """The files that `new_tree` adds or changes."""
        if old_tree == new_tree:
            return
        before = self.folder(old_tree) if old_tree else {}
        for name, entry in self.folder(new_tree).items():
            old = before.get(name)
            if old == entry:
                continue
            if is_folder(entry):
                yield from self.arrivals(old.oid if old and is_folder(old) else None, entry.oid, f"{prefix}{name}/")
            else:
                yield prefix + name, entry
