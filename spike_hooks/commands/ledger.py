"""Reading receipts, for `log`, `show` and `report`."""

from collections.abc import Iterable, Iterator

from spike_hooks.git.repo import Repo
from spike_hooks.model import Json
from spike_hooks.receipts import worker
from spike_hooks.render.output import plural, warn
from spike_hooks.store.ledger import Line
from spike_hooks.store.queue import Job


def sound_receipts(lines: Iterable[Line]) -> Iterator[Json]:
    for line in lines:
        if line.receipt is None:
            warn(f"warning: {line.where}: {line.problem}; line skipped")
        else:
            yield line.receipt


def await_jobs(repo: Repo, jobs: list[Job]) -> None:
    if jobs:
        warn(f"waiting for {plural(len(jobs), 'pending receipt')} ...")
        worker.wait_for(repo, [job.run for job in jobs])
