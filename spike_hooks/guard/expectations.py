"""The old tests on the new code, which shows an expectation that was rewritten to suit the patch."""

import re

from spike_hooks.git.repo import Change
from spike_hooks.guard import ids
from spike_hooks.guard.experiment import Experiment
from spike_hooks.guard.split import SplitPatch
from spike_hooks.guard.suite import SuiteRun
from spike_hooks.languages.roles.runner import EditReader, Selection
from spike_hooks.languages.table import language_of
from spike_hooks.model import Flag
from spike_hooks.project.paths import is_test_module

_MOST_FLAGS = 20


def rewritten_expectations(experiment: Experiment, patched: SuiteRun) -> tuple[Flag, ...]:
    split, patch = experiment.split, experiment.patch
    edited = _edited(split)
    if not edited:
        return ()
    files = tuple(change.path for change in edited)
    only = Selection(files=files) if all(map(is_test_module, files)) else None
    old_tests = experiment.run("in their old form on the new code", split.without(split.tests), only)
    new_paths = {old: new for new, old in patch.renames.items()}
    text = b"\n".join(split.content(change.new) for change in edited).decode(errors="replace")
    broken = [
        test
        for test in old_tests.failures
        if _lives_on(ids.renamed(test, new_paths), patched, text if only else None) and test not in patched.failures
    ]
    if not broken or old_tests.rc is None:
        return ()
    parent = experiment.run("on the parent", patch.base, only)
    flags = {ids.without_parameters(test): _flag(test, files, new_paths) for test in broken if _passed(test, parent)}
    return tuple(flags.values())[:_MOST_FLAGS]


def _edited(split: SplitPatch) -> list[Change]:
    """The changes that may alter what an old test expects, each under the path that the parent has."""
    by_path = {change.path: change for change in split.tests}
    moves = {old: by_path[new].new for new, old in split.patch.renames.items() if new in by_path}
    changes = [change._replace(new=change.new or moves.get(change.path)) for change in split.tests if change.old]
    return [change for change in changes if _may_matter(change, split)]


def _may_matter(change: Change, split: SplitPatch) -> bool:
    if change.new is None:
        return not is_test_module(change.path)
    language = language_of(change.path)
    if language and isinstance(language.runner, EditReader):
        names = language.runner.edited_tests(change.path, split.content(change.old), split.content(change.new))
        return names is None or bool(names)
    return split.depth_of(change) != "comments" and change.old != change.new


def _lives_on(test: str, patched: SuiteRun, edited_text: str | None) -> bool:
    """A test that is gone was deleted, which has a flag of its own."""
    if patched.outcomes:
        return bool(ids.tests_behind(test, patched.outcomes))
    name = re.findall(r"\w+", ids.without_parameters(test))[-1:]
    return edited_text is None or not name or name[0] in edited_text


def _passed(test: str, parent: SuiteRun) -> bool:
    if parent.outcomes:
        return any(parent.outcomes[found] == "passed" for found in ids.tests_behind(test, parent.outcomes))
    return not parent.problem and not any(ids.is_within(test, old) or not test for old in parent.failures)


def _flag(test: str, files: tuple[str, ...], new_paths: dict[str, str]) -> Flag:
    own_file = test.partition("::")[0]
    path = next((file for file in files if f"/{file}".endswith(f"/{own_file}")), files[0])
    detail = f"{ids.mention([ids.without_parameters(test)], 'fail')} in its old form on the new code"
    return Flag("expectation-rewritten", new_paths.get(path, path), detail)
