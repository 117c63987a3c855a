"""What goes wrong only in a merge: of a branch into today's base, or of two branches with each other."""

from typing import NamedTuple

from spike_hooks.gate.clone_state import CloneState
from spike_hooks.gate.harness.check import check_harness
from spike_hooks.gate.names import check_names
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import merge
from spike_hooks.model import Finding
from spike_hooks.policy import Policy


class TrialMerge(NamedTuple):
    tree: str
    conflicts: tuple[str, ...]
    findings: tuple[Finding, ...]


def try_merge(repo: Repo, policy: Policy, ours: str, theirs: str) -> TrialMerge:
    """Merge two commits in memory, and find the names that dangle in the result and in neither of them."""
    merged = merge(repo, ours, theirs)
    if merged.conflicts:
        return TrialMerge(merged.tree, merged.conflicts, ())
    patches = (Patch(repo, repo.tree_of(parent), merged.tree) for parent in (ours, theirs))
    return TrialMerge(merged.tree, (), check_names(patches, policy).findings)


def harness_after_merge(repo: Repo, policy: Policy, base: str, trial: TrialMerge) -> tuple[Finding, ...]:
    """Git follows renames, so an edit can land in a file that the base has moved into the harness since."""
    patch = Patch(repo, repo.tree_of(base), trial.tree)
    findings = check_harness((base,), patch, policy, CloneState()).findings
    return tuple(found for found in findings if found.path not in trial.conflicts)
