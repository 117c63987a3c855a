"""The detached process that works off the queue, one job at a time. Any hook starts one; the lock lets one run."""

import os
import subprocess
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import OWN_ARGV, users_environment
from spike_hooks.store.files import lock, shared_dir
from spike_hooks.store.queue import Job, is_pending, pending_jobs, remove_job, save_job

_POLL_SECONDS = 0.03
_LIVENESS_SECONDS = 2
_MOST_RESTARTS = 4
# `is_running` holds the lock for a moment, so a new worker that finds it taken tries again.
_LOCK_TRIES = 3
_LOCK_SECONDS = 0.1


def is_running(repo: Repo) -> bool:
    try:
        with lock(shared_dir(repo) / "worker.lock", wait=False):
            return False
    except OSError as error:  # In a read-only git dir the lock cannot be opened.
        return isinstance(error, BlockingIOError)


def detached_environment(repo: Repo) -> dict[str, str]:
    """The user's environment, less what ties git to the commit that is under way."""
    return {name: value for name, value in users_environment().items() if name not in repo.local_variables}


def start(repo: Repo) -> None:
    """Start a worker if there is work. It keeps none of our streams, or a reader of git's output would wait for it."""
    if repo.is_read_only or not pending_jobs(repo):
        return
    with (shared_dir(repo) / "worker.log").open("wb") as log:
        subprocess.Popen(
            [*OWN_ARGV, "hook", "worker", repo.common_dir],
            cwd=repo.common_dir,
            env=detached_environment(repo),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def revive(repo: Repo) -> None:
    """Pick up the queue of a worker that died."""
    if pending_jobs(repo) and not is_running(repo):
        start(repo)


def work(git_dir: Path, before: Callable[[Repo, Job], None] = lambda _repo, _job: None) -> None:
    """Process jobs until none is left. A job stays queued until it is done, so a dead worker loses nothing.

    `before` gets each job and its worktree first, or only the newest job if another worker has the queue.
    """
    # The working directory follows a repository that is moved, where a path would not.
    os.chdir(git_dir)
    tries = 0
    while True:
        place = os.getcwd()
        clone = Repo.discover(environment={**os.environ, "GIT_DIR": place, "GIT_WORK_TREE": place})
        # Looking again after the release catches a job whose own worker found the lock taken and left.
        if not (jobs := pending_jobs(clone)):
            return
        if tries == _LOCK_TRIES:
            before(worktree_of(clone, jobs[-1]), jobs[-1])
            return
        try:
            with lock(shared_dir(clone) / "worker.lock", wait=False):
                _drain(clone, before)
        except BlockingIOError:
            tries += 1
            time.sleep(_LOCK_SECONDS)
        except (SpikeError, OSError):
            if os.getcwd() == place:
                raise


def _drain(clone: Repo, before: Callable[[Repo, Job], None]) -> None:
    from spike_hooks.checkout.disposable import remove_leftovers
    from spike_hooks.receipts.record import process_queued

    remove_leftovers(clone)
    while jobs := pending_jobs(clone):
        job = jobs[0]._replace(tries=jobs[0].tries + 1)
        save_job(clone, job)
        before(worktree_of(clone, job), job)
        process_queued(clone, job)
        remove_job(clone, job.run)


def worktree_of(clone: Repo, job: Job) -> Repo:
    """The worktree that a job came from or, if that was removed or moved meanwhile, the main one."""
    for folder in (Path(job.root), clone.common_dir.parent):
        with suppress(SpikeError, OSError):
            repo = Repo.discover(folder, job.environment)
            if repo.common_dir == clone.common_dir:
                return repo
    return clone


def wait_until(repo: Repo, run: str, deadline: float) -> None:
    """Wait for one job, but not past `deadline` on the monotonic clock."""
    while is_pending(repo, run) and time.monotonic() + _POLL_SECONDS < deadline:
        time.sleep(_POLL_SECONDS)


def wait_for(repo: Repo, runs: Collection[str]) -> None:
    """Wait for jobs however long they take, replacing a worker that died."""
    for run in runs:
        restarts = 0
        while is_pending(repo, run):
            if not is_running(repo):
                if repo.is_read_only:
                    raise SpikeError("no worker can start, as the git dir is read-only; use `receipt` instead")
                if restarts == _MOST_RESTARTS:
                    raise SpikeError(f"the worker keeps stopping; {shared_dir(repo) / 'worker.log'} says why")
                restarts += 1
                start(repo)
            wait_until(repo, run, time.monotonic() + _LIVENESS_SECONDS)
