from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.hooks.queueing import is_paused
from spike_hooks.commands.options import open_worktree
from spike_hooks.install.liveness import check_liveness
from spike_hooks.receipts.health import check_health
from spike_hooks.render.output import answer
from spike_hooks.render.status import Status, status_json, status_lines
from spike_hooks.store.spikes import current_spike


def configure(_parser: ArgumentParser) -> None:
    """No arguments of its own."""


def run(options: Namespace) -> int:
    repo = open_worktree()
    status = Status(check_liveness(repo), check_health(repo), is_paused(repo), current_spike(repo))
    answer(options.json, status_json(status), status_lines(status))
    return EXIT_OK
