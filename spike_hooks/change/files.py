"""A changed file, as the statements that differ and the edits that undo them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from spike_hooks.change.align import Pair, align
from spike_hooks.change.differences import differences, word_parts
from spike_hooks.change.parts import STATEMENT, UNDO, Part, replacing
from spike_hooks.change.undo import undo_edits
from spike_hooks.git.diff import Span, spans
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Entry, split_nul
from spike_hooks.record.trial import Edit
from spike_hooks.syntax.languages import Language, language_of
from spike_hooks.syntax.source import Source, Statement
from spike_hooks.syntax.statements import is_generated, read_source

# A comment in the first three lines, as the generators of API clients write it.
_SAYS_GENERATED = re.compile(
    rb"(?i)(.*\n){0,2}\s*(#|//|/?\*).*(@generated|auto(-?|matically )generated|generated.*do not edit)"
)
_read_source = lru_cache(maxsize=16)(read_source)


def added_lines(hunk: Span) -> range:
    return range(hunk.line, hunk.line + hunk.added)


def removed_lines(hunk: Span) -> range:
    return range(hunk.old_line, hunk.old_line + hunk.removed)


@dataclass(eq=False)
class Changed:
    """A statement that the patch adds, removes or alters. In a file whose statements we cannot tell apart, a hunk."""

    file: "ChangedFile"
    pair: Pair = field(default_factory=lambda: Pair(None, None))
    span: Span | None = None  # of a hunk
    hunk: list["Changed"] = field(default_factory=list)  # the unbroken run of changes that it is in
    parent: "Changed | None" = None  # the new statement that it is in
    children: list["Changed"] = field(default_factory=list)
    definition: Statement | None = None  # the innermost function, class or test around it
    is_last: bool = False  # no old statement follows it in that definition
    place: int = 1  # the line of the new file where it is, or was

    @property
    def statement(self) -> Statement | None:
        return self.pair.new or self.pair.old

    @cached_property
    def old_statements(self) -> list[Statement]:
        """Those that undoing it puts back."""
        old, is_gone = self.pair.old, not self.pair.new
        gone = (it for index, it in enumerate(old.blocks) if is_gone and index != self.pair.kept_block) if old else ()
        inner = (it for block in gone for statement in block.statements for it in statement.walk() if it.is_code)
        return [old, *inner] if old else []

    @cached_property
    def differences(self) -> list[Part]:
        """The parts of what has both an old and a new form."""
        if self.span:
            return list(_line_parts(*self.file.texts, self.span))
        return differences(self.pair.old, self.pair.new) if self.pair.old and self.pair.new else []

    @cached_property
    def added(self) -> frozenset[int]:
        if self.span:
            return frozenset(added_lines(self.span))
        own = self.pair.new.lines if self.pair.new else frozenset()
        return own if not self.pair.old else frozenset().union(*(part.added for part in self.differences))

    @cached_property
    def removed(self) -> frozenset[int]:
        if self.span:
            return frozenset(removed_lines(self.span))
        if self.pair.new:
            return frozenset().union(*(part.removed for part in self.differences))
        return frozenset().union(*(statement.lines for statement in self.old_statements))


def _line_parts(old: Source, new: Source, hunk: Span) -> Iterator[Part]:
    """Lines that take each other's place differ by words. Any other goes, or comes back, whole."""
    before, after = (
        [source.range_of(line, line + 1) for line in lines]
        for source, lines in ((old, removed_lines(hunk)), (new, added_lines(hunk)))
    )
    if len(before) == len(after):
        yield from (part for was, now in zip(before, after, strict=True) for part in word_parts(old, was, new, now))
        return
    yield from (replacing(new, *place, b"", STATEMENT) for place in after if new.content[slice(*place)].strip())
    at = new.range_of(hunk.line, hunk.line)[0]
    for place in before:
        if (line := old.content[slice(*place)]).strip():
            part = replacing(new, at, at, line.rstrip(b"\n") + b"\n", UNDO)
            yield part._replace(added=frozenset(), removed=old.lines(*place))


@dataclass(eq=False)
class ChangedFile:
    path: str
    old_path: str
    old: Entry | None
    new: Entry | None
    hunks: list[Span]
    content: Callable[[Entry | None], bytes]
    code: Callable[[str, bool], bytes] | None  # the old or the new file, with all that is inert as spaces

    @cached_property
    def contents(self) -> tuple[bytes, bytes]:
        return self.content(self.old), self.content(self.new)

    @cached_property
    def texts(self) -> tuple[Source, Source]:
        return Source(self.old_path, self.contents[0]), Source(self.path, self.contents[1])

    @property
    def is_text(self) -> bool:
        return bool(self.hunks) and all(entry.is_file for entry in (self.old, self.new) if entry)

    @cached_property
    def added(self) -> tuple[int, ...]:
        return tuple(line for hunk in self.hunks for line in added_lines(hunk))

    @cached_property
    def touched_lines(self) -> frozenset[int]:
        """The lines that are new, and those on either side of a deletion."""
        return frozenset(line for it in self.hunks for line in added_lines(it) or (it.line - 1, it.line)) - {0}

    @cached_property
    def is_generated(self) -> bool:
        return any(map(is_generated, self.contents)) or bool(_SAYS_GENERATED.match(self.contents[1]))

    @cached_property
    def language(self) -> Language | None:
        first_line = (self.contents[1] or self.contents[0])[:200].partition(b"\n")[0]
        return language_of("script.py" if first_line.startswith(b"#!") and b"python" in first_line else self.path)

    @cached_property
    def _codes(self) -> tuple[bytes, bytes]:
        if not self.code or not self.is_text or self.is_generated:
            return self.contents
        return self.code(self.old_path, False) if self.old else b"", self.code(self.path, True) if self.new else b""

    @cached_property
    def sources(self) -> tuple[Source, Source] | None:
        if not self.language:
            return None
        dialect = self.language.dialect.dialect_of(self.path, b"\n".join(self.contents))
        old = _read_source(dialect, self.old_path, self.contents[0], self._codes[0])
        new = old and _read_source(dialect, self.path, self.contents[1], self._codes[1])
        return (old, new) if old and new else None

    @cached_property
    def _pairs(self) -> list[Pair]:
        return align(*(source.module.statements for source in self.sources)) if self.sources else []

    @cached_property
    def changed(self) -> list[Changed]:
        """A changed line that is in none of them is inert."""
        if not self.is_text:
            return []
        if self.sources:
            return _Walk(self).changes(self._pairs)
        found = [Changed(self, span=hunk, place=hunk.line) for hunk in self.hunks if not self._is_inert(hunk)]
        for changed in found:
            changed.hunk = [changed]
        return found

    def _is_inert(self, hunk: Span) -> bool:
        sides = zip(self.texts, self._codes, (removed_lines(hunk), added_lines(hunk)), strict=True)
        before, after = (
            [
                line.rstrip()
                for line in code[slice(*text.range_of(lines.start, lines.stop))].splitlines()
                if line.strip()
            ]
            for text, code, lines in sides
        )
        return self._codes != self.contents and before == after

    def undo(self, undone: Collection[Changed]) -> list[Edit]:
        if self.sources:
            return undo_edits(self.sources[1], self._pairs, {changed.pair for changed in undone})
        old, new = self.texts
        return [
            new.edit(
                *new.range_of(hunk.line, hunk.line + hunk.added),
                old.content[slice(*old.range_of(hunk.old_line, hunk.old_line + hunk.removed))],
            )
            for hunk in (changed.span for changed in undone)
            if hunk
        ]


class _Walk:
    """Goes through a file's pairs in the order of the source."""

    def __init__(self, file: ChangedFile) -> None:
        self._file = file
        self._found: list[Changed] = []
        self._hunk: list[Changed] = []
        self._line = 1

    def changes(self, pairs: list[Pair]) -> list[Changed]:
        self._block(pairs, None, None, False)
        return self._found

    def _block(self, pairs: list[Pair], parent: Changed | None, definition: Statement | None, is_body: bool) -> None:
        last_old = max((place for place, pair in enumerate(pairs) if pair.old and pair.old.is_code), default=-1)
        for place, pair in enumerate(pairs):
            new, changed = pair.new, None
            self._line = new.source.line_of(new.term.start) if new else self._line
            # A test that misses a new function's name must not vouch for the old code beside it.
            stands_apart = bool(new and new.name and not pair.old and not parent and self._file.old)
            self._hunk = [] if stands_apart else self._hunk
            if pair.is_changed:
                is_last = is_body and place > last_old
                changed = Changed(self._file, pair, None, self._hunk, parent, [], definition, is_last, self._line)
                for members in (self._found, self._hunk, parent.children if parent else []):
                    members.append(changed)
            elif new and new.is_code:
                self._hunk = []
            is_named = bool(new and new.name)
            self._line = max(new.lines, default=self._line) + 1 if new else self._line
            for index, block in pair.blocks.items():
                holder = changed if pair.old is None and index != pair.kept_block else None
                self._block(block, holder, new if is_named else definition, is_named)
            if new:
                self._line = new.source.line_of(new.term.end - 1) + 1
                self._hunk = [] if stands_apart or (new.blocks and not pair.blocks) else self._hunk


def changed_files(
    patch: Patch, content: Callable[[Entry | None], bytes], code: Callable[[str, bool], bytes] | None
) -> list[ChangedFile]:
    """A renamed file is one, as it is in the diff."""
    hunks = defaultdict(list)
    for hunk in spans(os.fsdecode(patch.diff).split("\n")):
        hunks[hunk.path].append(hunk)
    query = ("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", patch.base, patch.tree)
    fields = split_nul(patch.repo.run(*query)) if patch.renames else []
    old_paths = dict(zip(fields[2::3], fields[1::3], strict=True))
    old_entries = {change.path: change.old for change in patch.changes}
    moved = set(old_paths.values())
    paths = [(path, old_paths.get(path, path), new) for path, _, new in patch.changes if path not in moved]
    return [ChangedFile(path, old, old_entries[old], new, hunks[path], content, code) for path, old, new in paths]
