"""From the gate's result to a receipt's verdict."""

from collections.abc import Sequence

from spike_hooks.guard.guard import GuardRequest, run_guard
from spike_hooks.model import Finding, Flag, GateResult, GuardResult, Progress


def kill_reason(findings: Sequence[Finding]) -> str:
    first = findings[0]
    more = f" (and {len(findings) - 1} more)" if len(findings) > 1 else ""
    return f"{first.path}:{first.line}: {first.message}{more}"


def guard_after_gate(gate: GateResult, request: GuardRequest, progress: Progress) -> GuardResult:
    result = run_guard(request._replace(killed=gate.killed), progress)
    if gate.killed:
        result = result._replace(verdict="killed", reason=f"the gate kills it: {kill_reason(gate.findings)}")
    seals = (Flag("sealed", path, "ships only because the owner sealed it") for path in gate.sealed)
    return result._replace(flags=(*result.flags, *seals))
