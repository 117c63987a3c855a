"""Names the test that a run hangs in, and ends the wait early where an earlier run shows that it is in vain."""

import json
import time
from contextlib import suppress
from typing import Any, BinaryIO

from spike_hooks.checkout.process import Finished, stopped_when
from spike_hooks.record.ids import groups_of
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Trial
from spike_hooks.store.cache import Cache
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.runners.launch import Launch

_CHUNK_BYTES = 4_000_000
_SHARE_OF_TIMEOUT = 0.1


class Hangs:
    def __init__(self, checkout: PreparedCheckout, command: str, timeout: float) -> None:
        self._checkout = checkout
        self._command = command
        self._grace = _SHARE_OF_TIMEOUT * timeout
        self._cache = Cache(checkout.repo, "suite-times", version=1, keep=10)
        self._seconds, self._tests = 0.0, set[str]()  # over the base and the patch

    def learn(self, trial: Trial, outcome: Outcome) -> None:
        if trial.is_real and not trial.only and outcome.results and not outcome.problem and not outcome.is_presumed:
            self._seconds = max(self._seconds, outcome.seconds)
            self._tests.update(outcome.results)
            self._cache.put(self._command, json.dumps([self._seconds, list(self._tests)]).encode())

    @property
    def suite_seconds(self) -> float:
        """What the latest whole run took; infinite if there was none."""
        return float(self._latest()[0])

    def _latest(self) -> list[Any]:
        return list(json.loads(self._cache.get(self._command) or b"[Infinity, []]"))

    def run(self, launch: Launch, timeout: float) -> tuple[Finished, str | None]:
        """Also gives the test that was running at the end."""
        seconds, old_tests = self._latest()

        def is_stuck() -> bool:
            # A test's own time is no measure, as the first pays for shared fixtures. A new test may take any time.
            progress.follow()
            is_late = time.monotonic() - progress.last_news > 2 * seconds + self._grace
            return is_late and bool(running := progress.running()) and all(test in old_tests for test in running)

        # Opened first, since a test could put anything in its place.
        with launch.progress.open("w+b", buffering=0) as file, stopped_when(is_stuck):
            progress = _Progress(file)
            finished = self._checkout.run(launch.command, launch.environment, timeout)
            progress.follow()
        return finished, next(iter(progress.running()), None)


class _Progress:
    def __init__(self, file: BinaryIO) -> None:
        self.last_news = time.monotonic()
        self._file = file
        self._started: dict[str, None] = {}
        self._torn = b""

    def follow(self) -> None:
        *lines, self._torn = (self._torn[:_CHUNK_BYTES] + self._file.read(_CHUNK_BYTES)).split(b"\n")
        for line in lines:
            self.last_news = time.monotonic()
            with suppress(ValueError, TypeError, RecursionError):
                test, is_running = json.loads(line)
                self._started.pop(str(test), None)
                if is_running:
                    self._started[str(test)] = None

    def running(self) -> list[str]:
        """The oldest first. A file or suite counts only while nothing in it is running."""
        outer = {group for test in self._started for group in (*groups_of(test), test.rpartition(" > ")[0])}
        return [test for test in self._started if test not in outer]
