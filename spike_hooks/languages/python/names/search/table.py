"""A dictionary in a file, from which one key can be read without loading the rest."""

import marshal
import mmap
import struct
import zlib
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any

_KEYS_PER_BUCKET = 32
_MARSHAL_VERSION = 2  # later ones look for repeated objects, which is slow
_NUMBER = struct.Struct("<Q")
_SPAN = struct.Struct("<QQ")


class DamagedTable(Exception):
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


class Table:
    def __init__(self, content: bytes | mmap.mmap) -> None:
        self._content = content
        self._buckets: dict[int, dict[bytes, Any]] = {}

    @classmethod
    def open(cls, path: Path) -> "Table":
        """Writers replace the file and never change it, so the mapping stays sound."""
        try:
            with path.open("rb") as file:
                return cls(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except (OSError, ValueError):
            raise DamagedTable from None

    def get(self, key: bytes) -> Any:
        try:
            (count,) = _NUMBER.unpack_from(self._content)
            number = zlib.crc32(key) % count
            if number not in self._buckets:
                self._buckets[number] = self._load(number, count)
        except (struct.error, ZeroDivisionError):
            raise DamagedTable from None
        return self._buckets[number].get(key)

    def _load(self, number: int, count: int) -> Any:
        start, end = _SPAN.unpack_from(self._content, _NUMBER.size * (number + 1))
        chunk = self._content[start:end]
        if len(chunk) <= 4 or chunk[:4] != _checksum(number, count, chunk[4:]):
            raise DamagedTable
        return marshal.loads(chunk[4:])
