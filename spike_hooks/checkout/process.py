"""Commands that cannot outlive their time limit, or us, and what is kept of their output."""

import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spike_hooks.store.files import write_atomically

OUTPUT_BYTES = 64 * 1024 * 1024  # of one command, held in memory for its runner to read
LOG_BYTES = 1024 * 1024
_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)"
_CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
_GAP_NOTE_BYTES = 64

# A watcher in the command's process group reads a pipe that only we hold. However we die, SIGKILL included,
# the pipe closes and the watcher ends the group. It also keeps the group's id from being given to another.
_WATCHED = """exec 3<&0 </dev/null
( (trap '' HUP INT TERM; read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & )
exec "$@" 3<&-"""
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 1.0
_stopping = threading.Event()


class Finished(NamedTuple):
    rc: int | None  # None: it ran out of time
    seconds: float
    output: str  # stdout and stderr together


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


def run_command(argv: Sequence[str], cwd: Path, environment: Mapping[str, str], timeout: float) -> Finished:
    """Run a program in a process group of its own, and end whatever is left of that group. Not found is rc 127."""
    started = time.monotonic()
    output = CappedBytes(OUTPUT_BYTES)
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHED, "sh", *argv],
        cwd=cwd,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            rc = _follow(process, output, started + timeout)
            if rc is None:
                _signal_group(process, signal.SIGTERM)
                _follow(process, output, time.monotonic() + _GRACE_SECONDS)
        finally:
            _signal_group(process, signal.SIGKILL)
    return Finished(rc, time.monotonic() - started, output.text())


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    # macOS answers EPERM for a group of zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def _follow(process: subprocess.Popen[bytes], output: CappedBytes, deadline: float) -> int | None:
    """Collect output until the process exits. The pipe's end is no sign of that: a daemon may keep it open."""
    assert process.stdout
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while time.monotonic() < deadline:
            if _stopping.is_set():
                raise KeyboardInterrupt
            rc = process.poll()
            if not selector.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
            elif selector.select(_POLL_SECONDS if rc is None else 0):
                # One read takes all that a pipe can hold, so nothing is lost after the exit.
                chunk = os.read(process.stdout.fileno(), 1024 * 1024)
                output.add(chunk)
                if not chunk:
                    selector.unregister(process.stdout)
            if rc is not None:
                return rc
    return None


def plain_text(text: str) -> str:
    """`text` without anything that a terminal would obey."""
    return re.sub(f"{_ESCAPE_SEQUENCE}|{_CONTROL_CHARACTER}", "", text)


def capped(text: str) -> str:
    """The start and the end of `text`, within the size of a log."""
    kept = CappedBytes(LOG_BYTES - _GAP_NOTE_BYTES)
    kept.add(text.encode(errors="replace"))
    return kept.text()


def write_log(path: Path, text: str) -> None:
    write_atomically(path, capped(plain_text(text)).encode())
