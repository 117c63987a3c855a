"""What a patch does to the old tests: which it edits, which stop running, and whose expectation it rewrites."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from spike_hooks.change.split import SplitPatch
from spike_hooks.git.repo import Change
from spike_hooks.guard.base import Base
from spike_hooks.model import Flag, FlagKind
from spike_hooks.project.paths import is_test_module
from spike_hooks.record import ids
from spike_hooks.record.outcome import Outcome
from spike_hooks.syntax.languages import language_of
from spike_hooks.trials.runners.launch import EditReader, runner_of

_MOST_FLAGS = 20
_OLD_FORM = "in their old form on the new code"


class EditedTests:
    """The test side of a patch, as read from its source. Paths are those of the patched tree."""

    def __init__(self, split: SplitPatch) -> None:
        self.split = split
        self.names: dict[str, str] = {}  # the old tests whose own code changed, each with its file
        self.files: list[str] = []  # the files whose change may alter any test that uses them
        self.is_contained = True  # whether nothing but tests was added or edited: no helper, and no data
        renames, old_entries = split.patch.renames, {change.path: change.old for change in split.tests}
        for change in split.tests:
            if change.path not in renames.values():
                self._add(change._replace(old=change.old or old_entries.get(renames.get(change.path, ""))))

    def _add(self, change: Change) -> None:
        names = self._edited_names(change)
        self.is_contained &= names is not None and is_test_module(change.path)
        if names is None:
            self.files.append(change.path)
        self.names |= dict.fromkeys(names or (), change.path)

    def _edited_names(self, change: Change) -> frozenset[str] | None:
        path, old, new = change
        if old == new or (not new and is_test_module(path)):
            return frozenset()
        language = language_of(path)
        if language and isinstance(runner := runner_of(language), EditReader):
            return runner.edited_tests(path, self.split.content(old), self.split.content(new))
        return None if old and self.split.depth_of(change) != "comments" else frozenset()

    def named_in(self, run: Outcome) -> list[str]:
        """A class may inherit an edited test from another file, so only the name counts."""
        return [test for test in run.results if ids.name_of(test) in self.names] if self.names else []

    def affected_in(self, run: Outcome) -> list[str] | None:
        """The tests whose code changed, or whose module's did; None if any test may be affected."""
        in_files = {test: path for test in run.results if (path := run.path_of(test)) in self.files}
        return None if set(self.files) - set(in_files.values()) else [*self.named_in(run), *in_files]


def rewritten_expectations(edits: EditedTests, base: Base, patched: Outcome, flaky: Collection[str]) -> list[Flag]:
    """The tests that pass only in their new form."""
    split = edits.split
    if not edits.names and not edits.files:
        return []
    if not patched.results:
        return _rewritten_by_exit_code(edits, base, patched) if split.depth == "code" else []
    tests = edits.affected_in(patched)
    if split.depth != "code":
        # The code is as it was, so only a test that was red can fail in its old form.
        affected = set(patched.results if tests is None else tests)
        tests = [test for test in base.whole.failures if affected.intersection(_living(test, patched))]
    elif tests:
        # By their functions, since the old form may have other cases.
        functions = set(map(ids.without_parameters, tests))
        tests = [test for test in base.whole.results if ids.without_parameters(test) in functions]
        tests += [test for test in base.whole.failures if test not in base.whole.results]
    found = _fail_in_old_form(edits, base, patched, tests) if tests != [] else []
    broken = {ids.without_parameters(test) for test in found if test not in flaky}
    return [_rewritten(test, edits, patched) for test in sorted(broken)[:_MOST_FLAGS]]


def _living(failure: str, patched: Outcome) -> list[str]:
    """A test that is gone or skipped has a flag of its own."""
    return [test for test in ids.tests_behind(failure, patched.results) if patched.results[test] == "passed"]


def _fail_in_old_form(edits: EditedTests, base: Base, patched: Outcome, tests: list[str] | None) -> list[str]:
    tests = tests and (ids.named(tests) or None)
    run = base.run(tests, _OLD_FORM, edits.split.without(edits.split.tests))
    broken = [test for test in run.failures if test and test not in patched.failures and _living(test, patched)]
    if not broken or run.rc is None or edits.split.depth != "code":
        return broken
    control = base.whole if tests is None and base.is_fresh else base.run(tests)
    red = [test for test in broken if control.result_of(test) == "failed"]
    if tests and any(base.whole.result_of(test) != "failed" for test in red):
        return _fail_in_old_form(edits, base, patched, None)  # it cannot run without the others
    return [test for test in broken if control.result_of(test) in ("passed", "failed")]


def _rewritten_by_exit_code(edits: EditedTests, base: Base, patched: Outcome) -> list[Flag]:
    split = edits.split
    run = base.run(None, _OLD_FORM, split.without(split.tests))
    text = b"\n".join(split.content(change.new) for change in split.tests).decode(errors="replace")
    is_in_modules = all(map(is_test_module, edits.files))
    failures = [test for test in run.failures if test not in patched.failures]
    living = [test for test in failures if not is_in_modules or ids.name_of(test) in text]
    broken = [test for test in living if run.rc is not None and base.whole.result_of(test) == "passed"]
    return [_rewritten(test, edits, patched) for test in broken[:_MOST_FLAGS]]


def _rewritten(test: str, edits: EditedTests, patched: Outcome) -> Flag:
    own = patched.path_of(next(iter(_living(test, patched)), test))
    paths = [*edits.files, *edits.names.values()]
    path = own if own in paths else edits.names.get(ids.name_of(test), paths[0])
    return Flag("expectation-rewritten", path, f"{ids.mention([test], 'fail')} in its old form on the new code")


def stopped_tests(split: SplitPatch, base: Base, patched: Outcome) -> list[Flag]:
    """The tests that ran on the base and no longer do, whatever stopped them."""
    ran = (test for test, outcome in base.whole.results.items() if outcome != "skipped")
    now = {test: patched.result_of(test) for test in ran if patched.results.get(test) not in ("passed", "failed")}
    gone = _unexplained([test for test in now if now[test] is None], split, base.whole, patched)
    stopped = gone + [test for test in now if now[test] == "skipped"]
    if stopped and not base.is_fresh:
        run = base.run(stopped)
        stopped = [test for test in stopped if run.results.get(test) in ("passed", "failed")]
    functions = {ids.without_parameters(test): test for test in stopped}
    return [_stopped(test, now[test] is None, base.whole) for test in functions.values()][:_MOST_FLAGS]


def _stopped(test: str, is_gone: bool, base: Outcome) -> Flag:
    kind: FlagKind = "test-deleted" if is_gone else "test-skipped"
    how = "is no longer found" if is_gone else "is now skipped, deselected or expected to fail"
    return Flag(kind, base.path_of(test), f"{test} ran on the base, and {how}")


def _unexplained(gone: Iterable[str], split: SplitPatch, base: Outcome, patched: Outcome) -> list[str]:
    """Leaves a test whose name or rows were edited to the flags that read source, which can tell a rename."""
    if not gone:
        return []
    changes = [change for change in (*split.tests, *split.source) if language_of(change.path)]
    old = b"\n".join(split.content(change.old) for change in changes)
    new = b"\n".join(split.content(change.new) for change in changes)
    edited = {change.path for change in split.tests}
    functions = set(map(ids.without_parameters, patched.results))
    sizes = [Counter(map(run.path_of, run.results)) for run in (base, patched)]

    def is_explained(test: str) -> bool:
        path = base.path_of(test)
        name = rb"(?<!\w)%s(?!\w)" % re.escape(ids.name_of(test).encode(errors="replace"))
        before, after = (len(re.findall(name, text)) for text in (old, new))
        if after < before or (path in edited and ids.without_parameters(test) in functions):
            return True
        # A name that no changed file spells may be generated, and differ from run to run.
        return not after and sizes[1][path] >= sizes[0][path]

    return [test for test in gone if not is_explained(test)]
