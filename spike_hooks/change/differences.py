"""The parts of a changed statement: each difference between its two versions, with the edit that undoes it alone."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from spike_hooks.change.align import gaps, likeness
from spike_hooks.change.parts import UNDO, Part, is_wording, movable, new_parts, removing, replacing
from spike_hooks.change.undo import moved_text
from spike_hooks.syntax.source import Source, Statement
from spike_hooks.syntax.terms import Range, Term

_ALIKE = 0.5
_BIAS = 0.1  # towards code that was altered in place
_DEEPEST_WRAPPING = 4
_MOST_COMPARISONS = 2500
_WORD = re.compile(rb"\s+|\\.|%\W?\w|[<>!=]=?|[\w\x80-\xff]+|.", re.DOTALL)
_QUOTED = re.compile(rb"""(\w*)(\"\"\"|'''|["'`])(.*)\2""", re.DOTALL)
_PLACEHOLDER = re.compile(r"%\W?\w|\{\w*\}")


def word_parts(old: Source, before: Range, new: Source, after: Range) -> Iterator[Part]:
    """Each run of words that differs between two pieces of text."""
    old_words, new_words = (list(_WORD.finditer(it.content, *place)) for it, place in ((old, before), (new, after)))
    old_edges, new_edges = [*(it.start() for it in old_words), before[1]], [*(it.start() for it in new_words), after[1]]
    for gone, come in gaps(*([it[0].replace(b"\r", b"") for it in words] for words in (old_words, new_words))):
        was = old_edges[gone.start], old_edges[gone.stop]
        part = replacing(new, new_edges[come.start], new_edges[come.stop], old.content[slice(*was)], UNDO)
        yield part._replace(removed=old.lines(*was))


def differences(old: Statement, new: Statement) -> list[Part]:
    """Those that a reviewer would wave away have no edits."""
    finder = _Differences(old, new)
    is_comparable = old.term.type == new.term.type or new.name
    parts = finder.of_children(old.term, new.term) if is_comparable else finder.replaced(old.term, new.term, new.term)
    return list({part.edits or part: part for part in reversed(list(parts))}.values())[::-1]


def _likeness(old: Term, new: Term) -> float:
    return 2 if old.key == new.key else likeness(Counter(old.words), Counter(new.words))


def _found_in(outer: Term, other: Term) -> tuple[float, Term]:
    """What in `outer` is most like `other`, as `a` is in `f(a)`; `outer` itself if nothing is more so."""
    best, level = (_likeness(outer, other) + _BIAS if outer.type == other.type else -1, outer), [outer]
    is_new_chain = not any("operand" in it.tags for it in other.children)
    is_list = any("item" in it.tags for it in other.children)  # Its items are paired one by one.
    for depth in range(0 if is_list and outer.type == other.type else _DEEPEST_WRAPPING):
        # The `today` of `date.today()` is no variable.
        level = [child for term in level for child in term.children[: -1 if "member" in term.tags else None]][:50]
        for term in level:
            is_operand = is_new_chain and not depth and "operand" in term.tags
            if term.type == other.type or is_operand:
                score = _likeness(term, other)
                best = (score, term) if score > best[0] and (score >= _ALIKE or is_operand) else best
    return best


def _is_same_wording(old: Term, new: Term) -> bool:
    """Whether only the text of a message differs, and it shows nothing more than it did."""
    before, after = ([it for it in term.walk() if it.word] for term in (old, new))
    code = [
        {it.word for it in leaves if it.type.endswith("identifier") or "number" in it.tags}
        for leaves in (before, after)
    ]
    places = [
        _PLACEHOLDER.findall(" ".join(it.word for it in leaves if "string" in it.tags)) for leaves in (before, after)
    ]
    is_message = "message" in old.tags & new.tags and (is_wording(old) or is_wording(new))
    return is_message and code[1] <= code[0] and places[0] == places[1]


class _Differences:
    def __init__(self, old: Statement, new: Statement) -> None:
        self._statement = new
        self._old, self._new = old.source, new.source
        self._indent = new.source.indent_of(new.term.start) or b""

    def _undoing(self, before: Range, after: Range, text: bytes | None = None) -> Part:
        text = moved_text(self._old, *before, self._indent) if text is None else text
        return replacing(self._new, *after, text, UNDO)._replace(removed=self._old.lines(*before))

    def _between(self, old: Term, new: Term, holder: Term) -> Iterator[Part]:
        if old.key == new.key:
            return
        if _is_same_wording(old, new):
            yield self._undoing(old.outer, new.outer)._replace(edits=())
            return
        if old.word and new.word and (places := self._texts(old, new)):
            yield from word_parts(self._old, places[0], self._new, places[1])
            return
        (wrapped, kept), (unwrapped, left) = _found_in(new, old), _found_in(old, new)
        if kept is not new and wrapped >= unwrapped and _found_in(old, kept)[1] is old:
            yield self._outside(self._undoing(old.outer, new.outer, movable(self._new, kept)), self._new, new, kept)
            yield from new_parts(self._statement, new, holder, kept)
            yield from self._between(old, kept, new)
        elif left is not old and _found_in(new, left)[1] is new:
            around = self._old.content[old.start : left.outer[0]], self._old.content[left.outer[1] : old.end]
            text = movable(self._new, new).join(around)
            part = self._undoing(old.outer, new.outer, b"(%s)" % text if "loose" in old.tags else text)
            yield self._outside(part._replace(text=b"", instead=b"...".join(around)), self._old, old, left)
            yield from self._between(left, new, holder)
        elif old.type == new.type and old.children and new.children:
            yield from self.of_children(old, new)
        else:
            yield from self.replaced(old, new, holder)

    def _outside(self, part: Part, source: Source, outer: Term, inner: Term) -> Part:
        """A wrapping is on the lines that it adds to what it wraps."""
        places = ((outer.start, inner.outer[0]), (inner.outer[1], outer.end))
        lines = frozenset().union(*(source.lines(*_trimmed(source, *place)) for place in places if place[0] < place[1]))
        if source is self._new:
            return part._replace(added=lines or part.added, instead=self._new.text(inner))
        return part._replace(removed=lines or part.removed)

    def _texts(self, old: Term, new: Term) -> tuple[Range, Range] | None:
        """What two strings hold, if their words mean the same in either."""
        if "text" in old.tags & new.tags:
            return (old.start, old.end), (new.start, new.end)
        before = _QUOTED.fullmatch(self._old.content, old.start, old.end)
        after = _QUOTED.fullmatch(self._new.content, new.start, new.end)
        if before and after and "string" in old.tags & new.tags and before[1] == after[1]:
            return before.span(3), after.span(3)
        return None

    def replaced(self, old: Term, new: Term, holder: Term) -> Iterator[Part]:
        is_spread = b"\n" in self._old.text(old) and old.outer == (old.start, old.end) and "loose" in old.tags
        part = self._undoing(old.outer, new.outer, movable(self._old, old) if is_spread else None)
        yield part._replace(text=self._new.text(new), instead=self._old.text(old))
        if "number" not in new.tags:
            yield from new_parts(self._statement, new, holder)
        if "operand" in old.tags & new.tags:
            # Otherwise a test of the new operand would hide the loss of the old one.
            both = (movable(self._new, new), holder.children[1].word.encode(), movable(self._old, old))
            yield self._undoing(old.outer, new.outer, b"(%s)" % b" ".join(both))._replace(text=b"", instead=both[2])

    def of_children(self, old: Term, new: Term) -> Iterator[Part]:
        before, after = old.children, new.children
        lost: list[tuple[Term, int]] = []  # each with its place among the new children
        come: list[Term] = []
        for gone, fresh in gaps([it.key for it in before], [it.key for it in after]):
            olds, news = before[gone], after[fresh]
            if all(it.tags & {"item", "decorator"} for it in (*olds, *news)):
                pairs = _paired(olds, news)
                yield from (part for was in pairs for part in self._between(was, pairs[was], new))
                # A row that takes another's place may be a loss and a gain, of which the tests pin only one.
                kept = {it for both in pairs.items() for it in both if not ("row" in it.tags and _is_unrelated(*both))}
                place = fresh.start
                for item in olds:
                    lost += [] if item in kept else [(item, place)]
                    place = fresh.start + news.index(pairs[item]) + 1 if item in pairs else place
                come += [it for it in news if it not in kept]
            elif len(olds) == len(news):
                yield from (part for was, now in zip(olds, news, strict=True) for part in self._between(was, now, new))
            else:
                yield self._of_run(_span(before, gone, old), _span(after, fresh, new), new)
                yield from (part for it in news for part in new_parts(self._statement, it, new))
        yield from self._of_items(lost, come, old, new)

    def _of_run(self, before: Range, after: Range, holder: Term) -> Part:
        part = self._undoing(before, after)
        in_string = "string" in holder.tags or "template" in holder.type
        text = part.instead if in_string or after[0] < after[1] else b" %s " % part.instead
        if after[0] == self._statement.term.start:
            after = (after[0], after[1] + (not text and self._new.content[after[1] : after[1] + 1] == b" "))
            text = text.lstrip()
        return part._replace(edits=(self._new.edit(*after, text),))

    def _of_items(self, lost: list[tuple[Term, int]], come: list[Term], old: Term, new: Term) -> Iterator[Part]:
        old_line = (
            self._old.lines(old.start, old.start) if len(self._old.lines(old.start, old.end)) == 1 else frozenset()
        )
        removals = {it: removing(self._new, it, new, UNDO)._replace(removed=old_line) for it in come}
        returns = {it: self._putting_back(it, place, new) for it, place in lost}
        moved = {it.key for it in removals} & {it.key for it in returns}
        both = [part for it, part in (*removals.items(), *returns.items()) if it.key in moved]
        if both:  # Another order is one difference.
            edits = tuple(edit for part in both for edit in part.edits)
            yield self._undoing(old.outer, new.outer)._replace(edits=edits)
        for item, part in (*removals.items(), *returns.items()):
            if item.key not in moved:
                yield part._replace(edits=()) if item in removals and self._is_used_parameter(item) else part
        yield from (part for it in come if it.key not in moved for part in new_parts(self._statement, it, new))

    def _is_used_parameter(self, item: Term) -> bool:
        """Without it the function would only crash, and the code that uses it has parts of its own."""
        names = [it.words[0] for it in item.tagged("parameter") if it.words]
        is_used = names and any(names[0] in it.uses for it in self._statement.walk() if it is not self._statement)
        return bool(is_used) or item.words == ["*"]

    def _putting_back(self, item: Term, place: int, holder: Term) -> Part:
        text = self._old.content[slice(*item.outer)]
        earlier, later = holder.children[:place], holder.children[place:]
        if "decorator" in item.tags:
            at, inserted = later[0].outer[0], text + b"\n" + self._indent
        elif later and "item" in later[0].tags:
            at, inserted = later[0].outer[0], text + b", "
        elif earlier and "item" in earlier[-1].tags:
            at, inserted = earlier[-1].outer[1], b", " + text
        else:
            at, inserted = earlier[-1].outer[1] if earlier else holder.start + 1, text + b","
        return self._undoing(item.outer, (at, at), inserted)._replace(instead=text)


def _trimmed(source: Source, start: int, end: int) -> Range:
    text = source.content[start:end]
    return start + len(text) - len(text.lstrip()), start + len(text.rstrip())


def _span(terms: Sequence[Term], place: slice, holder: Term) -> Range:
    if run := terms[place]:
        return run[0].outer[0], run[-1].outer[1]
    at = terms[place.start - 1].outer[1] if place.start else holder.start
    return at, at


def _is_unrelated(old: Term, new: Term) -> bool:
    return "labelled" not in new.tags and _likeness(old, new) < _ALIKE and _found_in(new, old)[1] is new


def _paired(olds: Sequence[Term], news: Sequence[Term]) -> dict[Term, Term]:
    """The new form of each old item that has one: by its label, by its words, or else by its place."""
    if len(olds) * len(news) > _MOST_COMPARISONS:
        return {}

    def score(old: Term, new: Term) -> float:
        if "labelled" in old.tags | new.tags:
            return 2 if old.words[:1] == new.words[:1] else 0
        return max(_likeness(old, new), _found_in(new, old)[0], _found_in(old, new)[0])

    pairs: dict[Term, Term] = {}
    scored = sorted(((score(old, new), old, new) for old in olds for new in news), key=lambda found: -found[0])
    for alike, old, new in scored:
        if alike >= _ALIKE and old not in pairs and new not in pairs.values():
            pairs[old] = new
    taken = {*pairs, *pairs.values()}
    rest = [
        [it for it in items if it not in taken and not it.tags & {"labelled", "decorator"}] for items in (olds, news)
    ]
    return pairs | (dict(zip(*rest, strict=True)) if len(rest[0]) == len(rest[1]) else {})
