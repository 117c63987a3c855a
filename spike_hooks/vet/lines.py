"""Where a line of one tree is in another, as a line of a merge is in the branch that went into it."""

import os
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from typing import TypeVar

from spike_hooks.git.diff import Span, spans
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.model import Hunk, ToRead

_Located = TypeVar("_Located", ToRead, Hunk)


def spans_by_path(patch: Patch) -> dict[str, list[Span]]:
    by_path = defaultdict(list)
    for span in spans(os.fsdecode(patch.diff).split("\n")):
        by_path[span.path].append(span)
    return dict(by_path)


class LineMap:
    """From the paths and lines of `source` to those of `target`. Each is a commit or a tree."""

    def __init__(self, repo: Repo, source: str, target: str) -> None:
        self._patch = Patch(repo, repo.tree_of(target), repo.tree_of(source))
        self._changed = {change.path for change in self._patch.changes if change.new}

    @cached_property
    def _spans(self) -> dict[str, list[Span]]:
        return spans_by_path(self._patch)

    def _span_above(self, path: str, line: int) -> Span | None:
        found = self._spans.get(path, ()) if path in self._changed else ()
        position = bisect_right(found, line, key=lambda span: span.line)
        return found[position - 1] if position else None

    def path(self, path: str) -> str:
        return self._patch.renames.get(path, path) if path in self._changed else path

    def nearest(self, path: str, line: int) -> int:
        span = self._span_above(path, line)
        return span.old_line + max(line - span.line - span.added + span.removed, 0) if span else line

    def same(self, path: str, line: int) -> int | None:
        """None for a line that the target lacks."""
        span = self._span_above(path, line)
        return None if span and line < span.line + span.added else self.nearest(path, line)

    def locate(self, item: _Located) -> _Located:
        moved = item._replace(path=self.path(item.path), line=self.nearest(item.path, item.line))
        if isinstance(moved, ToRead) and moved.last_line:
            return moved._replace(last_line=self.nearest(item.path, moved.last_line))
        return moved
