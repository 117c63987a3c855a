"""What goes wrong only in a merge: of a branch into today's base, or of two branches with each other."""

from typing import NamedTuple

from spike_hooks.gate.names.checkers import check_names
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import merge
from spike_hooks.model import Finding
from spike_hooks.policy import Policy


class Trial(NamedTuple):
    tree: str
    conflicts: tuple[str, ...]
    findings: tuple[Finding, ...]


def try_merge(repo: Repo, policy: Policy, ours: str, theirs: str) -> Trial:
    """Merge two commits in memory, and find the names that dangle in the result and in neither of them."""
    merged = merge(repo, ours, theirs)
    if merged.conflicts:
        return Trial(merged.tree, merged.conflicts, ())
    patches = (Patch(repo, repo.tree_of(parent), merged.tree) for parent in (ours, theirs))
    return Trial(merged.tree, (), check_names(patches, policy).findings)
