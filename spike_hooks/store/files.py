"""Where state lives, and how it is written so that a crash never leaves half a file."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spike_hooks.git.repo import Repo
from spike_hooks.model import Json


def shared_dir(repo: Repo) -> Path:
    """State of the whole clone."""
    return repo.common_dir / "spike"


def worktree_dir(repo: Repo) -> Path:
    """State of this worktree; git removes it with the worktree."""
    return repo.git_dir / "spike"


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def write_record(path: Path, version: int, record: Json, mode: int = 0o666) -> None:
    write_atomically(path, json.dumps({"version": version, **record}).encode(), mode)


def read_record(path: Path, version: int) -> Json | None:
    """What `write_record` wrote; None if it is missing, damaged or of another version."""
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(record, dict) or record.pop("version", None) != version:
        return None
    return record


@contextmanager
def lock(path: Path, wait: bool = True) -> Iterator[None]:
    """A lock that the kernel releases when its holder dies. Without `wait`, a taken one raises BlockingIOError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
