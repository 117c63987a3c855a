"""The one path from a patch and a policy to a verdict. Hooks, `receipt` and `vet` only choose the trees."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from spike_hooks.gate.clone_state import CloneState
from spike_hooks.gate.gate import run_gate
from spike_hooks.git.patch import Patch
from spike_hooks.guard.guard import GuardRequest, open_guard
from spike_hooks.judge.flags.static import static_flags
from spike_hooks.model import Finding, Flag, GateResult, GuardResult, Progress, Reading, silent
from spike_hooks.policy import Policy
from spike_hooks.reading.account import account
from spike_hooks.trials.confinement.choice import Confinement


class Submission(NamedTuple):
    patch: Patch  # from the first of `bases`
    bases: tuple[str, ...]
    policy: Policy
    environment: Mapping[str, str]
    log_dir: Path
    commit: str | None = None
    state: CloneState = CloneState()
    gate: GateResult | None = None  # the gate's result, where the caller has it already
    budget: float | None = None  # seconds for undoing hunks and parts; None: do not undo any
    run_tests: bool = True
    is_vetting: bool = False  # trusts no stored result of a hook, and runs no tree that the gate kills
    allow_harness: bool = False
    confinement: Confinement | None = None  # None: that of a hook


class Evaluation(NamedTuple):
    gate: GateResult
    guard: GuardResult  # with every flag, and with the verdict `killed` if a finding is fatal
    reading: Reading = Reading()


def kill_reason(findings: Sequence[Finding]) -> str:
    first = findings[0]
    more = f" (and {len(findings) - 1} more)" if len(findings) > 1 else ""
    return f"{first.path}:{first.line}: {first.message}{more}"


def evaluate(submission: Submission, progress: Progress = silent) -> Evaluation:
    patch, policy = submission.patch, submission.policy
    gate = submission.gate or run_gate(patch.repo, submission.bases, patch.tree, policy, submission.state)
    fatal = [found for found in gate.findings if not (submission.allow_harness and found.check == "harness")]
    request = GuardRequest(
        patch,
        policy,
        submission.environment,
        submission.log_dir,
        submission.commit,
        killed=bool(fatal) and not submission.is_vetting,
        run_tests=submission.run_tests and not (fatal and submission.is_vetting),
        is_vetting=submission.is_vetting,
        confinement=submission.confinement,
        deep=submission.budget is not None,
    )
    with open_guard(request, progress) as guarded:
        guard = guarded.result
        reading = Reading() if fatal else account(guarded, policy, submission.budget)
    if fatal:
        guard = guard._replace(verdict="killed", reason=f"the gate kills it: {kill_reason(fatal)}")
    seals = (Flag("sealed", path, "ships only because the owner sealed it") for path in gate.sealed)
    flags = static_flags(patch, policy, guard.fail_to_pass)
    # The results may show again what the source has shown already.
    seen = (flag for flag in guard.flags if flag[:2] not in {static[:2] for static in flags})
    return Evaluation(gate, guard._replace(flags=(*flags, *seen, *seals)), reading)
