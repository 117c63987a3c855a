"""Spikes. The rules are written once, beside the ledger; only the count of attempts and the end change later."""

import time
from pathlib import Path
from typing import NamedTuple

from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.model import to_json
from spike_hooks.store.files import read_record, shared_dir, worktree_dir, write_atomically, write_record

_VERSION = 1


class Fix(NamedTuple):
    """A past commit as a task."""

    commit: str
    base: str
    task: str
    tests: tuple[str, ...]  # its proving tests; none if the runner does not name tests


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
    replaces: tuple[str, ...]  # ended spikes of this clone with the same label and agent
    harness: dict[str, str]
    versions: dict[str, str]
    agent: str = ""
    must_pass: tuple[str, ...] = ()
    red: tuple[str, ...] = ()  # the tests that fail on the base
    fixes: tuple[Fix, ...] = ()  # one for each attempt


class Spike(NamedTuple):
    rules: Rules
    used: int = 0
    is_open: bool = True  # whether the next receipt begins an attempt
    stopped: bool = False
    unattended: bool = False  # `run` plays it, so work in the user's tree is no attempt
    # Of the attempt under way:
    began: float | None = None  # None: with the spike
    steps: int = 0  # its receipts
    tree: str | None = None  # of the latest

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


def spike_folder(repo: Repo, name: str) -> Path:
    return _folder(repo) / name


def attempt_ref(name: str, number: int) -> str:
    return f"refs/spike/{name}/attempt-{number}"


def _pointer(repo: Repo) -> Path:
    return worktree_dir(repo) / "current-spike.json"


def _digest(content: bytes) -> str:
    import hashlib

    return hashlib.sha256(content).hexdigest()


def create_spike(repo: Repo, spike: Spike) -> None:
    import tomli_w

    rules = spike.rules
    content = tomli_w.dumps({"version": _VERSION, **to_json(rules)}).encode(errors="replace")
    write_atomically(spike_folder(repo, rules.id) / "hypothesis.toml", content, mode=0o444)
    write_record(spike_folder(repo, rules.id) / "progress.json", _VERSION, {"rules_hash": _digest(content)})
    save_progress(repo, spike)
    write_record(_pointer(repo), _VERSION, {"id": rules.id})


def save_progress(repo: Repo, spike: Spike) -> None:
    path = spike_folder(repo, spike.rules.id) / "progress.json"
    progress = {name: value for name, value in spike._asdict().items() if name != "rules"}
    write_record(path, _VERSION, (read_record(path, _VERSION) or {}) | progress)


def _read_spike(folder: Path) -> Spike:
    import tomllib

    progress = read_record(folder / "progress.json", _VERSION) or {}
    rules_file = folder / "hypothesis.toml"
    content = rules_file.read_bytes() if rules_file.exists() else b""
    if progress.pop("rules_hash", None) != _digest(content):
        raise SpikeError(f"{rules_file} is not as `start` wrote it; restore it, or delete its folder to void the spike")
    table = tomllib.loads(content.decode())
    table["fixes"] = tuple(Fix(**fix) for fix in table.get("fixes", ()))
    return Spike(Rules(**{name: table[name] for name in Rules._fields if name in table}), **progress)


def read_spike(repo: Repo, name: str) -> Spike:
    return _read_spike(spike_folder(repo, name))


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
