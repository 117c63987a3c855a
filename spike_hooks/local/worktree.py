"""The gate for work on top of a worktree's HEAD, where the clone's past counts too, and sealing what it finds."""

from collections.abc import Sequence
from typing import NamedTuple

from spike_hooks.errors import PolicyError
from spike_hooks.gate.clone_state import OUTSTANDING, CloneState, trusted_policy
from spike_hooks.gate.gate import run_gate
from spike_hooks.git.operations import merge_heads
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import suggest
from spike_hooks.local.snapshot import (
    PACKAGE,
    clone_state,
    ensure_snapshot,
    take_snapshot,
    this_installation,
    with_installation,
)
from spike_hooks.model import Edit, Finding, GateResult
from spike_hooks.policy import POLICY_FILE, Policy, parse_policy
from spike_hooks.store.audit import Audit, read_audit
from spike_hooks.store.seals import NameSeal, add_seals, read_seals
from spike_hooks.store.snapshot import BLANK, Mark, read_mark, read_snapshot, snapshot_path, write_mark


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
    if (mark.installations or {}).get(installation.identity, installation.digest) == installation.digest:
        return ()
    message = "spike-hooks' own installed files were edited; reinstall it"
    return (Finding("harness", "installed-files", str(PACKAGE), 1, "", message),)


def _snapshot_findings(repo: Repo, state: CloneState, head: str | None) -> tuple[Finding, ...]:
    snapshot = read_snapshot(repo)
    if snapshot == BLANK and not repo.is_read_only:
        take_snapshot(repo, state, head)
    return () if snapshot or read_mark(repo) is None else (lost_snapshot(repo),)


def gate_worktree(
    repo: Repo, bases: tuple[str, ...], tree: str, policy: Policy | None = None, is_commit: bool = False
) -> GateResult:
    """Judge `tree` as the next commit, on `bases`, by the trusted policy unless given another.

    The names that earlier red tests lack are held against everything but a commit.
    """
    notices: tuple[str, ...] = ()
    if read_mark(repo) is None and not repo.is_read_only:
        ensure_snapshot(repo)
        notices = ("this worktree had no snapshot; took one from HEAD",)
    state = clone_state(repo)
    lost = _snapshot_findings(repo, state, bases[0] if bases else None)
    result = run_gate(repo, bases, tree, policy or trusted_policy(repo, state, bases, tree), state, not is_commit)
    findings = (*lost, *_installation_findings(repo), *result.findings)
    return result._replace(findings=findings, notices=(*notices, *result.notices))


def comes_before_its_code(repo: Repo, bases: tuple[str, ...], result: GateResult) -> bool:
    """Whether a killed commit is a red test, which the commit hooks let in."""
    from spike_hooks.gate.red_tests import is_red_test

    state = clone_state(repo)
    return len(bases) < 2 and is_red_test(repo, result, trusted_policy(repo, state, bases, result.tree), state)


def gate_range(repo: Repo, bases: tuple[str, ...], tree: str) -> GateResult:
    """Judge `tree` against commits that the user named. Seals count; the snapshot and past bypasses do not."""
    state = CloneState(read_seals(repo), mark=read_mark(repo) or Mark())
    return run_gate(repo, bases, tree, trusted_policy(repo, state, bases, tree), state)


class Proposal(NamedTuple):
    findings: tuple[Finding, ...]
    edits: tuple[Edit, ...]
    diff: bytes


def _judge(repo: Repo, tree: str) -> GateResult:
    proposed_policy = parse_policy(repo.read(tree, POLICY_FILE))
    try:
        return gate_worktree(repo, next_parents(repo), tree)
    except PolicyError:
        # The committed policy is broken, and this seal is how its repair gets in.
        return gate_worktree(repo, next_parents(repo), tree, proposed_policy)


def _diff(repo: Repo, result: GateResult, edit: Edit) -> bytes:
    plain = ("--no-ext-diff", "--no-textconv", "--no-color")
    staged = repo.attempt("diff", *plain, str(result.base), result.tree, "--", f":(literal){edit.path}").stdout
    if staged or edit.part or not (edit.before and edit.after):
        return staged
    return repo.attempt("diff", *plain, edit.before, edit.after).stdout  # An earlier commit made this edit.


def propose(repo: Repo, trees: Sequence[str]) -> Proposal:
    """The harness edits in `trees`, and what earlier commits left outstanding. A new dangling name is not on offer."""
    results = [_judge(repo, tree) for tree in dict.fromkeys(trees)]
    findings = (f for result in results for f in result.findings if f.check == "harness" or f.rule == OUTSTANDING)
    edits = {edit: _diff(repo, result, edit) for result in results for edit in result.edits}
    return Proposal(tuple(dict.fromkeys(findings)), tuple(edits), b"".join(dict.fromkeys(edits.values())))


def accept(repo: Repo, proposal: Proposal) -> None:
    head, total = repo.head() or "", (read_audit(repo) or Audit()).total
    names = (NameSeal(found.path, found.name, head, total) for found in proposal.findings if found.check == "names")
    add_seals(repo, proposal.edits, names)
    installation, mark = this_installation(), read_mark(repo)
    if installation and mark:
        write_mark(repo, with_installation(mark, installation))
