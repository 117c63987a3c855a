"""The guard: each test is compared with itself on the base. Does one turn green, and does none turn red?"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spike_hooks.change.change import Change
from spike_hooks.judge import advice, old_tests
from spike_hooks.judge.failures import Failures, failing, sort_failures
from spike_hooks.judge.notice import Notices
from spike_hooks.judge.proof import Proof, Search
from spike_hooks.judge.runs import Runs
from spike_hooks.model import GuardResult
from spike_hooks.record import ids
from spike_hooks.record.outcome import NO_COMMAND, Outcome

KILLED = GuardResult("killed", "the gate kills this tree")
_NO_CODE = Proof("skipped", "only tests, docs or code that cannot change behaviour changed, and no test broke")
_STORED = "the whole suite was not run again: this tree passed it for an earlier receipt"


class Guarded(NamedTuple):
    """The verdict, with what the reading list needs to go on from there."""

    result: GuardResult
    notices: Notices | None = None  # None: no tests ran
    failing: Sequence[str] = ()  # the tests that fail without the patch, also if only for want of a new name
    broken: Sequence[str] = ()  # by the patch
    untried: str = ""  # why some tests had no say. The verdict is then `inconclusive`, whatever the others show.


def without_running(change: Change, checks_docs: bool, may_run: bool) -> GuardResult | None:
    """Tests may read the docs, which is worth a reviewer's wait but not a committer's."""
    is_worth_a_run = checks_docs and may_run and change.command and change.patch.changes
    if not change.tests and not is_worth_a_run and change.depth == "comments":
        return GuardResult("skipped", "nothing to guard: no code and no test changed")
    if not may_run:
        return GuardResult("inconclusive", "the gate ships it, but no tests were run")
    if change.command:
        return None
    if change.policy.test is not None:
        return GuardResult("skipped", "the gate runs alone here: `test` is empty")
    return (
        GuardResult("inconclusive", NO_COMMAND)
        if change.depth == "code"
        else GuardResult("skipped", "no source changed")
    )


def guard(runs: Runs, broken_earlier: Mapping[str, str], is_thorough: bool) -> Guarded:
    """`broken_earlier` has the commit of this branch that broke each test. `is_thorough`: whole runs may be spent."""
    change, patched = runs.change, runs.patched
    if patched.problem:
        return Guarded(GuardResult("inconclusive", patched.problem, test_rc=patched.rc), Notices(runs))
    failures = sort_failures(runs)
    if failures.unwatched:
        patched = runs.patched = failures.unwatched._replace(reads=patched.reads)
    notices = Notices(runs, failures.flaky)
    blamed = {test: commit for test, commit in broken_earlier.items() if test in patched.failures and patched.results}
    blamed = {test: blamed[test] for test in blamed if test not in {*failures.broken, *failures.flaky}}
    known = tuple(test for test in failures.known if test not in blamed)
    proof = _objection(patched, failures, blamed) or _prove(notices, is_thorough)
    flaky = tuple(ids.named(notices.flaky))
    flags = [*old_tests.hidden_tests(change), *old_tests.rewritten_expectations(runs, flaky)]
    # After a new failure the command may have stopped early.
    if patched.results and (change.tests or change.depth == "code") and not failures.broken and not failures.problem:
        flags += old_tests.stopped_tests(runs)
    excuse = "" if proof.verdict in ("failed", "inconclusive") else _old_failures(patched, known, flaky)
    result = GuardResult(
        proof.verdict,
        proof.reason + excuse,
        test_rc=patched.rc,
        guard_rc=proof.outcome.rc if proof.outcome else None,
        fail_to_pass=proof.fail_to_pass,
        flags=tuple(flags),
        known_failures=known,
        flaky=flaky,
        notices=(_STORED,) if patched.is_presumed else (),
    )
    return Guarded(result, notices, proof.failing, failures.broken, failures.untried)


def _objection(patched: Outcome, failures: Failures, blamed: Mapping[str, str]) -> Proof | None:
    if failures.broken:
        return Proof("failed", f"{failing(failures.broken, patched)}, and did not on the base")
    if blamed:
        commit = next(iter(blamed.values()))
        reason = f"{ids.mention(blamed, 'fail')} since commit {commit} on this branch; fix that first"
        return Proof("inconclusive", reason)
    return Proof("inconclusive", failures.problem) if failures.problem else None


def _prove(notices: Notices, is_thorough: bool) -> Proof:
    change, patched = notices.runs.change, notices.runs.patched
    if change.depth == "comments" or (change.depth != "code" and not change.tests):
        return _NO_CODE
    proof = Search(notices).find(may_hollow=bool(patched.results) or is_thorough)
    # A docstring needs no test, but may have one: it can be a command's help text.
    if change.depth != "code" and proof.verdict != "accepted":
        return _NO_CODE._replace(outcome=proof.outcome)
    proof = advice.in_other_languages(proof, change, patched)
    return proof._replace(reason=proof.reason or advice.why_unguarded(change, patched))


def _old_failures(patched: Outcome, known: tuple[str, ...], flaky: tuple[str, ...]) -> str:
    causes = [f"{ids.mention(known, 'fail')} on the base too"] if known else []
    if failed := [test for test in flaky if test in patched.failures]:
        causes.append(f"{ids.mention(failed, 'flip')} on the base")
    return f"; the command exits with {patched.rc} because {' and '.join(causes)}" if causes else ""
