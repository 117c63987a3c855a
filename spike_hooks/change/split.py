"""A patch, split into its source side and its test side."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import get_args

from spike_hooks.change.additions import Additions
from spike_hooks.change.depth import depth_of_change
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Change, Entry
from spike_hooks.git.trees import overlay
from spike_hooks.model import PathClass
from spike_hooks.policy import POLICY_FILE, Policy
from spike_hooks.project.harness import Harness
from spike_hooks.project.paths import Folders, classify
from spike_hooks.syntax.source import Depth


class SplitPatch:
    def __init__(self, patch: Patch, policy: Policy, command: str) -> None:
        self.patch = patch
        self._policy = policy
        self._blob = lru_cache(maxsize=64)(patch.repo.blob)
        self._harnesses = [Harness(patch.repo, tree, policy, command) for tree in (patch.base, patch.tree)]
        self._changes = {change.path: change for change in patch.changes}
        self.folders = Folders({*patch.repo.files(patch.tree), *self._changes}, self._both_versions)
        self.source: list[Change] = []
        self.tests: list[Change] = []
        for change in patch.changes:
            path_class = self.class_of(change.path)
            if path_class == "test" or (path_class == "source" and self._changes_harness(change.path)):
                self.tests.append(change)
            elif path_class == "source":
                self.source.append(change)
        self.additions = Additions(patch.repo, patch.tree, self.source, self.class_of)

    def class_of(self, path: str) -> PathClass:
        # What runs the tests stays with them: a run that fails for want of it proves nothing.
        runs_tests = any(harness.has_all_of(path) or path in harness.trace.test_files for harness in self._harnesses)
        return "test" if runs_tests and path != POLICY_FILE else classify(path, self._policy, self.folders)

    def _changes_harness(self, path: str) -> bool:
        before, after = (harness.digests([path]) for harness in self._harnesses)
        return before != after

    def _both_versions(self, path: str) -> bytes | None:
        change = self._changes.get(path)
        return self.content(change.old) + self.content(change.new) if change else None

    def content(self, entry: Entry | None) -> bytes:
        return self._blob(entry.oid) if entry and entry.is_file else b""

    def without(self, changes: Iterable[Change]) -> str:
        """The patched tree with `changes` undone."""
        return overlay(self.patch.repo, self.patch.tree, {change.path: change.old for change in changes})

    @cached_property
    def depth(self) -> Depth:
        """How far the deepest change to the source goes."""
        return max(map(self.depth_of, self.source), key=get_args(Depth).index, default="comments")

    def depth_of(self, change: Change) -> Depth:
        old, new = change.old, change.new
        if not (old and new and old.is_file and old.mode == new.mode):
            return "code"
        return depth_of_change(change.path, self.content(old), self.content(new))
