"""A patch line by line, and where a line of a merge is in the branch that went into it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple, TypeVar

from spike_hooks.git.diff import Span, spans
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import SUBMODULE_MODE, Entry, Repo
from spike_hooks.model import Hunk, Region, ToRead

_Located = TypeVar("_Located", ToRead, Hunk)


class DiffLine(NamedTuple):
    """Its numbers in the old and the new file. An added line has no old one, and a removed line no new one."""

    old: int | None
    new: int | None
    region: Region | None = None

    @property
    def is_changed(self) -> bool:
        """Also where git saw another statement move than the reading list did."""
        return self.old is None or self.new is None or self.region is not None


class FileDiff(NamedTuple):
    path: str
    old_path: str
    old: Entry | None
    new: Entry | None
    old_lines: Sequence[str]
    new_lines: Sequence[str]
    lines: Sequence[DiffLine]  # the whole file; none if no line changed, as in a binary
    regions: Sequence[Region]


def _spans_by_path(patch: Patch) -> dict[str, list[Span]]:
    by_path = defaultdict(list)
    for span in spans(os.fsdecode(patch.diff).split("\n")):
        by_path[span.path].append(span)
    return dict(by_path)


class BranchLines:
    """Moves locations from a merge to its branch, since that is what reviewers and annotations look at."""

    def __init__(self, repo: Repo, merged: str, tip: str) -> None:
        self._patch = Patch(repo, repo.tree_of(tip), repo.tree_of(merged))
        self._changed = {change.path for change in self._patch.changes if change.new}

    @cached_property
    def _spans(self) -> dict[str, list[Span]]:
        return _spans_by_path(self._patch)

    def path(self, path: str) -> str:
        return self._patch.renames.get(path, path) if path in self._changed else path

    def locate(self, item: _Located) -> _Located:
        if item.path not in self._changed:
            return item
        line = item.line
        for span in self._spans.get(item.path, ()):
            if item.line >= span.line:
                line = span.old_line + max(item.line - span.line - span.added + span.removed, 0)
        return item._replace(path=self.path(item.path), line=line)


def _text_lines(repo: Repo, entry: Entry | None) -> list[str]:
    if entry is None:
        return []
    if entry.mode == SUBMODULE_MODE:
        return [f"Subproject commit {entry.oid}"]
    text = repo.blob(entry.oid).decode(errors="surrogateescape")
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _diff_lines(length: int, changed: Sequence[Span], regions: Sequence[Region]) -> Iterator[DiffLine]:
    """`length` is that of the new file."""
    removed = {number: region for region in regions for number in region.removed}
    added = {number: region for region in regions for number in region.added}

    def unchanged(old: int, new: int) -> DiffLine:
        return DiffLine(old, new, added.get(new) or removed.get(old))

    old = new = 1
    for span in changed:
        yield from map(unchanged, count(old), range(new, span.line))
        old, new = span.old_line + span.removed, span.line + span.added
        yield from (DiffLine(number, None, removed.get(number)) for number in range(span.old_line, old))
        yield from (DiffLine(None, number, added.get(number)) for number in range(span.line, new))
    yield from map(unchanged, count(old), range(new, length + 1))


def file_diffs(patch: Patch, regions: Iterable[Region]) -> Iterator[FileDiff]:
    marks = defaultdict(list)
    for region in regions:
        marks[region.path].append(region)
    changes, changed = {change.path: change for change in patch.changes}, _spans_by_path(patch)
    renames = {new: old for new, old in patch.renames.items() if new not in changed and old not in changed}
    renames |= {path: found[0].old_path for path, found in changed.items() if found[0].old_path != path}
    for path in sorted(changes.keys() - renames.values()):
        old_path = renames.get(path, path)
        old, new = changes[old_path].old, changes[path].new
        old_lines, new_lines = (_text_lines(patch.repo, entry) if path in changed else [] for entry in (old, new))
        lines = list(_diff_lines(len(new_lines), changed.get(path, ()), marks[path]))
        yield FileDiff(path, old_path, old, new, old_lines, new_lines, lines, marks[path])
