"""Which receipts of a spike count. That is settled when the work is handed in, not when its tests finish."""

from collections.abc import Iterator
from contextlib import contextmanager

from spike_hooks.errors import SpikeError
from spike_hooks.git.operations import is_ancestor
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import suggest
from spike_hooks.model import Attempt
from spike_hooks.store.files import lock, worktree_dir
from spike_hooks.store.queue import Job
from spike_hooks.store.spikes import Spike, current_spike, save_progress


@contextmanager
def updating_spike(repo: Repo) -> Iterator[Spike | None]:
    with lock(worktree_dir(repo) / "spike.lock"):
        yield current_spike(repo)


def awaits_attempt(spike: Spike | None) -> bool:
    return spike is not None and spike.is_running and spike.is_open


def _why_not_counted(spike: Spike, job: Job, is_repeat: bool) -> str | None:
    if not spike.seconds_left:
        return "past the clock"
    if is_repeat or not spike.is_open:
        return "a retry"
    if not spike.attempts_left:
        return "past the budget"
    if job.test not in (None, spike.rules.test):
        return "another test command"
    return None


def _claim(repo: Repo, spike: Spike, job: Job, is_repeat: bool) -> Job:
    rules = spike.rules
    why_not = _why_not_counted(spike, job, is_repeat)
    if why_not is None:
        spike = spike._replace(used=spike.used + 1, is_open=False)
        save_progress(repo, spike)
    copied = (rules.label, rules.attempts, rules.judge, rules.hypothesis, rules.task, tuple(rules.replaces))
    attempt = Attempt(rules.id, spike.used, why_not is None, why_not, *copied)
    return job._replace(attempt=attempt, test=rules.test if job.test is None and spike.seconds_left else job.test)


@contextmanager
def as_attempt(repo: Repo, job: Job, is_repeat: bool = False) -> Iterator[Job]:
    """`job` with its place in this worktree's spike, if there is one. A job that ends in an error gives it back."""
    spike = current_spike(repo)
    if spike and not (job.commit and is_ancestor(repo, job.commit, spike.rules.base)):
        with updating_spike(repo) as spike:
            job = _claim(repo, spike, job, is_repeat) if spike else job
    try:
        yield job
    except Exception:
        if job.attempt and job.attempt.counted:
            with updating_spike(repo) as spike:
                if spike and spike.rules.id == job.attempt.spike:
                    save_progress(repo, spike._replace(used=spike.used - 1, is_open=True))
        raise


@contextmanager
def _required_spike(repo: Repo) -> Iterator[Spike]:
    with updating_spike(repo) as spike:
        if spike is None:
            raise SpikeError(f"there is no spike in this worktree; `{suggest('start')}` begins one")
        yield spike


def next_attempt(repo: Repo) -> tuple[Spike, str]:
    """Shelve the work so far, and let the next receipt count. Returns the spike and the ref that keeps the work."""
    from spike_hooks.spike.shelve import shelve_attempt

    with _required_spike(repo) as spike:
        ref = shelve_attempt(repo, spike)
        spike = spike._replace(is_open=True)
        save_progress(repo, spike)
    return spike, ref


def stop_spike(repo: Repo) -> Spike:
    with _required_spike(repo) as spike:
        spike = spike._replace(stopped=True)
        save_progress(repo, spike)
    return spike
