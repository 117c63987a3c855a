"""The edits that put some of a file's statements back as they were, and leave all its other text alone."""

from collections.abc import Collection, Iterator, Sequence

from spike_hooks.change.align import Pair
from spike_hooks.record.trial import Edit
from spike_hooks.syntax.source import Block, Source, Statement


def undo_edits(source: Source, pairs: Sequence[Pair], undone: Collection[Pair]) -> list[Edit]:
    """`pairs` are those of the whole file, whose new version is `source`."""
    return list(_BlockUndo(source, source.module, undone).edits(pairs, b""))


def moved_text(source: Source, start: int, end: int, indent: bytes) -> bytes:
    """A range of a file, as it must read where its first line has `indent` before it."""
    text, old_indent = source.content[start:end], source.indent_of(start)
    if not source.dialect.is_indented or old_indent is None:
        return text
    first, *others = text.split(b"\n")
    numbered = enumerate(others, source.line_of(start) + 1)
    rest = (line if at in source.string_lines else indent + line.removeprefix(old_indent) for at, line in numbered)
    return b"\n".join((first, *rest))


class _BlockUndo:
    """Goes through one block of the new version. `extra` is the indentation of the heads that come back around it."""

    def __init__(self, source: Source, block: Block, undone: Collection[Pair]) -> None:
        self._source = source
        self._block = block
        self._undone = undone
        self._previous: Statement | None = None
        self._deleted: set[Statement | None] = set()
        first = block.statements[0].term.start if block.statements else None
        self._indent = b"" if first is None else source.indent_of(first)

    def _edit(self, start: int, end: int, text: bytes = b"") -> Edit:
        return self._source.edit(start, end, text)

    def edits(self, pairs: Sequence[Pair], extra: bytes) -> Iterator[Edit]:
        self._deleted = {pair.new for pair in _in_new_block(pairs) if pair in self._undone and not pair.old}
        start, end = self._block.term.outer
        needs_braces = "bare" in self._block.term.tags and any(pair in self._undone for pair in pairs)
        yield from [self._edit(start, start, b"{")] if needs_braces else ()
        yield from self._run(pairs, extra)
        yield from [self._edit(end, end, b"\n}")] if needs_braces else ()

    def _run(self, pairs: Sequence[Pair], extra: bytes) -> Iterator[Edit]:
        for pair in pairs:
            if pair.new:
                yield from () if pair.inner.isdisjoint(self._undone) else self._of_new(pair, pair.new, extra)
                self._previous = pair.new
            elif pair.old and pair.kept_block is not None:
                yield from self._of_lost_wrapper(pair, pair.old, pair.kept_block, extra)
            elif pair.old and pair in self._undone:
                yield self._insert(pair.old, pair.old.term.start, pair.old.term.end, extra)

    def _of_new(self, pair: Pair, new: Statement, extra: bytes) -> Iterator[Edit]:
        blocks = pair.blocks
        if pair in self._undone and pair.old:
            indent = (self._indent or b"") + extra
            for before, after in zip(pair.old.segments, new.segments, strict=True):
                yield self._edit(*after, moved_text(pair.old.source, *before, indent))
        elif pair in self._undone and pair.kept_block is None:
            yield self._deletion(new)
            return
        elif pair in self._undone and pair.kept_block is not None:
            blocks = {pair.kept_block: blocks[pair.kept_block]}
        inner = (_BlockUndo(self._source, new.blocks[at], self._undone).edits(it, extra) for at, it in blocks.items())
        yield from (edit for edits in inner for edit in edits)
        if pair in self._undone and pair.kept_block is not None:
            yield from self._unwrapping(new, new.blocks[pair.kept_block])

    def _condition_if_it_must_stay(self, statement: Statement) -> tuple[int, int] | None:
        """An `if` cannot go while an `else` of it stays."""
        condition = next((it for it in statement.term.children if "condition" in it.tags), None)
        must_stay = statement is statement.chain[0] and not self._deleted.issuperset(statement.chain)
        return (condition.start, condition.end) if condition and must_stay else None

    def _deletion(self, statement: Statement) -> Edit:
        if condition := self._condition_if_it_must_stay(statement):
            return self._edit(*condition, self._source.dialect.false)
        is_alone = self._indent is not None and self._source.indent_of(statement.term.start) is not None
        is_alone &= not self._source.content[statement.term.end :][:20].lstrip(b" ").startswith(b";")
        empties = statement is self._block.statements[0] and self._deleted.issuperset(self._block.statements)
        needs_one = self._source.dialect.is_indented and (empties or not is_alone)
        return self._edit(statement.term.start, statement.term.end, b"pass" if needs_one else b"")

    def _unwrapping(self, statement: Statement, kept: Block) -> Iterator[Edit]:
        if condition := self._condition_if_it_must_stay(statement):
            yield self._edit(*condition, self._source.dialect.true)
        elif self._source.dialect.is_indented:
            yield self._edit(*statement.segments[0], b"if True:")
        else:
            yield self._edit(statement.term.start, kept.statements[0].term.start, b"\n")
            yield self._edit(kept.statements[-1].term.end, statement.term.end, b"\n")

    def _of_lost_wrapper(self, pair: Pair, old: Statement, index: int, extra: bytes) -> Iterator[Edit]:
        inner, kept = pair.blocks[index], old.blocks[index]
        if pair not in self._undone:
            yield from self._run(inner, extra)
            return
        is_indented, is_bare = self._source.dialect.is_indented, "bare" in kept.term.tags
        head = self._insert(
            old, old.term.start, kept.term.start if is_indented else kept.statements[0].term.start, extra
        )
        yield head._replace(text=head.text + b"{" * is_bare)
        step = b" " * is_indented
        edits = list(self._run(inner, extra + step))
        yield from edits
        if not is_indented:
            end = self._previous.term.end if self._previous else head.end
            yield self._edit(
                end, end, b"\n" + b"}" * is_bare + old.source.content[kept.statements[-1].term.end : old.term.end]
            )
        for line in _lines_of(inner) if is_indented else ():
            text = self._source.content[self._source.line_starts[line - 1] :][:200]
            at = self._source.line_starts[line - 1] + len(text) - len(text.lstrip(b" \t"))
            if line not in self._source.string_lines and not any(edit.start < at < edit.end for edit in edits):
                yield self._edit(at, at, step)

    def _insert(self, old: Statement, start: int, end: int, extra: bytes) -> Edit:
        indent = self._indent or b""
        text = extra + moved_text(old.source, start, end, indent + extra)
        gap = b"; " if self._indent is None and self._source.dialect.is_indented else b"\n" + indent
        is_clause = old is not old.chain[0]
        if previous := self._previous:
            later = [it for it in previous.chain[previous.chain.index(previous) :] if it not in self._deleted]
            at = (previous if is_clause or not later else later[-1]).term.end
            return self._edit(at, at, (b" " if is_clause and not self._source.dialect.is_indented else gap) + text)
        if self._block.statements:
            at = self._block.statements[0].term.start
            is_continued = old is not old.chain[-1] and end == old.term.end and not self._source.dialect.is_indented
            return self._edit(at, at, text + (b" " if is_continued else gap))
        at = self._block.term.end - (self._block is not self._source.module and "open" not in self._block.term.tags)
        return self._edit(at, at, (b" " if is_clause else b"\n") + text + b"\n" * (old is old.chain[-1]))


def _in_new_block(pairs: Sequence[Pair]) -> Iterator[Pair]:
    """Those that have a statement in the block, also where a head was taken away from it."""
    for pair in pairs:
        if pair.new:
            yield pair
        elif pair.kept_block is not None:
            yield from _in_new_block(pair.blocks[pair.kept_block])


def _lines_of(pairs: Sequence[Pair]) -> list[int]:
    statements = [pair.new for pair in _in_new_block(pairs) if pair.new]
    spans = (range(it.source.line_of(it.term.start), it.source.line_of(it.term.end) + 1) for it in statements)
    return sorted({line for span in spans for line in span})
