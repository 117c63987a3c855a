"""The gate for work on top of a worktree's HEAD, where its snapshot and its past count too."""

from spike_hooks.gate.clone_state import CloneState, trusted_policy
from spike_hooks.gate.gate import run_gate
from spike_hooks.git.operations import merge_heads
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import suggest
from spike_hooks.local.installation import tampering, this_installation, with_installation
from spike_hooks.local.snapshot import arm, clone_state, refresh_snapshot
from spike_hooks.model import Finding, GateResult
from spike_hooks.policy import Policy
from spike_hooks.store.seals import read_seals
from spike_hooks.store.snapshot import Mark, read_mark, snapshot_path, write_mark


def next_parents(repo: Repo) -> tuple[str, ...]:
    """The parents of a commit made now."""
    head = repo.head()
    return (head, *merge_heads(repo)) if head else ()


def lost_snapshot(repo: Repo) -> Finding:
    message = f"the snapshot is lost or unreadable; retake it with `{suggest('snapshot')}`"
    return Finding("snapshot", "snapshot-lost", str(snapshot_path(repo)), 1, "", message)


def _installation_findings(repo: Repo) -> tuple[Finding, ...]:
    installation, mark = this_installation(), read_mark(repo)
    if installation is None or mark is None:
        return ()
    if installation.identity not in (mark.installations or {}):
        write_mark(repo, with_installation(mark, installation))
    return tampering(mark, installation)


def gate_worktree(repo: Repo, bases: tuple[str, ...], tree: str, policy: Policy | None = None) -> GateResult:
    """Judge `tree` as the next commit, on `bases`, by the trusted policy unless given another."""
    head = bases[0] if bases else None
    notices: tuple[str, ...] = ()
    if read_mark(repo) is None:
        arm(repo)
        notices = ("this worktree had no snapshot; armed it from HEAD",)
    state = clone_state(repo)
    lost = () if refresh_snapshot(repo, state, head) else (lost_snapshot(repo),)
    result = run_gate(repo, bases, tree, policy or trusted_policy(repo, state, bases, tree), state)
    findings = (*lost, *_installation_findings(repo), *result.findings)
    return result._replace(findings=findings, notices=(*notices, *result.notices))


def gate_range(repo: Repo, bases: tuple[str, ...], tree: str) -> GateResult:
    """Judge `tree` against commits that the user named. Seals count; the snapshot and past slips do not."""
    state = CloneState(read_seals(repo), mark=read_mark(repo) or Mark())
    return run_gate(repo, bases, tree, trusted_policy(repo, state, bases, tree), state)
