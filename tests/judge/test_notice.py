"""The one rule, on made-up records: no test is started."""

import random
from itertools import product

import pytest
from changes import change_of, text_in
from workspace import FIXED_PRICING, PRICING

from spike_hooks.judge.judgement import Terms, judge
from spike_hooks.record.ids import EVERY_TEST
from spike_hooks.record.outcome import OUT_OF_BUDGET, Coverage, Error, Failure, Outcome
from spike_hooks.record.record import Needed, Record

OLD, NEW = "tests/test_a.py::test_old", "tests/test_a.py::test_new"
TESTS = "def test_old(): f()\n"
RIDER = FIXED_PRICING.replace("    return", "    audit(price)\n    return")


def pinned(code):
    return "max(price - discount, 0)" in code


@pytest.fixture(scope="module")
def play(scratch):
    changes = {}

    def run(new=pinned, old=lambda code: True, source=FIXED_PRICING, vary=False, edit=lambda trial, outcome: outcome):
        """`new` and `old` say, of a variant's source, whether those two tests pass."""
        after = {"app/pricing.py": source, "tests/test_a.py": TESTS + "def test_new(): f()\n"}
        if source not in changes:
            changes[source] = change_of(scratch, {"app/pricing.py": PRICING, "tests/test_a.py": TESTS}, after)
        change, texts = changes[source], {}

        def bench(trial):
            if trial.variant not in texts:
                texts[trial.variant] = text_in(change, trial.variant, "app/pricing.py")
            tests = {OLD: old} if trial.variant.tree == change.patch.base else {OLD: old, NEW: new}
            results = {}
            for test in [it for it in trial.only.tests if it in tests] if trial.only else tests:
                results[test] = "passed" if tests[test](texts[trial.variant]) else "failed"
                if results[test] == "failed" and trial.only and trial.only.stop_at_failure:
                    break
            failures = {it: Failure((Error("AssertionError"),)) for it in results if results[it] == "failed"}
            coverage = Coverage({"app/pricing.py": dict.fromkeys(range(1, 9), frozenset(tests))})
            return edit(trial, Outcome(results, failures, coverage=coverage, rc=int(bool(failures)), suites=1))

        run.record, run.change = Record(bench), change
        return judge(change, run.record, Terms(may_vary=vary, is_vetting=True))

    return run


def listed(judgement):
    return [(place.line, place.kind, place.variant) for place in judgement.reading.read]


def test_a_coin_is_proof_less_than_once_in_a_thousand(play):
    """Every way that the tosses can fall is followed, as far as the verdict needs them."""
    chance, pending = 0.0, [()]
    while pending:
        tosses = pending.pop()
        falls = iter(tosses)
        try:
            verdict = play(new=lambda _, falls=falls: next(falls)).result.verdict
        except StopIteration:
            pending += [(*tosses, True), (*tosses, False)] if len(tosses) < 26 and tosses[:1] != (False,) else []
            chance += 0.5 ** len(tosses) if len(tosses) == 26 else 0
            continue
        chance += 0.5 ** len(tosses) if verdict == "accepted" else 0
    assert 0 < chance < 0.001


@pytest.mark.parametrize("period", [*product([True, False], repeat=3), *product([True, False], repeat=4)])
def test_a_test_that_fails_by_turns_is_no_proof(play, period):
    turns = iter(period * 100)
    assert play(new=lambda _: next(turns)).result.verdict != "accepted"


def test_only_the_deciding_test_is_repeated(play):
    assert play().result.fail_to_pass == (NEW,)
    ran = [test for outcome in play.record.outcomes.values() for test in outcome.results]
    assert (ran.count(OLD), ran.count(NEW)) == (2, 10)


def test_the_rules_need_nothing_but_the_record(play):
    judgement, terms = play(source=RIDER, vary=True), Terms(may_vary=True, is_vetting=True)
    assert judge(play.change, Record(outcomes=play.record.outcomes), terms) == judgement
    *earlier, last = play.record.outcomes.items()
    with pytest.raises(Needed) as needed:
        judge(play.change, Record(outcomes=dict(earlier)), terms)
    assert needed.value.trial == last[0]


def test_a_part_that_no_test_notices_is_listed_with_its_variant(play):
    assert listed(play(source=RIDER, vary=True)) == [(2, "unproven", {"from": "audit(price)", "to": ""})]
    assert listed(play(source=RIDER, vary=True, old=lambda code: "audit" in code or "max" not in code)) == []


@pytest.mark.parametrize("seed", range(20))
def test_a_flaky_old_test_pins_nothing(play, seed):
    dice = random.Random(seed)
    judgement = play(source=RIDER, vary=True, old=lambda code: dice.random() < 0.5 or code == PRICING)
    assert judgement.result.verdict != "accepted" or listed(judgement)[0][0] == 2


@pytest.mark.parametrize("is_cleared", [True, False])
def test_what_one_variant_leaves_behind_does_not_pin_the_next(play, is_cleared):
    source, lock = RIDER.replace("    audit", "    unlock()\n    audit"), []

    def new(code):
        if lock:
            lock[:] = [] if is_cleared else lock
            return False
        lock.extend([1] if "unlock" not in code and "audit" in code else [])
        return pinned(code)

    assert 3 in [line for line, _, _ in listed(play(new, source=source, vary=True))]


def test_a_test_that_reads_the_code_notices_nothing(play):
    def reads(trial, outcome):
        return outcome._replace(reads={OLD: ("app/pricing.py", "tests/test_a.py")})

    judgement = play(source=RIDER, vary=True, old=lambda code: "audit" in code or "max" not in code, edit=reads)
    assert [line for line, _, _ in listed(judgement)] == [2]


def test_a_test_that_inspects_a_signature_is_no_proof(play):
    def inspects(trial, outcome):
        error = Error("AssertionError", "tests/test_a.py", "assert inspect.signature(f).parameters['a'].default == 1")
        return outcome._replace(failures=dict.fromkeys(outcome.failures, Failure((error,))))

    assert play(edit=inspects).result.verdict == "weak"


def test_a_suite_that_never_started_is_no_known_failure(play):
    def second_suite(trial, outcome):
        return outcome._replace(suites=1 if outcome.failures else 2)

    assert play(old=lambda _: False).result.verdict == "accepted"
    result = play(old=lambda _: False, edit=second_suite).result
    assert (result.verdict, "never started" in result.reason) == ("inconclusive", True)


def test_a_test_that_wants_what_we_took_away_names_the_remedy(play):
    def withheld(trial, outcome):
        return outcome._replace(withheld=dict.fromkeys(outcome.failures.keys() & {OLD}, "share the network"))

    result = play(old=lambda _: False, edit=withheld).result
    assert (result.verdict, result.known_failures) == ("inconclusive", ())
    assert "share the network" in result.reason


@pytest.mark.parametrize(
    ("problem", "detail"),
    [(OUT_OF_BUDGET, OUT_OF_BUDGET), ("the tests ran out of time after 9 s", "the tests hang without it")],
)
def test_a_variant_that_tells_nothing_leaves_its_lines_unknown(play, problem, detail):
    judgement = play(
        source=RIDER, vary=True, edit=lambda trial, it: Outcome({}, {}, problem) if trial.is_optional else it
    )
    assert {(place.kind, place.detail) for place in judgement.reading.read} == {("unknown", detail)}


def test_a_variant_that_fails_for_being_confined_is_no_proof(play):
    def refused(trial, outcome):
        return outcome if trial.is_real else outcome._replace(withheld=dict.fromkeys(outcome.failures, "the remedy"))

    result = play(edit=refused).result
    assert (result.verdict, "the remedy" in result.reason) == ("inconclusive", True)


def test_a_test_that_skips_for_being_confined_might_have_noticed(play):
    def skipped(_, outcome):
        return outcome._replace(results={**outcome.results, OLD: "skipped"}, withheld={OLD: "the remedy"})

    result = play(edit=skipped).result
    assert (result.verdict, "the remedy" in result.reason) == ("inconclusive", True)


def taking(seconds, message=lambda trial: "AssertionError"):
    """An `edit` for a runner that can list its tests."""

    def edit(trial, outcome):
        if trial.may_only_list:
            return Outcome(dict.fromkeys(outcome.results, "passed"), {}, suites=1, is_listed=True)
        failures = dict.fromkeys(outcome.failures, Failure((Error(message(trial)),)))
        return outcome._replace(seconds=seconds, failures=failures)

    return edit


def whole_runs_of_the_base(play):
    on_base = (trial for trial in play.record.outcomes if trial.variant.tree == play.change.patch.base)
    return sum(not trial.only and not trial.may_only_list for trial in on_base)


@pytest.mark.parametrize(("seconds", "whole_runs"), [(60, 0), (2, 1)])
@pytest.mark.parametrize(
    ("old", "verdict", "known"),
    [(lambda _: True, "accepted", ()), (lambda _: False, "accepted", (OLD,)), (PRICING.__eq__, "failed", ())],
    ids=["green", "known-failure", "broken"],
)
def test_the_base_of_a_slow_suite_runs_only_where_the_patch_fails(play, seconds, whole_runs, old, verdict, known):
    result = play(old=old, edit=taking(seconds)).result
    assert (result.verdict, result.known_failures, whole_runs_of_the_base(play)) == (verdict, known, whole_runs)


def test_an_old_test_that_fails_for_want_of_the_other_files_is_no_known_failure(play):
    timed = taking(60, lambda trial: "AssertionError: no rows" if trial.only else "AssertionError: 2 rows")

    def failing_alone(trial, outcome):
        if trial.only and OLD in outcome.results:
            outcome = outcome._replace(
                results={**outcome.results, OLD: "failed"}, failures={**outcome.failures, OLD: None}
            )
        return timed(trial, outcome)

    result = play(old=PRICING.__eq__, edit=failing_alone).result
    assert (result.verdict, result.known_failures) == ("failed", ())


@pytest.mark.parametrize(("seconds", "runs_old"), [(60, False), (2, True)])
def test_a_slow_suite_is_not_searched_for_old_proof_once_a_new_test_needs_the_patch(play, seconds, runs_old):
    timed = taking(seconds, lambda _: "ImportError: cannot import name 'RATE' from 'app.pricing'")

    def on_import(trial, outcome):
        return timed(trial, outcome._replace(coverage=Coverage({"app/pricing.py": {1: frozenset([EVERY_TEST])}})))

    assert play(lambda code: "RATE" in code, source=f"RATE = 2\n{PRICING}", edit=on_import).result.verdict == "weak"
    without = (it for trial, it in play.record.outcomes.items() if trial.variant == play.change.without_source)
    assert any(OLD in outcome.results for outcome in without) == runs_old


def test_a_test_that_fails_only_at_its_time_limit_is_not_repeated_beside_a_quick_one(play):
    def with_a_slow_failure(trial, outcome):
        if NEW not in outcome.results or (trial.only and slow not in trial.only.tests):
            return outcome
        failures = dict.fromkeys([slow, NEW], outcome.failures[NEW]) if outcome.failures else {}
        results = {slow: outcome.results[NEW], **outcome.results}
        return outcome._replace(results=results, failures=failures, durations={slow: 5.0 * bool(failures)})

    slow = f"{NEW}_slowly"
    assert play(edit=with_a_slow_failure).result.fail_to_pass == (NEW,)
    assert sum(slow in outcome.failures for outcome in play.record.outcomes.values()) == 1


def test_old_tests_that_a_shared_fixture_turns_are_checked_alone_on_a_slow_base(scratch):
    before = {"app/pricing.py": PRICING, "tests/test_a.py": TESTS, "tests/conftest.py": "LIMIT = 1\n"}
    change = change_of(scratch, before, {"app/pricing.py": FIXED_PRICING, "tests/conftest.py": "LIMIT = 2\n"})

    def bench(trial):
        failures = {OLD: None} if trial.variant == change.with_old_tests else {}
        return taking(60)(trial, Outcome({OLD: "failed" if failures else "passed"}, failures, rc=0, suites=1))

    result = judge(change, record := Record(bench), Terms()).result
    assert [flag.kind for flag in result.flags] == ["expectation-rewritten"]
    assert all(it.only or it.may_only_list for it in record.outcomes if it.variant.tree == change.patch.base)
