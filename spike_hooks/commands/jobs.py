"""Describing the receipt that a piece of work is owed, and handing it to the worker once."""

import os
from contextlib import AbstractContextManager, nullcontext
from itertools import takewhile

from spike_hooks.errors import SpikeError
from spike_hooks.git.operations import current_branch, setting_is_false
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import under_framework
from spike_hooks.model import GateResult
from spike_hooks.policy import Policy
from spike_hooks.receipts import worker
from spike_hooks.receipts.backlog import least_seconds
from spike_hooks.render.output import tell, warn
from spike_hooks.store import queue
from spike_hooks.store.runs import new_id, terminal_inbox
from spike_hooks.store.spikes import current_spike


def parse_tokens(text: str, origin: str) -> int | None:
    digits = text.strip()
    if not digits:
        return None
    if not digits.isdecimal() or len(digits) > 15:
        raise SpikeError(f"{origin} must be a whole number of tokens, not '{text}'")
    return int(digits)


def tokens_from_environment() -> int | None:
    return parse_tokens(os.environ.get("SPIKE_TOKENS", ""), "SPIKE_TOKENS")


def new_job(repo: Repo, bases: tuple[str, ...], tree: str, commit: str | None, tokens: int | None) -> queue.Job:
    """Its label is empty unless the user gave one; `labelled` fills it once a spike has had its say."""
    label = os.environ.get("SPIKE_LABEL", "")
    return queue.Job(new_id(), str(repo.root), bases, tree, commit, label, tokens, worker.detached_environment(repo))


def labelled(repo: Repo, job: queue.Job) -> queue.Job:
    return job._replace(label=job.label or (job.attempt.label if job.attempt else current_branch(repo) or "HEAD"))


def is_paused(repo: Repo) -> bool:
    return setting_is_false(repo, "spike.guard")


def _tokens() -> int | None:
    try:
        return tokens_from_environment()
    except SpikeError as error:
        warn(f"{error}; recording none")
        return None


def _queue(repo: Repo, job: queue.Job) -> queue.Job:
    claim: AbstractContextManager[queue.Job] = nullcontext(job)
    if current_spike(repo):
        from spike_hooks.spike.attempts import as_attempt

        claim = as_attempt(repo, job)
    with claim as job:
        job = labelled(repo, job)
        queue.save_job(repo, job)
    return job


def _spike_awaits_attempt(repo: Repo) -> bool:
    from spike_hooks.spike.attempts import awaits_attempt

    return awaits_attempt(current_spike(repo))


def queue_commit(repo: Repo, commit: str, bases: tuple[str, ...]) -> queue.Job | None:
    """Queue a commit's receipt, unless the plain or the framework copy of this hook did so already."""
    # Two attempts within one second can be the very same commit.
    if queue.has_receipt(repo, commit) and not _spike_awaits_attempt(repo):
        return None
    if is_paused(repo):
        queue.settle(repo, commit, None)
        warn("no receipt: test runs are paused here (`git config --unset spike.guard` resumes them)")
        return None
    return _queue(repo, new_job(repo, bases, repo.tree_of(commit), commit, _tokens()))


def queue_stopped_commit(repo: Repo, bases: tuple[str, ...], result: GateResult) -> None:
    """In a spike, a commit that the gate stopped is an attempt too."""
    if current_spike(repo) is None:
        return
    # The framework runs a plain hook first, and goes on to its own even when that one has stopped the commit.
    if under_framework() and any(job.stopped_by and job.tree == result.tree for job in queue.pending_jobs(repo)):
        return
    job = new_job(repo, bases, result.tree, None, _tokens())._replace(stopped_by=result.findings)
    job = _queue(repo, job._replace(test="") if is_paused(repo) else job)
    worker.start(repo)
    if job.attempt and job.attempt.counted:
        warn(f"this was attempt {job.attempt.number} of the spike, and it is lost unless later work in it is accepted")


def withdraw(repo: Repo, replaced: str) -> None:
    """Drop the queued receipt of a commit that an amend has replaced. A spike keeps every one."""
    for job in queue.pending_jobs(repo):
        if job.commit == replaced and job.attempt is None and not job.tries:
            queue.remove_job(repo, job.run)


def seconds_worth_waiting(repo: Repo, job: queue.Job, policy: Policy) -> float:
    """The policy's `wait`, or 0 if earlier runs, or the one under way, show that the verdict cannot come within it."""
    if queue.longest_wait(repo) >= policy.wait:
        return 0
    ahead = takewhile(lambda other: other.run != job.run, queue.pending_jobs(repo))
    return policy.wait if least_seconds(repo, [*ahead, job], policy.test) <= policy.wait else 0


def catch_up(repo: Repo) -> None:
    """Mention verdicts that arrived when nobody was waiting, and replace a worker that died."""
    for receipt in terminal_inbox(repo).take():
        from spike_hooks.render.receipt import receipt_lines

        tell(*receipt_lines(receipt, lead="about an earlier commit: "))
    worker.revive(repo)
