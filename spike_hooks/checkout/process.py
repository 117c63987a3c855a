"""Commands that cannot outlive their limits, or us, and what is kept of their output."""

import marshal
import os
import re
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from spike_hooks.store.files import write_atomically
from spike_hooks.store.secrets import masked, secrets_in

OUTPUT_BYTES = 64 * 1024 * 1024  # of one command, held in memory for its runner to read
LOG_BYTES = 1024 * 1024
MOST_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)"
_CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_GAP_NOTE_BYTES = 64

_SUPERVISOR = (sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py")))
_POLL_SECONDS = 0.05
_SECONDS_TO_END = 30
_stopping = threading.Event()
_is_stuck: ContextVar[Callable[[], bool]] = ContextVar("is_stuck", default=bool)


class Finished(NamedTuple):
    rc: int | None  # None: it ran out of time or memory
    seconds: float
    output: str  # stdout and stderr together
    memory: int = 0  # the most bytes that its processes were seen to hold at once
    is_over_cap: bool = False


class CappedBytes:
    """The start and the end of a stream, `limit` bytes in all."""

    def __init__(self, limit: int) -> None:
        self._head_size = limit // 4
        self._limit = limit
        self._kept = bytearray()
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if len(self._kept) > 2 * self._limit:
            self._trim()

    def _trim(self) -> None:
        excess = max(len(self._kept) - self._limit, 0)
        del self._kept[self._head_size : self._head_size + excess]
        self._dropped += excess

    def text(self) -> str:
        self._trim()
        gap = f"\n[... {self._dropped} bytes left out ...]\n".encode() if self._dropped else b""
        return (self._kept[: self._head_size] + gap + self._kept[self._head_size :]).decode(errors="replace")


def stop_all() -> None:
    """Make `run_command` raise KeyboardInterrupt in every thread, now and from now on."""
    _stopping.set()


@contextmanager
def stopped_when(is_stuck: Callable[[], bool]) -> Iterator[None]:
    """Meanwhile, a command that this thread runs is out of time as soon as `is_stuck` says so."""
    token = _is_stuck.set(is_stuck)
    try:
        yield
    finally:
        _is_stuck.reset(token)


def run_command(
    argv: Sequence[str],
    cwd: Path,
    environment: Mapping[str, str],
    timeout: float,
    cap: int = MOST_MEMORY,
    ruleset: int | None = None,
) -> Finished:
    """Run a program within `cap` bytes and a Landlock `ruleset`, and end all that it started. Not found is rc 127."""
    started = time.monotonic()
    request = ([*map(os.fspath, argv)], os.path.abspath(cwd), dict(environment), ruleset, float(timeout), cap)
    output = CappedBytes(OUTPUT_BYTES)
    # It starts from /, so that no relative search path can load a branch's code into it.
    with subprocess.Popen(
        _SUPERVISOR,
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        pass_fds=() if ruleset is None else (ruleset,),
    ) as supervisor:
        assert supervisor.stdin
        with suppress(BrokenPipeError):
            supervisor.stdin.write(marshal.dumps(request))
            supervisor.stdin.flush()
        report = _follow(supervisor, output, started + timeout + _SECONDS_TO_END)
    if supervisor.returncode:
        return Finished(-signal.SIGKILL, time.monotonic() - started, output.text() + report.decode(errors="replace"))
    rc, memory = marshal.loads(report)
    return Finished(rc, time.monotonic() - started, output.text(), memory, memory > cap)


def _follow(supervisor: subprocess.Popen[bytes], output: CappedBytes, deadline: float) -> bytes:
    """Collect output until the supervisor's report ends. The output's own end is no sign of that."""
    assert supervisor.stdout and supervisor.stderr
    report = b""
    with selectors.DefaultSelector() as selector:
        selector.register(supervisor.stdout, selectors.EVENT_READ)
        selector.register(supervisor.stderr, selectors.EVENT_READ)
        while supervisor.stderr in selector.get_map():
            if _stopping.is_set():
                raise KeyboardInterrupt
            if time.monotonic() > deadline:
                supervisor.kill()
            elif _is_stuck.get()():
                supervisor.terminate()
            for key, _ in selector.select(_POLL_SECONDS):
                # One read takes all that a pipe can hold, so nothing is lost after the exit.
                if not (chunk := os.read(key.fd, 1024 * 1024)):
                    selector.unregister(key.fileobj)
                elif key.fileobj is supervisor.stdout:
                    output.add(chunk)
                else:
                    report += chunk
    return report


def plain_text(text: str) -> str:
    """`text` without anything that a terminal would obey."""
    return re.sub(f"{_ESCAPE_SEQUENCE}|{_CONTROL_CHARACTER}", "", text)


def capped(text: str) -> str:
    """The start and the end of `text`, within the size of a log."""
    kept = CappedBytes(LOG_BYTES - _GAP_NOTE_BYTES)
    kept.add(text.encode(errors="replace"))
    return kept.text()


def write_log(path: Path, text: str, environment: Mapping[str, str]) -> None:
    """`environment` holds the secrets to leave out."""
    write_atomically(path, capped(masked(plain_text(text), secrets_in(environment))).encode())
