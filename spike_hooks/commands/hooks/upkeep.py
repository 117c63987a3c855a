"""What every hook does besides its own job."""

from spike_hooks.git.repo import Repo
from spike_hooks.receipts.worker import revive
from spike_hooks.render.output import tell
from spike_hooks.render.receipt import receipt_lines
from spike_hooks.store.runs import terminal_inbox


def catch_up(repo: Repo) -> None:
    """Mention verdicts that arrived when nobody was waiting, and replace a worker that died."""
    for receipt in terminal_inbox(repo).take():
        tell(*receipt_lines(receipt, lead="about an earlier commit: "))
    revive(repo)
