from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.options import open_worktree
from spike_hooks.install.setup import uninstall
from spike_hooks.model import SCHEMA
from spike_hooks.render.output import answer
from spike_hooks.render.setup import uninstalled_lines


def configure(_parser: ArgumentParser) -> None:
    """No arguments of its own."""


def run(options: Namespace) -> int:
    restored = uninstall(open_worktree())
    answer(options.json, {"schema": SCHEMA, "restored": restored}, uninstalled_lines(restored))
    return EXIT_OK
