"""Which changed source the tests pin: undo it, and see whether one of them fails."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from spike_hooks.git.repo import Entry
from spike_hooks.git.trees import overlay, write_blob
from spike_hooks.guard.experiment import Experiment
from spike_hooks.reading.changes import ChangedFile, Part
from spike_hooks.record import ids
from spike_hooks.record.ids import EVERY_TEST, THE_COMMAND
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Selection

# An undo may hang. It gets this many times what its tests took with the patch, and this many seconds more.
_PATIENCE = 4
_GRACE_SECONDS = 8
# A test that the guard has not confirmed may be flaky, so it must fail this many more times.
_REPEATS = 2


class Result(NamedTuple):
    outcome: Literal["fails", "passes", "does not load", "unknown"]
    detail: str = ""  # the test that fails, or why it is unknown


class Prover:
    """Runs tests on the patched tree with parts of the patch undone."""

    def __init__(
        self, experiment: Experiment, patched: Outcome, proving: Sequence[str], flaky: Collection[str]
    ) -> None:
        self._experiment = experiment
        self._patched = patched
        self._passing = dict.fromkeys(test for test in patched.passing if test not in flaky)
        self._failing: dict[str, str] = {}  # a test that is known to fail on each tree
        self._witnesses: set[str] = set()
        self._rewritten: set[ChangedFile] = set()
        self.proving = self._in_order(proving)

    def _in_order(self, tests: Iterable[str]) -> list[str]:
        return sorted(self._passing.keys() & tests, key=lambda test: (self._patched.durations.get(test, 0.0), test))

    def tests_for(self, parts: Iterable[Part]) -> list[str]:
        """The passing tests that could notice an undo, the proving ones first."""
        coverage = self._patched.coverage
        running = [tests_running(part, self._patched) for part in parts]
        if coverage is None or EVERY_TEST in coverage.unseen:
            tests = set(self._passing)
        else:
            tests = set(coverage.unseen).union(*(found or () for found in running))
            if any(found is None or EVERY_TEST in found for found in running):
                # Old tests passed without this code, so they can need it only through other changed code.
                tests.update(self.proving, *(found for lines in coverage.tests.values() for found in lines.values()))
        first = [test for test in self.proving if test in tests]
        return first + self._in_order(tests.difference(first))

    def assume_failure(self, parts: Collection[Part]) -> None:
        """Undoing all of `parts` gives the tree on which the guard saw the proving tests fail."""
        if tree := self._tree_without(parts, None):
            self._failing[tree] = next(iter(self.proving), THE_COMMAND)

    def undo(
        self, subject: Part, parts: Collection[Part], tests: list[str], may_not_load: bool, operand: int | None = None
    ) -> Result:
        """Run `tests` without `parts`, or without one operand of `subject`."""
        if self._patched.results and not tests:
            return Result("passes")
        tree = self._tree_without(parts, None if operand is None else (subject, operand))
        if tree is None:
            return Result("unknown", "it cannot be undone on its own")
        if (known := self._failing.get(tree)) is not None and (known in tests or not tests):
            return Result("fails", known)
        step = f"without {subject.file.path}:{subject.line}"
        run = self._run(step, tree, tests)
        self._rewritten.update(part.file for part in (subject, *parts))
        if run.problem:
            is_hang = run.rc is None and self._experiment.seconds_left > 0
            return Result("unknown", "the tests hang without it" if is_hang else run.problem)
        if not self._patched.results:
            failed = [THE_COMMAND] if run.failures else []
        else:
            failed = [test for test in tests if run.results.get(test) == "failed"]
            unloaded = [test for failure in run.failures if failure for test in ids.tests_behind(failure, tests)]
            if not failed and unloaded and not may_not_load:
                return Result("does not load", "the code does not compile or load without it")
            failed += unloaded
        if not failed:
            return Result("passes")
        witness = failed[0]
        if witness in run.results and witness not in self.proving and not self._fails_again(step, tree, witness):
            self._passing.pop(witness, None)
            return self.undo(subject, parts, [test for test in tests if test != witness], may_not_load, operand)
        self._failing[tree] = witness
        self._witnesses.add(witness)
        return Result("fails", witness)

    def _fails_again(self, step: str, tree: str, test: str) -> bool:
        return all(self._run(f"again {step}", tree, [test]).failure_of(test) for _ in range(_REPEATS))

    def false_witnesses(self) -> set[str]:
        """The tests that failed for another reason than an undo: they need an earlier test, or read the files that we
        wrote. They are the ones that do not pass either when nothing is undone."""
        if not self._witnesses:
            return set()
        tests = list(dict.fromkeys([*self.proving, *self._in_order(self._witnesses), *self._witnesses]))
        tree = self._tree({file: [] for file in self._rewritten}, None)
        self._experiment.limit_to(self._time_limit(tests))
        run = self._run("with nothing undone", tree, tests) if tree else None
        return {test for test in self._witnesses if not run or run.problem or run.result_of(test) != "passed"}

    def _time_limit(self, tests: list[str]) -> float:
        durations = self._patched.durations
        spared = sum(durations.values()) - sum(durations.get(test, 0.0) for test in tests)
        own = sum(durations.get(test, 0.0) for test in tests)  # more than the suite's time, if that ran in parallel
        return _PATIENCE * max(self._patched.seconds - spared, own) + _GRACE_SECONDS

    def _run(self, step: str, tree: str, tests: list[str]) -> Outcome:
        only = Selection(tuple(tests), stop_at_failure=True) if self._patched.results else None
        return self._experiment.run(step, tree, only, timeout=self._time_limit(tests))

    def _tree_without(self, parts: Collection[Part], operand: tuple[Part, int] | None) -> str | None:
        by_file: dict[ChangedFile, list[Part]] = defaultdict(list, {operand[0].file: []} if operand else {})
        for part in parts:
            by_file[part.file].append(part)
        return self._tree(by_file, operand)

    def _tree(self, by_file: dict[ChangedFile, list[Part]], operand: tuple[Part, int] | None) -> str | None:
        patch = self._experiment.patch
        entries: dict[str, Entry | None] = {}
        for file, parts in by_file.items():
            if file.new is None or (parts and not file.old and not file.sources):
                entries[file.path] = file.old if parts else None
            elif (content := file.without(parts, operand)) is None:
                return None
            elif file.old or len(parts) < len(file.parts):
                shebang = file.new_lines[0] if file.contents[1][:2] == b"#!" != content[:2] and file.sources else b""
                entries[file.path] = file.new._replace(oid=write_blob(patch.repo, shebang + content))
            else:
                entries[file.path] = None
        return overlay(patch.repo, patch.tree, entries)


def tests_running(part: Part, patched: Outcome) -> frozenset[str] | None:
    """Those that were seen to run a part; None if it was not watched."""
    watched = patched.coverage.tests.get(part.file.path, {}) if patched.coverage else {}
    old, new = part.pair.old, part.pair.new
    lines: Iterable[int] = new.lines if new else part.added
    # A removed statement would have run, and a changed signature matters, when its function is called.
    function = part.definition if new is None else new if old and new.name else None
    if function:
        lines = (
            line for inner in function.walk() if inner.in_function and inner is not function for line in inner.lines
        )
    found = [watched[line] for line in lines if line in watched]
    return frozenset().union(*found) if found else None
