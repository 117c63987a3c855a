"""`log`, and the reading of receipts that it shares with `show` and `report`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator

from spike_hooks.commands import EXIT_OK
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import suggest
from spike_hooks.model import Json
from spike_hooks.receipts import worker
from spike_hooks.receipts.backlog import expected_seconds
from spike_hooks.render.gate import about
from spike_hooks.render.output import answer, plural, warn
from spike_hooks.render.receipt import log_line
from spike_hooks.store.ledger import Line, read_ledger
from spike_hooks.store.queue import Job, pending_jobs
from spike_hooks.store.runs import terminal_inbox


def sound_receipts(lines: Iterable[Line]) -> Iterator[Json]:
    for line in lines:
        if line.receipt is None:
            warn(f"warning: {line.where}: {line.problem}; line skipped")
        else:
            yield line.receipt


def await_jobs(repo: Repo, jobs: list[Job]) -> None:
    if jobs:
        warn(f"waiting for {plural(len(jobs), 'pending receipt')}{about(expected_seconds(repo, jobs))} ...")
        worker.wait_for(repo, [job.run for job in jobs])


def configure_log(parser: ArgumentParser) -> None:
    parser.add_argument("--wait", action="store_true", help="first wait for the pending receipts")


def run_log(options: Namespace) -> int:
    repo = Repo.discover()
    if options.wait:
        await_jobs(repo, pending_jobs(repo))
    terminal_inbox(repo).take()
    count = 0
    for receipt in sound_receipts(read_ledger(repo)):
        answer(options.json, receipt, [log_line(receipt)])
        count += 1
    if pending := pending_jobs(repo):
        backlog = f"{plural(len(pending), 'receipt')} pending{about(expected_seconds(repo, pending))}"
        warn(f"{backlog}; `{suggest('log --wait')}` waits")
    elif not count:
        warn("no receipts yet")
    return EXIT_OK
