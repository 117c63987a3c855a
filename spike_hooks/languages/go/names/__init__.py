"""The name checker for Go."""

from collections.abc import Callable

from spike_hooks.git.patch import Patch
from spike_hooks.languages.compilers import has_project
from spike_hooks.languages.roles.names import NameReport
from spike_hooks.policy import Policy

PATHS = r"\.go$|(^|/)go\.(mod|work)$"


def compare(patch: Patch, policy: Policy, is_test: Callable[[str], bool]) -> NameReport:
    if not has_project(patch, "go.mod", policy):
        return NameReport()
    from spike_hooks.languages.compilers.driver import ask_compiler
    from spike_hooks.languages.go.names.toolchain import Go

    return ask_compiler("go", Go, patch, policy)
