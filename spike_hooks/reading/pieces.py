"""The source side of a patch in pieces that can be reverted one by one."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from spike_hooks.git.diff import Span, spans
from spike_hooks.git.repo import Change, Entry
from spike_hooks.git.trees import write_blob
from spike_hooks.guard.split import SplitPatch
from spike_hooks.languages.depth import depth_of_change


class Piece(NamedTuple):
    """A hunk, or all of a file that is new, deleted, binary or a link."""

    path: str
    line: int
    old: bytes
    new: bytes
    whole: Change | None = None

    @property
    def lines(self) -> range:
        return range(self.line, self.line + len(_lines(self.new)))

    @property
    def changed_words(self) -> set[str]:
        old, new = (set(re.findall(r"[\w$]+", side.decode(errors="replace"))) for side in (self.old, self.new))
        return (old ^ new).union(re.findall(r"\w+", self.path) if self.whole else ())


def _lines(content: bytes) -> list[bytes]:
    return io.BytesIO(content).readlines()  # as git counts them: `splitlines` would also break at CR


class Pieces:
    def __init__(self, split: SplitPatch) -> None:
        self._split = split
        self._changes = {change.path: change for change in split.source}
        self._contents = {path: split.content(change.new) for path, change in self._changes.items()}
        diff = os.fsdecode(split.patch.diff).split("\n")
        edits = [span for span in spans(diff) if self._is_edit(span)]
        edited = {path for span in edits for path in (span.path, span.old_path)}
        hunks = filter(self._changes_code, map(self._hunk, edits))
        others = [self._whole(change) for change in split.source if change.path not in edited]
        self.all = sorted((*hunks, *others), key=lambda piece: (piece.path, piece.line))

    def _is_edit(self, span: Span) -> bool:
        before, after = self._changes.get(span.old_path), self._changes.get(span.path)
        return bool(before and after and before.old and after.new and before.old.is_file and after.new.is_file)

    def _hunk(self, span: Span) -> Piece:
        old = _lines(self._split.content(self._changes[span.old_path].old))[span.old_line - 1 :][: span.removed]
        new = _lines(self._contents[span.path])[span.line - 1 :][: span.added]
        return Piece(span.path, span.line, b"".join(old), b"".join(new))

    def _whole(self, change: Change) -> Piece:
        return Piece(change.path, 1, self._split.content(change.old), self._contents[change.path], change)

    def _changes_code(self, piece: Piece) -> bool:
        return depth_of_change(piece.path, self.content_without([piece]), self._contents[piece.path]) == "code"

    def content(self, path: str) -> bytes:
        return self._contents[path]

    def content_without(self, pieces: Collection[Piece]) -> bytes:
        """One file with some of its hunks undone."""
        lines = _lines(self._contents[next(iter(pieces)).path])
        for piece in sorted(pieces, key=lambda piece: -piece.line):
            lines[piece.lines.start - 1 : piece.lines.stop - 1] = [piece.old]
        return b"".join(lines)

    def undoing(self, pieces: Collection[Piece]) -> dict[str, Entry | None]:
        """What to put into the patched tree to undo `pieces`."""
        entries = {piece.path: piece.whole.old for piece in pieces if piece.whole}
        for path, hunks in by_file(pieces).items():
            patched = self._changes[path].new
            assert patched
            entries[path] = patched._replace(oid=write_blob(self._split.patch.repo, self.content_without(hunks)))
        return entries


def by_file(pieces: Collection[Piece]) -> dict[str, list[Piece]]:
    """The hunks among `pieces`, by their file."""
    files = defaultdict(list)
    for piece in pieces:
        if not piece.whole:
            files[piece.path].append(piece)
    return files
