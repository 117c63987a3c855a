"""All that the rules make of one change, given the record."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spike_hooks.change.change import Change
from spike_hooks.judge.flags.static import static_flags
from spike_hooks.judge.guard import KILLED, Guarded, guard, without_running
from spike_hooks.judge.reading import account
from spike_hooks.judge.runs import Runs
from spike_hooks.model import GuardResult, Reading
from spike_hooks.record.record import Record
from spike_hooks.record.trial import Selection


class Terms(NamedTuple):
    """What is asked, and what may be spent on it."""

    is_killed: bool = False  # by the gate: the tests run once, for the record
    may_run: bool = True  # False: say only what can be told without running any of the tree's code
    may_vary: bool = False  # run variants, for the whole reading list
    is_vetting: bool = False
    broken_earlier: Mapping[str, str] = {}  # the commit of this branch that broke each test
    suite: Selection | None = None  # the tests that stand for all, for a first answer


class Judgement(NamedTuple):
    result: GuardResult
    reading: Reading = Reading()
    broken: Sequence[str] = ()  # the tests that the patch breaks,
    failing: Sequence[str] = ()  # among all that fail with it


def judge(change: Change, record: Record, terms: Terms) -> Judgement:
    runs = Runs(change, record, terms.suite)
    if terms.is_killed:
        result = KILLED._replace(test_rc=runs.patched.rc if terms.may_run and change.command else None)
        return Judgement(_with_static_flags(result, change))
    settled = without_running(change, terms.is_vetting, terms.may_run)
    guarded = Guarded(settled) if settled else guard(runs, terms.broken_earlier, terms.may_vary)
    reading, result = account(change, guarded, terms.may_vary)
    if guarded.untried and result.verdict not in ("failed", "inconclusive"):
        result = result._replace(verdict="inconclusive", reason=guarded.untried)
    failing = () if settled else tuple(runs.patched.failures)
    return Judgement(_with_static_flags(result, change), reading, guarded.broken, failing)


def _with_static_flags(result: GuardResult, change: Change) -> GuardResult:
    flags = static_flags(change.patch, change.policy, result.fail_to_pass)
    # The results may show again what the source has shown already.
    seen = (flag for flag in result.flags if flag[:2] not in {static[:2] for static in flags})
    return result._replace(test=change.command, flags=(*flags, *seen))
