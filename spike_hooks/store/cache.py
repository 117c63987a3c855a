"""Results that can be worked out again. A damaged or unwritable cache is only a miss."""

import os
import zlib
from contextlib import suppress
from hashlib import blake2b

from spike_hooks import __version__
from spike_hooks.git.repo import Repo
from spike_hooks.store.files import shared_dir, write_atomically


class Cache:
    """Bytes by key, for one kind of result. Only the `keep` most recently used stay."""

    def __init__(self, repo: Repo, kind: str, version: int, keep: int = 200) -> None:
        self._folder = shared_dir(repo) / "cache" / kind
        self._salt = f"{__version__}:{version}:"
        self._keep = keep

    def _name(self, key: str) -> str:
        return blake2b(os.fsencode(self._salt + key), digest_size=16).hexdigest()

    def get(self, key: str) -> bytes | None:
        path = self._folder / self._name(key)
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        checksum, content = stored[:4], stored[4:]
        if not content or checksum != zlib.crc32(content).to_bytes(4):
            return None
        with suppress(OSError):
            os.utime(path)
        return content

    def put(self, key: str, content: bytes) -> None:
        with suppress(OSError):
            write_atomically(self._folder / self._name(key), zlib.crc32(content).to_bytes(4) + content)
            entries = list(os.scandir(self._folder))
            if len(entries) > self._keep * 1.25:
                for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime)[: -self._keep]:
                    os.unlink(entry)
