"""The worker: a detached process that works off the queue, one job at a time."""

import os
import time
from contextlib import suppress
from pathlib import Path

from spike_hooks.checkout.disposable import remove_leftovers
from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.local.snapshot import prepare_next_commit
from spike_hooks.receipts.record import process_queued, worktree_of
from spike_hooks.store.files import lock, shared_dir
from spike_hooks.store.queue import Job, pending_jobs, remove_job, save_job

# `is_running` holds the lock for a moment, so a new worker that finds it taken tries again.
_LOCK_TRIES = 3
_LOCK_SECONDS = 0.1


def work(git_dir: Path) -> None:
    """Process jobs until none is left. A job stays queued until it is done, so a dead worker loses nothing."""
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
            _prepare(clone, jobs[-1])  # Another worker has the queue.
            return
        try:
            with lock(shared_dir(clone) / "worker.lock", wait=False):
                _drain(clone)
        except BlockingIOError:
            tries += 1
            time.sleep(_LOCK_SECONDS)
        except (SpikeError, OSError):
            if os.getcwd() == place:
                raise


def _drain(clone: Repo) -> None:
    remove_leftovers(clone)
    while jobs := pending_jobs(clone):
        job = jobs[0]._replace(tries=jobs[0].tries + 1)
        save_job(clone, job)
        _prepare(clone, job)
        process_queued(clone, job)
        remove_job(clone, job.run)


def _prepare(clone: Repo, job: Job) -> None:
    # What fails here, the receipt or the next gate meets again, and reports.
    with suppress(Exception):
        repo = worktree_of(clone, job)
        if job.commit and job.commit == repo.head():
            prepare_next_commit(repo, job.commit)
