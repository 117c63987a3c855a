"""Which receipts of a spike count. That is settled when the work is handed in, not when its tests finish."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from spike_hooks.errors import SpikeError
from spike_hooks.git.operations import is_ancestor, is_rebasing
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import working_tree
from spike_hooks.invocation import suggest
from spike_hooks.model import Attempt
from spike_hooks.spike.reset import keep_and_reset
from spike_hooks.store.files import lock, worktree_dir
from spike_hooks.store.queue import Job
from spike_hooks.store.spikes import Rules, Spike, current_spike, save_progress


@contextmanager
def updating_spike(repo: Repo) -> Iterator[Spike | None]:
    with lock(worktree_dir(repo) / "spike.lock"):
        yield current_spike(repo)


@contextmanager
def required_spike(repo: Repo) -> Iterator[Spike]:
    with updating_spike(repo) as spike:
        if spike is None:
            raise SpikeError(f"there is no spike in this worktree; `{suggest('start')}` begins one")
        yield spike


def awaits_attempt(spike: Spike | None) -> bool:
    return spike is not None and spike.is_running and spike.is_open and not spike.unattended


def new_attempt(rules: Rules, number: int, why_not: str | None = None) -> Attempt:
    copied = (rules.label, rules.attempts, rules.judge, rules.hypothesis, rules.task, tuple(rules.replaces))
    return Attempt(rules.id, number, why_not is None, why_not, *copied, agent=rules.agent or None)


def _why_not_counted(spike: Spike, test: str | None = None, is_repeat: bool = False) -> str | None:
    if not spike.seconds_left:
        return "past the clock"
    if is_repeat:
        return "a retry"
    if spike.is_open and not spike.attempts_left:
        return "past the budget"
    if test not in (None, spike.rules.test):
        return "another test command"
    return None


def _after_claim(spike: Spike, job: Job) -> Spike:
    return spike._replace(used=spike.used + spike.is_open, is_open=False, steps=spike.steps + 1, tree=job.tree)


def _claim(repo: Repo, spike: Spike, job: Job, is_repeat: bool) -> Job:
    rules = spike.rules
    why_not = _why_not_counted(spike, job.test, is_repeat)
    if why_not is None:
        spike = _after_claim(spike, job)
        save_progress(repo, spike)
    attempt = new_attempt(rules, spike.used, why_not)
    if attempt.counted:
        seconds = round(time.time() - (spike.began or rules.started), 2)
        attempt = attempt._replace(step=spike.steps, agent_seconds=seconds)
        job = job._replace(bases=(rules.base,))
    return job._replace(attempt=attempt, test=rules.test if job.test is None and spike.seconds_left else job.test)


@contextmanager
def as_attempt(repo: Repo, job: Job, is_repeat: bool = False) -> Iterator[Job]:
    """`job` with its place in this worktree's spike, if there is one. A job that ends in an error gives it back."""
    before = None if repo.is_read_only else current_spike(repo)
    if before and not before.unattended and not (job.commit and is_ancestor(repo, job.commit, before.rules.base)):
        with updating_spike(repo) as before:
            job = _claim(repo, before, job, is_repeat) if before else job
    try:
        yield job
    except Exception:
        if before and job.attempt and job.attempt.counted:
            with updating_spike(repo) as spike:
                if spike == _after_claim(before, job):
                    save_progress(repo, before)
        raise


def unjudged_work(repo: Repo) -> str | None:
    """The working tree, if it belongs to an attempt and has no receipt yet. Giving up leaves the base's tree."""
    with required_spike(repo) as spike:
        if spike.unattended:
            raise SpikeError(f"this spike is played by `{suggest('run --agent CMD')}`, which leaves your tree alone")
        if _why_not_counted(spike):
            return None
        if is_rebasing(repo):
            raise SpikeError("a rebase is under way; finish or abort it first")
        tree = working_tree(repo)
        return None if tree == spike.tree else tree


def next_attempt(repo: Repo) -> tuple[Spike, str]:
    """Close the attempt, and return the tree to the base. Returns the spike and the ref that keeps the work."""
    with required_spike(repo) as spike:
        ref = keep_and_reset(repo, spike)
        spike = spike._replace(is_open=True, began=time.time(), steps=0, tree=None)
        save_progress(repo, spike)
    return spike, ref


def stop_spike(repo: Repo) -> Spike:
    with required_spike(repo) as spike:
        spike = spike._replace(stopped=True)
        save_progress(repo, spike)
    return spike
