"""How long the queued receipts will take, going by the latest ones that ran tests."""

import os
from collections.abc import Sequence
from contextlib import suppress

from spike_hooks.git.repo import Repo
from spike_hooks.store.queue import Job
from spike_hooks.store.runs import read_outcome, run_dir

_LOOKED_AT = 20
_SAMPLE = 5


def _recent_seconds(repo: Repo, test: str | None = None) -> list[float]:
    """Shortest first. Only runs of one test command count: `test`, or else the latest."""
    names: list[str] = []
    with suppress(OSError):
        names = sorted(os.listdir(run_dir(repo, "")), reverse=True)[:_LOOKED_AT]
    receipts = [found for name in names if (found := read_outcome(repo, name)) and found.get("test_rc") is not None]
    same = [receipt for receipt in receipts if receipt.get("test") == (test or receipts[0].get("test"))]
    return sorted(receipt["seconds"] for receipt in same[:_SAMPLE])


def expected_seconds(repo: Repo, jobs: Sequence[Job]) -> float | None:
    """None if no earlier run tells."""
    recent = _recent_seconds(repo) if jobs else [0]
    return round(recent[len(recent) // 2] * len(jobs), 1) if recent else None


def least_seconds(repo: Repo, jobs: Sequence[Job], test: str | None) -> float:
    """At the best recent pace, and with a job that has begun taken as done unless it is the only one."""
    return min(_recent_seconds(repo, test), default=0) * max(1, sum(not job.tries for job in jobs))
