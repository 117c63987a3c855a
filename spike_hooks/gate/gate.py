"""The one path from base commits, a candidate tree and a policy to the gate's verdict."""

from collections.abc import Iterator, Sequence

from spike_hooks.gate.clone_state import CloneState
from spike_hooks.gate.harness import check_harness
from spike_hooks.gate.names import check_names
from spike_hooks.git.operations import is_ancestor
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.model import Finding, GateResult
from spike_hooks.policy import POLICY_FILE, Policy, parse_policy
from spike_hooks.store.audit import Bypass

OUTSTANDING = "outstanding"


def _unsealed_names(state: CloneState) -> Iterator[tuple[Bypass, Finding]]:
    for bypass in state.bypasses:
        sealed = {seal.name for seal in state.seals.names if bypass.number < seal.audit_total}
        yield from ((bypass, found) for found in bypass.names if found.name not in sealed)


def _outstanding_names(patch: Patch, policy: Policy, state: CloneState) -> Iterator[Finding]:
    """The names that earlier commits got past the gate and that still dangle in the patched tree."""
    repo = patch.repo
    owed: dict[str, list[tuple[Bypass, Finding]]] = {}
    for bypass, old in _unsealed_names(state):
        # Against a base that is known to be clean, the ordinary check has looked already.
        if bypass.clean_tree != patch.base:
            unpruned = repo.lookup(f"{bypass.clean_tree}^{{tree}}") or repo.lookup(f"{bypass.parent}^{{tree}}")
            owed.setdefault(unpruned or patch.tree, []).append((bypass, old))
    for clean_tree, names in owed.items():
        for found in check_names([Patch(repo, clean_tree, patch.tree)], policy).findings:
            for bypass, old in names:
                # Its file may have been renamed since.
                if old.name == found.name and (old.path == found.path or not repo.entries(patch.tree, [old.path])):
                    message = f"{found.message} (left by {bypass.commit[:10]}, which the gate did not stop)"
                    yield found._replace(rule=OUTSTANDING, message=message)
                    break


def _is_sealed_name(repo: Repo, state: CloneState, bases: Sequence[str], found: Finding) -> bool:
    """A seal holds for the work that it was given for, however rewritten, and not for breaking the name anew."""
    seals = (seal for seal in state.seals.names if (seal.path, seal.name) == (found.path, found.name))
    return any(not (bases and is_ancestor(repo, seal.head, bases[0])) for seal in seals)


def run_gate(repo: Repo, bases: Sequence[str], tree: str, policy: Policy, state: CloneState) -> GateResult:
    """Judge `tree` against the commits `bases`: none for a root commit, several for a merge."""
    patches = [Patch(repo, repo.tree_of(base), tree) for base in bases] or [Patch(repo, repo.empty_tree, tree)]
    names = check_names(patches, policy)
    harness = check_harness(bases, patches[0], policy, state)
    if POLICY_FILE in harness.adopted or not bases:
        # Once committed, a broken one would block every commit.
        parse_policy(repo.read(tree, POLICY_FILE))
    sealed_names = {found for found in names.findings if _is_sealed_name(repo, state, bases, found)}
    unresolved = {(found.path, found.line, found.name): found for found in names.findings}
    # A merge answers only for what none of its parents had; the commit after it meets what is outstanding.
    for found in _outstanding_names(patches[0], policy, state) if len(bases) == 1 else ():
        unresolved.setdefault((found.path, found.line, found.name), found)
    return GateResult(
        base=bases[0] if bases else None,
        tree=tree,
        findings=(*(found for found in unresolved.values() if found not in sealed_names), *harness.findings),
        removed=names.removed,
        notices=names.notices,
        edits=harness.edits,
        sealed=tuple(sorted({*harness.sealed, *(found.path for found in sealed_names)})),
        adopted=harness.adopted,
    )
