"""The patch, read once, as the one value that all rules share."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property, lru_cache
from itertools import starmap, zip_longest
from operator import eq
from typing import Literal

from spike_hooks.change.additions import Additions
from spike_hooks.change.equal import Equal, equalize
from spike_hooks.change.files import Changed, ChangedFile, changed_files
from spike_hooks.change.links import Links
from spike_hooks.change.tests import TestChanges
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Entry, FileChange
from spike_hooks.git.trees import overlay
from spike_hooks.model import PathClass
from spike_hooks.policy import POLICY_FILE, Policy
from spike_hooks.project.harness import Harness
from spike_hooks.project.paths import Folders, classify, names_pattern
from spike_hooks.record.trial import Edit, Variant, edited
from spike_hooks.syntax.languages import language_of
from spike_hooks.syntax.statements import stays_valid

# How far a change goes. What is inert cannot change what the code does, but a test may still read it.
Depth = Literal["comments", "inert", "code"]
_RECENT_COMMITS = 50


class Change:
    """`files` are those of the diff. `differing` is what is left of them once the base has followed each refactor."""

    def __init__(self, patch: Patch, policy: Policy, command: str, commit: str | None = None) -> None:
        self.patch = patch
        self.policy = policy
        self.command = command
        self.commit = commit
        self._blob = lru_cache(maxsize=64)(patch.repo.blob)
        self._harnesses = [Harness(patch.repo, tree, policy, command) for tree in (patch.base, patch.tree)]
        self._changes = {change.path: change for change in patch.changes}
        self.folders = Folders({*patch.repo.files(patch.tree), *self._changes}, self._both_versions)
        self.side_of = cache(self._side_of)
        self.source = [change for change in patch.changes if self.side_of(change.path) == "source"]
        self.tests = [change for change in patch.changes if self.side_of(change.path) == "test"]

    def class_of(self, path: str) -> PathClass:
        # What runs the tests stays with them: a run that fails for want of it proves nothing.
        runs_tests = any(harness.has_all_of(path) or path in harness.trace.test_files for harness in self._harnesses)
        return "test" if runs_tests and path != POLICY_FILE else classify(path, self.policy, self.folders)

    def _side_of(self, path: str) -> PathClass:
        """A source file whose change is to the harness is undone with the tests."""
        path_class = self.class_of(path)
        is_harness = path_class == "source" and self._harnesses[0].digests([path]) != self._harnesses[1].digests([path])
        return "test" if is_harness else path_class

    def _both_versions(self, path: str) -> bytes | None:
        change = self._changes.get(path)
        return self.content(change.old) + self.content(change.new) if change else None

    def content(self, entry: Entry | None) -> bytes:
        return self._blob(entry.oid) if entry and entry.is_file else b""

    @cached_property
    def equal(self) -> Equal:
        return equalize(self.patch, self.class_of)

    @cached_property
    def _rest(self) -> Patch:
        is_the_base = self.equal.tree == self.patch.base
        return self.patch if is_the_base else Patch(self.patch.repo, self.equal.tree, self.patch.tree)

    @cached_property
    def files(self) -> list[ChangedFile]:
        return self.differing if self._rest is self.patch else changed_files(self.patch, self.content, None)

    @cached_property
    def differing(self) -> list[ChangedFile]:
        return changed_files(self._rest, self.content, self.equal.code)

    def _differing(self, side: PathClass) -> list[ChangedFile]:
        sides = {file: {self.side_of(file.path), self.side_of(file.old_path)} for file in self.differing}
        return [file for file in sides if side in sides[file] and (side == "test" or "test" not in sides[file])]

    @cached_property
    def source_files(self) -> list[ChangedFile]:
        return self._differing("source")

    @cached_property
    def test_changes(self) -> TestChanges:
        return TestChanges(self.patch, self.class_of, self._differing("test"))

    @cached_property
    def links(self) -> Links:
        return Links([changed for file in self.source_files for changed in file.changed])

    @cached_property
    def additions(self) -> Additions:
        changes = [change for change in self._rest.changes if self.side_of(change.path) == "source"]
        return Additions(self.patch.repo, self.patch.tree, changes, self.class_of)

    @cached_property
    def code_files(self) -> list[ChangedFile]:
        """The source files whose change may alter what the program does."""
        return [file for file in self.source_files if _changes_code(file)]

    @cached_property
    def depth(self) -> Depth:
        """How far the deepest change to the source goes."""
        if self.code_files:
            return "code"
        files = changed_files(self.patch, self.content, None) if self.source else []
        readable = (file for file in files if file.language or names_pattern("MANIFEST").search(file.path))
        is_inert = any(_changes_code(file) for file in readable if self.side_of(file.path) == "source")
        return "inert" if is_inert else "comments"

    @cached_property
    def watched_lines(self) -> Mapping[str, frozenset[int]]:
        """Those of each changed program file."""
        programs = {
            change.path for change in self.source if change.new and change.new.is_file and language_of(change.path)
        }
        return {file.path: file.touched_lines for file in self.files if file.path in programs and not file.is_generated}

    @cached_property
    def is_revert(self) -> bool:
        repo, start = self.patch.repo, f"{self.commit}^" if self.commit else "HEAD"
        trees = repo.attempt(
            "rev-list", f"-n{_RECENT_COMMITS}", "--no-commit-header", "--format=%T", start, "--"
        ).stdout
        message = repo.attempt("cat-file", "commit", self.commit).stdout if self.commit else b""
        return self.patch.tree.encode() in trees or b"\nThis reverts commit " in message

    @cached_property
    def without_source(self) -> Variant:
        """The patch's tests on the old source, refactored as far as the patch's is equal to it."""
        changes = self._rest.changes if self.depth == "code" else self.patch.changes
        return self.without(change for change in changes if self.side_of(change.path) == "source")

    @cached_property
    def with_old_tests(self) -> Variant:
        """The old tests, following what the patch renames, on the new source."""
        return self.without(change for change in self._rest.changes if self.side_of(change.path) == "test")

    def without(self, changes: Iterable[FileChange]) -> Variant:
        entries = {change.path: change.old for change in changes}
        return Variant(overlay(self.patch.repo, self.patch.tree, entries) if entries else self.patch.tree)

    def variant(self, undone: Collection[Changed], edits: Collection[Edit] = ()) -> Variant | None:
        """The patched tree with `edits`, and with some of its changes undone. None if that gives no valid file."""
        by_file: dict[ChangedFile, list[Changed]] = defaultdict(list)
        for changed in undone:
            by_file[changed.file].append(changed)
        whole = {file.path: file.old for file in by_file if not file.new or (not file.old and not file.sources)}
        more = (edit for file in by_file if file.path not in whole for edit in file.undo(by_file[file]))
        kept = [*edits, *(edit for edit in more if not any(_overlap(edit, other) for other in edits))]
        tree = overlay(self.patch.repo, self.patch.tree, whole) if whole else self.patch.tree
        variant = Variant(tree, tuple(kept))
        files = ((self._source_by_path[path].sources, edits) for path, edits in _by_path(kept).items())
        return variant if all(not sources or stays_valid(sources[1], edits) for sources, edits in files) else None

    @cached_property
    def _source_by_path(self) -> dict[str, ChangedFile]:
        return {file.path: file for file in self.source_files}

    def contents_of(self, variant: Variant) -> dict[str, bytes]:
        """Of the source files that a variant edits."""
        return {
            path: edited(self._source_by_path[path].contents[1], edits)
            for path, edits in _by_path(variant.edits).items()
        }

    def control_of(self, variant: Variant) -> Variant:
        """The patch, made in the same way as `variant`: with edits that put back the text which is there."""
        same = (it._replace(text=self._source_by_path[it.path].contents[1][it.start : it.end]) for it in variant.edits)
        return Variant(self.patch.tree, tuple(same))

    def is_whole_revert(self, variant: Variant) -> bool:
        """Whether it is the same program as `without_source`."""
        contents = self.contents_of(variant)
        return all(
            file.path in contents
            and file.path == file.old_path
            and _is_same_but_for_blank_lines(contents[file.path], file.contents[0])
            for file in self.source_files
        )


def _by_path(edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    found = defaultdict(list)
    for edit in edits:
        found[edit.path].append(edit)
    return found


def _is_same_but_for_blank_lines(first: bytes, second: bytes) -> bool:
    one, other = (filter(None, map(bytes.rstrip, text.splitlines())) for text in (first, second))
    return all(starmap(eq, zip_longest(one, other)))


def _overlap(first: Edit, second: Edit) -> bool:
    return first.path == second.path and first.start < second.end and second.start < first.end


def _changes_code(file: ChangedFile) -> bool:
    """In doubt it does."""
    if not (file.old and file.new and file.is_text and file.old.mode == file.new.mode and file.path == file.old_path):
        return True
    directives = [[it.text for it in source.comments.values() if not it.silences] for source in file.sources or ()]
    return bool(file.changed) or directives[:1] != directives[1:]
