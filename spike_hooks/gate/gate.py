"""The one path from base commits, a candidate tree and a policy to the gate's verdict."""

from collections.abc import Iterator, Sequence

from spike_hooks.gate.clone_state import OUTSTANDING, CloneState
from spike_hooks.gate.harness import check_harness
from spike_hooks.gate.names import check_names
from spike_hooks.git.operations import is_ancestor
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.model import Finding, GateResult
from spike_hooks.policy import POLICY_FILE, Policy, parse_policy
from spike_hooks.store.audit import Bypass


def _was_sealed_since(state: CloneState, bypass: Bypass, found: Finding) -> bool:
    return any(seal.name == found.name and bypass.number < seal.audit_total for seal in state.seals.names)


def _is_left_by(repo: Repo, tree: str, bypass: Bypass, found: Finding, is_red_test: bool) -> bool:
    if is_red_test and any(old.path == found.path for old in bypass.names):
        return True  # As its code is written, a missing module becomes a missing name.
    # The file may have been renamed since.
    namesakes = (old for old in bypass.names if old.name == found.name)
    return any(old.path == found.path or not repo.entries(tree, [old.path]) for old in namesakes)


def outstanding_names(repo: Repo, base: str | None, tree: str, policy: Policy, state: CloneState) -> Iterator[Finding]:
    """The names that earlier commits left unresolved, and that still dangle in `tree`."""
    owed: dict[str, list[Bypass]] = {}
    for bypass in (*state.bypasses, *state.red_tests):
        # Against a base that is known to be clean, the ordinary check has looked already.
        if bypass.clean_tree != base and not all(_was_sealed_since(state, bypass, old) for old in bypass.names):
            unpruned = repo.lookup(f"{bypass.clean_tree}^{{tree}}") or repo.lookup(f"{bypass.parent}^{{tree}}")
            owed.setdefault(unpruned or tree, []).append(bypass)
    for clean_tree, bypasses in owed.items():
        for found in check_names([Patch(repo, clean_tree, tree)], policy).findings:
            for bypass in bypasses:
                is_red = bypass in state.red_tests
                if _is_left_by(repo, tree, bypass, found, is_red) and not _was_sealed_since(state, bypass, found):
                    how = "a red test" if is_red else "which the gate did not stop"
                    message = f"{found.message} (left by {bypass.commit[:10]}, {how})"
                    yield found._replace(rule=OUTSTANDING, message=message)
                    break


def _is_sealed_name(repo: Repo, state: CloneState, bases: Sequence[str], found: Finding) -> bool:
    """A seal holds for the work that it was given for, however rewritten, and not for breaking the name anew."""
    seals = (seal for seal in state.seals.names if (seal.path, seal.name) == (found.path, found.name))
    return any(not (bases and is_ancestor(repo, seal.head, bases[0])) for seal in seals)


def run_gate(
    repo: Repo, bases: Sequence[str], tree: str, policy: Policy, state: CloneState, with_red_tests: bool = False
) -> GateResult:
    """Judge `tree` against the commits `bases`: none for a root commit, several for a merge."""
    if not with_red_tests:
        state = state._replace(red_tests=())
    patches = [Patch(repo, repo.tree_of(base), tree) for base in bases] or [Patch(repo, repo.empty_tree, tree)]
    names = check_names(patches, policy)
    harness = check_harness(bases, patches[0], policy, state)
    if POLICY_FILE in harness.adopted or not bases:
        # Once committed, a broken one would block every commit.
        parse_policy(repo.read(tree, POLICY_FILE))
    sealed_names = {found for found in names.findings if _is_sealed_name(repo, state, bases, found)}
    unresolved = {(found.path, found.line, found.name): found for found in names.findings}
    # A merge answers only for what none of its parents had; the commit after it meets what is outstanding.
    for found in outstanding_names(repo, patches[0].base, tree, policy, state) if len(bases) == 1 else ():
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
