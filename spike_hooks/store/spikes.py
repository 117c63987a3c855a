"""Spikes. The rules are written once, beside the ledger; only the count of attempts and the end change later."""

import time
from pathlib import Path
from typing import NamedTuple

from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.store.files import read_record, shared_dir, worktree_dir, write_atomically, write_record

_VERSION = 1


class Rules(NamedTuple):
    id: str
    hypothesis: str
    task: str
    label: str
    judge: str
    attempts: int
    minutes: float
    started: float
    base: str
    branch: str  # "" on a detached HEAD
    test: str
    replaces: tuple[str, ...]  # ended spikes of this clone with the same label
    harness: dict[str, str]
    versions: dict[str, str]


class Spike(NamedTuple):
    rules: Rules
    used: int = 0
    is_open: bool = True  # whether the next receipt is an attempt, rather than a retry
    stopped: bool = False

    @property
    def seconds_left(self) -> float:
        return 0 if self.stopped else max(self.rules.started + self.rules.minutes * 60 - time.time(), 0)

    @property
    def attempts_left(self) -> int:
        return self.rules.attempts - self.used

    @property
    def is_running(self) -> bool:
        return self.seconds_left > 0 and self.attempts_left > 0


def _folder(repo: Repo) -> Path:
    return shared_dir(repo) / "spikes"


def _pointer(repo: Repo) -> Path:
    return worktree_dir(repo) / "current-spike.json"


def _digest(content: bytes) -> str:
    import hashlib

    return hashlib.sha256(content).hexdigest()


def create_spike(repo: Repo, rules: Rules) -> None:
    import tomli_w

    content = tomli_w.dumps({"version": _VERSION, **rules._asdict()}).encode(errors="replace")
    write_atomically(_folder(repo) / rules.id / "hypothesis.toml", content, mode=0o444)
    write_record(_folder(repo) / rules.id / "progress.json", _VERSION, {"rules_hash": _digest(content)})
    write_record(_pointer(repo), _VERSION, {"id": rules.id})


def save_progress(repo: Repo, spike: Spike) -> None:
    path = _folder(repo) / spike.rules.id / "progress.json"
    progress = {"used": spike.used, "is_open": spike.is_open, "stopped": spike.stopped}
    write_record(path, _VERSION, (read_record(path, _VERSION) or {}) | progress)


def _read_spike(folder: Path) -> Spike:
    import tomllib

    progress = read_record(folder / "progress.json", _VERSION) or {}
    rules_file = folder / "hypothesis.toml"
    content = rules_file.read_bytes() if rules_file.exists() else b""
    if progress.pop("rules_hash", None) != _digest(content):
        raise SpikeError(f"{rules_file} is not as `start` wrote it; restore it, or delete its folder to void the spike")
    table = tomllib.loads(content.decode())
    return Spike(Rules(**{name: table[name] for name in Rules._fields}), **progress)


def current_spike(repo: Repo) -> Spike | None:
    """This worktree's spike until it is stopped, also when its clock or its attempts have run out."""
    pointer = read_record(_pointer(repo), _VERSION)
    if not pointer or not (folder := _folder(repo) / pointer["id"]).exists():
        return None
    spike = _read_spike(folder)
    return None if spike.stopped else spike


def all_spikes(repo: Repo) -> list[Spike]:
    """Those of every worktree, oldest first."""
    spikes = (_read_spike(path.parent) for path in _folder(repo).glob("*/progress.json"))
    return sorted(spikes, key=lambda spike: spike.rules.started)
