from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.options import open_worktree
from spike_hooks.git.operations import current_branch
from spike_hooks.render.output import answer
from spike_hooks.render.spike import clock_line, spike_json
from spike_hooks.spike.attempts import next_attempt


def configure(_parser: ArgumentParser) -> None:
    """No arguments of its own."""


def run(options: Namespace) -> int:
    repo = open_worktree()
    spike, ref = next_attempt(repo)
    place = f"{spike.rules.base[:10]}, on {current_branch(repo) or 'a detached HEAD'}"
    lines = [f"The work is kept under {ref}", f"The tree is back at {place}", clock_line(spike)]
    answer(options.json, {**spike_json(spike), "ref": ref}, lines)
    return EXIT_OK
