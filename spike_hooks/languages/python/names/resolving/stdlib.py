"""Asks the probe about the standard library, and remembers its answers."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from typing import IO, cast

from spike_hooks.git.repo import Repo
from spike_hooks.store.cache import Cache

_FORMAT = 1
# Names that exist only on some platforms, in some builds or at some times, so our own Python is no witness.
_VARIABLE = (
    r".*\._\w*|_[^_].*"
    r"|(os|posix|signal|socket|select|errno|mmap|termios|fcntl|resource|time|stat|subprocess|locale|ssl|syslog|tty"
    r"|curses|sqlite3)\.[A-Z][A-Z0-9_]+"
    r"|(socket|signal)\.\w+\.[A-Z][A-Z0-9_]+"
    r"|os\.(startfile|add_dll_directory|[gs]et_handle_inheritable|list(drives|mounts|volumes)|l?chflags|lchmod|plock"
    r"|sched_\w+|\w+xattr|posix_\w+|pidfd_open|memfd_create|eventfd\w*|timerfd_\w+|getrandom|pipe2|splice|fdatasync"
    r"|copy_file_range|[gs]etres[ug]id|waitid\w*|unshare|setns|stat_result\.\w+)"
    r"|sys\.(frozen|ps[12]|last_\w+|tracebacklimit|getwindowsversion|winver|dllhandle|getandroidapilevel|real_prefix"
    r"|pypy_\w+|gettotalrefcount|getobjects)"
    r"|select\.(kqueue|kevent|epoll|devpoll)|selectors\.\w+Selector|socket\.(fromshare|socket\.(ioctl|share))"
    r"|signal\.(sigwaitinfo|sigtimedwait|pidfd_send_signal)|resource\.prlimit|time\.pthread_getcpuclockid"
    r"|ctypes\.([wW]in\w+|[oO]le\w+|HRESULT|COMError|FormatError|GetLastError|[gs]et_last_error|Dll\w+)"
    r"|asyncio\.(Windows\w+|Proactor\w+|IocpProactor)|multiprocessing\.connection\.Pipe\w+"
    r"|builtins\.\w+|typing\.type_check_only|logging\.[A-Z]+"
)


class StandardLibrary:
    """For one thread. Close it when done."""

    def __init__(self, repo: Repo) -> None:
        self._cache = Cache(repo, "python-stdlib", _FORMAT, keep=500)
        self._answers: dict[str, list[str] | None] = {}

    @cached_property
    def _probe(self) -> "subprocess.Popen[bytes]":
        command = [sys.executable, "-I", "-S", "-B", os.path.join(os.path.dirname(__file__), "stdlib_probe.py")]
        return subprocess.Popen(
            command, cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def close(self) -> None:
        if "_probe" in vars(self):
            with suppress(BrokenPipeError), self._probe:
                pass

    def _ask(self, *question: str) -> list[str] | None:
        line = " ".join(question) + "\n"
        if line not in self._answers:
            answer = self._cache.get(sys.version + line)
            if answer is None:
                with suppress(BrokenPipeError):
                    cast(IO[bytes], self._probe.stdin).write(line.encode())
                    cast(IO[bytes], self._probe.stdin).flush()
                answer = cast(IO[bytes], self._probe.stdout).readline()
                self._cache.put(sys.version + line, answer)
            self._answers[line] = None if answer in (b"", b"?\n") else answer.decode().split()
        return self._answers[line]

    def missing(self, parts: tuple[str, ...], module_size: int) -> tuple[int, list[str]] | None:
        """The position of the first part that does not exist, with the names that exist in its place."""
        loaded = sys.modules.get(parts[0])
        if len(parts) == 1 or (len(parts) == 2 and module_size == 1 and loaded and parts[1] in vars(loaded)):
            return None
        answer = self._ask("missing", str(module_size), *parts)
        if not answer or re.fullmatch(_VARIABLE, ".".join(parts[: int(answer[0]) + 1])):
            return None
        return int(answer[0]), answer[1:]

    def exports(self, module: str) -> list[str] | None:
        """What a star import brings; None if the module cannot be loaded here."""
        return self._ask("exports", module)

    def members(self, parts: tuple[str, ...]) -> list[str] | None:
        """What a class may give its subclasses; None if that is unknown."""
        return self._ask("members", *parts)
