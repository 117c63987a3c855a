"""Whether an attempt in a spike wins. Given tests decide in a form that the attempt cannot edit."""

from collections.abc import Collection, Sequence
from itertools import filterfalse

from spike_hooks.judge.failures import sort_failures
from spike_hooks.judge.runs import Runs
from spike_hooks.model import AttemptResult
from spike_hooks.record import ids
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Trial, Variant


def by_given_tests(runs: Runs, given: Sequence[str], ids_may_change: bool) -> tuple[AttemptResult, str]:
    """`runs` are of the attempt's source under the tests that were given."""
    outcome = runs.patched
    if outcome.problem:
        return "lost", f"the given tests could not be run: {outcome.problem}"
    if not (given and outcome.results):
        return ("won", "the given tests pass") if outcome.is_green else ("lost", "the given tests fail")
    if unmet := [test for test in given if not _passes(test, outcome, ids_may_change)]:
        return "lost", f"{ids.mention(unmet, 'remain')} unfixed"
    if broken := [test for test in sort_failures(runs).broken if runs.base.result_of(test) == "passed"]:
        return "lost", f"{ids.mention(broken, 'fail')} now, but not on the base"
    return "won", f"{ids.mention(given, 'pass')}, unedited"


def _passes(test: str, outcome: Outcome, ids_may_change: bool) -> bool:
    is_lost_case = test not in outcome.results and test != ids.without_parameters(test) and not ids_may_change
    found = [] if is_lost_case else ids.tests_behind(test, outcome.results)
    return bool(found) and all(outcome.results[other] == "passed" for other in found)


def edited_away(runs: Runs, red: Collection[str], attempt: Variant) -> list[str]:
    """Those of the `red` tests that still fail in the form that `runs` has them in, and no longer in the attempt's."""
    still_red = [test for test in runs.patched.failures if any(it in red for it in (test, *ids.groups_of(test)))]
    return still_red and list(filterfalse(runs.run(Trial(attempt, step="as edited")).failure_of, still_red))
