"""post-commit, post-merge, post-rewrite and post-checkout. Git has done its work by then, so none can stop it.

A commit waits for post-commit, so that only queues the job, and imports no more than it takes to do so.
"""

import time

from spike_hooks.commands.jobs import catch_up, queue_commit, seconds_worth_waiting, withdraw
from spike_hooks.errors import PolicyError
from spike_hooks.gate.clone_state import stored_state, trusted_policy
from spike_hooks.git.operations import NOTES_REF, is_rebasing, is_stopped_at_pick, rebase_bases, rebase_rewrites, reflog
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import suggest, under_framework
from spike_hooks.policy import Policy
from spike_hooks.receipts import worker
from spike_hooks.receipts.backlog import expected_seconds
from spike_hooks.render.gate import about
from spike_hooks.render.output import tell, warn
from spike_hooks.store import queue, runs
from spike_hooks.store.audit import read_pass
from spike_hooks.store.snapshot import Mark, read_mark


def _carry_notes(repo: Repo, rewrites: list[tuple[str, str]]) -> None:
    if rewrites and repo.lookup(NOTES_REF):
        from spike_hooks.store.ledger import carry_notes

        carry_notes(repo, rewrites)


def _after_plain_commit(repo: Repo, head: str) -> tuple[str, ...]:
    gated_on = parents = repo.parents(head)
    entries = reflog(repo, 2, "HEAD")
    match entries:
        case [latest, previous] if latest.is_amend and previous.commit != head:
            gated_on = (previous.commit,)
            withdraw(repo, previous.commit)
            _carry_notes(repo, [(previous.commit, head)])
    is_new = not queue.has_receipt(repo, head) and entries and entries[0].subject.startswith("commit")
    if is_new and read_pass(repo, gated_on, repo.tree_of(head)) is None:
        warn(f"warning: the gate did not pass this commit; if you did not skip it, `{suggest('status')}` says why")
    return parents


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


def _policy(repo: Repo, job: queue.Job) -> Policy:
    try:
        return trusted_policy(repo, stored_state(repo, read_mark(repo) or Mark()), job.bases, job.tree)
    except PolicyError:
        return Policy(wait=0)


def _report(repo: Repo, job: queue.Job, started: float) -> None:
    policy = _policy(repo, job)
    if policy.test == "" and read_pass(repo, job.bases, job.tree) is not None:
        return  # With no tests to run, the gate has said all that is worth waiting for.
    # The framework holds the user's unstaged edits for as long as a hook runs.
    wait = 0 if under_framework() else seconds_worth_waiting(repo, job, policy)
    # Only who asks for a longer wait gets the reading list too.
    worker.wait_until(repo, job.run, started + wait, for_verdict=policy.wait <= Policy().wait)
    is_pending = queue.is_pending(repo, job.run)
    receipt = (runs.read_verdict if is_pending else runs.read_outcome)(repo, job.run)
    if receipt is None:
        seconds = expected_seconds(repo, queue.pending_jobs(repo))
        warn(f"the tests run in the background{about(seconds)}; `{suggest('log --wait')}` gives the verdict")
        return
    from spike_hooks.render.receipt import receipt_lines

    runs.terminal_inbox(repo).discard(job.run)
    tell(*receipt_lines(receipt))
    if is_pending:
        warn("its reading list follows in the background")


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
        from spike_hooks.local.snapshot import ensure_snapshot

        ensure_snapshot(repo)
    bases = _bases_to_judge_against(repo, stage, arguments, head)
    catch_up(repo)
    if job := None if bases is None else queue_commit(repo, head, bases):
        worker.start(repo)
        _report(repo, job, started)
    elif stage == "post-merge":
        _follow_head(repo)  # No worker will prepare for the next commit.


def _follow_head(repo: Repo) -> None:
    from spike_hooks.local.snapshot import ensure_snapshot, refresh_snapshot
    from spike_hooks.local.worktree import lost_snapshot

    # By the stored state: a checkout should not wait while commits that the gate has not seen are judged.
    if (mark := read_mark(repo)) is None:
        ensure_snapshot(repo)
    elif refresh_snapshot(repo, stored_state(repo, mark), repo.head()) is None:
        warn(lost_snapshot(repo).message)


def after_checkout(arguments: list[str]) -> None:
    if arguments[2:] == ["0"]:
        return  # Files were checked out, and HEAD did not move.
    repo = Repo.discover()
    if read_mark(repo) is None and repo.git_dir != repo.common_dir:
        from spike_hooks.install import hooks_path, plain

        if plain.stand_in_for_husky(folder := hooks_path.hooks_dir(repo)):
            warn(f"husky is not set up in this worktree, so ours are the only hooks in {folder} until it is")
    _follow_head(repo)
    if under_framework():
        worker.revive(repo)  # The framework would swallow any news.
    else:
        catch_up(repo)
