"""Does some test really fail without the patch? Only the tests that could notice are asked, the likeliest first."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import PurePosixPath
from typing import NamedTuple

from spike_hooks.guard.base import Base
from spike_hooks.guard.edits import EditedTests
from spike_hooks.guard.experiment import Experiment
from spike_hooks.guard.hollow import hollow_new_functions
from spike_hooks.model import Verdict
from spike_hooks.record import ids
from spike_hooks.record.ids import EVERY_TEST, THE_COMMAND
from spike_hooks.record.outcome import NO_TESTS, Outcome, flipped
from spike_hooks.record.trial import Selection
from spike_hooks.trials.runners.joint import missing_name

_WITHOUT = "without the patch"
_HOLLOW = "with the new functions hollowed out"
_IF_A_HANG_IS_FIXED = "; if the patch fixes a hang, give its test a time limit of its own, so that it fails"
# Failures are confirmed quickest first, up to this share of the suite's time, or for this long if that is more.
_RERUN_SHARE = 0.1
_RERUN_SECONDS = 1.0
# Any of a suite's old tests may be flaky, so proof that rests on those alone must hold this many times by turns.
_OLD_TEST_TURNS = 4

# The tests, which pass with the patch, that each failure of a run stands for.
Candidates = Mapping[str, Sequence[str]]


class Proof(NamedTuple):
    verdict: Verdict
    reason: str = ""  # none for `unguarded`, whose advice depends on the patch
    fail_to_pass: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    run: Outcome | None = None  # without the patch


class _Inconclusive(Exception):
    pass


class Search:
    """Looks for proof, given that no test which fails with the patch is the patch's fault."""

    def __init__(
        self, experiment: Experiment, base: Base, patched: Outcome, edits: EditedTests, flaky: Collection[str]
    ) -> None:
        self._experiment = experiment
        self._split = experiment.split
        self._base = base
        self._patched = patched
        self._edits = edits
        self._tree = self._split.without(self._split.source)
        self._flaky = dict.fromkeys(flaky)
        self._run: Outcome | None = None
        self._missing: dict[str, str] = {}  # the new name that each failure lacked
        self._readers: list[str] = []  # tests that failed, but read the program as text
        self._doubted: set[str] = set()  # tests that have passed without the patch, or failed with it
        self._unconfirmed: list[str] = []
        self._hollowed: set[str] = set()  # the tests that have run on the hollow tree
        self._idle: frozenset[str] = frozenset()  # the hollowed names, if the tests pass just as well
        self._needs_whole = False  # some tests alone gave a result that only the whole suite can explain
        self._turned_green = self._red_on_base()
        old = base.whole.results if patched.results else {}
        new = [test for test in patched.passing if old.get(test, "skipped") == "skipped"]
        written = [*new, *edits.named_in(patched)]
        self._written = frozenset(written)
        self._own = dict.fromkeys([*written, *self._turned_green])  # the patch's own tests

    def find(self, may_hollow: bool) -> Proof:
        try:
            proof = self._find(may_hollow) or self._without_proof()
        except _Inconclusive as doubt:
            proof = Proof("inconclusive", str(doubt))
        return proof._replace(flaky=tuple(ids.named(self._flaky)), run=self._run)

    def _red_on_base(self) -> list[str]:
        failures = self._base.whole.failures if self._patched.results else ()
        return [test for failure in failures if failure != THE_COMMAND for test in self._passing_behind(failure)]

    def _passing_behind(self, failure: str) -> list[str]:
        outcomes = self._patched.results
        return [test for test in ids.tests_behind(failure, outcomes) if outcomes[test] == "passed"]

    def _find(self, may_hollow: bool) -> Proof | None:
        if self._patched.results and self._base.is_fresh and self._tree == self._split.patch.base and not self._own:
            self._run = self._base.whole
            if not self._run.problem and THE_COMMAND not in self._run.failures:
                return None
        for only in self._selections():
            self._run = run = self._experiment.run(_WITHOUT, self._tree, only)
            if only and run.problem and run.rc is not None:
                self._needs_whole = True
                continue
            real, lacking = self._sort(run, only)
            proven = self._confirm(_WITHOUT, self._tree, only, run, real, may_lean=not lacking)
            by_hollowing = self._hollow(lacking) if lacking and may_hollow else []
            if proven or by_hollowing:
                reason = f"{ids.mention(proven, 'fail')} {_WITHOUT}, and not with it"
                if not proven:
                    reason = f"hollowing decided it: {ids.mention(by_hollowing, 'fail')} {_HOLLOW}"
                return Proof("accepted", reason, tuple(dict.fromkeys(ids.named([*proven, *by_hollowing]))))
        return None

    def _selections(self) -> Iterator[Selection | None]:
        """Each holds the one before. None is the whole suite."""
        patched, affected = self._patched, self._edits.affected_in(self._patched)
        if not patched.results:
            yield None
            return
        likely = dict.fromkeys(test for test in (*self._own, *(affected or ())) if patched.results[test] == "passed")
        if likely and len(likely) < len(patched.passing):
            yield self._select(likely)
        if self._split.depth != "code" and len(likely) < len(patched.passing):
            return
        runners = self._ran_changed_code() if affected is not None and self._edits.is_contained else None
        wider = [test for test in patched.passing if runners is None or test in runners or test in likely]
        # Even if no test can notice, one shows that the tree loads.
        wider = wider or [min(patched.passing, key=lambda test: patched.durations.get(test, 0.0))]
        if len(likely) < len(wider) < len(patched.passing) and not self._needs_whole:
            yield self._select(wider)
        if len(wider) == len(patched.passing) or self._needs_whole:
            self._unconfirmed = [test for test in self._unconfirmed if test in self._flaky]
            yield None

    def _select(self, tests: Collection[str]) -> Selection:
        """Also by function: without the patch, a test may have cases that it lacks with it."""
        return Selection(tuple(dict.fromkeys([*tests, *map(ids.without_parameters, tests)])))

    def _ran_changed_code(self) -> set[str] | None:
        """None if we cannot know: for a data file, for import-time code, or without coverage."""
        coverage = self._patched.coverage
        if not coverage or not all(coverage.tests.get(change.path) for change in self._split.source):
            return None
        if any(change.old and change.new and change.old.mode != change.new.mode for change in self._split.source):
            return None
        runners = set(coverage.unseen).union(*(tests for lines in coverage.tests.values() for tests in lines.values()))
        return None if EVERY_TEST in runners else runners.union(self._patched.reads)

    def _sort(self, run: Outcome, only: Selection | None) -> tuple[Candidates, Candidates]:
        """The real failures, and those that only lacked a new name."""
        missing = {
            test: name for test in run.failures if (name := missing_name(run.failures[test], self._split.additions))
        }
        # A shell's "not found" reads as a missing runner, also when it is about a script that the patch adds.
        if run.problem and list(missing) != [THE_COMMAND]:
            raise _Inconclusive(f"{_WITHOUT}, {run.problem}{_IF_A_HANG_IS_FIXED if run.rc is None else ''}")
        self._doubted.update(run.passing)
        was_red = [test for test in self._turned_green if run.results.get(test) == "passed"]
        self._needs_whole |= bool(was_red) or THE_COMMAND in run.failures
        if not only:
            self._note_flips(was_red)
        candidates = self._candidates(run, set(only.tests) if only else None)
        self._missing |= {test: name for test, name in missing.items() if test in candidates or test == THE_COMMAND}
        real = {failure: tests for failure, tests in candidates.items() if failure not in missing}
        return real, {failure: tests for failure, tests in candidates.items() if failure in missing}

    def _note_flips(self, was_red: list[str]) -> None:
        """These pass without the patch. If they are as they were, and the base has just run, they are flaky."""
        if self._base.is_fresh and self._edits.is_contained:
            unchanged = self._base.whole.failures.keys() - self._edits.named_in(self._patched)
            self._unconfirmed += (flaky := [test for test in was_red if test in unchanged])
            self._flaky |= dict.fromkeys(flaky)

    def _candidates(self, run: Outcome, selected: Collection[str] | None) -> Candidates:
        candidates = {}
        for failure in run.failures:
            if not self._patched.results or run.failures[failure].is_unlisted:
                tests = [failure]
            elif failure in run.results:
                tests = self._passing_behind(failure)
            else:
                behind = self._passing_behind(failure) if failure != THE_COMMAND else []
                tests = [test for test in behind if test not in run.results and (not selected or test in selected)]
            readers = [test for test in tests if self._reads_program(test)]
            self._readers += readers
            if tests := [test for test in tests if test not in self._flaky and test not in readers]:
                candidates[failure] = tests
        return candidates

    def _reads_program(self, test: str) -> bool:
        return test in self._patched.reads and self._split.class_of(self._patched.reads[test][1]) != "source"

    def _hollow(self, lacking: Candidates) -> list[str]:
        # An old test says nothing of a new function, just because its file imports one.
        tests = [
            test
            for failure, behind in lacking.items()
            for test in behind
            if (test == failure or test in self._own) and test not in self._hollowed
        ]
        self._hollowed.update(tests)
        hollow = hollow_new_functions(self._split) if tests else None
        if not hollow:
            return []
        only = self._experiment.select(tests)
        run = self._experiment.run(_HOLLOW, hollow.tree, only)
        self._idle = hollow.names if run.is_green else frozenset()
        # Code that no longer loads has run no test.
        failed = {test: [test] for test in run.failures if test in tests or not self._patched.results}
        return [] if run.problem else self._confirm(_HOLLOW, hollow.tree, only, run, failed, may_lean=True)

    def _confirm(
        self, words: str, tree: str, only: Selection | None, run: Outcome, found: Candidates, may_lean: bool
    ) -> list[str]:
        """The tests that fail on `tree` again, and then pass with the patch in the same selection.

        They may lean on the tests before them, unless one of those stopped halfway, at a missing name.
        """
        if not found:
            return []
        whole = only if may_lean or not self._patched.results else self._only(found)
        selections = [whole]
        is_slow = self._seconds(run.results) > self._rerun_seconds / 2 or not self._patched.durations
        if self._patched.results and is_slow and not self._doubted.issuperset(found):
            selections.insert(0, self._only(self._quickest(found)))
        for selection in dict.fromkeys(selections):
            if proven := self._holding(words, tree, selection, [run] if selection == only else [], found):
                return proven
        if may_lean or not self._flaky.keys().isdisjoint(found):
            self._unconfirmed += found
            self._doubted.update(found)
            self._needs_whole |= not self._flaky.keys() >= found.keys()
        return []

    @property
    def _rerun_seconds(self) -> float:
        return max(self._patched.seconds * _RERUN_SHARE, _RERUN_SECONDS)

    def _seconds(self, tests: Collection[str]) -> float:
        return sum(self._patched.durations.get(test, 0.0) for test in tests)

    def _quickest(self, found: Candidates) -> Candidates:
        failures = sorted(found, key=lambda failure: self._seconds(found[failure]))
        totals = accumulate(self._seconds(found[failure]) for failure in failures)
        count = max(sum(total <= self._rerun_seconds for total in totals), 1)
        return {failure: found[failure] for failure in failures[:count]}

    def _only(self, found: Candidates) -> Selection | None:
        cases = [failure for failure in found if failure != ids.without_parameters(failure)]
        return self._experiment.select(dict.fromkeys([*cases, *(test for tests in found.values() for test in tests)]))

    def _holding(
        self, words: str, tree: str, only: Selection | None, earlier: list[Outcome], found: Candidates
    ) -> list[str]:
        found = {failure: tests for failure, tests in found.items() if failure not in self._flaky}
        # A test that has given the other result once needs more than two alike.
        rounds = range(1 + any(failure in self._doubted for failure in ids.named(found)))
        without = list(earlier)
        with_it: list[Outcome] = []
        for _ in range(_OLD_TEST_TURNS):
            without += [self._again(words, tree, only) for _ in rounds if found]
            self._flaky |= dict.fromkeys(flipped(without, {test for run in without for test in run.failures}))
            self._doubted.update(test for run in without for test in run.passing)
            repeated = [failure for failure in found if all(self._really_fails(failure, run, tree) for run in without)]
            if not repeated:
                return []
            with_it += [self._again("with the patch", self._split.patch.tree, only) for _ in rounds]
            self._check_steady(with_it, without, is_whole=not only)
            tests = (test for failure in repeated for test in found[failure])
            proven = [test for test in tests if all(self._passes(test, run) for run in with_it)]
            if not only or not proven or not self._written.isdisjoint(proven):
                break
        return proven

    def _again(self, words: str, tree: str, only: Selection | None) -> Outcome:
        run = self._experiment.run(f"again {words}", tree, only)
        if run.problem and (not only or run.rc is None or (run.failures and run.problem != NO_TESTS)):
            raise _Inconclusive(f"on a second run {words}, {run.problem}")
        return run

    def _really_fails(self, failure: str, run: Outcome, tree: str) -> bool:
        if failure not in run.failures or run.problem:
            return False
        return tree != self._tree or not missing_name(run.failures[failure], self._split.additions)

    def _passes(self, test: str, run: Outcome) -> bool:
        if test in self._patched.results:
            return run.results.get(test) == "passed" and not run.problem
        return run.is_green

    def _check_steady(self, with_it: list[Outcome], without: list[Outcome], is_whole: bool) -> None:
        """A test that fails on both sides of a selection only lacks the tests before it. Any other has flipped."""
        failed = [
            test for run in with_it for test in run.failures if test not in {*self._patched.failures, *self._flaky}
        ]
        self._doubted.update(failed)
        passed = (test for test in ids.named(failed) if all(run.results.get(test) == "passed" for run in without))
        if unsteady := failed if is_whole else [*passed, *flipped(with_it, ids.named(failed))]:
            reason = f"{ids.mention(dict.fromkeys(unsteady), 'pass')} with the patch, but not every time"
            raise _Inconclusive(f"{reason}: flaky, or dependent on test order; make it repeatable")

    def _without_proof(self) -> Proof:
        if self._unconfirmed:
            reason = f"{ids.mention(dict.fromkeys(self._unconfirmed), 'give')} another result when run again"
            return Proof("inconclusive", f"{reason}: flaky, or dependent on test order; make it repeatable")
        if self._readers:
            test, (path, _) = self._readers[0], self._patched.reads[self._readers[0]]
            return Proof("weak", f"{test} fails {_WITHOUT}, but reads {path} as text; test what the code does instead")
        # The tests may be about a new constant or parameter, which hollowing leaves alone.
        if self._idle and all(self._idle & _spellings(name) for name in self._missing.values()):
            return Proof("unguarded", f"hollowing decided it: the tests pass {_HOLLOW}; assert on what they do")
        if self._missing:
            name = next(iter(self._missing.values()))
            cause = f"{ids.mention(self._missing, 'fail')} {_WITHOUT} only for want of {name}, which is new"
            return Proof("weak", f"{cause}; test through code that existed before")
        if self._run and THE_COMMAND in self._run.failures:
            return Proof("inconclusive", f"the command fails {_WITHOUT}, but no test does; see the log")
        return Proof("unguarded")


def _spellings(name: str) -> set[str]:
    """A module may be missed by its dotted name or by its path."""
    return {name, name.rpartition(".")[2], PurePosixPath(name).stem}
