"""One tree against its base: gate, guard, and the ruling that follows from them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from spike_hooks.gate.clone_state import CloneState
from spike_hooks.gate.gate import run_gate
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.model import GOOD_VERDICTS, Finding, GateResult, GuardResult, Progress, Reading, silent
from spike_hooks.policy import Policy
from spike_hooks.receipts.evaluate import Submission, evaluate, kill_reason
from spike_hooks.store.files import shared_dir
from spike_hooks.vet.results import Assessment, BranchVerdict


class VetOptions(NamedTuple):
    """What every branch is held to."""

    repo: Repo
    base: str
    policy: Policy
    environment: Mapping[str, str]
    run_tests: bool
    allow_harness: bool
    each: bool
    deep_budget: float | None
    progress: Progress = silent


def _doubts(gate: GateResult, guard: GuardResult, reading: Reading, conflicts: tuple[str, ...]) -> Iterator[str]:
    """The reasons to read a branch that nothing kills, the weightiest first."""
    if gate.findings:
        yield f"edits the harness: {kill_reason(gate.findings)}"
    if gate.adopted:
        yield f"adds spike-hooks' own settings: {', '.join(gate.adopted)}"
    if conflicts:
        yield f"conflicts with the base in {', '.join(conflicts)}"
    if guard.verdict not in GOOD_VERDICTS:
        yield guard.reason
    yield from (f"{flag.kind}: {flag.path}: {flag.detail}" for flag in guard.flags)
    if unguarded := [hunk for hunk in reading.hunks or () if hunk.status == "unguarded"]:
        yield f"no test guards the hunk at {unguarded[0].path}:{unguarded[0].line}"


def _rule(
    gate: GateResult, fatal: tuple[Finding, ...], guard: GuardResult, reading: Reading, conflicts: tuple[str, ...]
) -> tuple[BranchVerdict, str]:
    if fatal:
        return "kill", kill_reason(fatal)
    if guard.verdict == "failed":
        return "kill", guard.reason
    doubt = next(_doubts(gate, guard, reading, conflicts), None)
    return ("ship", guard.reason) if doubt is None else ("review", doubt)


def assess(
    terms: VetOptions,
    bases: tuple[str, ...],
    commit: str,
    merge_findings: tuple[Finding, ...] = (),
    conflicts: tuple[str, ...] = (),
) -> Assessment:
    repo = terms.repo
    patch = Patch(repo, repo.tree_of(next(iter(bases), None)), repo.tree_of(commit))
    gate = run_gate(repo, bases, patch.tree, terms.policy, CloneState())
    known = {(found.path, found.name) for found in gate.findings}
    gate = gate._replace(findings=(*gate.findings, *(f for f in merge_findings if (f.path, f.name) not in known)))
    fatal = tuple(found for found in gate.findings if not (terms.allow_harness and found.check == "harness"))
    logs = shared_dir(repo) / "vet" / f"{patch.base[:12]}-{commit[:12]}"
    runs = terms.run_tests and not fatal
    submission = Submission(
        patch,
        bases,
        terms.policy,
        terms.environment,
        logs,
        commit,
        gate=gate,
        budget=terms.deep_budget,
        run_tests=terms.run_tests,
        is_vetting=True,
        allow_harness=terms.allow_harness,
    )
    _, guard, reading = evaluate(submission, terms.progress)
    verdict, reason = _rule(gate, fatal, guard, reading, conflicts)
    return Assessment(
        verdict=verdict,
        reason=reason,
        findings=gate.findings,
        flags=guard.flags,
        notices=gate.notices,
        guard="killed" if fatal else guard.verdict if runs or guard.verdict == "skipped" else None,
        test_rc=guard.test_rc,
        guard_rc=guard.guard_rc,
        fail_to_pass=guard.fail_to_pass,
        hunks=reading.hunks,
        diff_lines=patch.diff_lines,
        files=patch.file_count,
        conflicts=conflicts,
        logs=str(logs) if runs and any(logs.glob("*.log")) else None,
    )
