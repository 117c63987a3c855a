"""A worktree's snapshot, and the mark which says that it ought to have one."""

import json
from pathlib import Path
from typing import NamedTuple

from spike_hooks.git.repo import Repo
from spike_hooks.store.files import read_record, worktree_dir, write_record

_VERSION = 1
MARK_NAME = "spike-armed"


class Snapshot(NamedTuple):
    """A description of HEAD. No verdict depends on it."""

    commit: str | None
    tree: str
    policy: str | None  # the text of .spike.toml
    harness: dict[str, str]


BLANK = Snapshot(None, "", None, {})


class Mark(NamedTuple):
    """That this worktree is gated. Kept outside spike/, so that deleting that folder is a loss, not a fresh start."""

    since: int = 0  # the audit's count of commits at the first snapshot; earlier ones are not blamed here
    initial_policy: str | None = None  # what `init` found or wrote, which governs until it is committed
    adopted_policy: str | None = None  # the blob id that it was first committed with
    installations: dict[str, str] | None = None  # a digest of our own files, for each installation seen


def snapshot_path(repo: Repo) -> Path:
    return worktree_dir(repo) / "snapshot.json"


def read_snapshot(repo: Repo) -> Snapshot | None:
    """None if it is lost or unreadable. One in another format is there, and describes no commit."""
    try:
        record = json.loads(snapshot_path(repo).read_bytes())
        return Snapshot(**record) if record.pop("version") == _VERSION else BLANK
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None


def write_snapshot(repo: Repo, snapshot: Snapshot) -> None:
    write_record(snapshot_path(repo), _VERSION, snapshot._asdict())


def _git_dirs(repo: Repo) -> list[Path]:
    return [repo.common_dir, *repo.common_dir.glob("worktrees/*")]


def _mark_in(git_dir: Path) -> Mark | None:
    if not (git_dir / MARK_NAME).exists():
        return None
    record = read_record(git_dir / MARK_NAME, _VERSION) or {}
    return Mark(**{name: record[name] for name in Mark._fields if name in record})


def read_mark(repo: Repo) -> Mark | None:
    """None if this worktree never had a snapshot."""
    return _mark_in(repo.git_dir)


def every_mark(repo: Repo) -> list[Mark]:
    return [mark for git_dir in _git_dirs(repo) if (mark := _mark_in(git_dir))]


def write_mark(repo: Repo, mark: Mark) -> None:
    if not repo.is_read_only:
        write_record(repo.git_dir / MARK_NAME, _VERSION, mark._asdict())


def delete_every_snapshot(repo: Repo) -> None:
    for git_dir in _git_dirs(repo):
        (git_dir / MARK_NAME).unlink(missing_ok=True)
        (git_dir / "spike" / "snapshot.json").unlink(missing_ok=True)
