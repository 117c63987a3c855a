"""Receipts that are yet to be made, one file each, in commit order."""

import time
from pathlib import Path
from typing import NamedTuple

from spike_hooks.git.repo import Repo
from spike_hooks.model import Attempt, Finding
from spike_hooks.store.files import read_record, shared_dir, write_atomically, write_record
from spike_hooks.store.secrets import is_secret

_VERSION = 1
_WAIVED = b"waived"


class Job(NamedTuple):
    """What to make a receipt for."""

    run: str
    root: str  # the worktree that the work was done in
    bases: tuple[str, ...]
    tree: str
    commit: str | None
    label: str
    tokens: int | None
    environment: dict[str, str]
    test: str | None = None  # in place of the policy's
    deep_budget: float | None = None  # in place of the short one
    attempt: Attempt | None = None
    stopped_by: tuple[Finding, ...] = ()  # the gate hook's findings, if it stopped this commit
    tries: int = 0


def _folder(repo: Repo) -> Path:
    return shared_dir(repo) / "queue"


def _files(repo: Repo, run: str = "*") -> list[Path]:
    return sorted(_folder(repo).glob(f"[0-9]*_{run}.json"))


def save_job(repo: Repo, job: Job) -> None:
    """Queue a job, or update it in place. Secrets stay off the disk: the worker inherits them."""
    path = next(iter(_files(repo, job.run)), _folder(repo) / f"{time.time_ns():020}_{job.run}.json")
    environment = {name: value for name, value in job.environment.items() if not is_secret(name, value)}
    write_record(path, _VERSION, job._replace(environment=environment)._asdict(), mode=0o600)


def _read_job(path: Path) -> Job | None:
    try:
        job = Job(**(read_record(path, _VERSION) or {}))
        attempt = Attempt(*job.attempt) if job.attempt else None
        return job._replace(
            bases=tuple(job.bases), attempt=attempt, stopped_by=tuple(Finding(*f) for f in job.stopped_by)
        )
    except TypeError:
        return None


def pending_jobs(repo: Repo) -> list[Job]:
    return [job for path in _files(repo) if (job := _read_job(path))]


def is_pending(repo: Repo, run: str) -> bool:
    return bool(_files(repo, run))


def longest_wait(repo: Repo) -> float:
    """The seconds since the oldest job was queued."""
    return max((time.time() - int(path.name.partition("_")[0]) / 1e9 for path in _files(repo)), default=0)


def remove_job(repo: Repo, run: str) -> None:
    for path in _files(repo, run):
        path.unlink(missing_ok=True)


def _settlement(repo: Repo, commit: str) -> Path:
    return shared_dir(repo) / "settled" / commit[:2] / commit[2:]


def settle(repo: Repo, commit: str, run: str | None) -> None:
    """Note that a commit has had its receipt or, with no run, that it is not owed one."""
    write_atomically(_settlement(repo, commit), run.encode() if run else _WAIVED)


def is_settled(repo: Repo, commit: str) -> bool:
    return _settlement(repo, commit).exists()


def run_of(repo: Repo, commit: str) -> str:
    """The run that made a commit's receipt; "" if there was none."""
    return _settlement(repo, commit).read_text() if is_settled(repo, commit) and not is_waived(repo, commit) else ""


def has_receipt(repo: Repo, commit: str) -> bool:
    """Made or queued."""
    is_queued = any(job.commit == commit for job in pending_jobs(repo))
    return is_queued or (is_settled(repo, commit) and not is_waived(repo, commit))


def is_waived(repo: Repo, commit: str) -> bool:
    return is_settled(repo, commit) and _settlement(repo, commit).read_bytes() == _WAIVED
