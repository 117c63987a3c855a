"""The runs that one receipt takes, each with its numbered log. All of them call a test by its id in the first."""

import time
from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import count
from math import inf
from pathlib import Path

from spike_hooks.change.split import SplitPatch
from spike_hooks.git.diff import spans
from spike_hooks.model import Progress
from spike_hooks.record import ids
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Selection, Trial, Variant
from spike_hooks.syntax.languages import language_of
from spike_hooks.trials.suite import Suite

_OUT_OF_TIME = Outcome({}, {}, "the budget ran out; raise it with --budget")


class Experiment:
    def __init__(self, split: SplitPatch, suite: Suite, log_dir: Path, progress: Progress) -> None:
        self.split = split
        self.patch = split.patch
        self.suite = suite
        self.tests: Collection[str] = ()  # of the whole suite with the patch
        self._log_dir = log_dir
        self._progress = progress
        self._numbers = count(len(list(log_dir.glob("*.log"))) + 1)
        self._deadline = inf

    def limit_to(self, seconds: float) -> None:
        """End every further run within `seconds` from now."""
        self._deadline = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def run(
        self, step: str, tree: str, only: Selection | None = None, timeout: float = inf, watched: bool = False
    ) -> Outcome:
        """`step` completes "running the tests ...". A `watched` run of the patched tree reports its coverage."""
        run = self.run_with_own_ids(step, tree, only, timeout, watched)
        # A case that is gone is only the same as one that was asked for.
        asked = [test for test in only.tests if test in self.tests] if only else ()
        unknown = [test for test in run.results if test not in self.tests]
        missing = [test for test in asked or self.tests if test not in run.results] if unknown else ()
        return run.renamed(ids.pair(unknown, missing))

    def run_with_own_ids(
        self, step: str, tree: str, only: Selection | None = None, timeout: float = inf, watched: bool = False
    ) -> Outcome:
        if self.seconds_left <= 0:
            return _OUT_OF_TIME
        self._progress(f"running the tests {step}")
        name = "-".join("".join(letter if letter.isalnum() else " " for letter in step).split())
        log = self._log_dir / f"{next(self._numbers):03}-{name[:60]}.log"
        is_real = tree in (self.patch.base, self.patch.tree) and not step.startswith("again with")
        trial = Trial(Variant(tree), only, is_real=is_real, timeout=min(timeout, self.seconds_left))
        run = self.suite.run(trial, log, self.changed_lines if watched else None)
        return _OUT_OF_TIME if run.rc is None and self.seconds_left <= 0 else run

    def select(self, tests: Collection[str]) -> Selection | None:
        """None if only the whole suite will do, because the runner or the failure does not name tests."""
        return Selection(tuple(tests)) if self.tests and len(ids.named(tests)) == len(tests) else None

    @cached_property
    def changed_lines(self) -> Mapping[str, frozenset[int]]:
        """Of each changed program file: the lines that are new, and those on either side of a deletion."""
        programs = (change for change in self.split.source if change.new and change.new.is_file)
        lines: dict[str, set[int]] = {change.path: set() for change in programs if language_of(change.path)}
        for span in spans(self.patch.diff.decode(errors="surrogateescape").split("\n")):
            if span.path in lines:
                lines[span.path].update(range(span.line, span.line + span.added) or (span.line - 1, span.line))
        return {path: frozenset(numbers - {0}) for path, numbers in lines.items()}
