"""The name checker for JavaScript and TypeScript: our own reader of imports, and the project's `tsc` if it has one."""

import re
from collections.abc import Callable

from spike_hooks.git.patch import Patch
from spike_hooks.names import NameReport
from spike_hooks.policy import Policy
from spike_hooks.syntax.javascript import SETTINGS, SOURCE

PATHS = r"(?<!\.py)$"  # a file of any kind can be imported as an asset


def compare(patch: Patch, policy: Policy, is_test: Callable[[str], bool]) -> NameReport:
    is_relevant = re.compile(f"{SOURCE}|{SETTINGS}", re.DOTALL).fullmatch
    if not any(is_relevant(change.path) for change in patch.changes):
        deletes = any(change.new is None and re.search(PATHS, change.path) for change in patch.changes)
        if not deletes or not any(map(is_relevant, patch.repo.files(patch.tree))):
            return NameReport()
    from spike_hooks.names.javascript.dangling import newly_dangling
    from spike_hooks.names.javascript.resolver import open_resolvers

    with open_resolvers(patch) as (old, new):
        findings = newly_dangling(patch, old, new, is_test)
        has_projects = any(
            path.endswith("tsconfig.json") for path in (*new.tree.files, *(c.path for c in patch.changes))
        )
        if not has_projects or "tsc" not in (policy.names.checkers or ("tsc",)):
            return NameReport(findings)
        from spike_hooks.names.javascript.compiler import ask_tsc

        return ask_tsc(patch, policy, old, new, findings)
