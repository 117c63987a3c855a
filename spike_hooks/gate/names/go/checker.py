"""The name checker for Go."""

from spike_hooks.gate.names.compiled.roots import has_project
from spike_hooks.gate.names.protocol import NameReport
from spike_hooks.git.patch import Patch
from spike_hooks.policy import Policy


def compare(patch: Patch, policy: Policy) -> NameReport:
    if not has_project(patch, "go.mod", policy):
        return NameReport()
    from spike_hooks.gate.names.compiled.driver import ask_compiler
    from spike_hooks.gate.names.go.toolchain import Go

    return ask_compiler("go", Go, patch, policy)
