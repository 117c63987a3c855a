"""The variants that some test must notice if a changed statement is to count as pinned."""

from collections.abc import Iterator
from typing import NamedTuple

from spike_hooks.change.files import Changed
from spike_hooks.change.links import Links
from spike_hooks.change.parts import CONDITION, STATEMENT, UNDO, Part, conjuncts, is_only_logging, new_parts, replacing
from spike_hooks.syntax.source import Statement
from spike_hooks.syntax.terms import Term


class Question(NamedTuple):
    """Does a test notice the part's edits, once `undone` is undone too?"""

    changed: Changed
    part: Part
    undone: frozenset[Changed] = frozenset()


def cannot_matter(changed: Changed) -> bool:
    """Whether a reviewer would wave all of it away."""
    old, new = changed.pair.old, changed.pair.new
    if old and new and not new.name and not any(_matters(part, changed) for part in changed.differences):
        return True
    if new and any(new.term.tagged("index")):
        # To start one for old code, or to drop a name, takes something away.
        return old.words <= new.words if old else bool(changed.parent or not changed.file.old)
    if new and is_only_logging(new):
        return old is None or is_only_logging(old)
    if new and not old:
        # A new file's first line, or a `return` that the end of the function would make anyway.
        is_last = changed.is_last or bool(changed.parent and changed.parent.pair.new is changed.definition)
        is_bare_return = new.term.words in (["return"], ["return", "None"]) and is_last and not new.following
        return is_bare_return or ("directive" in new.term.tags and not changed.file.old)
    return bool(old and not new and is_only_logging(old) and "debug" in old.words)


def _matters(part: Part, changed: Changed) -> bool:
    """An `if` becomes an `elif`, or the reverse, because the branch before it comes or goes."""
    is_keyword = {*part.text.split(), *part.instead.split()} <= {b"if", b"elif", b"else"} and changed.pair.new
    return bool(part.edits) and not (is_keyword and (part.text + part.instead).strip() and len(changed.hunk) > 1)


def questions_about(changed: Changed, links: Links) -> Iterator[Question]:
    old, new = changed.pair.old, changed.pair.new
    is_served = bool(links.served(changed))
    if changed.span or (old and new):
        needs = links.with_needs(changed) - {changed}
        parts = () if is_served else (part for part in changed.differences if _matters(part, changed))
        yield from (Question(changed, part, needs if part.rank == UNDO else frozenset()) for part in parts)
        return
    if new:
        yield from (Question(changed, part) for part in _of_new_code(changed, new, links))
    if not is_served and (old or (new and _is_removed_whole(changed, new, links))):
        texts = (new.source.content[slice(*new.segments[0])], b"") if new else (b"", old.text if old else b"")
        yield Question(changed, Part((), changed.added, changed.removed, *texts, STATEMENT), links.with_needs(changed))


def _value_to_blank(changed: Changed, new: Statement, links: Links) -> Term | None:
    """Without a new attribute or constant, a test that only asks whether it exists would fail. So it stays, empty."""
    value = next(new.term.tagged("value"), None)
    is_fresh = new.binds and all(links.is_fresh(changed, it) and not it.is_local for it in new.binds)
    return (
        value
        if value and is_fresh and new.source.dialect.nothing and not new.blocks and "nothing" not in value.tags
        else None
    )


def _is_removed_whole(changed: Changed, new: Statement, links: Links) -> bool:
    """A new function, loop or branch is needed if the statements in it are."""
    if changed.pair.kept_block is not None:
        return True
    # Few tests tell `False` from `None`, and flipping it asks more.
    returns_truth = "result" in new.term.tags and "truth" in new.term.children[-1].tags
    return (
        not changed.children and len(new.chain) == 1 and not returns_truth and not _value_to_blank(changed, new, links)
    )


def _of_new_code(changed: Changed, new: Statement, links: Links) -> Iterator[Part]:
    source, dialect = new.source, new.source.dialect
    yield from new_parts(new, new.term, new.term)
    if value := _value_to_blank(changed, new, links):
        yield replacing(source, value.start, value.end, dialect.nothing, STATEMENT)
    if changed.pair.kept_block is not None:
        return
    for condition in (it for it in new.term.children if "condition" in it.tags):
        yield replacing(source, condition.start, condition.end, dialect.true, CONDITION)
        if new is not new.chain[-1]:
            yield replacing(source, condition.start, condition.end, dialect.false, CONDITION)
    yield from _ways_into(changed, new) if new.term.type == "else" else ()
    for handled in () if changed.children else new.term.tagged("handled"):
        yield replacing(source, *handled.outer, b"()", CONDITION)
    if "context" in new.term.tags and not new.binds:
        yield replacing(source, *new.segments[0], b"if True:", STATEMENT)._replace(instead=b"")


def _ways_into(changed: Changed, otherwise: Statement) -> Iterator[Part]:
    """A new `else` runs when any operand of an old `and` is false. Its author may have thought of only one."""
    kept = (clause for clause in otherwise.chain if not any(it.pair.new is clause for it in changed.file.changed))
    for condition in (term for clause in kept for term in clause.term.children if "condition" in term.tags):
        yield from (part._replace(added=changed.added) for part in conjuncts(otherwise.source, condition))
