"""The entry point of every hook: work out the stage, and hand over to it."""

import os
from argparse import REMAINDER, ArgumentParser, Namespace
from pathlib import Path

from spike_hooks.commands import EXIT_ERROR, EXIT_OK
from spike_hooks.errors import describe
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import HOOK_IDS, PING, skipped_hook_ids
from spike_hooks.render.output import warn


def configure_hook(parser: ArgumentParser) -> None:
    parser.add_argument("stage", choices=(*HOOK_IDS, "snapshot", "gate", "receipt", "agent", "worker"))
    parser.add_argument("arguments", nargs=REMAINDER, help="git's arguments to the hook")


def _framework_stage(hook: str) -> tuple[str, list[str]]:
    """One hook id serves several stages, and pre-commit passes git's arguments only as variables."""
    if hook == "snapshot":
        return "post-checkout", ["", "", os.environ.get("PRE_COMMIT_CHECKOUT_TYPE", "1")]
    if hook == "gate":
        return ("prepare-commit-msg" if "PRE_COMMIT_COMMIT_MSG_SOURCE" in os.environ else "pre-commit"), []
    for stage, variable in (
        ("post-merge", "PRE_COMMIT_IS_SQUASH_MERGE"),
        ("post-rewrite", "PRE_COMMIT_REWRITE_COMMAND"),
    ):
        if variable in os.environ:
            return stage, [os.environ[variable]]
    return "post-commit", []


def run_hook(options: Namespace) -> int:
    stage, arguments = options.stage, options.arguments
    if stage == "worker":
        from spike_hooks.receipts.drain import work

        work(Path(arguments[0]) if arguments else Repo.discover().common_dir)
        return EXIT_OK
    if stage == "agent":
        from spike_hooks.commands.hooks.agent import end_of_turn

        return end_of_turn(arguments[0] if arguments else "")
    if stage not in HOOK_IDS:
        stage, arguments = _framework_stage(stage)
    if HOOK_IDS[stage] in skipped_hook_ids():
        return EXIT_OK
    if os.environ.get(PING):
        warn(f"{PING} is set, so this hook only answers")
        return EXIT_ERROR
    if HOOK_IDS[stage] == "spike-gate":
        from spike_hooks.commands.hooks.gate import gate_commit

        return gate_commit(stage)
    from spike_hooks.commands.hooks.after import after_checkout, after_commit

    try:
        if stage == "post-checkout":
            after_checkout(arguments)
        else:
            after_commit(stage, arguments)
    except Exception as error:
        # Git has done its work by now, and a failing post-checkout would report it as failed.
        warn(f"{stage}: {describe(error)}")
    return EXIT_OK
