"""A test may be committed before the code that it calls for."""

import re

from spike_hooks.gate.clone_state import OUTSTANDING, CloneState
from spike_hooks.git.repo import Repo
from spike_hooks.model import Finding, GateResult
from spike_hooks.policy import Policy
from spike_hooks.project.paths import classify

_NOT_A_MISSING_NAME = (OUTSTANDING, "syntax-error", "star-import", "import-cycle", "django-migration")


def _is_new_use(repo: Repo, found: Finding, old_tree: str, new_tree: str) -> bool:
    """An old use that stops resolving had something to resolve to."""
    old, new = (repo.read(tree, found.path) or b"" for tree in (old_tree, new_tree))
    line = new.splitlines()[found.line - 1 : found.line]
    word = re.escape(found.name.rpartition(".")[2].encode(errors="surrogateescape"))
    return not set(line) <= set(old.splitlines()) or not re.search(rb"\b%s\b" % word, old)


def is_red_test(repo: Repo, result: GateResult, policy: Policy, state: CloneState) -> bool:
    """Whether every finding is a test's new use of a name that did not exist.

    The commit changes only tests, or else the uses came with an earlier red test: writing half of the code that one
    calls for can turn a missing module into a missing name.
    """
    removed = {name for definition in result.removed for name in definition}
    if not result.findings or any(
        found.check != "names" or found.rule in _NOT_A_MISSING_NAME or found.name in removed
        for found in result.findings
    ):
        return False
    base = repo.tree_of(result.base)
    changes = repo.changes(base, result.tree)
    trees_before = {found.path: red.clean_tree for red in reversed(state.red_tests) for found in red.names}
    if all(classify(change.path, policy) == "test" for change in changes):
        trees_before = {change.path: base for change in changes} | trees_before
    elif any(change.new is None or change.path in trees_before for change in changes):
        return False
    return all(
        found.path in trees_before and _is_new_use(repo, found, trees_before[found.path], result.tree)
        for found in result.findings
    )
