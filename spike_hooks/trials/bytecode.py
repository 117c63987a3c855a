"""Python's bytecode outlives a run and a checkout, since compiling it again can cost as much as the tests.

Python trusts bytecode by its source's size and whole seconds, which a one-character fix can leave the same. So within a
checkout it must be newer than the source's change time, and in the next one the source must have the same content.
"""

import marshal
import os
import stat
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from spike_hooks.checkout.disposable import is_real_folder, remove_folder
from spike_hooks.git.repo import Repo
from spike_hooks.store.cache import Cache

PYCACHE = "__pycache__"
_MOST_BYTES = 40_000_000
_STAMP = slice(4, 16)  # of a .pyc file, between its magic number and its code
# A stamp that starts so holds for any copy of its source. Newer pytests write those.
_CHECKED_BY_HASH = struct.pack("<I", 0b11)
# These can change how a module compiles, as pytest's settings do.
_SETTINGS = (".toml", ".ini", ".cfg")


def drop_stale(folder: Path) -> None:
    for compiled in list(folder.iterdir()):
        if not _is_current(compiled):
            remove_folder(compiled)


class KeptBytecode:
    """Carries it from one checkout at `root` to the next. Only checkouts of the same `kind` trust each other."""

    def __init__(self, repo: Repo, root: Path, kind: str, command: str) -> None:
        self._repo = repo
        self._root = root
        self._command = command
        self._cache = Cache(repo, f"{kind}-bytecode", version=2, keep=3)

    def restore(self, tree: str) -> None:
        stored = self._cache.get(self._key(tree))
        old_root, files = marshal.loads(zlib.decompress(stored)) if stored else (b"", {})
        for path, (digest, content) in files.items():
            compiled = self._root / path
            source = _source_of(compiled)
            with suppress(OSError):
                if is_real_folder(source.parent) and _digest(source) == digest:
                    compiled.parent.mkdir(exist_ok=True)
                    if is_real_folder(compiled.parent):
                        # Code holds its file's path, behind that path's length. The key keeps the lengths equal.
                        moved = bytearray(content.replace(old_root, bytes(self._root)))
                        moved[_STAMP] = _stamp(source, content)
                        with compiled.open("xb") as file:
                            file.write(moved)

    def keep(self, tree: str) -> None:
        files, size = {}, 0
        for compiled in self._current(tree):
            with suppress(OSError):
                if (size := size + compiled.stat().st_size) > _MOST_BYTES:
                    break
                source, content = _source_of(compiled), compiled.read_bytes()
                if content[_STAMP] == _stamp(source, content) and bytes(source) in content:
                    files[str(compiled.relative_to(self._root))] = (_digest(source), content)
        if files:
            self._cache.put(self._key(tree), zlib.compress(marshal.dumps((bytes(self._root), files)), level=1))

    def _current(self, tree: str) -> Iterator[Path]:
        for name in {os.path.dirname(path) for path in self._repo.files(tree) if path.endswith(".py")}:
            with suppress(OSError):
                if is_real_folder(folder := self._root / name / PYCACHE):
                    yield from filter(_is_current, folder.iterdir())

    def _key(self, tree: str) -> str:
        settings = [entry.oid for path, entry in self._repo.files(tree).items() if path.endswith(_SETTINGS)]
        return f"{len(bytes(self._root))} {self._command} {settings}"


def _source_of(compiled: Path) -> Path:
    return compiled.parent.parent / f"{compiled.name.partition('.')[0]}.py"


def _is_current(compiled: Path) -> bool:
    if compiled.suffix != ".pyc":
        return False  # what another compiler keeps here, as numba does, may hold code from other files
    try:
        source, own = _source_of(compiled).lstat(), compiled.lstat()
    except OSError:
        return False
    return stat.S_ISREG(source.st_mode) and stat.S_ISREG(own.st_mode) and source.st_ctime_ns < own.st_mtime_ns


def _digest(source: Path) -> bytes | None:
    return None if source.is_symlink() else blake2b(source.read_bytes()).digest()


def _stamp(source: Path, compiled: bytes) -> bytes:
    if compiled[_STAMP].startswith(_CHECKED_BY_HASH):
        return compiled[_STAMP]
    status = source.stat()
    return struct.pack("<III", 0, int(status.st_mtime) & 0xFFFFFFFF, status.st_size & 0xFFFFFFFF)
