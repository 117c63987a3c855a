"""How far a run of `vet` has come, and how long the rest may take."""

import time
from collections.abc import Callable
from statistics import mean

from spike_hooks.store.cache import Cache
from spike_hooks.vet.results import Step

_STEPS_ALWAYS_SHOWN = 4  # of each branch; the repeats and variants that follow come by the hundred
_SECONDS_BETWEEN_STEPS = 3


class Pace:
    """Goes by the branches that this run has finished, and until then by those of the last run of its `kind`."""

    def __init__(self, store: Cache, kind: str, branches: int, jobs: int, watch: Callable[[Step], None]) -> None:
        self._store, self._kind, self._branches, self._jobs, self._watch = store, kind, branches, jobs, watch
        self._usual = float(store.get(kind) or 0)
        self._started: dict[str, float] = {}
        self._durations: list[float] = []
        self._free_steps = 0
        self._last_shown = 0.0

    def start(self, branch: str) -> None:
        self._started[branch] = time.monotonic()
        self._free_steps = _STEPS_ALWAYS_SHOWN
        self.report(branch)

    def finish(self, branch: str, ran_tests: bool) -> None:
        seconds = time.monotonic() - self._started.pop(branch)
        self._durations.append(seconds if ran_tests else 0)
        if ran_tests:
            self._usual = mean(filter(None, self._durations))
            self._store.put(self._kind, str(self._usual).encode())

    def report(self, doing: str) -> None:
        done, now = len(self._durations), time.monotonic()
        self._free_steps -= 1
        if self._free_steps < 0 and now - self._last_shown < _SECONDS_BETWEEN_STEPS:
            return
        self._last_shown = now
        running = [max(self._usual - (now - started), 0) for started in list(self._started.values())]
        work = sum(running) + self._usual * (self._branches - done - len(running))
        self._watch(Step(doing, done, self._branches, work / max(min(self._jobs, self._branches - done), 1)))
