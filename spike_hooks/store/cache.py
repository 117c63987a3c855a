"""Results that can be worked out again. A damaged or unwritable cache is only a miss."""

import os
import zlib
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from spike_hooks import __version__
from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.store.files import shared_dir, writable_dir, write_atomically

_PUTS_PER_TRIM = 256


class Cache:
    """Bytes by key, for one kind of result. Only the `keep` most recently used stay."""

    def __init__(self, repo: Repo, kind: str, version: int, keep: int = 200) -> None:
        self._folders = [shared_dir(repo) / "cache" / kind]  # The first is the one written to.
        if repo.is_read_only:
            with suppress(OSError, SpikeError):
                self._folders.insert(0, writable_dir(repo) / "cache" / kind)
        self._puts = 0
        self._salt = f"{__version__}:{version}:"
        self._keep = keep

    def _name(self, key: str) -> str:
        return blake2b(os.fsencode(self._salt + key), digest_size=16).hexdigest()

    def get(self, key: str) -> bytes | None:
        return next(filter(None, (_read(folder / self._name(key)) for folder in self._folders)), None)

    def put(self, key: str, content: bytes) -> None:
        with suppress(OSError):
            write_atomically(self._folders[0] / self._name(key), zlib.crc32(content).to_bytes(4) + content)
            self._puts += 1
            if self._puts % _PUTS_PER_TRIM == 1:
                self._trim()

    def _trim(self) -> None:
        entries = list(os.scandir(self._folders[0]))
        if len(entries) > self._keep * 1.25:
            for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[: -self._keep]:
                os.unlink(entry)


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:4], stored[4:]
    if checksum != zlib.crc32(content).to_bytes(4):
        return None
    with suppress(OSError):
        os.utime(path)
    return content
