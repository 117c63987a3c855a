"""No outcome holds the value of a secret, so nothing that is made from one does."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Selection
from spike_hooks.store.secrets import masked, secrets_in


class Masks:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._secrets = secrets_in(environment)
        # A local password such as `postgres` is also part of the names of files and tests, which must stay whole.
        self._in_ids = {secret: mask for secret, mask in self._secrets.items() if not re.fullmatch(r"[a-z_]+", secret)}
        self._real_ids: dict[str, str] = {}

    def put_on(self, outcome: Outcome) -> Outcome:
        if not self._secrets:
            return outcome
        tests = (*outcome.results, *outcome.failures)
        if real_ids := {shown: test for test in tests if (shown := masked(test, self._in_ids)) != test}:
            self._real_ids |= real_ids
            outcome = _each_text(outcome, partial(masked, secrets=self._in_ids))
        mask = partial(masked, secrets=self._secrets)
        failures = {
            test: failure._replace(errors=tuple(error._replace(text=mask(error.text)) for error in failure.errors))
            for test, failure in outcome.failures.items()
        }
        if edges := outcome.edges:
            effects = {
                edge: it._replace(call=mask(it.call), value=mask(it.value)) for edge, it in edges.effects.items()
            }
            outcome = outcome._replace(edges=edges._replace(effects=effects))
        return outcome._replace(failures=failures, problem=outcome.problem and mask(outcome.problem))

    def taken_off(self, only: Selection | None) -> Selection | None:
        """The selection by the ids that the runner knows."""
        return only and only._replace(tests=tuple(self._real_ids.get(test, test) for test in only.tests))


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {_each_text(key, change): _each_text(item, change) for key, item in value.items()}
    if isinstance(value, tuple | frozenset):
        return getattr(value, "_make", type(value))(_each_text(item, change) for item in value)
    return value
