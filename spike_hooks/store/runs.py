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
from spike_hooks.store.files import read_record, shared_dir, worktree_dir, write_atomically, write_record

_VERSION = 1
_RUN_ID = re.compile(r"\w[\w.@+-]{0,59}")


def new_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def run_dir(repo: Repo, run: str) -> Path:
    return shared_dir(repo) / "runs" / run


def check_new_run_id(repo: Repo, run: str) -> None:
    if not _RUN_ID.fullmatch(run):
        raise SpikeError(f"'{run}' cannot be a run id; use up to 60 letters, digits, dots, dashes and underscores")
    if read_outcome(repo, run):
        raise SpikeError(f"there is a run '{run}' already; choose another id")


def save_diff(repo: Repo, run: str, diff: bytes) -> None:
    for stale_log in run_dir(repo, run).glob("*.log"):
        stale_log.unlink()
    write_atomically(run_dir(repo, run) / "diff.patch", diff)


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


class Inbox:
    """Bad verdicts of one worktree that `reader` has yet to be told."""

    def __init__(self, repo: Repo, reader: str) -> None:
        self._repo = repo
        self._folder = worktree_dir(repo) / "unseen" / reader

    def add(self, run: str) -> None:
        write_atomically(self._folder / run, b"")

    def discard(self, run: str) -> None:
        if _RUN_ID.fullmatch(run):
            (self._folder / run).unlink(missing_ok=True)

    def take(self, max_age: float = math.inf) -> list[Json]:
        """Empty the inbox, and return what came within the last `max_age` seconds."""
        receipts = []
        for path in sorted(self._folder.glob("[!.]*")):
            with suppress(FileNotFoundError):  # Another hook took it.
                age = time.time() - path.stat().st_mtime
                path.unlink()
                if age <= max_age and (receipt := read_outcome(self._repo, path.name)):
                    receipts.append(receipt)
        return receipts


def terminal_inbox(repo: Repo) -> Inbox:
    return Inbox(repo, "terminal")


def agent_inbox(repo: Repo) -> Inbox:
    """Apart from the terminal's, because an agent that saw a verdict scroll by has not yet been sent back for it."""
    return Inbox(repo, "agent")
