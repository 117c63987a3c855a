"""The status of each changed part of the source."""

from collections.abc import Iterator, Sequence

from spike_hooks.guard.guard import Guarded
from spike_hooks.model import Hunk
from spike_hooks.reading.changes import ChangedFile, Part, Status
from spike_hooks.reading.links import Links
from spike_hooks.reading.proof import Prover, Result, tests_running
from spike_hooks.record.ids import EVERY_TEST

_LONGEST_LINE = 500
_NOT_RUN: Status = ("not-run", "no passing test runs this")
_UNPROVEN: Status = ("unproven", "the tests cannot tell this from the old code")
_NOT_MISSED: Status = ("unproven", "no test misses this removed code")
_NOT_PINNED: Status = ("unproven", "no test fails when this alone is undone")
_UNREADABLE: Status = ("other", "we cannot tell this file's statements apart, so only a one-line change can be proven")


class SourceAccount:
    def __init__(self, guarded: Guarded, files: Sequence[ChangedFile], budget: float | None) -> None:
        self._guarded = guarded
        self._files = files
        self._parts = [part for file in files for part in file.parts]
        self._links = Links(self._parts)
        self._statuses: dict[Part, Status | None] = {}
        self._hunks: dict[frozenset[Part], Result] = {}
        self._prover = None
        result, experiment, patched = guarded.result, guarded.experiment, guarded.patched
        if budget is not None and experiment and patched and result.verdict == "accepted" and self._parts:
            experiment.limit_to(budget)
            self._prover = Prover(experiment, patched, result.fail_to_pass, result.flaky)
            if self._parts_are_all_of_the_source():
                self._prover.assume_failure(self._parts)

    def _parts_are_all_of_the_source(self) -> bool:
        """Otherwise the proving tests may be about something else, such as a docstring or a binary."""
        paths = {path for file in self._files for path in (file.path, file.old_path)}
        if any(change.path not in paths for change in self._guarded.split.source):
            return False
        return all(file.is_all_parts for file in self._files)

    def statuses(self) -> dict[Part, Status | None]:
        """None for a part that only an undo could tell about, when there is no budget for one."""
        # The smallest groups go first, as a hunk that others depend on is proven with them.
        order = sorted(self._parts, key=self._group_size) if self._prover else self._parts
        for part in order:
            self._status(part)
        doubted = self._prover.false_witnesses() if self._prover else set()
        for part, status in self._statuses.items():
            if status and status[0] == "proven" and not doubted.isdisjoint(self._witnesses(part, status)):
                self._statuses[part] = ("unknown", "its tests do not pass on their own, so their failure shows nothing")
        return self._statuses

    def _group_size(self, part: Part) -> int:
        return len(self._links.with_dependants(self._links.hunk_of(part)[0]))

    def _witnesses(self, part: Part, status: Status) -> set[str]:
        hunk = self._hunks.get(frozenset(self._links.hunk_of(part)))
        return {status[1], *([hunk.detail] if hunk else [])}

    def hunks(self) -> Iterator[Hunk]:
        """Whether reverting each hunk fails a proving test."""
        for file in self._files:
            for span in file.hunks:
                if kinds := {(self._statuses[part] or ("unknown",))[0] for part in file.parts if part.hunk == span}:
                    is_guarded = "proven" in kinds
                    yield Hunk(
                        file.path,
                        span.line,
                        "guarded" if is_guarded else "unknown" if "unknown" in kinds else "unguarded",
                    )

    def _status(self, part: Part) -> Status | None:
        if part not in self._statuses:
            self._statuses[part] = _NOT_PINNED  # for parts that serve each other in a circle
            self._statuses[part] = self._judge(part)
        return self._statuses[part]

    def _judge(self, part: Part) -> Status | None:
        result, patched = self._guarded.result, self._guarded.patched
        if patched is None:
            return "unknown", "no tests were run"
        if part.file.new is None:
            return "unproven", "the file is deleted"
        if part.statement is None and not _is_one_line(part):
            return _UNREADABLE
        if seen := self._by_coverage(part):
            return seen
        if part.children and part.pair.kept_block is None:
            return self._by_contents(part)
        if result.verdict in ("unguarded", "weak", "skipped"):
            return _UNPROVEN if part.added else _NOT_MISSED
        if result.verdict != "accepted":
            return "unknown", f"the guard's verdict is {result.verdict}"
        return self._by_users(part) or self._by_undoing(part, self._prover) if self._prover else None

    def _by_coverage(self, part: Part) -> Status | None:
        patched, known = self._guarded.patched, self._guarded.result.known_failures
        assert patched
        running = tests_running(part, patched)
        if patched.coverage is None:
            return ("unknown", f"{known[0]} is a known failure, and may run this") if known else None
        if running is None:
            return None
        if failing := sorted(running.intersection(known)):
            return "unknown", f"{failing[0]} is a known failure, and runs this"
        is_run = any(
            test == EVERY_TEST or patched.result_of(test) == "passed" for test in running | patched.coverage.unseen
        )
        return None if is_run else _NOT_RUN if part.pair.new else _NOT_MISSED

    def _by_contents(self, part: Part) -> Status | None:
        """A new function, loop or branch is needed if one of the statements in it is."""
        inner = [self._status(child) for child in part.children]
        if self._prover and (proven := _first_proven(inner)):
            return self._by_operands(part, self._prover) or proven
        return next((status for status in inner if status != _NOT_RUN), _NOT_RUN)

    def _by_users(self, part: Part) -> Status | None:
        """An import or a new local is needed if proven code uses it, which takes no run to see."""
        status = None
        for users in self._links.served(part):
            found = [self._status(user) for user in users]
            if not (status := _first_proven(found)):
                return found[0] if part.statement and part.statement.is_import else None
        return status

    def _by_undoing(self, part: Part, prover: Prover) -> Status:
        hunk = self._revert_hunk(part, prover)
        if hunk.outcome != "fails":
            if part.statement is None:
                return self._as_data(part, prover) if hunk.outcome == "passes" else ("unknown", hunk.detail)
            return (_UNPROVEN if part.added else _NOT_MISSED) if hunk.outcome == "passes" else ("unknown", hunk.detail)
        undone = self._links.with_needs([part])
        is_whole_hunk = undone == self._links.with_dependants(part)
        alone = hunk if is_whole_hunk else self._undo([part], undone, prover.tests_for(undone), prover)
        if alone.outcome != "fails":
            return (
                (_NOT_PINNED if part.added else _NOT_MISSED) if alone.outcome == "passes" else ("unknown", alone.detail)
            )
        return self._by_operands(part, prover) or ("proven", alone.detail)

    def _revert_hunk(self, part: Part, prover: Prover) -> Result:
        own = self._links.hunk_of(part)
        if (key := frozenset(own)) not in self._hunks:
            group = self._links.with_dependants(part)
            proven = (it for hunk, it in self._hunks.items() if it.outcome == "fails" and hunk <= group)
            tests = [test for test in prover.tests_for(group) if test in prover.proving]
            self._hunks[key] = next(proven, None) or self._undo(own, group, tests, prover)
        return self._hunks[key]

    def _undo(self, own: list[Part], parts: frozenset[Part], tests: list[str], prover: Prover) -> Result:
        # Code that runs on import is pinned by a test that cannot even load without it.
        may_not_load = any(self._runs_on_import(part) for part in own)
        result = prover.undo(own[0], parts, tests, may_not_load)
        if result.outcome == "does not load" and (idle := self._links.idle_imports(parts)):
            return prover.undo(own[0], parts | idle, tests, may_not_load)
        return result

    def _runs_on_import(self, part: Part) -> bool:
        assert self._guarded.patched
        running = tests_running(part, self._guarded.patched) or ()
        return part.statement is not None and (not part.statement.in_function or EVERY_TEST in running)

    def _by_operands(self, part: Part, prover: Prover) -> Status | None:
        """The status that an operand which no test pins gives its statement."""
        for index in part.new_operands:
            needs = self._links.with_needs([part]) - {part, *self._links.with_needs(part.children)}
            result = prover.undo(part, needs, prover.tests_for([part]), self._runs_on_import(part), index)
            if result.outcome == "passes":
                return "unproven", "no test needs one side of this `and`, `or` or conditional expression"
            if result.outcome != "fails":
                return "unknown", result.detail
        return None

    def _as_data(self, part: Part, prover: Prover) -> Status:
        assert self._guarded.patched
        old_tests = [test for test in self._guarded.patched.passing if test not in prover.proving]
        result = prover.undo(part, [part], old_tests, may_not_load=True) if old_tests else Result("passes")
        if result.outcome == "fails":
            return "test-changed", f"this is expected output: without it only an old test fails, {result.detail}"
        return "other", "no proving test needs this"


def _first_proven(statuses: list[Status | None]) -> Status | None:
    return next((status for status in statuses if status and status[0] == "proven"), None)


def _is_one_line(part: Part) -> bool:
    is_short = all(len(part.file.new_lines[line - 1]) <= _LONGEST_LINE for line in part.added)
    return len(part.added) <= 1 and len(part.removed) <= 1 and is_short
