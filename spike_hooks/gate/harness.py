"""The harness check: which parts of the harness does a tree change, and which of those changes are allowed?"""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from spike_hooks.gate.clone_state import CloneState, is_sealed, replay_edit, without_bypasses
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import FILE_MODE, Entry
from spike_hooks.git.trees import merge, overlay
from spike_hooks.model import Edit, Finding
from spike_hooks.policy import POLICY_FILE, Policy
from spike_hooks.project.detect import test_command
from spike_hooks.project.harness import Key, harness_entries, tightened
from spike_hooks.project.our_hooks import OUR_HOOKS


class HarnessReport(NamedTuple):
    findings: tuple[Finding, ...] = ()
    edits: tuple[Edit, ...] = ()
    sealed: tuple[str, ...] = ()
    adopted: tuple[str, ...] = ()


class _Comparison:
    """The harness of a patched tree, beside that of its bases."""

    def __init__(self, bases: Sequence[str], patch: Patch, policy: Policy, state: CloneState) -> None:
        self._repo = repo = patch.repo
        self._bases = bases
        self._trees = [patch.base, *map(repo.tree_of, bases[1:])]
        self._patch = patch
        self._state = state
        self._bypassed = {Key(edit.path, edit.part) for bypass in state.bypasses for edit in bypass.edits}
        paths = {change.path for change in patch.changes} | {key.path for key in self._bypassed}
        test = test_command(repo, patch.base, policy)
        self._tightened = partial(tightened, repo, patch.base, patch.tree, policy, test)
        self._entries = cache(lambda tree: harness_entries(repo, tree, policy, test, paths))

    @cached_property
    def _gits_own_merge(self) -> dict[Key, str]:
        merged = merge(self._repo, *self._bases)
        return {key: digest for key, digest in self._entries(merged.tree).items() if key.path not in merged.conflicts}

    def _blob(self, tree: str, key: Key) -> str | None:
        return self._repo.lookup(f"{tree}:{key.path}")

    def _rework(self, tree: str, key: Key, before: str | None, after: str | None) -> str | None:
        blob = replay_edit(self._repo, self._blob(tree, key), before, after)
        return blob and self._entries(overlay(self._repo, tree, {key.path: Entry(FILE_MODE, blob)})).get(key)

    def is_sealed(self, edit: Edit) -> bool:
        rework = partial(self._rework, self._patch.base, Key(edit.path, edit.part))
        return is_sealed(self._repo, self._state, edit, rework)

    def edits(self) -> dict[Edit, bool]:
        """Each part that is as no base rightfully had it, and whether it is an ungated edit that is still there."""
        patch, edits = self._patch, {}
        for key in sorted({*self._entries(patch.tree), *self._entries(patch.base), *self._bypassed}):
            after = self._entries(patch.tree).get(key)
            actual = [self._entries(tree).get(key) for tree in self._trees]
            rightful = [
                without_bypasses(self._repo, self._state, base, key, had, partial(self._rework, tree, key))
                for base, tree, had in zip(self._bases, self._trees, actual, strict=True)
            ]
            if after in rightful or (len(actual) > 1 and after in actual):
                continue
            if len(actual) == 2 and after and after == self._gits_own_merge.get(key):
                continue
            blobs = self._blob(patch.base, key), self._blob(patch.tree, key)
            edits[Edit(*key, rightful[0], after, *blobs)] = after in actual
        # An edit is stricter only than what the base holds, so that must be rightful.
        fresh = {Key(*edit[:2]): edit for edit in edits if edit.before == self._entries(patch.base).get(Key(*edit[:2]))}
        for key in self._tightened(fresh) if fresh else ():
            del edits[fresh[key]]
        return edits


def _adoption(edits: Sequence[Edit], state: CloneState) -> set[Edit]:
    """The first appearance of our hook entries, and of `.spike.toml` along with them or after `init`."""
    adopted = {edit for edit in edits if edit.part == OUR_HOOKS and edit.before is None}
    joins_framework = any(not edit.path.endswith(".json") for edit in adopted)
    for edit in edits:
        if edit.path == POLICY_FILE and edit.before is None:
            mark = state.mark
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


def check_harness(bases: Sequence[str], patch: Patch, policy: Policy, state: CloneState) -> HarnessReport:
    """`patch` leads from the first of the commits `bases`. A root commit has no harness to edit."""
    if not bases:
        return HarnessReport()
    comparison = _Comparison(bases, patch, policy, state)
    edits = comparison.edits()
    adopted = _adoption([edit for edit, is_outstanding in edits.items() if not is_outstanding], state)
    sealed = {edit for edit in edits if edit not in adopted and comparison.is_sealed(edit)}
    refused = tuple(edit for edit in edits if edit not in adopted and edit not in sealed)
    return HarnessReport(
        tuple(_finding(edit, edits[edit]) for edit in refused),
        refused,
        tuple(sorted({edit.path for edit in sealed})),
        tuple(sorted({edit.path for edit in adopted})),
    )
