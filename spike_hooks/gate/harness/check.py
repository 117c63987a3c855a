"""The harness check: which pieces of the referee does a tree change, and which of those changes are allowed?"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from spike_hooks.gate.harness.entries import OUR_HOOKS, Key, harness_entries
from spike_hooks.gate.standing import Standing, is_sealed, without_slips
from spike_hooks.git.patch import Patch
from spike_hooks.git.trees import merge
from spike_hooks.guard.detect import test_command
from spike_hooks.model import Edit, Finding
from spike_hooks.policy import POLICY_FILE, Policy


class HarnessReport(NamedTuple):
    findings: tuple[Finding, ...] = ()
    edits: tuple[Edit, ...] = ()
    sealed: tuple[str, ...] = ()
    adopted: tuple[str, ...] = ()


def _edits(bases: Sequence[str], patch: Patch, policy: Policy, standing: Standing) -> dict[Edit, bool]:
    """Each piece that is as no base rightfully had it, and whether it is an earlier slip that is still there."""
    repo = patch.repo
    paths = {change.path for change in patch.changes} | {edit.path for slip in standing.slips for edit in slip.edits}
    test = test_command(repo, patch.base, policy)

    @cache
    def entries(tree: str) -> dict[Key, str]:
        return harness_entries(repo, tree, policy, test, paths)

    @cache
    def gits_own_merge() -> dict[Key, str]:
        merged = merge(repo, *bases)
        return {key: digest for key, digest in entries(merged.tree).items() if key.path not in merged.conflicts}

    trees = [patch.base, *map(repo.tree_of, bases[1:])]
    slipped = {Key(edit.path, edit.part) for slip in standing.slips for edit in slip.edits}
    edits = {}
    for key in sorted({*entries(patch.tree), *entries(patch.base), *slipped}):
        after = entries(patch.tree).get(key)
        actual = [entries(tree).get(key) for tree in trees]
        rightful = [without_slips(repo, standing, base, *key, had) for base, had in zip(bases, actual, strict=True)]
        if after in rightful or (len(bases) > 1 and after in actual):
            continue
        if len(bases) == 2 and after and after == gits_own_merge().get(key):
            continue
        edits[Edit(*key, rightful[0], after)] = after in actual
    return edits


def _adoption(edits: Sequence[Edit], standing: Standing) -> set[Edit]:
    """The first appearance of our hook entries, and of `.spike.toml` along with them or after `init`."""
    adopted = {edit for edit in edits if edit.part == OUR_HOOKS and edit.before is None}
    joins_framework = any(not edit.path.endswith(".json") for edit in adopted)
    for edit in edits:
        if edit.path == POLICY_FILE and edit.before is None:
            mark = standing.mark
            if joins_framework or (mark.initial_policy is not None and mark.adopted_policy in (None, edit.after)):
                adopted.add(edit)
    return adopted


def _finding(edit: Edit, is_outstanding: bool) -> Finding:
    verb = "added" if edit.before is None else "removed" if edit.after is None else "changed"
    subject = f"harness setting '{edit.part}'" if edit.part else "harness file"
    if is_outstanding:
        return Finding(
            "harness", "outstanding", edit.path, 1, edit.part, f"{subject} {verb} by an earlier, ungated commit"
        )
    return Finding("harness", f"harness-{verb}", edit.path, 1, edit.part, f"{subject} {verb}")


def check_harness(bases: Sequence[str], patch: Patch, policy: Policy, standing: Standing) -> HarnessReport:
    """`patch` leads from the first of the commits `bases`. A root commit has no referee to edit."""
    if not bases:
        return HarnessReport()
    edits = _edits(bases, patch, policy, standing)
    adopted = _adoption([edit for edit, is_outstanding in edits.items() if not is_outstanding], standing)
    sealed = {edit for edit in edits if edit not in adopted and is_sealed(patch.repo, standing, edit)}
    refused = tuple(edit for edit in edits if edit not in adopted and edit not in sealed)
    return HarnessReport(
        tuple(_finding(edit, edits[edit]) for edit in refused),
        refused,
        tuple(sorted({edit.path for edit in sealed})),
        tuple(sorted({edit.path for edit in adopted})),
    )
