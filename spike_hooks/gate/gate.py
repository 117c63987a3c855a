"""The one path from base commits, a candidate tree and a policy to the gate's verdict."""

from collections.abc import Iterator, Sequence

from spike_hooks.gate.harness.check import check_harness
from spike_hooks.gate.names.checkers import check_names
from spike_hooks.gate.standing import Standing
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.model import Finding, GateResult
from spike_hooks.policy import POLICY_FILE, Policy, parse_policy

OUTSTANDING = "outstanding"


def _outstanding_names(patch: Patch, policy: Policy, standing: Standing) -> Iterator[Finding]:
    """The names that earlier commits slipped past the gate and that still dangle in the patched tree."""
    repo = patch.repo
    slips = [slip for slip in standing.slips if not all(map(standing.seals.covers_name, slip.names))]
    # Against a base that is known to be clean, the ordinary check has looked already.
    for clean_tree in {slip.clean_tree for slip in slips} - {patch.base}:
        if not repo.lookup(f"{clean_tree}^{{tree}}"):
            continue
        since_clean = Patch(repo, clean_tree, patch.tree)
        owed = [(found, slip) for slip in slips if slip.clean_tree == clean_tree for found in slip.names]
        for found in check_names([since_clean], policy).findings:
            for old, slip in owed:
                # Its file may have been renamed since.
                if old.name == found.name and (old.path == found.path or not repo.entries(patch.tree, [old.path])):
                    if not standing.seals.covers_name(old):
                        message = f"{found.message} (left by {slip.commit[:10]}, which the gate did not stop)"
                        yield found._replace(rule=OUTSTANDING, message=message)
                    break


def run_gate(repo: Repo, bases: Sequence[str], tree: str, policy: Policy, standing: Standing) -> GateResult:
    """Judge `tree` against the commits `bases`: none for a root commit, several for a merge."""
    patches = [Patch(repo, repo.tree_of(base), tree) for base in bases] or [Patch(repo, repo.empty_tree, tree)]
    names = check_names(patches, policy)
    harness = check_harness(bases, patches[0], policy, standing)
    if POLICY_FILE in harness.adopted or not bases:
        # Once committed, a broken one would block every commit.
        parse_policy(repo.read(tree, POLICY_FILE))
    new = {(found.path, found.line, found.name): found for found in names.findings}
    # A merge answers only for what none of its parents had; the commit after it meets what is outstanding.
    for found in _outstanding_names(patches[0], policy, standing) if len(bases) == 1 else ():
        new.setdefault((found.path, found.line, found.name), found)
    sealed_names = {found for found in new.values() if standing.seals.covers_name(found)}
    return GateResult(
        base=bases[0] if bases else None,
        tree=tree,
        findings=(*(found for found in new.values() if found not in sealed_names), *harness.findings),
        removed=names.removed,
        notices=names.notices,
        edits=harness.edits,
        sealed=tuple(sorted({*harness.sealed, *(found.path for found in sealed_names)})),
        adopted=harness.adopted,
    )
