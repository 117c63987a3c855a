from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.options import open_worktree
from spike_hooks.errors import SpikeError
from spike_hooks.install.setup import Wishes, install
from spike_hooks.invocation import AGENTS
from spike_hooks.model import SCHEMA
from spike_hooks.render.output import answer
from spike_hooks.render.setup import installed_lines


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--test", metavar="CMD", help='the test command (default: detected); "" for the gate alone')
    runner = parser.add_mutually_exclusive_group()
    for name, summary in (("plain", "write plain git hooks only"), ("pre-commit", "run the gate through pre-commit")):
        runner.add_argument(f"--{name}", dest="runner", action="store_const", const=name, help=summary)
    parser.add_argument("--repo", metavar="URL", help="where pre-commit installs spike-hooks from")
    parser.add_argument("--rev", metavar="REV", help="the revision of --repo")
    parser.add_argument("--agent", action="append", choices=AGENTS, help="also add this agent's end-of-turn hook")


def run(options: Namespace) -> int:
    if bool(options.repo) != bool(options.rev):
        raise SpikeError("--repo and --rev go together; give both")
    if options.repo and options.runner == "plain":
        raise SpikeError("--repo is for pre-commit, so it cannot go with --plain")
    source = (options.repo, options.rev) if options.repo else None
    wishes = Wishes(options.test, "pre-commit" if source else options.runner, source, options.agent or ())
    installed = install(open_worktree(), wishes)
    answer(options.json, {"schema": SCHEMA, **installed._asdict()}, installed_lines(installed))
    return EXIT_OK
