"""The name checker for TypeScript."""

from collections.abc import Callable

from spike_hooks.git.patch import Patch
from spike_hooks.languages.compilers import has_project
from spike_hooks.languages.roles.names import NameReport
from spike_hooks.policy import Policy

PATHS = r"\.[cm]?[jt]sx?$|(^|/)(tsconfig[^/]*|package)\.json$"


def compare(patch: Patch, policy: Policy, is_test: Callable[[str], bool]) -> NameReport:
    if not has_project(patch, "tsconfig.json", policy):
        return NameReport()
    from spike_hooks.languages.compilers.driver import ask_compiler
    from spike_hooks.languages.javascript.names.compiler import TypeScript

    return ask_compiler("tsc", TypeScript, patch, policy)
