"""The outcomes of whole suites, kept from one receipt to the next. They spare work, and decide nothing."""

import json
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from spike_hooks.change.change import Change
from spike_hooks.model import Json
from spike_hooks.record.outcome import Coverage, Error, Failure, Outcome
from spike_hooks.record.trial import Trial
from spike_hooks.store.cache import Cache
from spike_hooks.trials.suite import Suite

REUSE_SECONDS = 3600  # what an outcome cannot show, such as a database or the date, changes sooner or later
# These differ between two shells, or two commits, of one person.
_INCIDENTAL = ("PWD", "SHLVL", "COLUMNS", "LINES")
_ERROR_LENGTH = 500


class Store:
    """Of one suite in one environment. Hooks run unread code that can write to their store, so `vet` has its own."""

    def __init__(self, change: Change, suite: Suite, is_vetting: bool) -> None:
        self._cache = Cache(change.patch.repo, "vet-runs" if is_vetting else "runs", version=4, keep=80)
        self._change = change
        self._suite = suite
        self._is_vetting = is_vetting
        checkout = suite.checkout
        variables = {name: value for name, value in checkout.environment.items() if name not in _INCIDENTAL}
        # Installing a program changes its folder on PATH.
        stamps = _stamps([*checkout.inputs, *checkout.environment["PATH"].split(os.pathsep)])
        keys = (change.policy.setup, change.policy.database, change.policy.results)
        setting = [change.command, keys, checkout.confinement, variables, stamps]
        self._setting = json.dumps(setting, sort_keys=True)

    def outcome_of(self, trial: Trial) -> Outcome | None:
        key = self._setting + trial.variant.tree
        stored = None if trial.only else self._cache.get(key)
        entry: Json = json.loads(stored) if stored else {}
        is_fresh = (
            entry and 0 <= time.time() - entry["time"] < REUSE_SECONDS and _stamps(entry["loaded"]) == entry["loaded"]
        )
        if not is_fresh or (trial.is_watched and not self._is_for_a_twin(entry)):
            return None
        if trial.is_watched:
            self._cache.put(key, _dump(entry | {"commits": [*entry["commits"], self._change.commit]}))
        return _decode(entry["outcome"])._replace(is_stored=True)

    def _is_for_a_twin(self, entry: Json) -> bool:
        """Whether another commit passed with the same trees, as before an amend. Asking twice is asking afresh."""
        is_other = self._change.commit is not None and self._change.commit not in entry["commits"]
        return is_other and not self._is_vetting and entry["green_against"] == self._change.patch.base

    def keep(self, trial: Trial, outcome: Outcome) -> None:
        if outcome.results and not outcome.problem and self._suite.checkout.is_pristine:
            entry = {
                "time": time.time(),
                "loaded": _stamps(self._suite.loaded),
                "commits": [self._change.commit],
                "green_against": self._change.patch.base if trial.is_watched and outcome.is_green else None,
                "outcome": _encode(outcome),
            }
            self._cache.put(self._setting + trial.variant.tree, _dump(entry))


def _stamps(paths: Iterable[str]) -> dict[str, list[int]]:
    stamps: dict[str, list[int]] = {path: [] for path in paths}
    for path in stamps:
        with suppress(OSError):
            status = os.stat(path)
            stamps[path] = [status.st_ctime_ns, status.st_size]
    return stamps


def _dump(record: Json) -> bytes:
    return json.dumps(record, default=lambda value: dict(value) if isinstance(value, Mapping) else list(value)).encode()


def _encode(outcome: Outcome) -> Outcome:
    """Of a failure, only the start of its first error is asked for later."""
    texts = {
        test: [error.text[:_ERROR_LENGTH] for error in failure.errors[:1]] for test, failure in outcome.failures.items()
    }
    return outcome._replace(failures=texts)  # type: ignore[arg-type]


def _decode(fields: list[Any]) -> Outcome:
    outcome = Outcome(*fields)
    failures = {test: Failure(tuple(map(Error, texts))) for test, texts in fields[1].items()}
    if outcome.coverage:
        files, unseen = outcome.coverage
        tests = {path: {int(line): frozenset(lines[line]) for line in lines} for path, lines in files.items()}
        outcome = outcome._replace(coverage=Coverage(tests, frozenset(unseen)))
    return outcome._replace(failures=failures)
