"""The bench: the only code that starts tests. It owns the checkout, the logs, the budget and the store."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from itertools import count
from math import inf
from pathlib import Path
from typing import NamedTuple

from spike_hooks.change.change import Change
from spike_hooks.checkout.absent import FailedRun
from spike_hooks.model import Progress, silent
from spike_hooks.record.outcome import NO_COMMAND, OUT_OF_BUDGET, Outcome
from spike_hooks.record.trial import Trial
from spike_hooks.trials.builds import stale_build
from spike_hooks.trials.confinement.choice import Confinement
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.store import Store
from spike_hooks.trials.suite import Suite


class Setting(NamedTuple):
    """How a change's trials are run."""

    environment: Mapping[str, str]  # the committer's
    log_dir: Path
    confinement: Confinement | None = None  # None: that of a hook
    is_vetting: bool = False  # then only what `vet` stored is used
    budget: float = inf  # the seconds for all optional trials, from the first on
    deadline: float = inf  # on the monotonic clock, for all trials


class Bench(ExitStack):
    """Nothing is checked out until the first trial."""

    def __init__(self, change: Change, setting: Setting, progress: Progress = silent) -> None:
        super().__init__()
        self._change = change
        self._setting = setting
        self._progress = progress
        self.last_failure = FailedRun()  # of the trials that the verdict rests on
        self._numbers = count(len(list(setting.log_dir.glob("*.log"))) + 1)

    @cached_property
    def checkout(self) -> PreparedCheckout:
        change, (environment, _, confinement, is_vetting, *_) = self._change, self._setting
        peers = "sandbox" if confinement and confinement.hides else "vet" if is_vetting else "hooks"
        patch = change.patch
        trees = [patch.tree, patch.base]
        return self.enter_context(
            PreparedCheckout(
                patch.repo, trees, change.command, change.policy, environment, change.commit, confinement, peers
            )
        )

    @cached_property
    def _suite(self) -> Suite:
        return Suite(self.checkout, self._change.command, self._change.policy)

    @cached_property
    def _store(self) -> Store:
        return Store(self._change, self._suite, self._setting.is_vetting)

    @cached_property
    def _end_of_budget(self) -> float:
        return time.monotonic() + self._setting.budget

    def run(self, trial: Trial) -> Outcome:
        if not self._change.command:
            return Outcome({}, {}, NO_COMMAND)
        if (trial.variant.edits or trial.edges) and not self.checkout.confinement.allows_variants:
            return Outcome({}, {}, f"no variant is run on this machine: {self.checkout.confinement.no_fence}")
        if trial.may_be_stored and (stored := self._store.outcome_of(trial)):
            return stored
        deadline = min(self._end_of_budget if trial.is_optional else inf, self._setting.deadline)
        seconds_left = deadline - time.monotonic()
        if seconds_left <= 0:
            return Outcome({}, {}, OUT_OF_BUDGET)
        left = f", with {seconds_left:.0f} s of the budget left" if trial.is_optional and seconds_left < inf else ""
        self._progress(f"running the tests {trial.step}{left}")
        name = "-".join("".join(letter if letter.isalnum() else " " for letter in trial.step).split())
        log = self._setting.log_dir / f"{next(self._numbers):03}-{name[:60]}.log"
        if trial.command:
            return self._suite.ask(trial, log)
        watch = self._change.watched_lines if trial.is_watched else None
        outcome = self._suite.run(replace(trial, timeout=min(trial.timeout, seconds_left)), log, watch)
        if outcome.withheld and self.checkout.enclosure.drop_links_named_in(outcome):
            return self.run(trial)
        if outcome.rc is None and time.monotonic() >= deadline:
            return Outcome({}, {}, OUT_OF_BUDGET)
        if trial.is_watched and not outcome.problem and not self._change.policy.setup:
            outcome = outcome._replace(problem=stale_build(self._change, self.checkout.ignored, self._suite.root))
        if not trial.is_optional:
            self.last_failure = self.checkout.last_failure
        if trial.is_real and not trial.only and not outcome.is_presumed:
            self._store.keep(trial, outcome)
        return outcome
