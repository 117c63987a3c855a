"""One tree against its base: from its evaluation to ship, review or kill."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.model import GOOD_VERDICTS, GateResult, Progress, silent
from spike_hooks.policy import Policy
from spike_hooks.receipts.evaluate import Evaluation, Submission, evaluate, kill_reason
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
    budget: float | None
    progress: Progress = silent


def _reasons_to_review(evaluation: Evaluation, conflicts: tuple[str, ...]) -> Iterator[str]:
    """The weightiest first."""
    gate, guard, reading = evaluation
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


def _verdict(evaluation: Evaluation, conflicts: tuple[str, ...]) -> tuple[BranchVerdict, str]:
    guard = evaluation.guard
    if guard.verdict in ("killed", "failed"):
        return "kill", guard.reason.removeprefix("the gate kills it: ")
    reason = next(_reasons_to_review(evaluation, conflicts), None)
    return ("ship", guard.reason) if reason is None else ("review", reason)


def assess(
    options: VetOptions,
    bases: tuple[str, ...],
    commit: str,
    gate: GateResult | None = None,
    conflicts: tuple[str, ...] = (),
) -> Assessment:
    repo = options.repo
    patch = Patch(repo, repo.tree_of(next(iter(bases), None)), repo.tree_of(commit))
    logs = shared_dir(repo) / "vet" / f"{patch.base[:12]}-{commit[:12]}"
    submission = Submission(
        patch,
        bases,
        options.policy,
        options.environment,
        logs,
        commit,
        gate=gate,
        budget=options.budget,
        run_tests=options.run_tests,
        is_vetting=True,
        allow_harness=options.allow_harness,
    )
    gate, guard, reading = evaluation = evaluate(submission, options.progress)
    return Assessment(
        *_verdict(evaluation, conflicts),
        findings=gate.findings,
        flags=guard.flags,
        notices=gate.notices,
        guard=guard.verdict if options.run_tests or guard.verdict != "inconclusive" else None,
        test_rc=guard.test_rc,
        guard_rc=guard.guard_rc,
        fail_to_pass=guard.fail_to_pass,
        hunks=reading.hunks,
        diff_lines=patch.diff_lines,
        files=patch.file_count,
        conflicts=conflicts,
        logs=str(logs) if guard.test_rc is not None and any(logs.glob("*.log")) else None,
    )
