"""Does some test notice the want of the patch? Only the tests that could are asked, the likeliest first."""

from collections.abc import Callable, Collection, Iterator
from itertools import accumulate
from pathlib import PurePosixPath
from typing import NamedTuple

from spike_hooks.change.hollow import hollow_new_functions
from spike_hooks.judge import old_tests
from spike_hooks.judge.missing import missing_name
from spike_hooks.judge.notice import Inconclusive, Notices, Suspects
from spike_hooks.model import Verdict
from spike_hooks.record import ids
from spike_hooks.record.ids import EVERY_TEST, THE_COMMAND
from spike_hooks.record.outcome import Failure, Outcome
from spike_hooks.record.trial import Selection, Trial, Variant

_WITHOUT = "without the patch"
_HOLLOW = "with the new functions hollowed out"
_IF_A_HANG_IS_FIXED = "; if the patch fixes a hang, give its test a time limit of its own, so that it fails"
# Failures are confirmed quickest first, up to this share of the suite's time a run, or for this long if that is more.
_REPEAT_SHARE = 0.025
_REPEAT_SECONDS = 0.5


class Proof(NamedTuple):
    verdict: Verdict
    reason: str = ""  # none for `unguarded`, whose advice depends on the patch
    fail_to_pass: tuple[str, ...] = ()
    outcome: Outcome | None = None  # without the patch
    failing: tuple[str, ...] = ()  # all that failed without the patch, also for want of a new name


class Search:
    """Looks for proof, given that no test which fails with the patch is the patch's fault."""

    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self._runs = runs = notices.runs
        self._change, self._patched = runs.change, runs.patched
        self._outcome: Outcome | None = None
        self._failing: dict[str, None] = {}
        self._passed_without: set[str] = set()
        self._missing: dict[str, str] = {}  # the new name that each failure lacked
        self._unconfirmed: list[str] = []
        self._hollowed: set[str] = set()  # the tests that have run with the new functions hollow
        self._untested: frozenset[str] = frozenset()  # the hollowed names, if the tests pass just as well
        self._needs_whole = False  # some tests alone gave a result that only the whole suite can explain
        base = runs.base if self._patched.results else Outcome({}, {})
        behind = (
            ids.tests_behind(failure, self._patched.passing) for failure in base.failures if failure != THE_COMMAND
        )
        self._turned_green = [test for tests in behind for test in tests]
        new = [test for test in self._patched.passing if base.results.get(test, "skipped") == "skipped"]
        self._own = dict.fromkeys([*new, *old_tests.edited_in(self._change, self._patched), *self._turned_green])

    def find(self, may_hollow: bool) -> Proof:
        try:
            proof = self._find(may_hollow) or self._without_proof()
        except Inconclusive as problem:
            proof = Proof("inconclusive", f"{_WITHOUT}, {problem}")
        return proof._replace(outcome=self._outcome, failing=tuple(self._failing))

    def _find(self, may_hollow: bool) -> Proof | None:
        is_the_base = self._change.without_source.tree == self._change.patch.base
        if self._patched.results and is_the_base and not self._runs.base.is_presumed and not self._own:
            self._outcome = self._runs.base
            if not self._outcome.problem and THE_COMMAND not in self._outcome.failures:
                return None
        for only in self._selections():
            trial = Trial(self._change.without_source, only, step=_WITHOUT)
            self._outcome = outcome = self._runs.run(trial)
            if only and outcome.problem and outcome.rc is not None:
                self._needs_whole = True
                continue
            real, lacking = self._sort(trial, outcome)
            # A test may build on those before it, unless one of them stopped halfway, at a missing name.
            proven = self._confirm(trial, outcome, real, not lacking, lambda it: not self._missing_name(it))
            by_hollowing = self._hollow(lacking) if lacking and may_hollow else []
            if proven or by_hollowing:
                reason = f"{ids.mention(proven, 'fail')} {_WITHOUT}, and not with it"
                if not proven:
                    reason = f"hollowing decided it: {ids.mention(by_hollowing, 'fail')} {_HOLLOW}"
                return Proof("accepted", reason, tuple(dict.fromkeys(ids.named([*proven, *by_hollowing]))))
        return None

    def _missing_name(self, failure: Failure) -> str | None:
        return missing_name(failure, self._change.additions)

    def _selections(self) -> Iterator[Selection | None]:
        """Each holds the one before. None is the whole suite."""
        patched, affected = self._patched, old_tests.affected_in(self._change, self._patched)
        if not patched.results:
            yield None
            return
        passing = patched.passing
        likely = dict.fromkeys(test for test in (*self._own, *(affected or ())) if patched.results[test] == "passed")
        if likely and len(likely) < len(passing):
            yield _by_function(likely)
        if self._change.depth != "code" and len(likely) < len(passing):
            return
        runners = self._ran_changed_code() if affected is not None else None
        wider = [test for test in passing if runners is None or test in runners or test in likely]
        # Even if no test can notice, one shows that the tree loads.
        wider = wider or [min(passing, key=lambda test: patched.durations.get(test, 0.0))]
        if len(likely) < len(wider) < len(passing) and not self._needs_whole:
            yield _by_function(wider)
        if len(wider) == len(passing) or self._needs_whole:
            self._unconfirmed = [test for test in self._unconfirmed if test in self._notices.flaky]
            yield None

    def _ran_changed_code(self) -> set[str] | None:
        """None if we cannot know: for a data file, for import-time code, or without coverage."""
        coverage, files = self._patched.coverage, self._change.code_files
        if not coverage or not all(coverage.tests.get(file.path) for file in files):
            return None
        if any(file.old and file.new and file.old.mode != file.new.mode for file in files):
            return None
        runners = set(coverage.unseen).union(*(tests for file in files for tests in coverage.tests[file.path].values()))
        # Once the patch's own tests need it, the chance that it also mends an old one is not worth a slow suite.
        may_leave_out = self._failing and self._runs.base.is_listed
        return None if EVERY_TEST in runners and not may_leave_out else runners.union(self._patched.reads)

    def _sort(self, trial: Trial, outcome: Outcome) -> tuple[Suspects, Suspects]:
        """The real failures, and those that only lacked a new name."""
        missing = {test: name for test, failure in outcome.failures.items() if (name := self._missing_name(failure))}
        # A shell's "not found" reads as a missing runner, also when it is about a script that the patch adds.
        if outcome.problem and list(missing) != [THE_COMMAND]:
            raise Inconclusive(f"{outcome.problem}{_IF_A_HANG_IS_FIXED if outcome.rc is None else ''}")
        was_red = [test for test in self._turned_green if outcome.results.get(test) == "passed"]
        self._needs_whole |= bool(was_red) or THE_COMMAND in outcome.failures
        if not trial.only:
            self._note_flips(was_red)
        suspects = self._notices.suspects(trial, outcome)
        self._notices.contrary.update(suspects.keys() & self._passed_without)
        self._passed_without.update(outcome.passing)
        self._missing |= {test: name for test, name in missing.items() if test in suspects or test == THE_COMMAND}
        # An old test says nothing of a new function, just because its file imports one.
        own = {
            it: [test for test in suspects[it] if test == it or test in self._own] for it in suspects if it in missing
        }
        real = {failure: tests for failure, tests in suspects.items() if failure not in missing}
        self._failing |= dict.fromkeys(test for tests in (*real.values(), *own.values()) for test in tests)
        return real, own

    def _note_flips(self, was_red: list[str]) -> None:
        """These pass without the patch. If they are as they were, and the base has just run, they are flaky."""
        if not self._runs.base.is_presumed and self._change.test_changes.is_contained:
            unchanged = self._runs.base.failures.keys() - old_tests.edited_in(self._change, self._patched)
            self._unconfirmed += (flaky := [test for test in was_red if test in unchanged])
            self._notices.flaky |= dict.fromkeys(flaky)

    def _hollow(self, lacking: Suspects) -> list[str]:
        tests = [test for behind in lacking.values() for test in behind if test not in self._hollowed]
        self._hollowed.update(tests)
        hollow = hollow_new_functions(self._change.source_files if tests else ())
        if not hollow.edits:
            return []
        trial = Trial(Variant(self._change.patch.tree, hollow.edits), self._runs.select(tests), step=_HOLLOW)
        outcome = self._runs.run(trial)
        self._untested = hollow.names if outcome.is_green else frozenset()
        # Code that no longer loads has run no test.
        failed = {test: [test] for test in outcome.failures if test in tests or not self._patched.results}
        return [] if outcome.problem else self._confirm(trial, outcome, failed, may_need_others=True)

    def _confirm(
        self,
        trial: Trial,
        outcome: Outcome,
        suspects: Suspects,
        may_need_others: bool,
        counts: Callable[[Failure], bool] = lambda _: True,
    ) -> list[str]:
        if not suspects:
            return []
        notices = self._notices
        quickest = self._quickest(suspects, outcome)
        selections = [notices.alone(quickest), notices.alone(suspects)]
        if may_need_others:
            selections += [notices.with_their_files(test for it in suspects.values() for test in it), trial.only]
        for only in dict.fromkeys(selections):
            chosen = suspects if only != selections[0] else quickest
            if proven := notices.confirm(trial, outcome, chosen, only, counts):
                return proven
        if may_need_others or not notices.flaky.keys().isdisjoint(suspects):
            self._unconfirmed += suspects
            self._needs_whole |= not {*notices.flaky, *notices.withheld}.issuperset(suspects)
        return []

    def _quickest(self, suspects: Suspects, outcome: Outcome) -> Suspects:
        """A test that is quick to pass may fail only at its runner's time limit."""
        durations, allowed = self._patched.durations, max(self._patched.seconds * _REPEAT_SHARE, _REPEAT_SECONDS)
        seconds = {failure: sum(durations.get(test, 0.0) for test in tests) for failure, tests in suspects.items()}
        seconds = {failure: max(passing, outcome.durations.get(failure, 0.0)) for failure, passing in seconds.items()}
        failures = sorted(suspects, key=seconds.__getitem__)
        count = max(sum(total <= allowed for total in accumulate(map(seconds.__getitem__, failures))), 1)
        chosen = set(failures[:count])
        return {failure: tests for failure, tests in suspects.items() if failure in chosen}

    def _without_proof(self) -> Proof:
        if withheld := self._notices.withheld:
            return Proof(
                "inconclusive", f"{ids.mention(withheld, 'fail')} once confined: {next(iter(withheld.values()))}"
            )
        if self._unconfirmed:
            reason = f"{ids.mention(dict.fromkeys(self._unconfirmed), 'give')} another result when run again"
            return Proof("inconclusive", f"{reason}: flaky, or dependent on test order; make it repeatable")
        for test, how in self._notices.lookers.items():
            return Proof("weak", f"{test} fails {_WITHOUT}, but {how}; test what the code does instead")
        # The tests may be about a new constant or parameter, which hollowing leaves alone.
        if self._untested and all(self._untested & _spellings(name) for name in self._missing.values()):
            return Proof("unguarded", f"hollowing decided it: the tests pass {_HOLLOW}; assert on what they do")
        if self._missing:
            name = next(iter(self._missing.values()))
            cause = f"{ids.mention(self._missing, 'fail')} {_WITHOUT} only for want of {name}, which is new"
            return Proof("weak", f"{cause}; test what the code does with it, not only that it is there")
        if self._outcome and THE_COMMAND in self._outcome.failures:
            return Proof("inconclusive", f"the command fails {_WITHOUT}, but no test does; see the log")
        return Proof("unguarded")


def _by_function(tests: Collection[str]) -> Selection:
    """Without the patch, a test may have cases that it lacks with it."""
    return Selection(tuple(dict.fromkeys([*tests, *map(ids.without_parameters, tests)])))


def _spellings(name: str) -> set[str]:
    """A module may be missed by its dotted name or by its path."""
    return {name, name.rpartition(".")[2], PurePosixPath(name).stem}
