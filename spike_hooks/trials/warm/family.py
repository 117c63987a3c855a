"""The processes of a command that stays, and holding them still.

We switch and clean the checkout with the user's rights, and a stranger's code that ran meanwhile could put a link in
our way. SIGSTOP would not do, since a process can arrange to be continued. It cannot leave a tracer's hold.
"""

import ctypes
import os
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path
from threading import Thread

_DETACH, _SEIZE, _INTERRUPT = 17, 0x4206, 0x4207
_ANY_TASK = 0x40000000  # Linux's __WALL
_SECONDS_TO_STOP = 5.0


def _ptrace(request: int, task: int) -> bool:
    return not ctypes.CDLL(None).ptrace(*map(ctypes.c_long, (request, task, 0, 0)))


def _children(task: int | None) -> list[int]:
    return [int(child) for child in Path(f"/proc/{task}/task/{task}/children").read_bytes().split()]


class Family:
    """Of the command that `thread` is running, below its supervisor. Only the thread that holds it can let it go."""

    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._held: list[int] = []
        self._processes = self._tasks().keys()

    def _tasks(self) -> dict[int, list[int]]:
        """The threads of each process; nothing if we cannot tell."""
        tasks: dict[int, list[int]] = {}
        with suppress(OSError):
            processes = [child for supervisor in _children(self._thread.native_id) for child in _children(supervisor)]
            for process in processes:  # The list grows as it is read.
                tasks[process] = [int(task) for task in os.listdir(f"/proc/{process}/task")]
                processes += [child for task in tasks[process] for child in _children(task)]
            return tasks
        return {}

    def is_unchanged(self) -> bool:
        return bool(self._processes) and self._tasks().keys() == self._processes

    def hold(self) -> bool:
        deadline, tasks = time.monotonic() + _SECONDS_TO_STOP, self._tasks()
        for task in chain.from_iterable(tasks.values()):
            if not _ptrace(_SEIZE, task):
                return False
            self._held.append(task)
            _ptrace(_INTERRUPT, task)
        for task in self._held:
            while not os.waitpid(task, os.WNOHANG | _ANY_TASK)[0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.0002)
        return bool(tasks) and self._tasks() == tasks

    def release(self) -> None:
        while self._held:
            # One that has died, or has yet to stop, is ours until we have waited for it.
            if not _ptrace(_DETACH, task := self._held.pop()):
                with suppress(ChildProcessError):
                    os.waitpid(task, _ANY_TASK)
                    _ptrace(_DETACH, task)
