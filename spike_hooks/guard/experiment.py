"""The runs that one receipt takes, each with its numbered log."""

import time
from collections.abc import Sequence
from itertools import count
from math import inf
from pathlib import Path

from spike_hooks.guard.split import SplitPatch
from spike_hooks.guard.suite import Suite, SuiteRun
from spike_hooks.languages.roles.runner import Selection
from spike_hooks.model import Progress

_OUT_OF_TIME = SuiteRun(None, 0.0, {}, {}, "the budget ran out; raise it with --budget")


class Experiment:
    def __init__(self, split: SplitPatch, suite: Suite, log_dir: Path, reuse: bool, progress: Progress) -> None:
        self.split = split
        self.patch = split.patch
        self.suite = suite
        self._log_dir = log_dir
        self._reuse = reuse
        self._progress = progress
        self._numbers = count(1)
        self._deadline = inf

    def limit_to(self, seconds: float) -> None:
        """End every further run within `seconds` from now."""
        self._deadline = time.monotonic() + seconds

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def run(
        self, step: str, tree: str, only: Selection | None = None, fresh: bool = False, timeout: float = inf
    ) -> SuiteRun:
        """`step` completes "running the tests ..."."""
        if self.seconds_left <= 0:
            return _OUT_OF_TIME
        self._progress(f"running the tests {step}")
        name = "-".join("".join(letter if letter.isalnum() else " " for letter in step).split())
        log = self._log_dir / f"{next(self._numbers):03}-{name[:60]}.log"
        run = self.suite.run(tree, log, only, self._reuse and not fresh and not only, min(timeout, self.seconds_left))
        return _OUT_OF_TIME if run.rc is None and self.seconds_left <= 0 else run

    def rerun(self, step: str, tree: str, tests: Sequence[str]) -> SuiteRun:
        """Run `tests`, or the whole suite if the runner cannot find them on their own."""
        run = self.run(step, tree, Selection(tuple(tests)))
        if run.problem and run.rc is not None and not run.failures:
            return self.run(step, tree, fresh=True)
        return run
