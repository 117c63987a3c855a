"""`init`, `uninstall`, `status` and `snapshot`: setting a clone up, and seeing how it is."""

from argparse import ArgumentParser, Namespace

from spike_hooks.commands import EXIT_OK
from spike_hooks.commands.jobs import is_paused
from spike_hooks.commands.options import open_worktree
from spike_hooks.errors import SpikeError
from spike_hooks.install.liveness import check_liveness
from spike_hooks.install.setup import InitOptions, install, uninstall
from spike_hooks.invocation import AGENTS
from spike_hooks.local.snapshot import ensure_snapshot
from spike_hooks.model import SCHEMA
from spike_hooks.names.python import defined_names
from spike_hooks.policy import parse_policy
from spike_hooks.receipts.health import check_health
from spike_hooks.render.output import answer, show, show_json
from spike_hooks.render.setup import Status, installed_lines, status_json, status_lines, uninstalled_lines
from spike_hooks.store.spikes import current_spike


def configure_init(parser: ArgumentParser) -> None:
    parser.add_argument("--test", metavar="CMD", help='the test command (default: detected); "" for the gate alone')
    runner = parser.add_mutually_exclusive_group()
    for name, summary in (("plain", "write plain git hooks only"), ("pre-commit", "run the gate through pre-commit")):
        runner.add_argument(f"--{name}", dest="runner", action="store_const", const=name, help=summary)
    parser.add_argument("--repo", metavar="URL", help="where pre-commit installs spike-hooks from")
    parser.add_argument("--rev", metavar="REV", help="the revision of --repo")
    parser.add_argument("--agent", action="append", choices=AGENTS, help="also add this agent's end-of-turn hook")
    shared_help = "where core.hooksPath names a shared folder, give this repository its own hooks, which run those too"
    parser.add_argument("--keep-shared-hooks", action="store_true", help=shared_help)


def run_init(options: Namespace) -> int:
    if bool(options.repo) != bool(options.rev):
        raise SpikeError("--repo and --rev go together; give both")
    if options.repo and options.runner == "plain":
        raise SpikeError("--repo is for pre-commit, so it cannot go with --plain")
    source = (options.repo, options.rev) if options.repo else None
    if source:
        options.runner = "pre-commit"
    chosen = InitOptions(options.test, options.runner, source, options.agent or (), options.keep_shared_hooks)
    installed = install(open_worktree(), chosen)
    answer(options.json, {"schema": SCHEMA, **installed._asdict()}, installed_lines(installed))
    return EXIT_OK


def run_uninstall(options: Namespace) -> int:
    restored = uninstall(open_worktree())
    answer(options.json, {"schema": SCHEMA, "restored": restored}, uninstalled_lines(restored))
    return EXIT_OK


def run_status(options: Namespace) -> int:
    repo = open_worktree()
    status = Status(check_liveness(repo), check_health(repo), is_paused(repo), current_spike(repo))
    answer(options.json, status_json(status), status_lines(status))
    return EXIT_OK


def run_snapshot(options: Namespace) -> int:
    repo = open_worktree()
    snapshot = ensure_snapshot(repo)
    policy = parse_policy(None if snapshot.policy is None else snapshot.policy.encode(errors="surrogateescape"))
    if options.json:
        names = defined_names(repo, snapshot.tree, policy)
        show_json({"schema": SCHEMA, **snapshot._asdict(), "policy": policy, "names": names})
    else:
        subject = snapshot.commit[:10] if snapshot.commit else "an empty repository"
        show([f"snapshot of {subject}, with {len(snapshot.harness)} harness files and settings"])
    return EXIT_OK
