from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.options import open_worktree
from spike_hooks.render.output import answer
from spike_hooks.render.spike import clock_line, spike_json
from spike_hooks.spike.attempts import stop_spike


def configure(_parser: ArgumentParser) -> None:
    """No arguments of its own."""


def run(options: Namespace) -> int:
    spike = stop_spike(open_worktree())
    answer(options.json, spike_json(spike), [clock_line(spike)])
    return EXIT_OK
