"""A part is the smallest thing that can differ alone. These are the parts of new code, which has no old form."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spike_hooks.change.embedded import optional_pieces, sql_conditions
from spike_hooks.record.trial import Edit
from spike_hooks.syntax.source import Source, Statement
from spike_hooks.syntax.terms import Term

_BOUNDARIES = {"<": b"<=", "<=": b"<", ">": b">=", ">=": b">"}
_JUMPS = {"break": b"continue", "continue": b"break"}
# These change nothing that a caller relies on.
_PLAIN_DECORATORS = {"wraps", "override", "final"}
_SECRET = re.compile(r"(?i)token|secret|passw|credential|key|auth|cookie|header|session|environ|body|request")
_NUMBER = re.compile(r"(0|[1-9](?:_?\d){0,30})(\.\d*|n)?|(0[xXoObB](?:_?[\da-fA-F]){1,30})")
# A list of marks says what a string of them would, and a new string is not taken apart.
_CHARACTER = re.compile(rb"""(["'])(\\.|[\W_])\1""")
_ONE_WORD = re.compile(rb"""(["'])[^\s"']+\1""")
# The order in which to ask, so that a budget cuts the least useful questions.
UNDO, STATEMENT, BOUNDARY, CONDITION, DETAIL = range(5)


class Part(NamedTuple):
    """Its variant has `instead` where the patch has `text`. It has no edits if it cannot matter."""

    edits: tuple[Edit, ...]
    added: frozenset[int]  # its lines in the new file,
    removed: frozenset[int]  # and in the old one
    text: bytes
    instead: bytes
    rank: int


def replacing(source: Source, start: int, end: int, instead: bytes, rank: int) -> Part:
    edits = (source.edit(start, end, instead),)
    return Part(edits, source.lines(start, end), frozenset(), source.content[start:end], instead, rank)


def removing(source: Source, item: Term, holder: Term, rank: int) -> Part:
    """An item leaves its list, with one comma."""
    start, end = item.outer
    part = replacing(source, start, end, b"", rank)
    if comma := re.compile(rb"\s*,").match(source.content, end):
        end = comma.end()
    elif holder.end == end and (earlier := [it for it in holder.children if "item" in it.tags and it.end <= start]):
        start = earlier[-1].outer[1]
    return part._replace(edits=(source.edit(start, end, b""),))


def movable(source: Source, term: Term) -> bytes:
    """Its text, in brackets if it could be read in another way somewhere else."""
    text = source.text(term)
    return b"(%s)" % text if "loose" in term.tags or (b"\n" in text and "item" not in term.tags) else text


def is_wording(term: Term) -> bool:
    """Whether it is the text of an error, a warning or a log line, as opposed to a code, or the line that it names."""
    if "keyword" in term.tags and term.children[0].word == "stacklevel":
        return True
    return "message" in term.tags and any(" " in it.word for it in term.walk() if it.tags & {"string", "text"})


def is_only_logging(statement: Statement) -> bool:
    """A line of constant text, or a debug line that runs nothing and shows nothing private."""
    logger = next(statement.term.tagged("logger"), None)
    name = "".join(logger.words) if logger else ""
    if not logger or not statement.source.dialect.is_logger(name, statement.source.content):
        return False
    call, *other_calls = statement.term.tagged("call")
    names = [it.word for it in call.children[-1].walk() if "identifier" in it.type]
    is_debug = call.children[0].words[-1] == "debug"
    return not other_calls and (not names or (is_debug and not any(map(_SECRET.search, names))))


def new_parts(statement: Statement, term: Term, holder: Term, old: Term | None = None) -> Iterator[Part]:
    """Those of `term`, a child of `holder`, but not of the `old` code in it."""
    if term is old or is_wording(term):
        return
    yield from _own_parts(statement, term, holder)
    for child in term.children:
        if not is_wording(child) and not (old and old.key == child.key and "operand" not in child.tags):
            yield from _parts_as_child(statement.source, child, term) if child is not old else ()
            yield from new_parts(statement, child, term, old)


def conjuncts(source: Source, term: Term) -> Iterator[Part]:
    """Each of the things that `a and b and c` asks for, left out."""
    if any(it.word in ("and", "&&") for it in term.children):
        for operand in (it for it in term.children if "operand" in it.tags):
            yield from list(conjuncts(source, operand)) or _parts_as_child(source, operand, term)


def _parts_as_child(source: Source, term: Term, holder: Term) -> Iterator[Part]:
    if "operand" in term.tags:
        # Only the alternatives of a `case` come more than two at a time.
        others = (movable(source, it) for it in holder.children if "operand" in it.tags and it is not term)
        edit = source.edit(holder.start, holder.end, b" | ".join(others))
        yield replacing(source, term.start, term.end, b"", CONDITION)._replace(edits=(edit,))
    elif term.tags & {"row", "keyword"} and not _CHARACTER.fullmatch(source.text(term)):
        yield removing(source, term, holder, DETAIL)
    elif "decorator" in term.tags and _PLAIN_DECORATORS.isdisjoint(term.words):
        yield replacing(source, term.start, term.end, b"", CONDITION)


def _own_parts(statement: Statement, term: Term, holder: Term) -> Iterator[Part]:
    source, dialect = statement.source, statement.source.dialect
    if "condition" in term.tags and holder is not statement.term:
        yield from (replacing(source, term.start, term.end, it, CONDITION) for it in (dialect.true, dialect.false))
    if "filter" in term.tags and (given := next((it for it in term.tagged("input") if it is not term), None)):
        # Tests whose values were tidy already would pass without it. In a chain, the step is on its last lines.
        part = replacing(source, term.start, term.end, movable(source, given), CONDITION)
        yield part._replace(added=part.added - source.lines(*given.outer) or part.added)
    if "jump" in term.tags:
        yield replacing(source, term.start, term.start + len(term.words[0]), _JUMPS[term.words[0]], CONDITION)
    yield from _parts_of_text(source, term)
    # Moving the boundary asks about a number that is compared.
    is_compared = any("boundary" in it.tags for it in holder.children[:3])
    if "boundary" in term.tags and not _is_clamp(statement, holder):
        yield replacing(source, term.start, term.end, _BOUNDARIES[term.word], BOUNDARY)
    elif "truth" in term.tags:
        is_true = term.word.lower() == "true"
        flipped = ("False" if is_true else "True") if term.word.istitle() else str(not is_true).lower()
        yield replacing(source, term.start, term.end, flipped.encode(), DETAIL)
    elif "number" in term.tags and not is_compared and (number := _NUMBER.fullmatch(term.word)):
        more = str(int(number[1] or number[3], 0) + 1) + (number[2] or "")
        yield replacing(source, term.start, term.end, more.encode(), DETAIL)


def _parts_of_text(source: Source, term: Term) -> Iterator[Part]:
    if "pattern" in term.tags:
        pieces = optional_pieces(source.content, term.start, term.end)
        yield from (replacing(source, *piece, b"", DETAIL) for piece in pieces)
    elif "output" in term.tags and "message" not in term.tags and _ONE_WORD.fullmatch(source.text(term)):
        yield replacing(source, term.start, term.end, source.text(term)[:1] * 2, DETAIL)
    elif term.word and term.tags & {"string", "text"}:
        for condition, operator in sql_conditions(source.content, term.start, term.end):
            # It stays in the query, since the call still passes its parameter.
            part = replacing(source, *condition, b"(1=1 OR %s)" % source.content[slice(*condition)], CONDITION)
            yield part._replace(instead=b"")
            if moved := _BOUNDARIES.get(source.content[slice(*operator)].decode()):
                yield replacing(source, *operator, moved, BOUNDARY)


def _is_clamp(statement: Statement, comparison: Term) -> bool:
    """Whether it chooses between the two things that it compares, so that either will do when they are equal."""
    sides = {tuple(it.words) for it in comparison.children if "boundary" not in it.tags}
    for term in statement.term.walk():
        if comparison in term.children and term is not statement.term:
            return sides <= {tuple(it.words) for it in term.children}
    body = [it for block in statement.blocks for it in block.statements if it.is_code]
    if comparison not in statement.term.children or len(body) != 1 or len(sides) != 2:
        return False
    one, other = sides
    taken, following = tuple(body[0].term.words), statement.following
    if following and following.term.type == "else":
        following = next(iter(following.blocks[0].statements), None)
    returned = {taken, tuple(following.term.words) if following else ()}
    return taken in ((*one, "=", *other), (*other, "=", *one)) or returned == {("return", *one), ("return", *other)}
