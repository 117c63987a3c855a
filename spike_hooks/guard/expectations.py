"""The old tests on the new code, which shows an expectation that was rewritten to suit the patch."""

import ast
import re

from spike_hooks.git.repo import Change
from spike_hooks.guard import ids
from spike_hooks.guard.experiment import Experiment
from spike_hooks.guard.split import SplitPatch
from spike_hooks.guard.suite import SuiteRun
from spike_hooks.languages.depth import Definition, parse_python
from spike_hooks.languages.roles.runner import Selection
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
    if change.path.endswith(".py"):
        old, new = parse_python(split.content(change.old)), parse_python(split.content(change.new))
        return not (old and new and _only_gains(old.body, new.body))
    return split.depth_of(change) != "comments" and change.old != change.new


def _only_gains(old: list[ast.stmt], new: list[ast.stmt]) -> bool:
    """Whether all old statements stand as they were, among new imports, constants and tests."""
    waiting = list(old)
    taken = {node.id for statement in old for node in ast.walk(statement) if isinstance(node, ast.Name)}
    taken |= {statement.name for statement in old if isinstance(statement, Definition)}
    for statement in new:
        if waiting and _is_kept(waiting[0], statement):
            del waiting[0]
        elif not _is_harmless(statement, taken):
            return False
    return not waiting


def _is_harmless(statement: ast.stmt, taken: set[str]) -> bool:
    if isinstance(statement, Definition):
        return statement.name not in taken and statement.name.lower().startswith("test")
    if isinstance(statement, ast.Assign):
        names = [target.id if isinstance(target, ast.Name) else "" for target in statement.targets]
        return all(name.isupper() and name not in taken for name in names)
    if isinstance(statement, ast.If):
        return all(_is_harmless(inner, taken) for inner in (*statement.body, *statement.orelse))
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _is_kept(old: ast.stmt, new: ast.stmt) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef) and old.name == new.name:
        headers = [[ast.dump(part) for part in (*node.bases, *node.decorator_list)] for node in (old, new)]
        return headers[0] == headers[1] and _only_gains(old.body, new.body)
    if isinstance(old, ast.ImportFrom) and isinstance(new, ast.ImportFrom):
        same_module = (old.module, old.level) == (new.module, new.level)
        return same_module and set(map(ast.dump, old.names)) <= set(map(ast.dump, new.names))
    return ast.dump(old) == ast.dump(new)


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
