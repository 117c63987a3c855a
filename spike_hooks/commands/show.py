from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.ledger import sound_receipts
from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import suggest
from spike_hooks.model import Json
from spike_hooks.render.evidence import evidence_lines
from spike_hooks.render.output import answer
from spike_hooks.store.ledger import read_ledger
from spike_hooks.store.queue import pending_jobs
from spike_hooks.store.runs import read_evidence, terminal_inbox


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help="a run id or a commit (default: the latest receipt)")


def _find(repo: Repo, wanted: str | None) -> Json:
    commit = repo.lookup(f"{wanted}^{{commit}}") if wanted else None
    by_run = by_commit = None
    for receipt in sound_receipts(read_ledger(repo)):
        if wanted in (None, str(receipt["run"])):
            by_run = receipt
        elif commit and receipt.get("commit") == commit:
            by_commit = receipt
    if found := by_run or by_commit:
        return found
    if pending_jobs(repo):
        raise SpikeError(f"no such receipt yet; `{suggest('log --wait')}` waits for the pending ones")
    raise SpikeError(f"no receipt for '{wanted}'; `{suggest('log')}` lists them" if wanted else "no receipts yet")


def run(options: Namespace) -> int:
    repo = Repo.discover()
    receipt = _find(repo, options.run)
    terminal_inbox(repo).discard(str(receipt["run"]))
    diff, logs = read_evidence(repo, str(receipt["run"]))
    answer(options.json, {**receipt, "diff": diff, "logs": logs}, evidence_lines(receipt, diff, logs))
    return EXIT_OK
