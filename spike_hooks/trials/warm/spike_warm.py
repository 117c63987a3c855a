"""Runs inside the project's Python: pauses the test runner, and lets a fork of it go on for each trial.

An early pause comes before anything of the project is imported. A late one comes when the tests are collected.
"""

# This is copied beside a checkout, and the project's Python may be as old as 3.8.
from __future__ import annotations

import atexit
import gc
import importlib
import json
import os
import resource
import signal
import stat
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spike_hooks.trials.runners.python.spike_run import Run
    from spike_hooks.trials.warm.spike_swap import Loaded
else:
    from spike_swap import Loaded

PLUGIN = "spike_warm_pytest"
_NO_TESTS = {"tests": [], "files": [], "stop_at_failure": False}

pause: Pause | None = None


def install(run: Run) -> None:
    global pause
    # A launcher may first ask Python about itself, with -c.
    if sys.argv[0] != "-c":
        pause = Pause(run, **json.loads(os.environ.pop("SPIKE_WARM")))


class Pause:
    def __init__(self, run: Run, folder: str, is_late: bool) -> None:
        self.run = run
        self.status: int | None = None  # the exit code, once the runner has said it
        self._requests = open(os.path.join(folder, "requests"), "rb")  # noqa: SIM115
        self._replies = open(os.path.join(folder, "replies"), "wb", buffering=0)  # noqa: SIM115
        with open(os.path.join(folder, "output"), "wb") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        self._own_files = _open_files()
        self._usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        self._trial = 0  # the id of a fork's own process
        os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, (os.environ.get("PYTEST_PLUGINS"), PLUGIN)))
        run.when_collected = self.late
        atexit.register(self._end)
        self._loaded = Loaded(run.checkout) if is_late else None

    def early(self) -> None:
        """Returns in each fork, which may find any tree in the checkout."""
        if self._loaded:
            return
        files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
        if not self._can_fork() or any(self.run.relative(os.path.realpath(file)) for file in files if file):
            os._exit(0)
        if not self._serve():
            os._exit(0)
        importlib.invalidate_caches()
        # This tree may have a module that would have hidden one which we have imported.
        folders = [entry for entry in sys.path if self.run.relative(f"{os.path.abspath(entry)}/.")]
        names = {name for folder in filter(os.path.isdir, folders) for name in os.listdir(folder)}
        if any(name != "__main__" and {name, f"{name}.py"} & names for name in sys.modules):
            os._exit(0)
        self.run.write("faithful")
        self.run.begin_edges()

    def late(self, is_sound: bool) -> None:
        """Returns in each fork, and at last here too, with no test to run, so that the runner cleans up."""
        loaded, self.run.when_collected = self._loaded, None
        if not loaded:
            return
        self.run.only = _NO_TESTS
        if not (loaded.finish() and is_sound and self._can_fork() and not self._had_child()):
            return
        # Python seeds a fork anew, but the project may have chosen the seed.
        random = sys.modules.get("random")
        chance = random and random.getstate()
        if request := self._serve():
            if random:
                random.setstate(chance)
            if not all(loaded.swap(path, source) for path, source in request["sources"].items()):
                self.run.write("declined")
                os._exit(0)

    def _can_fork(self) -> bool:
        """A fork has no other threads, and would share each open file and connection with the next."""
        return len(os.listdir("/proc/self/task")) == 1 and _open_files() <= self._own_files and not _has_child()

    def _had_child(self) -> bool:
        return _has_child() or resource.getrusage(resource.RUSAGE_CHILDREN) != self._usage

    def _serve(self) -> dict[str, Any] | None:
        """Returns the request in each fork, and None here when there are no more."""
        gc.freeze()  # or each fork's first collection would copy all of memory
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        self._replies.write(b"{}\n")
        for request in map(json.loads, self._requests):
            request["sources"] = {path: text.encode("latin-1") for path, text in request["sources"].items()}
            for path, source in request["sources"].items():
                assert self._loaded
                self._loaded.prepare(path, source)
            if child := os.fork():
                self._replies.write(json.dumps({"rc": _wait(child, request["timeout"])}).encode() + b"\n")
                continue
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            self._requests.close()
            self._replies.close()
            self._trial, self._usage = os.getpid(), resource.getrusage(resource.RUSAGE_CHILDREN)
            vars(self.run).update(request["settings"])
            return request  # type: ignore[no-any-return]
        return None

    def _end(self) -> None:
        if self._trial != os.getpid():
            return
        # The edits are only in memory, where another process or a reader of the file does not see them.
        if self._loaded and not self._loaded.was_bypassed and not self._had_child():
            self.run.write("faithful")
        if self.status is not None:
            # Taking every module apart would cost more than most trials.
            with suppress(OSError, ValueError):
                sys.stdout.flush()
                sys.stderr.flush()
            os._exit(self.status)


def _open_files() -> set[tuple[int, int]]:
    """But for devices, and for the nameless files in which pytest captures output."""
    found = set()
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            status = os.fstat(int(descriptor))
            if not stat.S_ISCHR(status.st_mode) and (status.st_nlink or not stat.S_ISREG(status.st_mode)):
                found.add((status.st_dev, status.st_ino))
    return found


def _has_child() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _wait(child: int, timeout: float) -> int | None:
    """Its exit code; None if it ran out of time."""
    deadline = time.monotonic() + timeout
    while not (ended := os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG)):
        if (left := deadline - time.monotonic()) <= 0:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            return None
        signal.sigtimedwait([signal.SIGCHLD], min(left, 1))
    return ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status
