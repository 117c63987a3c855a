from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.ledger import await_jobs, sound_receipts
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import suggest
from spike_hooks.render.output import answer, plural, warn
from spike_hooks.render.receipt import log_line
from spike_hooks.store.ledger import read_ledger
from spike_hooks.store.queue import pending_jobs
from spike_hooks.store.runs import terminal_inbox


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--wait", action="store_true", help="first wait for the pending receipts")


def run(options: Namespace) -> int:
    repo = Repo.discover()
    if options.wait:
        await_jobs(repo, pending_jobs(repo))
    terminal_inbox(repo).take()
    count = 0
    for receipt in sound_receipts(read_ledger(repo)):
        answer(options.json, receipt, [log_line(receipt)])
        count += 1
    if pending := pending_jobs(repo):
        warn(f"{plural(len(pending), 'receipt')} pending; `{suggest('log --wait')}` waits")
    elif not count:
        warn("no receipts yet")
    return EXIT_OK
