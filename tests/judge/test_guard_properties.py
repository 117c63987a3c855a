"""The guard's rules against made-up suites, where a real one would take minutes. Only the running is simulated."""

import random
from typing import NamedTuple

import pytest
from changes import change_of
from workspace import PROJECT, PROVEN_FIX

from spike_hooks.judge.guard import guard
from spike_hooks.judge.runs import Runs
from spike_hooks.record.outcome import Coverage, Error, Failure, Outcome
from spike_hooks.record.record import Record

ERRORS = ("AssertionError", "OSError")
# A flaky test fails at random, but never twice in a row: no number of runs could expose one that may do anything.
BEHAVIOURS = ("pass", "pass", "pass", "flaky", *ERRORS)


class Case(NamedTuple):
    before: str  # on the old source
    after: str
    is_new: bool
    needs_the_first: bool  # or else it fails, on either source
    stored: str  # what the store says of it, rightly or not

    @classmethod
    def draw(cls, dice):
        before = dice.choice(BEHAVIOURS)
        after = dice.choice([before, before, "pass", dice.choice(BEHAVIOURS)])
        stored = dice.choice([before.replace("flaky", "pass"), "pass", *ERRORS])
        is_new = dice.random() < 0.3
        return cls(before, "pass" if is_new and dice.random() < 0.8 else after, is_new, dice.random() < 0.15, stored)


def as_run(results, coverage=None):
    outcomes = {test: "passed" if result == "pass" else "failed" for test, result in results.items()}
    failures = {test: Failure((Error(f"{result}: no"),)) for test, result in results.items() if result != "pass"}
    return Outcome(
        outcomes, failures, None, coverage, dict.fromkeys(outcomes, 0.3), rc=int(bool(failures)), seconds=1.0
    )


class MadeUpBench:
    def __init__(self, patch, cases, dice):
        self.patch, self.cases, self.dice, self.last = patch, cases, dice, {}
        self.has_stored = dice.random() < 0.7

    def run(self, trial):
        tree, only, watch = trial.variant.tree, trial.only, trial.is_watched
        if tree == self.patch.base and trial.may_be_stored and self.has_stored:
            stored = {test: case.stored for test, case in self.cases.items() if not case.is_new}
            return as_run(stored)._replace(is_stored=True)
        tests = [test for test, case in self.cases.items() if not (case.is_new and tree == self.patch.base)]
        chosen = [test for test in tests if not only or test in only.tests]
        for test in chosen:
            case = self.cases[test]
            result = case.after if tree == self.patch.tree else case.before
            if result == "flaky":
                result = self.dice.choice(["pass", "OSError"]) if self.last.get(test, "pass") == "pass" else "pass"
            self.last[test] = "KeyError" if case.needs_the_first and tests[0] not in chosen else result
        noticing = frozenset(test for test, case in self.cases.items() if case.before != case.after)
        coverage = Coverage({"app/pricing.py": {2: noticing}}) if watch and self.dice.random() < 0.7 else None
        return as_run({test: self.last[test] for test in chosen}, coverage)


@pytest.fixture(scope="module")
def play(scratch):
    change = change_of(scratch, PROJECT, PROVEN_FIX)

    def run(seed):
        dice = random.Random(seed)
        cases = {"tests/test_a.py::test_first": Case("pass", "pass", False, False, "pass")}
        cases |= {f"tests/test_a.py::test_{number}": Case.draw(dice) for number in range(dice.randint(1, 4))}
        runs = Runs(change, Record(MadeUpBench(change.patch, cases, dice).run))
        return cases, guard(runs, {}, is_thorough=False).result

    return run


@pytest.fixture(scope="module")
def games(play):
    return {seed: play(seed) for seed in range(600)}


def proving(cases):
    return {test for test, case in cases.items() if case.before in ERRORS and case.after in ("pass", "flaky")}


def broken(cases):
    return {test for test, case in cases.items() if case.after in ERRORS and (case.is_new or case.before == "pass")}


def test_accepted_needs_real_proof_and_no_broken_test(games):
    accepted = {seed: game for seed, game in games.items() if game[1].verdict == "accepted"}
    assert len(accepted) > 80
    assert any(result.known_failures for _, result in accepted.values())
    assert any(result.flaky for _, result in accepted.values())
    for seed, (cases, result) in accepted.items():
        assert result.fail_to_pass, seed
        assert set(result.fail_to_pass) <= proving(cases), seed
        assert not broken(cases), seed


def test_without_flaky_tests_neither_the_store_nor_narrowing_changes_the_verdict(games):
    for seed, (cases, result) in games.items():
        if any("flaky" in (case.before, case.after) for case in cases.values()):
            continue
        fails_otherwise = any(case.after in ERRORS and case.before != case.after for case in cases.values())
        expected = "inconclusive" if fails_otherwise else "accepted" if proving(cases) else "unguarded"
        assert result.verdict == ("failed" if broken(cases) else expected), (seed, cases, result)
