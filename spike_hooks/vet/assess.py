"""One tree against its base: from its evaluation to ship, review or kill."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from spike_hooks.gate.clone_state import CloneState
from spike_hooks.gate.gate import run_gate
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import Merge
from spike_hooks.model import GOOD_VERDICTS, GateResult, Progress, silent
from spike_hooks.policy import Policy
from spike_hooks.receipts.evaluate import Evaluation, Submission, evaluate, kill_reason
from spike_hooks.store.files import writable_dir
from spike_hooks.trials.confinement.choice import Confinement
from spike_hooks.vet.lines import LineMap
from spike_hooks.vet.places import places_of_review
from spike_hooks.vet.results import Assessment, BranchVerdict, Compared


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
    confinement: Confinement = Confinement()
    since: str | None = None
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
    yield from (f"{place.path}:{place.line}: {place.detail}" for place in reading.read)


def _verdict(evaluation: Evaluation, conflicts: tuple[str, ...]) -> tuple[BranchVerdict, str]:
    guard = evaluation.guard
    if guard.verdict in ("killed", "failed"):
        return "kill", guard.reason.removeprefix("the gate kills it: ")
    reason = next(_reasons_to_review(evaluation, conflicts), None)
    return ("ship", guard.reason) if reason is None else ("review", reason)


def _evaluate(
    options: VetOptions, bases: tuple[str, ...], commit: str, gate: GateResult | None, tip: str
) -> tuple[Patch, Path, Evaluation]:
    repo = options.repo
    patch = Patch(repo, repo.tree_of(next(iter(bases), None)), repo.tree_of(commit))
    logs = writable_dir(repo) / "vet" / f"{patch.base[:12]}-{tip[:12]}"
    for earlier in logs.glob("*.log") if options.run_tests else ():
        earlier.unlink(missing_ok=True)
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
        confinement=options.confinement,
    )
    return patch, logs, evaluate(submission, options.progress)


def _in_branch(evaluation: Evaluation, lines: LineMap) -> Evaluation:
    gate, guard, reading = evaluation
    flags = tuple(flag._replace(path=lines.path(flag.path)) for flag in guard.flags)
    hunks = reading.hunks and tuple(map(lines.locate, reading.hunks))
    reading = reading._replace(read=tuple(map(lines.locate, reading.read)), hunks=hunks)
    return Evaluation(gate, guard._replace(flags=flags), reading)


def assess(
    options: VetOptions,
    bases: tuple[str, ...],
    commit: str,
    gate: GateResult | None = None,
    conflicts: tuple[str, ...] = (),
    merge_of: str | None = None,
) -> Assessment:
    """`merge_of` is the tip of the branch, where `commit` is only its merge into the base."""
    patch, logs, evaluation = _evaluate(options, bases, commit, gate, merge_of or commit)
    verdict, reason = _verdict(evaluation, conflicts)
    if verdict == "review" and not evaluation.reading.read:
        read = tuple(places_of_review(patch, evaluation, conflicts, reason))
        evaluation = evaluation._replace(reading=evaluation.reading._replace(read=read))
    compared = Compared(patch.base, patch.tree, evaluation.reading)
    if merge_of:
        evaluation = _in_branch(evaluation, LineMap(options.repo, commit, merge_of))
    gate, guard, reading = evaluation
    verdict, reason = _verdict(evaluation, conflicts)
    return Assessment(
        verdict,
        f"in a trial merge with the base: {reason}" if merge_of and guard.verdict == "failed" else reason,
        findings=gate.findings,
        flags=guard.flags,
        notices=(*gate.notices, *guard.notices),
        guard=guard.verdict if options.run_tests or guard.verdict != "inconclusive" else None,
        test_rc=guard.test_rc,
        guard_rc=guard.guard_rc,
        fail_to_pass=guard.fail_to_pass,
        hunks=reading.hunks,
        diff_lines=patch.diff_lines,
        files=patch.file_count,
        conflicts=conflicts,
        logs=str(logs) if options.run_tests and any(logs.glob("*.log")) else None,
        read=reading.read,
        changed_lines=reading.changed_lines,
        known_failures=guard.known_failures,
        flaky=guard.flaky,
        compared=compared,
    )


def gate_after_merge(options: VetOptions, merge_base: str, tip: str, merged: Merge) -> GateResult:
    """The gate's result for the merge. If that finds anything, for the branch, with what only the merge has."""
    repo = options.repo
    after = run_gate(repo, (options.base,), merged.tree, options.policy, CloneState())
    if not after.findings and not merged.conflicts:
        return after
    alone = run_gate(repo, (merge_base,), repo.tree_of(tip), options.policy, CloneState())
    known = {(found.path, found.name) for found in alone.findings}
    added = (
        found._replace(rule="after-merge", message=f"in a trial merge with the base: {found.message}")
        for found in after.findings
        if (found.path, found.name) not in known and found.path not in merged.conflicts
        # Names mean nothing among conflict markers, but a rename can still carry an edit into the harness.
        if found.check == "harness" or not merged.conflicts
    )
    return alone._replace(findings=(*alone.findings, *added))
