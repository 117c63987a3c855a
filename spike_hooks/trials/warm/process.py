"""Our end of a test command that has paused, and forks for each trial."""

import json
import os
import select
import time
from collections.abc import Mapping
from contextlib import suppress
from math import inf
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

from spike_hooks.checkout.process import OUTPUT_BYTES, CappedBytes, Finished, plain_text, stopped_when
from spike_hooks.errors import SpikeError
from spike_hooks.model import Json, to_json
from spike_hooks.record.edges import Edges
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Selection
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.runners import joint, python
from spike_hooks.trials.runners.launch import Launch
from spike_hooks.trials.warm.family import Family
from spike_hooks.trials.warm.leftovers import Contents

_POLL_SECONDS = 0.02
_GRACE_SECONDS = 2.0


class Forked(NamedTuple):
    finished: Finished
    report: Outcome
    is_faithful: bool  # nothing was seen that a cold run would have done otherwise
    is_declined: bool  # its edits could not be swapped in, and no test ran


class WarmProcess:
    """It starts like any other command of the checkout, and so is confined like any other."""

    def __init__(self, checkout: PreparedCheckout, launch: Launch, is_late: bool, timeout: float) -> None:
        self.launch = launch
        self._checkout = checkout
        self._ended: Finished | None = None
        self._must_stop = Event()
        self._root = launch.checkout.stat().st_ino
        self._requests, self._replies, self._output = map(self._pipe, ("requests", "replies", "output"))
        self._sizes: dict[int, int] = {}
        settings = json.dumps({"folder": str(launch.scratch), "is_late": is_late})
        self._thread = Thread(target=self._run, args=[{**launch.environment, "SPIKE_WARM": settings}], daemon=True)
        self._thread.start()
        self._is_open = True
        self._family: Family | None = None
        checkout.residents.callback(self.close)
        reply, self._first_output = self._follow(timeout)
        self._family = Family(self._thread)
        if reply is None or not self._rest():
            self.close()
        checkout.enclosure.remove_traps(launch.scratch)
        # Each fork appends to the runner's files. We hold them open, since it could also put a link in their place.
        for file in filter(Path.is_file, launch.scratch.iterdir()) if self._is_open else ():
            with suppress(OSError):
                descriptor = os.open(file, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                self._sizes[descriptor] = os.fstat(descriptor).st_size
        self._own_files = Contents([checkout.enclosure.turn.home, checkout.enclosure.turn.temporary])

    @property
    def is_usable(self) -> bool:
        return self._is_open and self._thread.is_alive() and self.launch.checkout.stat().st_ino == self._root

    def fork(self, only: Selection, sources: Mapping[str, bytes], timeout: float, edges: Edges | None = None) -> Forked:
        """`sources` are the edited files, for a late process."""
        started, launch = time.monotonic(), self.launch._replace(only=only, edges=edges)
        for descriptor, size in self._sizes.items():
            os.ftruncate(descriptor, size)
        texts = {path: source.decode("latin-1") for path, source in sources.items()}
        settings = {"only": to_json(only), "edges": edges and edges._asdict()}
        request = json.dumps({"settings": settings, "sources": texts, "timeout": timeout})
        self._release()
        reply, output = self._follow(timeout + _GRACE_SECONDS, request.encode() + b"\n")
        if reply is None or not self._rest() or not self._own_files.restore():
            self.close(is_gentle=False)
        self._checkout.enclosure.remove_traps(launch.scratch)
        rc, seconds = (reply or {}).get("rc"), time.monotonic() - started
        finished = Finished(rc if isinstance(rc, int) else None, seconds, plain_text(self._first_output + output))
        if self._ended and self._ended.is_over_cap:
            finished = finished._replace(memory=self._ended.memory, is_over_cap=True)
        said = {event["event"] for event in python.events_of(launch)}
        is_faithful = finished.is_over_cap or (reply is not None and (rc is None or "faithful" in said))
        return Forked(finished, joint.read(launch, finished), is_faithful, "declined" in said)

    def close(self, is_gentle: bool = True) -> None:
        """With no more requests to come, the runner cleans up and ends."""
        if self._is_open:
            self._is_open = False
            self._release()
            os.close(self._requests)
            self._thread.join(_GRACE_SECONDS if is_gentle else 0)
            self._must_stop.set()
            self._thread.join()
            for descriptor in (self._replies, self._output, *self._sizes):
                os.close(descriptor)

    def _rest(self) -> bool:
        """Whether no process has been left behind, and a stranger's code cannot run until the next trial."""
        assert self._family
        return (not self._checkout.confinement.hides or self._family.hold()) and self._family.is_unchanged()

    def _release(self) -> None:
        if self._family:
            self._family.release()

    def _pipe(self, name: str) -> int:
        os.mkfifo(self.launch.scratch / name)
        return os.open(self.launch.scratch / name, os.O_RDWR | os.O_NONBLOCK)

    def _run(self, environment: dict[str, str]) -> None:
        # The cold run that follows will meet any error too, and report it.
        with suppress(KeyboardInterrupt, SpikeError, OSError), stopped_when(self._must_stop.is_set):
            self._ended = self._checkout.run(self.launch.command, environment, inf)

    def _follow(self, timeout: float, request: bytes = b"") -> tuple[Json | None, str]:
        """Send `request`, and collect output until the reply. None if the command ends or hangs instead."""
        deadline, output, reply = time.monotonic() + timeout, CappedBytes(OUTPUT_BYTES), b""
        while not reply and self._thread.is_alive() and time.monotonic() < deadline:
            sending = [self._requests] if request else []
            readable, writable, _ = select.select([self._replies, self._output], sending, [], _POLL_SECONDS)
            if writable:
                request = request[os.write(self._requests, request) :]
            if self._replies in readable:
                reply = os.read(self._replies, select.PIPE_BUF)
            with suppress(BlockingIOError):
                output.add(os.read(self._output, 1024 * 1024))
        with suppress(ValueError, TypeError):
            return dict(json.loads(reply)), output.text()
        return None, output.text()
