"""The receipts: one JSON line each, only ever appended, each holding the hash of the line before."""

import codecs
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from spike_hooks.git.repo import Repo
from spike_hooks.model import Json
from spike_hooks.store.files import lock, shared_dir
from spike_hooks.store.receipt_format import parse_receipt


class Line(NamedTuple):
    """One line of a ledger: a receipt, or what is wrong with it."""

    where: str
    digest: str
    receipt: Json | None
    problem: str = ""


def ledger_path(repo: Repo) -> Path:
    return shared_dir(repo) / "receipts.jsonl"


def _digest(line: bytes) -> str:
    return hashlib.sha256(line.removeprefix(codecs.BOM_UTF8).strip()).hexdigest()


def read_lines(path: Path) -> Iterator[Line]:
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            if line.decode("utf-8-sig", errors="replace").strip():
                yield Line(f"{path}:{number}", _digest(line), *parse_receipt(line))


def read_ledger(repo: Repo) -> Iterator[Line]:
    return read_lines(ledger_path(repo)) if ledger_path(repo).exists() else iter(())


def _last_receipt_line(file: BinaryIO) -> bytes:
    """Read from the end, so that the cost does not grow with the ledger. A torn line is passed over."""
    size = file.seek(0, os.SEEK_END)
    window = 1 << 14
    while True:
        file.seek(max(size - window, 0))
        lines = file.read().split(b"\n")
        for line in reversed(lines if window >= size else lines[1:]):
            if parse_receipt(line)[0]:
                return line
        if window >= size:
            return b""
        window *= 4


def last_receipt(repo: Repo) -> Json | None:
    if not ledger_path(repo).exists():
        return None
    with ledger_path(repo).open("rb") as file:
        return parse_receipt(_last_receipt_line(file))[0]


def append(repo: Repo, receipt: Json) -> Json:
    """Add a receipt, and return it as stored."""
    with lock(shared_dir(repo) / "receipts.lock"), ledger_path(repo).open("a+b", buffering=0) as file:
        previous = _last_receipt_line(file)
        stored = {**receipt, "prev": _digest(previous) if previous else None}
        size = file.tell()
        file.seek(max(size - 1, 0))
        # A line that a crash tore stays a line of its own.
        unwritten = (b"" if file.read(1) in (b"", b"\n") else b"\n") + json.dumps(stored).encode() + b"\n"
        try:
            while unwritten:
                unwritten = unwritten[file.write(unwritten) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
    return stored
