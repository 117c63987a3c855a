"""Asks a Python about the standard library, and remembers its answers."""

import os
import re
import sys

from spike_hooks.git.repo import Repo
from spike_hooks.names.python.interpreters import OURS, Interpreter
from spike_hooks.names.python.tree import Tree
from spike_hooks.store.cache import Cache

_FORMAT = 2
_QUERY = os.path.join(os.path.dirname(__file__), "stdlib_query.py")
_AT_ROOT = "<any>.py"
# Names that exist only on some platforms, in some builds or at some times, so our own Python cannot tell.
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
    """That of the Python which a tree's project uses, if it is at hand, and else ours."""

    def __init__(self, repo: Repo, tree: Tree) -> None:
        self._tree = tree
        self._cache = Cache(repo, "python-stdlib", _FORMAT, keep=500)
        self._answers: dict[str, list[str] | None] = {}

    def interpreter(self, path: str) -> Interpreter:
        interpreters = self._tree.interpreters
        return interpreters.find(interpreters.versions(self._tree, path).used) or OURS

    def _ask(self, python: Interpreter, *question: str) -> list[str] | None:
        line = " ".join(question)
        key = f"{sys.version if python == OURS else python} {line}"
        if key not in self._answers:
            answer = self._cache.get(key)
            if answer is None:
                answer = self._tree.interpreters.ask(python, (_QUERY,), line.encode())
                if answer is not None:
                    self._cache.put(key, answer or b" ")
            self._answers[key] = None if answer in (None, b"?") else (answer or b"").decode().split()
        return self._answers[key]

    def missing(self, path: str, parts: tuple[str, ...], module_size: int) -> tuple[int, list[str]] | None:
        """For a file: the position of the first part that does not exist, with the names that exist in its place."""
        if len(parts) == 1:
            return None
        python, loaded = self.interpreter(path), sys.modules.get(parts[0])
        if python == OURS and len(parts) == 2 and module_size == 1 and loaded and parts[1] in vars(loaded):
            return None
        answer = self._ask(python, "missing", str(module_size), *parts)
        if not answer or re.fullmatch(_VARIABLE, ".".join(parts[: int(answer[0]) + 1])):
            return None
        return int(answer[0]), answer[1:]

    def exports(self, module: str) -> list[str] | None:
        """What a star import brings; None if the module cannot be loaded here."""
        return self._ask(self.interpreter(_AT_ROOT), "exports", module)

    def members(self, parts: tuple[str, ...]) -> list[str] | None:
        """What a class may give its subclasses; None if that is unknown."""
        return self._ask(self.interpreter(_AT_ROOT), "members", *parts)
