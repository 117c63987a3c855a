"""Runs inside the project's Python: whether code reaches beyond its own folders. An empty filter can mean "all"."""

# This is copied beside a checkout, and the project's Python may be as old as 3.8.
from __future__ import annotations

import os
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from traceback import walk_stack
from typing import Any
from weakref import WeakSet

_REACHING = {
    *("subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"),
    *("os.kill", "os.killpg", "socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg"),
}
_READING = {"open", "os.listdir", "os.scandir"}
# With the number of paths that each one's arguments start with.
_WRITING = {
    **dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.truncate", "os.chmod", "os.chown", "os.utime"), 1),
    **dict.fromkeys(("shutil.rmtree", "sqlite3.connect"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink", "shutil.move"), 2),
}
_HEARD = {*_REACHING, *_READING, *_WRITING}
# These connect, or start a process, without Python's knowledge.
_UNHEARD = {
    *("psycopg", "psycopg2", "MySQLdb", "_mysql_connector", "mariadb", "pyodbc", "pymssql", "oracledb", "cx_Oracle"),
    *("apsw", "duckdb", "lmdb", "grpc", "zmq", "pycurl", "confluent_kafka", "_ldap"),
    *("multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver"),
}
_SYSTEM = ("/usr", "/etc", "/dev", "/proc", "/sys", "/System", "/private/etc", "/private/var/db/timezone")


def _folders(*paths: str) -> tuple[str, ...]:
    return tuple(os.path.realpath(path).rstrip(os.sep) + os.sep for path in paths)


def _is_within(function: str) -> bool:
    return any(frame.f_code.co_name == function for frame, _ in walk_stack(sys._getframe()))


class Outside:
    """Calls `on_reach` just before any code does."""

    def __init__(self, folder: str, scratch: str, on_reach: Callable[[], None]) -> None:
        self._own = _folders(folder, os.devnull)
        # Unconfined, the temporary folder is the one that holds the user's files too.
        if not self._is_in(os.environ.get("TMPDIR", "/tmp"), self._own):
            os.environ["TMPDIR"], tempfile.tempdir = tempfile.mkdtemp(dir=scratch), None
        packages = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
        self._readable = self._own + _folders(*_SYSTEM, *packages, os.path.dirname(os.__file__))
        self._waking: WeakSet[Any] = WeakSet()  # the pair of sockets with which each loop of asyncio wakes itself
        self._inherited = set(self._held())

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _HEARD and self._reaches(event, arguments):
                on_reach()
            elif event == "socket.__new__" and _is_within("_make_self_pipe"):
                self._waking.add(arguments[0])

        sys.addaudithook(audit)

    def is_held(self) -> bool:
        """Whether this process has a connection, a file to write, or a thread that a fork would lose."""
        has_threads = len(sys._current_frames()) > 1
        return has_threads or not _UNHEARD.isdisjoint(sys.modules) or not self._inherited.issuperset(self._held())

    def _held(self) -> list[tuple[int, int]]:
        found = []
        for descriptor in set(os.listdir("/dev/fd")) - {str(it.fileno()) for it in self._waking}:
            with suppress(OSError):
                status = os.fstat(int(descriptor))
                is_file = stat.S_ISREG(status.st_mode) and status.st_nlink
                if stat.S_ISSOCK(status.st_mode) or (is_file and not self._is_in(f"/dev/fd/{descriptor}", self._own)):
                    found.append((status.st_dev, status.st_ino))
        return found

    def _reaches(self, event: str, arguments: tuple[Any, ...]) -> bool:
        if event in _REACHING:
            return True
        # An import looks in every folder on the path, and keeps bytecode beside what it loads.
        caller = sys._getframe(1).f_back  # None as Python opens its script
        if caller and caller.f_code.co_filename.startswith("<frozen importlib"):
            return False
        is_read = event in _READING and not (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        paths = [path for path in arguments[: _WRITING.get(event, 1)] if isinstance(path, (str, bytes, os.PathLike))]
        return not all(self._is_in(path, self._readable if is_read else self._own) for path in paths)

    @staticmethod
    def _is_in(path: Any, folders: tuple[str, ...]) -> bool:
        name = os.fsdecode(path).replace("\0", "")
        name = name[len("file:") :] if name.startswith("file:") else name  # as SQLite may name a database
        return (os.path.realpath(name) + os.sep).startswith(folders)
