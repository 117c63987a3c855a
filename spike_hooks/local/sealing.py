"""What a seal would accept, and accepting it."""

from collections.abc import Sequence
from typing import NamedTuple

from spike_hooks.errors import PolicyError
from spike_hooks.gate.gate import OUTSTANDING
from spike_hooks.git.repo import Repo
from spike_hooks.local.installation import this_installation, with_installation
from spike_hooks.local.worktree import gate_worktree, next_parents
from spike_hooks.model import Edit, Finding, GateResult
from spike_hooks.policy import POLICY_FILE, parse_policy
from spike_hooks.store.audit import Audit, read_audit
from spike_hooks.store.seals import NameSeal, add_seals
from spike_hooks.store.snapshot import read_mark, write_mark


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
