"""What is kept beside each receipt: its diff, its logs, and whether anybody has seen a bad verdict."""

import math
import os
import re
import time
from contextlib import suppress
from pathlib import Path

from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.model import Json
from spike_hooks.store.cache import Cache
from spike_hooks.store.files import read_record, shared_dir, worktree_dir, writable_dir, write_atomically, write_record

_VERSION = 1
_RUN_ID = re.compile(r"\w[\w.@+-]{0,59}")
_MEGABYTE = 1024 * 1024
TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
LARGEST_DIFF = 4 * _MEGABYTE
# What each folder of spike/ may take on disk.
SIZE_LIMITS = {"runs": 100 * _MEGABYTE, "vet": 100 * _MEGABYTE, "cache": 200 * _MEGABYTE}
# Measuring the folders is slow, so it waits until this much time has passed or a large run has been stored.
_PRUNE_SECONDS = 600


def new_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def run_dir(repo: Repo, run: str) -> Path:
    stored = shared_dir(repo) / "runs" / run
    return stored if stored.exists() else writable_dir(repo) / "runs" / run


def check_new_run_id(repo: Repo, run: str) -> None:
    from spike_hooks.store.ledger import read_ledger

    if not _RUN_ID.fullmatch(run):
        raise SpikeError(f"'{run}' cannot be a run id; use up to 60 letters, digits, dots, dashes and underscores")
    if any(line.receipt and line.receipt["run"] == run for line in read_ledger(repo)):
        raise SpikeError(f"there is a run '{run}' already; choose another id")


def save_diff(repo: Repo, run: str, diff: bytes) -> None:
    for stale_log in run_dir(repo, run).glob("*.log"):
        stale_log.unlink()
    if len(diff) > LARGEST_DIFF:
        kept = diff[:LARGEST_DIFF].rpartition(b"\n")[0]
        diff = b"%s\n[... %d bytes left out; git has the whole diff ...]\n" % (kept, len(diff) - len(kept))
    write_atomically(run_dir(repo, run) / "diff.patch", diff)


def _size_on_disk(path: Path) -> int:
    inside = sum(map(_size_on_disk, path.iterdir())) if path.is_dir() and not path.is_symlink() else 0
    return path.lstat().st_blocks * 512 + inside


def prune(repo: Repo, latest: Path | None = None) -> None:
    """Trim diffs, logs and caches to `SIZE_LIMITS`, oldest first. The ledger and the notes are never pruned.

    With `latest`, the folder of a run that was just stored, this does nothing if that run is small and it ran lately.
    """
    import shutil

    stamp = writable_dir(repo) / "pruned"
    with suppress(OSError):
        if latest and 0 <= time.time() - stamp.stat().st_mtime < _PRUNE_SECONDS and _size_on_disk(latest) < _MEGABYTE:
            return
    for name, limit in SIZE_LIMITS.items():
        with suppress(OSError):  # Another process is pruning too, or there is no such folder.
            stamp.touch()
            items = list((stamp.parent / name).iterdir())
            if name == "cache":
                items = [file for item in items for file in (item.iterdir() if item.is_dir() else [item])]
            total = 0
            for number, item in enumerate(sorted(items, key=lambda item: item.lstat().st_mtime_ns, reverse=True)):
                total += _size_on_disk(item)
                if total > limit and number:
                    shutil.rmtree(item) if item.is_dir() else item.unlink()


def read_evidence(repo: Repo, run: str) -> tuple[str | None, dict[str, str]]:
    """A run's diff, if it is still there, and its logs by name."""
    if not _RUN_ID.fullmatch(run):
        return None, {}
    files = sorted(path for path in run_dir(repo, run).glob("*") if path.suffix in (".log", ".patch"))
    texts = {path.stem: path.read_bytes().decode(errors="replace") for path in files}
    return texts.pop("diff", None), texts


def save_outcome(repo: Repo, receipt: Json) -> None:
    """A copy of the receipt, so that a hook can read one without searching the ledger."""
    write_record(run_dir(repo, receipt["run"]) / "receipt.json", _VERSION, receipt)


def read_outcome(repo: Repo, run: str) -> Json | None:
    return read_record(run_dir(repo, run) / "receipt.json", _VERSION)


def save_verdict(repo: Repo, verdict: Json) -> None:
    """The part of a receipt that is known before its reading list, so that no commit need wait for that."""
    write_record(run_dir(repo, verdict["run"]) / "verdict.json", _VERSION, verdict)


def read_verdict(repo: Repo, run: str) -> Json | None:
    return read_record(run_dir(repo, run) / "verdict.json", _VERSION)


class Inbox:
    """Bad verdicts of one worktree that `reader` has yet to be told."""

    def __init__(self, repo: Repo, reader: str) -> None:
        self._repo = repo
        self._folder = worktree_dir(repo) / "unseen" / reader

    def add(self, run: str) -> None:
        write_atomically(self._folder / run, b"")

    def discard(self, run: str) -> None:
        if _RUN_ID.fullmatch(run) and not self._repo.is_read_only:
            (self._folder / run).unlink(missing_ok=True)

    def take(self, max_age: float = math.inf) -> list[Json]:
        """Empty the inbox, and return what came within the last `max_age` seconds."""
        receipts = []
        for path in sorted(self._folder.glob("[!.]*")):
            with suppress(FileNotFoundError):  # Another hook took it.
                age = time.time() - path.stat().st_mtime
                if self._claim(path) and age <= max_age and (receipt := read_outcome(self._repo, path.name)):
                    receipts.append(receipt)
        return receipts

    def _claim(self, path: Path) -> bool:
        if not self._repo.is_read_only:
            path.unlink()
            return True
        told = Cache(self._repo, "told-verdicts", version=1)
        is_news = told.get(str(path)) is None
        told.put(str(path), b"told")
        return is_news


def terminal_inbox(repo: Repo) -> Inbox:
    return Inbox(repo, "terminal")


def agent_inbox(repo: Repo) -> Inbox:
    """Apart from the terminal's, because an agent that saw a verdict scroll by has not yet been sent back for it."""
    return Inbox(repo, "agent")
