"""Starting the worker, and waiting for it. Any hook starts one; the lock lets one run."""

import subprocess
import time
from collections.abc import Collection

from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import OWN_ARGV, users_environment
from spike_hooks.store.files import lock, shared_dir
from spike_hooks.store.queue import is_pending, pending_jobs
from spike_hooks.store.runs import read_verdict

_POLL_SECONDS = 0.03
_LIVENESS_SECONDS = 2
_MOST_RESTARTS = 4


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


def wait_until(repo: Repo, run: str, deadline: float, for_verdict: bool = False) -> None:
    """Wait for one job, or only for its verdict, but not past `deadline` on the monotonic clock."""
    while is_pending(repo, run) and time.monotonic() + _POLL_SECONDS < deadline:
        if for_verdict and read_verdict(repo, run):
            return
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
