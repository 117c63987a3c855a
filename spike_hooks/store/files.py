"""Where state lives, and how it is written so that a crash never leaves half a file."""

import errno
import fcntl
import json
import os
import stat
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


def writable_dir(repo: Repo) -> Path:
    """Where logs and caches go: `shared_dir` or, if that is read-only, a private temporary folder for this clone."""
    if not repo.is_read_only:
        return shared_dir(repo)
    from hashlib import blake2b

    name = blake2b(os.fsencode(repo.common_dir), digest_size=8).hexdigest()
    folder = repo.temporary_root / f"spike-state-{os.getuid()}-{name}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if not is_private(folder):
        raise PermissionError(errno.EACCES, "This folder is not yours alone; remove it or set TMPDIR", str(folder))
    return folder


def is_private(folder: Path) -> bool:
    """Whether a folder with a name that anybody could guess is really ours."""
    status = folder.lstat()
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077


def make_folder(folder: Path) -> None:
    """With its parents, but never the git dir: a repository that was moved must not come back at its old path."""
    if not folder.is_dir():
        if folder in Repo.opened:
            raise FileNotFoundError(errno.ENOENT, "The repository was moved or removed meanwhile", str(folder))
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    make_folder(path.parent)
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
    make_folder(path.parent)
    with path.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
