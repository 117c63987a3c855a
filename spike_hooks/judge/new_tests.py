"""The status of the changed tests. New ones need no reader if they pass, and leave the old ones alone."""

import re
from functools import cache
from pathlib import PurePosixPath

from spike_hooks.change.change import Change
from spike_hooks.change.files import Changed, ChangedFile
from spike_hooks.change.tests import Effect
from spike_hooks.judge.guard import Guarded
from spike_hooks.judge.marks import Status
from spike_hooks.project.paths import is_test_module
from spike_hooks.record import ids
from spike_hooks.record.outcome import Outcome
from spike_hooks.syntax import snapshots
from spike_hooks.syntax.source import Statement

_NEW = Status("new-test")
_STATUSES: dict[Effect, Status] = {
    "new": _NEW,
    "unused": Status("other", "no new test uses this"),
    "unreadable": Status("other", "we cannot tell what this new test code does"),
    "edited": Status("test-changed", "an old test, or what it uses, is edited"),
    "removed": Status("test-changed", "old test code is removed"),
    "reaches old": Status("test-changed", "this new test code can affect other tests"),
}


class NewTests:
    def __init__(self, change: Change, guarded: Guarded) -> None:
        self._tests = change.test_changes
        self._verdict = guarded.result.verdict
        self._runs = guarded.notices.runs if guarded.notices else None
        self._by_test: dict[Statement, Status] = {}
        self._other_snapshots = cache(self._find_other_snapshots)

    def status(self, changed: Changed) -> Status:
        if changed.span and changed.file.new and snapshots.module_of(changed.file.path):
            is_new = not changed.removed and changed.added.isdisjoint(self._other_snapshots(changed.file))
            return self._if_run("new" if is_new else "edited")
        if not changed.statement:
            holds_tests = self._runs and changed.file.path in self._runs.patched.paths.values()
            return _STATUSES["unreadable"] if holds_tests and not changed.removed else self.of_data(changed.file)
        effect, test = self._tests.effect_of(changed), self._tests.test_of(changed)
        if effect != "new" or not test or not self._runs:
            return self._if_run(effect)
        if test not in self._by_test:
            self._by_test[test] = self._of_test(changed.file.path, test, self._runs.patched)
        return self._by_test[test]

    def of_data(self, file: ChangedFile) -> Status:
        effect, runs, stem = self._tests.of_data(file), self._runs, PurePosixPath(file.path).stem
        # A test may run once for each file of a folder.
        cases = (test for test in runs.patched.passing if stem in test) if runs and effect == "unused" else ()
        return _NEW if runs and any(test not in runs.base.results for test in cases) else self._if_run(effect)

    def _find_other_snapshots(self, file: ChangedFile) -> set[int]:
        """The lines of a snapshot file, except for the entries that are added for a new test that passes."""
        new: set[str] = set()
        old: set[str] = set()
        if (runs := self._runs) and not runs.base.problem:
            module = snapshots.module_of(file.path)
            for test in (test for test in runs.patched.results if runs.patched.path_of(test) == module):
                is_new = runs.patched.results[test] == "passed" and runs.base.result_of(test) is None
                (new if is_new else old).add(snapshots.title(test))
        added = set(file.added)
        return {
            line
            for lines, owners in snapshots.entries(file.path, file.contents[1])
            if owners.isdisjoint(new) or owners & old or not added.issuperset(lines)
            for line in lines
        }

    def _if_run(self, effect: Effect) -> Status:
        return Status("unknown", "no tests were run") if effect == "new" and not self._runs else _STATUSES[effect]

    def _of_test(self, path: str, test: Statement, patched: Outcome) -> Status:
        if not patched.results:
            # The command's failure without the patch shows that the one changed test file ran.
            is_alone = sum(is_test_module(file.path) for file in self._tests.files) == 1
            ran = is_alone and self._verdict == "accepted"
            return _NEW if ran else Status("unknown", "the test command does not say which tests passed")
        results = {patched.results[found] for found in _ids_of(path, test, patched)}
        has_passed = "passed" in results and "failed" not in results
        return _NEW if has_passed else Status("not-run", "this test did not run and pass")


def _ids_of(path: str, test: Statement, patched: Outcome) -> list[str]:
    # A title may have placeholders for the values of each case. Go spells a space as an underscore.
    name = re.compile(".*".join(map(re.escape, re.split(r"%\w|\$\{[^}]*\}|\$\w+|\\", test.name))) + r"(/.*)?")
    subtest = f"/{test.name.replace(' ', '_')}"
    found = [it for it in patched.results if any(map(name.fullmatch, ids.names_of(it))) or it.endswith(subtest)]
    # A test may also run under another file or class, which inherits it.
    found = [it for it in found if f"/{path}".endswith(f"/{patched.path_of(it)}")] or found
    owner = test.scope.rstrip(".").rpartition(".")[2]
    return [it for it in found if owner in it] or found
