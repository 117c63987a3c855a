"""The record: the trials made so far, with their outcomes. It only grows."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Trial


class Needed(Exception):
    """A rule cannot answer until `trial` has been made."""

    def __init__(self, trial: Trial) -> None:
        super().__init__(trial)
        self.trial = trial


class Record:
    """A rule reads nothing else of a run. So on the same outcomes, and with no bench, it gives the same answer."""

    def __init__(
        self, bench: Callable[[Trial], Outcome] | None = None, outcomes: Mapping[Trial, Outcome] | None = None
    ) -> None:
        self.outcomes = dict(outcomes or {})
        self._bench = bench
        self._asked: Counter[Trial] = Counter()

    def outcome(self, trial: Trial) -> Outcome:
        """Asking for a trial again is asking for its next repeat."""
        repeat = replace(trial, repeat=self._asked[trial])
        self._asked[trial] += 1
        if repeat not in self.outcomes:
            if self._bench is None:
                raise Needed(repeat)
            self.outcomes[repeat] = self._bench(repeat)
        return self.outcomes[repeat]
