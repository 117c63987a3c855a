"""post-checkout."""

from spike_hooks.commands.hooks.upkeep import catch_up
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import under_framework
from spike_hooks.local.snapshot import arm, last_known_state, refresh_snapshot
from spike_hooks.local.worktree import lost_snapshot
from spike_hooks.receipts.worker import revive
from spike_hooks.render.output import warn
from spike_hooks.store.snapshot import read_mark


def post_checkout(arguments: list[str]) -> None:
    if arguments[2:] == ["0"]:
        return  # Files were checked out, and HEAD did not move.
    repo = Repo.discover()
    if (mark := read_mark(repo)) is None:
        arm(repo)
    elif refresh_snapshot(repo, last_known_state(repo, mark), repo.head()) is None:
        warn(lost_snapshot(repo).message)
    if under_framework():
        revive(repo)  # The framework would swallow any news.
    else:
        catch_up(repo)
