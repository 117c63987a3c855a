"""A test that fails with or without the patch cannot vouch for the code that it runs, and might have noticed it."""

from functools import cached_property

from spike_hooks.change.files import Changed
from spike_hooks.judge.marks import Status
from spike_hooks.judge.runs import Runs
from spike_hooks.judge.variants import tests_running
from spike_hooks.model import GuardResult
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Trial


class RedTests:
    def __init__(self, runs: Runs, result: GuardResult, may_run: bool) -> None:
        self._runs = runs
        self._tests = [*result.known_failures, *runs.patched.withheld]
        self._may_run = may_run

    def status(self, changed: Changed) -> Status | None:
        """None if no such test is held to run a change."""
        if self._runs.patched.coverage:
            running = sorted((tests_running(changed, self._runs.patched) or frozenset()).intersection(self._tests))
            return (
                Status("unknown", f"{running[0]} fails with or without the patch, and runs this") if running else None
            )
        if not self._tests or (self._alone and (_only_loads(changed) or not tests_running(changed, self._alone))):
            return None
        return Status("unknown", f"{self._tests[0]} fails with or without the patch, and may run this")

    @cached_property
    def _alone(self) -> Outcome | None:
        """A few tests can often be watched where their suite cannot, as when another test kills a process."""
        runs, only = self._runs, self._runs.select(self._tests)
        if not self._may_run or not only or runs.patched.withheld or runs.change.policy.results:
            return None
        alone = runs.run(Trial(runs.patch, only, is_watched=True, is_optional=True, step="that were red, on their own"))
        is_seen = not alone.problem and alone.coverage and not alone.coverage.unseen
        return alone if is_seen and all(map(alone.failure_of, self._tests)) else None


def _only_loads(changed: Changed) -> bool:
    """What runs as a file loads is no one test's. A changed signature matters when its function is called."""
    statement = changed.statement
    return bool(statement and not statement.in_function and not (statement.name and changed.pair.old))
