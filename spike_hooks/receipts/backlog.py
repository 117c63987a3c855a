"""How long the queued receipts will take, going by the latest ones that ran tests."""

import os
from collections.abc import Sequence
from contextlib import suppress

from spike_hooks.git.repo import Repo
from spike_hooks.model import Json
from spike_hooks.store.queue import Job
from spike_hooks.store.runs import read_outcome, read_verdict, run_dir

_LOOKED_AT = 20
_SAMPLE = 5


def _recent(repo: Repo, test: str | None = None) -> list[Json]:
    """Only receipts of one test command count: `test`, or else the latest."""
    names: list[str] = []
    with suppress(OSError):
        names = sorted(os.listdir(run_dir(repo, "")), reverse=True)[:_LOOKED_AT]
    receipts = [found for name in names if (found := read_outcome(repo, name)) and found.get("test_rc") is not None]
    return [receipt for receipt in receipts if receipt.get("test") == (test or receipts[0].get("test"))][:_SAMPLE]


def seconds_to_verdict(repo: Repo, receipt: Json) -> float:
    return float((read_verdict(repo, receipt["run"]) or receipt)["seconds"])


def expected_seconds(repo: Repo, jobs: Sequence[Job]) -> float | None:
    """None if no earlier run tells."""
    recent = sorted(receipt["seconds"] for receipt in _recent(repo)) if jobs else [0]
    return round(recent[len(recent) // 2] * len(jobs), 1) if recent else None


def least_seconds(repo: Repo, jobs: Sequence[Job], test: str | None) -> float:
    """To the last verdict, at the best recent pace. A job that has begun is taken as done unless it is the only one."""
    best = min((seconds_to_verdict(repo, receipt) for receipt in _recent(repo, test)), default=0)
    return best * max(1, sum(not job.tries for job in jobs))
