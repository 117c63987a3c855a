"""Runs one command, holds it to its time and memory, and ends every process that it started.

This is a script, so that it outlives us: however we die, its stdin closes. It starts for every run, so it imports
little. A marshalled request comes on stdin, and a marshalled report leaves on stderr.
"""

import ctypes
import marshal
import os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal  # The public module loads `enum`, which would nearly double the time to start.

_IS_LINUX = sys.platform == "linux"
_POLL_SECONDS = 0.05 if _IS_LINUX else 0.5
_GRACE_SECONDS = 1.0
_PR_CAPBSET_DROP, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 24, 36, 38
_LANDLOCK_RESTRICT_SELF = 446
# Behind the fence root keeps what lets it own files, switch users and bind ports. The rest could get around Landlock.
_KEPT_CAPABILITIES = {0, 1, 3, 4, 5, 6, 7, 10}
_libc = ctypes.CDLL(None, use_errno=True)


def _prctl(option: int, value: int) -> None:
    _libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _become(argv: list[str], cwd: str, environment: dict[str, str], ruleset: int | None) -> None:
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(1, 2)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that.
        signal.signal(number, signal.SIG_DFL)
    if ruleset is not None:
        for capability in set(range(64)) - _KEPT_CAPABILITIES:
            _prctl(_PR_CAPBSET_DROP, capability)
        _prctl(_PR_SET_NO_NEW_PRIVS, 1)
        if _libc.syscall(*map(ctypes.c_long, (_LANDLOCK_RESTRICT_SELF, ruleset, 0))):
            raise OSError(f"Landlock: {os.strerror(ctypes.get_errno())}")
        os.close(ruleset)
    os.chdir(cwd)
    os.execve("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *argv], environment)


def _processes(ignored: set[str]) -> dict[int, tuple[int, int]]:
    """The parent and the resident bytes of each. `ignored` loses the ids that are free again."""
    if not _IS_LINUX:
        with os.popen("/bin/ps -axo pid=,ppid=,rss=") as listing:
            return {int(pid): (int(parent), int(size) * 1024) for pid, parent, size in map(str.split, listing)}
    names, found = set(os.listdir("/proc")), {}
    ignored &= names
    for name in filter(str.isdigit, names - ignored):
        try:
            with open(f"/proc/{name}/stat", "rb", buffering=0) as status:
                fields = status.read().rpartition(b")")[2].split()
            found[int(name)] = int(fields[1]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
        except (OSError, IndexError):
            continue
    return found


def _send(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except OSError:
        return False
    return True


class _Family:
    """Our descendants. Linux hands us the orphans; elsewhere we know those that we saw before their parent left."""

    def __init__(self) -> None:
        self._older = set(os.listdir("/proc")) if _IS_LINUX else set()
        self._sizes: dict[int, int] = {}
        self.codes: dict[int, int] = {}
        if _IS_LINUX:
            _prctl(_PR_SET_CHILD_SUBREAPER, 1)

    def measure(self) -> int:
        processes = _processes(self._older)
        members = {os.getpid(), *self._sizes}
        while children := {pid for pid, (parent, _) in processes.items() if parent in members} - members:
            members |= children
        self._sizes = {pid: processes[pid][1] for pid in members - {os.getpid()} if pid in processes}
        return sum(self._sizes.values())

    def reap(self) -> bool:
        """Whether any child is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                self.codes.setdefault(ended[0], os.waitstatus_to_exitcode(ended[1]))
        except ChildProcessError:
            return False
        return True

    def end(self) -> None:
        self._older.clear()
        while self.reap() or not _IS_LINUX:
            self.measure()
            if not [pid for pid in self._sizes if _send(pid, signal.SIGKILL)]:
                return  # What is left belongs to another user.
            time.sleep(0.002)


def _watch(family: _Family, command: int, timeout: float, cap: int, woken: int) -> tuple[int | None, int]:
    """The command's exit code, unless it was stopped, and the most memory that its processes held at once."""
    deadline, peak, is_late = time.monotonic() + timeout, 0, False
    while family.reap() and command not in family.codes and peak <= cap:
        if time.monotonic() >= deadline:
            if is_late:
                break
            _send(-command, signal.SIGTERM)
            deadline, is_late = time.monotonic() + _GRACE_SECONDS, True
        ready = select.select([0, woken], [], [], _POLL_SECONDS)[0]
        if 0 in ready or (ready and signal.SIGTERM in os.read(woken, 4096)):
            break
        peak = max(peak, family.measure())
    return None if is_late or peak > cap else family.codes.get(command), peak


def main() -> None:
    argv, cwd, environment, ruleset, timeout, cap = marshal.load(sys.stdin.buffer)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    family = _Family()
    if not (command := os.fork()):
        try:
            _become(argv, cwd, environment, ruleset)
        except Exception as error:
            os.write(2, f"{error}\n".encode(errors="replace"))
        os._exit(126)
    try:
        report = _watch(family, command, timeout, cap, woken)
    finally:
        _send(-command, signal.SIGKILL)
        family.end()
    os.write(2, marshal.dumps(report))
    os._exit(0)


if __name__ == "__main__":
    main()
