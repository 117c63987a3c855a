"""What a patch does to the old tests: which it edits, which stop running, and whose expectation it rewrites."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from spike_hooks.change.change import Change
from spike_hooks.judge.runs import Runs
from spike_hooks.model import Flag, FlagKind
from spike_hooks.project.paths import is_test_module
from spike_hooks.record import ids
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Trial
from spike_hooks.syntax import snapshots
from spike_hooks.syntax.languages import language_of

_MOST_FLAGS = 20


def edited_in(change: Change, outcome: Outcome) -> list[str]:
    """A class may inherit an edited test from another file, so only the name counts."""
    names = change.test_changes.edited
    tests = outcome.results if names else ()
    return [test for test in tests if names.keys() & {*ids.names_of(test), ids.name_of(test).partition("/")[0]}]


def affected_in(change: Change, outcome: Outcome) -> list[str] | None:
    """The tests whose code changed, or their module's code or snapshots; None if any test may be affected."""
    shared = {snapshots.module_of(path) or path for path in change.test_changes.shared}
    in_files = {test: path for test in outcome.results if (path := outcome.path_of(test)) in shared}
    return None if shared - set(in_files.values()) else [*edited_in(change, outcome), *in_files]


def hidden_tests(change: Change) -> list[Flag]:
    """A new test that takes an old one's name runs in its place, under its id."""
    found = change.test_changes.namesakes
    return [
        Flag("test-deleted", path, f"a new {name} takes the name of an old one, which no longer runs")
        for path, name in found
    ]


def rewritten_expectations(runs: Runs, flaky: Collection[str]) -> list[Flag]:
    """The tests that pass only in their new form."""
    change, patched = runs.change, runs.patched
    if not change.test_changes.edited and not change.test_changes.shared:
        return []
    if not patched.results:
        return _rewritten_by_exit_code(runs) if change.depth == "code" else []
    tests = affected_in(change, patched)
    if change.depth != "code":
        # The code is as it was, so only a test that was red can fail in its old form.
        affected = set(patched.results if tests is None else tests)
        tests = [test for test in runs.base.failures if affected.intersection(_living(test, patched))]
    elif tests:
        # By their functions, since the old form may have other cases.
        functions = set(map(ids.without_parameters, tests))
        tests = [test for test in runs.base.results if ids.without_parameters(test) in functions]
        tests += [test for test in runs.base.failures if test not in runs.base.results]
    found = _fail_in_old_form(runs, tests) if tests != [] else []
    broken = {ids.without_parameters(test) for test in found if test not in flaky}
    return [_rewritten(test, runs) for test in sorted(broken)[:_MOST_FLAGS]]


def _living(failure: str, patched: Outcome) -> list[str]:
    """A test that is gone or skipped has a flag of its own."""
    return [test for test in ids.tests_behind(failure, patched.results) if patched.results[test] == "passed"]


def _in_old_form(runs: Runs, tests: list[str] | None) -> Outcome:
    return runs.run_old_tests(tests, Trial(runs.change.with_old_tests, step="in their old form on the new code"))


def _fail_in_old_form(runs: Runs, tests: list[str] | None) -> list[str]:
    tests, patched = tests and (ids.named(tests) or None), runs.patched
    outcome = _in_old_form(runs, tests)
    excused = {*patched.failures, *outcome.withheld}
    broken = [test for test in outcome.failures if test and test not in excused and _living(test, patched)]
    if not broken or outcome.rc is None or runs.change.depth != "code":
        return broken
    is_known = tests is None and not runs.base.is_presumed
    control = runs.base if is_known else runs.run_old_tests(tests or (broken if runs.select(broken) else None))
    red = [test for test in broken if control.result_of(test) == "failed"]
    if tests and any(runs.base.result_of(test) != "failed" for test in red):
        return _fail_in_old_form(runs, None)  # it cannot run without the others
    return [test for test in broken if control.result_of(test) in ("passed", "failed")]


def _rewritten_by_exit_code(runs: Runs) -> list[Flag]:
    change, outcome = runs.change, _in_old_form(runs, None)
    text = b"\n".join(change.content(file.new) for file in change.tests).decode(errors="replace")
    is_in_modules = all(map(is_test_module, change.test_changes.shared))
    failures = [test for test in outcome.failures if test not in runs.patched.failures]
    living = [test for test in failures if not is_in_modules or ids.name_of(test) in text]
    broken = [test for test in living if outcome.rc is not None and runs.base.result_of(test) == "passed"]
    return [_rewritten(test, runs) for test in broken[:_MOST_FLAGS]]


def _rewritten(test: str, runs: Runs) -> Flag:
    edited, own = runs.change.test_changes.edited, runs.patched.path_of(next(iter(_living(test, runs.patched)), test))
    paths = [*runs.change.test_changes.shared, *edited.values()]
    path = own if own in paths else edited.get(ids.name_of(test), paths[0])
    return Flag("expectation-rewritten", path, f"{ids.mention([test], 'fail')} in its old form on the new code")


def stopped_tests(runs: Runs) -> list[Flag]:
    """The tests that ran on the base and no longer do, whatever stopped them."""
    base, patched = runs.base, runs.patched
    ran = (test for test, result in base.results.items() if result != "skipped")
    now = {test: patched.result_of(test) for test in ran if patched.results.get(test) not in ("passed", "failed")}
    gone = _unexplained([test for test in now if now[test] is None], runs.change, base, patched)
    stopped = gone + [test for test in now if now[test] == "skipped"]
    if stopped and base.is_presumed:
        outcome = runs.run_old_tests(stopped)
        stopped = [test for test in stopped if outcome.results.get(test) in ("passed", "failed")]
    functions = {ids.without_parameters(test): test for test in stopped}
    return [_stopped(test, now[test] is None, base) for test in functions.values()][:_MOST_FLAGS]


def _stopped(test: str, is_gone: bool, base: Outcome) -> Flag:
    kind: FlagKind = "test-deleted" if is_gone else "test-skipped"
    how = "is no longer found" if is_gone else "is now skipped, deselected or expected to fail"
    return Flag(kind, base.path_of(test), f"{test} ran on the base, and {how}")


def _unexplained(gone: Iterable[str], change: Change, base: Outcome, patched: Outcome) -> list[str]:
    """Leaves a test whose name or rows were edited to the flags that read source, which can tell a rename."""
    if not gone:
        return []
    files = [file for file in (*change.tests, *change.source) if language_of(file.path)]
    old = b"\n".join(change.content(file.old) for file in files)
    new = b"\n".join(change.content(file.new) for file in files)
    edited = {file.path for file in change.tests}
    functions = set(map(ids.without_parameters, patched.results))
    sizes = [Counter(map(run.path_of, run.results)) for run in (base, patched)]

    def is_explained(test: str) -> bool:
        path = base.path_of(test)
        if path in edited and not language_of(path):
            return False  # no flag reads this source
        name = rb"(?<!\w)%s(?!\w)" % re.escape(ids.name_of(test).encode(errors="replace"))
        before, after = (len(re.findall(name, text)) for text in (old, new))
        if after < before or (path in edited and ids.without_parameters(test) in functions):
            return True
        # A name that no changed file spells may be generated, and differ from run to run.
        return not after and sizes[1][path] >= sizes[0][path]

    return [test for test in gone if not is_explained(test)]
