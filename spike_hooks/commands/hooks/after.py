"""post-commit, post-merge, post-rewrite and post-checkout. Git has done its work by then, so none can stop it."""

import time

from spike_hooks.commands.jobs import catch_up, queue_commit, withdraw
from spike_hooks.errors import PolicyError
from spike_hooks.gate.clone_state import CloneState, trusted_policy
from spike_hooks.git.operations import NOTES_REF, is_rebasing, is_stopped_at_pick, rebase_bases, rebase_rewrites, reflog
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import suggest, under_framework
from spike_hooks.local.snapshot import clone_state, ensure_snapshot, last_known_state, refresh_snapshot
from spike_hooks.local.worktree import lost_snapshot
from spike_hooks.receipts import worker
from spike_hooks.render.output import tell, warn
from spike_hooks.render.receipt import receipt_lines
from spike_hooks.store import queue, runs
from spike_hooks.store.snapshot import read_mark


def _carry_notes(repo: Repo, rewrites: list[tuple[str, str]]) -> None:
    if rewrites and repo.lookup(NOTES_REF):
        from spike_hooks.store.ledger import carry_notes

        carry_notes(repo, rewrites)


def _after_plain_commit(repo: Repo, head: str) -> tuple[str, ...]:
    match reflog(repo, 2, "HEAD"):
        case [latest, previous] if latest.is_amend and previous.commit != head:
            withdraw(repo, previous.commit)
            _carry_notes(repo, [(previous.commit, head)])
    return repo.parents(head)


def _after_merge(repo: Repo, head: str) -> tuple[str, ...] | None:
    parents = repo.parents(head)
    is_fast_forward = any("Fast-forward" in entry.subject.rpartition(": ")[2] for entry in reflog(repo, 1, "HEAD"))
    return parents if len(parents) > 1 and not is_fast_forward else None


def _after_rebase(repo: Repo, head: str) -> tuple[str, ...] | None:
    _carry_notes(repo, rebase_rewrites(repo))
    bases = rebase_bases(repo)
    return None if bases == (head,) else bases


def _bases_to_judge_against(repo: Repo, stage: str, arguments: list[str], head: str) -> tuple[str, ...] | None:
    """None if this event earns no receipt."""
    if stage == "post-commit":
        return _after_plain_commit(repo, head)
    if stage == "post-merge":
        return None if arguments[:1] == ["1"] else _after_merge(repo, head)  # 1: a squash, with no commit yet
    return _after_rebase(repo, head)


def _seconds_to_wait(repo: Repo, state: CloneState, job: queue.Job) -> float:
    # The framework holds the user's unstaged edits for as long as a hook runs.
    if under_framework():
        return 0
    try:
        return trusted_policy(repo, state, job.bases, job.tree).wait
    except PolicyError:
        return 0


def _report(repo: Repo, job: queue.Job) -> None:
    receipt = None if queue.is_pending(repo, job.run) else runs.read_outcome(repo, job.run)
    if receipt is None:
        warn(f"the tests run in the background; `{suggest('log --wait')}` gives the verdict")
        return
    runs.terminal_inbox(repo).discard(job.run)
    tell(*receipt_lines(receipt))


def after_commit(stage: str, arguments: list[str]) -> None:
    started = time.monotonic()
    if stage == "post-rewrite" and arguments[:1] != ["rebase"]:
        return  # post-commit has dealt with an amend.
    repo = Repo.discover()
    head = repo.commit("HEAD")
    if stage != "post-rewrite" and is_rebasing(repo):
        # The rebase earns one receipt when it ends, which also covers a pick that was finished by hand.
        if not any(entry.created_by for entry in reflog(repo, 1, "HEAD")):
            return
        if is_stopped_at_pick(repo):
            queue.settle(repo, head, None)
            return
    if read_mark(repo) is None:
        ensure_snapshot(repo)
    state = clone_state(repo)
    bases = _bases_to_judge_against(repo, stage, arguments, head)
    catch_up(repo)
    job = None if bases is None else queue_commit(repo, head, bases)
    if job:
        worker.start(repo)
    refresh_snapshot(repo, state, head)
    if job:
        worker.wait_until(repo, job.run, started + _seconds_to_wait(repo, state, job))
        _report(repo, job)


def after_checkout(arguments: list[str]) -> None:
    if arguments[2:] == ["0"]:
        return  # Files were checked out, and HEAD did not move.
    repo = Repo.discover()
    if (mark := read_mark(repo)) is None:
        ensure_snapshot(repo)
    elif refresh_snapshot(repo, last_known_state(repo, mark), repo.head()) is None:
        warn(lost_snapshot(repo).message)
    if under_framework():
        worker.revive(repo)  # The framework would swallow any news.
    else:
        catch_up(repo)
