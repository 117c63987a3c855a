"""The receipts: one JSON line each, only ever appended and chained by hash, and their copies in git notes."""

import codecs
import hashlib
import json
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import write_blob
from spike_hooks.model import Json
from spike_hooks.store.files import lock, shared_dir

# A line may come from another tool, another machine or a text editor, so its shape is checked.
# A shape is a tuple of types, a list of one shape, or a dict of required fields.
_NUMBER = (int, float)
_TEXT = (str,)
_NULL = type(None)
_TEN_FIELDS = {
    "run": (str, int),
    "label": _TEXT,
    "base": (str, _NULL),
    "diff_lines": _NUMBER,
    "files": (*_NUMBER, list),
    "test_rc": (int, _NULL),
    "guard_rc": (int, _NULL),
    "tokens": (*_NUMBER, _NULL),
    "seconds": _NUMBER,
    "accepted": (bool,),
}
_OUR_FIELDS = {
    "findings": [{"check": _TEXT, "rule": _TEXT, "path": _TEXT, "line": (int,), "name": _TEXT, "message": _TEXT}],
    "notices": [_TEXT],
    "fail_to_pass": [_TEXT],
    "flags": [{"kind": _TEXT, "path": (str, _NULL), "detail": _TEXT}],
    "hunks": [{"path": _TEXT, "line": (int,), "status": _TEXT}],
    "known_failures": [_TEXT],
    "flaky": [_TEXT],
    "read": [{"path": _TEXT, "line": (int,), "lines": (int,), "kind": _TEXT, "detail": _TEXT}],
    "versions": {},
    "attempt": {
        **dict.fromkeys(("spike", "label", "judge", "hypothesis", "task"), _TEXT),
        **dict.fromkeys(("number", "budget"), (int,)),
        "counted": (bool,),
        "why_not": (str, _NULL),
        "replaces": [_TEXT],
    },
}


class Line(NamedTuple):
    """One line of a ledger: a receipt, or what is wrong with it."""

    where: str
    digest: str
    receipt: Json | None
    problem: str = ""


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, tuple):
        return type(value) in shape and (type(value) is not float or math.isfinite(value))
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    return isinstance(value, dict) and all(name in value and _fits(value[name], part) for name, part in shape.items())


def parse_receipt(line: bytes) -> tuple[Json | None, str]:
    """The receipt, or None and what is wrong."""
    try:
        receipt = json.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return None, "not UTF-8 text"
    except (ValueError, RecursionError):
        return None, "not valid JSON"
    if not isinstance(receipt, dict):
        return None, "not a JSON object"
    if missing := [name for name in _TEN_FIELDS if name not in receipt]:
        return None, f"no field '{missing[0]}'"
    present = {name: shape for name, shape in _OUR_FIELDS.items() if name in receipt}
    if receipt.get("attempt") is None:
        present.pop("attempt", None)
    for name, shape in (*_TEN_FIELDS.items(), *present.items()):
        if not _fits(receipt[name], shape):
            return None, f"field '{name}' has the wrong type"
    return receipt, ""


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


def attach_note(repo: Repo, commit: str, receipt_line: bytes) -> None:
    """Notes let receipts travel with their commits."""
    from spike_hooks.git import history

    # Git does not notice when two writers update a notes ref at once; one note would be lost.
    with lock(shared_dir(repo) / "notes.lock"):
        history.write_note(repo, commit, write_blob(repo, receipt_line))


def carry_notes(repo: Repo, rewrites: Sequence[tuple[str, str]]) -> None:
    """Copy each note to the commit that replaced its own, unless that has one already."""
    from spike_hooks.git import history

    with lock(shared_dir(repo) / "notes.lock"):
        notes = history.notes(repo)
        for old, new in rewrites:
            if old in notes and new not in notes:
                history.write_note(repo, new, notes[old])
