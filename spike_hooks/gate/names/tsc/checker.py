"""The name checker for TypeScript."""

from spike_hooks.gate.names.compiled.roots import has_project
from spike_hooks.gate.names.protocol import NameReport
from spike_hooks.git.patch import Patch
from spike_hooks.policy import Policy


def compare(patch: Patch, policy: Policy) -> NameReport:
    if not has_project(patch, "tsconfig.json", policy):
        return NameReport()
    from spike_hooks.gate.names.compiled.driver import ask_compiler
    from spike_hooks.gate.names.tsc.compiler import TypeScript

    return ask_compiler("tsc", TypeScript, patch, policy)
