"""A patch as changed files, and each file as the parts that can be undone."""

import io
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from spike_hooks.change.depth import depth_of_change, syntax_of
from spike_hooks.change.split import SplitPatch
from spike_hooks.git.diff import Span, spans
from spike_hooks.git.repo import Entry, split_nul
from spike_hooks.model import AccountedKind, ReadKind
from spike_hooks.reading.align import Pair, align, assemble, same_shape
from spike_hooks.syntax.source import LARGEST_PARSED, Source, Statement

# What becomes of some changed lines, and why.
Status = tuple[ReadKind | AccountedKind, str]

_MOST_HUNKS_TRIED = 50


@dataclass(eq=False)
class Part:
    """A changed statement. In a file whose statements we cannot tell apart, a hunk."""

    file: "ChangedFile"
    added: frozenset[int]
    removed: frozenset[int]
    hunk: Span | None  # None where git lines the two versions up in another way than we do
    pair: Pair = field(default_factory=lambda: Pair(None, None))
    parent: "Part | None" = None  # the new statement that it is in
    children: list["Part"] = field(default_factory=list)
    definition: Statement | None = None  # the innermost function, class or test around it
    is_last: bool = False  # no old statement follows it in that definition

    @property
    def line(self) -> int:
        return min(self.added, default=self.hunk.line if self.hunk else 1)

    @property
    def statement(self) -> Statement | None:
        return self.pair.new or self.pair.old

    @cached_property
    def old_statements(self) -> list[Statement]:
        """Those that undoing it puts back."""
        return _old_statements(self.pair)

    @property
    def new_operands(self) -> list[int]:
        old, new = self.pair.old, self.pair.new
        if new is None:
            return []
        if counterpart := same_shape(self.pair):
            return [index for index, operand in enumerate(new.operands) if operand != counterpart.operands[index]]
        return [index for index, operand in enumerate(new.operands) if not old or operand not in old.operands]


def _old_statements(pair: Pair) -> list[Statement]:
    if pair.old is None:
        return []
    gone = (block for index, block in enumerate(pair.old.blocks) if not pair.new and index != pair.kept_block)
    return [pair.old, *(inner for block in gone for statement in block for inner in statement.walk() if inner.key)]


def _lines(content: bytes) -> list[bytes]:
    return io.BytesIO(content).readlines()  # as git counts them: `splitlines` would also break at CR


def added_lines(hunk: Span) -> range:
    return range(hunk.line, hunk.line + hunk.added)


def removed_lines(hunk: Span) -> range:
    return range(hunk.old_line, hunk.old_line + hunk.removed)


@dataclass(eq=False)
class ChangedFile:
    split: SplitPatch
    path: str
    old_path: str
    old: Entry | None
    new: Entry | None
    hunks: list[Span]

    @cached_property
    def contents(self) -> tuple[bytes, bytes]:
        return self.split.content(self.old), self.split.content(self.new)

    @cached_property
    def new_lines(self) -> list[bytes]:
        return _lines(self.contents[1])

    @cached_property
    def old_lines(self) -> list[bytes]:
        return _lines(self.contents[0])

    @cached_property
    def sources(self) -> tuple[Source, Source] | None:
        syntax = syntax_of(self.path, self.contents[1] or self.contents[0])
        return syntax.read(self.path, *self.contents) if syntax else None

    @cached_property
    def _pairs(self) -> list[Pair]:
        return align(self.sources[0].statements, self.sources[1].statements) if self.sources else []

    @cached_property
    def parts(self) -> list[Part]:
        """A changed line that is in none of them is inert."""
        if self.sources:
            return list(self._statement_parts(self._pairs, None, None, False))
        inert = self._inert_hunks()
        return [
            Part(self, frozenset(added_lines(hunk)), frozenset(removed_lines(hunk)), hunk)
            for hunk in self.hunks
            if hunk not in inert
        ]

    @property
    def is_all_parts(self) -> bool:
        """Whether undoing every part leaves nothing of the change, bar blank lines and comments."""
        if self.path != self.old_path or (self.old and self.new and self.old.mode != self.new.mode) or not self.hunks:
            return False
        added, removed = (
            {line for part in self.parts for line in getattr(part, side)} for side in ("added", "removed")
        )
        rest = [self.new_lines[line - 1] for line in self._hunk_by_line[1].keys() - added]
        rest += [self.old_lines[line - 1] for line in self._hunk_by_line[0].keys() - removed]
        return all(line.strip()[:2] in (b"", b"# ", b"//") for line in rest)

    @cached_property
    def _hunk_by_line(self) -> tuple[dict[int, Span], dict[int, Span]]:
        old = {line: hunk for hunk in self.hunks for line in removed_lines(hunk)}
        return old, {line: hunk for hunk in self.hunks for line in added_lines(hunk)}

    def _statement_parts(
        self, pairs: list[Pair], parent: Part | None, definition: Statement | None, is_body: bool
    ) -> Iterator[Part]:
        last_old = max((place for place, pair in enumerate(pairs) if pair.old and pair.old.key), default=-1)
        for place, pair in enumerate(pairs):
            part = self._part(pair, parent) if pair.is_changed else None
            if part:
                part.definition, part.is_last = definition, is_body and place > last_old
                yield part
            is_named = bool(pair.new and pair.new.name)
            for index, block in pair.blocks.items():
                holder = part if pair.old is None and index != pair.kept_block else None
                yield from self._statement_parts(block, holder, pair.new if is_named else definition, is_named)

    def _part(self, pair: Pair, parent: Part | None) -> Part:
        old_hunks, new_hunks = self._hunk_by_line
        old_lines = frozenset().union(*(statement.lines for statement in _old_statements(pair)))
        new_lines = pair.new.lines if pair.new else frozenset()
        added, removed = new_lines.intersection(new_hunks), old_lines.intersection(old_hunks)
        hunk = new_hunks[min(added)] if added else old_hunks[min(removed)] if removed else None
        if hunk is None:
            added, removed = new_lines, frozenset() if new_lines else old_lines
        part = Part(self, added, removed, parent.hunk if parent else hunk, pair, parent)
        if parent:
            parent.children.append(part)
        return part

    def _inert_hunks(self) -> list[Span]:
        def is_inert(hunks: list[Span]) -> bool:
            return depth_of_change(self.path, self._without_hunks(hunks), self.contents[1]) != "code"

        if not (self.old and self.new and self.old.is_file and self.new.is_file):
            return []
        if len(self.contents[1]) > LARGEST_PARSED:
            return []
        if is_inert(self.hunks):
            return self.hunks
        inert = [hunk for hunk in self.hunks[:_MOST_HUNKS_TRIED] if is_inert([hunk])]
        return inert if inert and is_inert(inert) else []

    def _without_hunks(self, hunks: Collection[Span]) -> bytes:
        lines = list(self.new_lines)
        for hunk in sorted(hunks, key=lambda hunk: -hunk.line):
            restored = self.old_lines[hunk.old_line - 1 :][: hunk.removed]
            lines[hunk.line - 1 : hunk.line - 1 + hunk.added] = restored
        return b"".join(lines)

    def without(self, parts: Collection[Part], operand: tuple[Part, int] | None = None) -> bytes | None:
        """The new file with some of its parts undone, or one operand; None if that gives no valid file."""
        syntax = self.sources and syntax_of(self.path, self.contents[1])
        if not syntax:
            return self._without_hunks([part.hunk for part in parts if part.hunk])
        operands = {operand[0].pair: operand[1]} if operand and operand[0].file is self else {}
        return syntax.write(self.path, list(assemble(self._pairs, {part.pair for part in parts}, operands)))


def changed_files(split: SplitPatch) -> list[ChangedFile]:
    """A renamed file is one, as it is in the diff."""
    patch = split.patch
    hunks = defaultdict(list)
    for hunk in spans(os.fsdecode(patch.diff).split("\n")):
        hunks[hunk.path].append(hunk)
    query = ("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", patch.base, patch.tree)
    fields = split_nul(patch.repo.run(*query)) if patch.renames else []
    old_paths = dict(zip(fields[2::3], fields[1::3], strict=True))
    old_entries = {change.path: change.old for change in patch.changes}
    moved = set(old_paths.values())
    return [
        ChangedFile(split, path, old_paths.get(path, path), old_entries[old_paths.get(path, path)], new, hunks[path])
        for path, _, new in patch.changes
        if path not in moved
    ]
