"""Lines up the statements of two versions of a file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from spike_hooks.syntax.source import Statement

_ALIKE = 0.6
# Past this many comparisons in one gap, statements count as removed and added.
_MOST_COMPARISONS = 2500
_MOST_CLAUSES = 5

# A statement with its clauses.
Chain = Sequence[Statement]


@dataclass(eq=False)
class Pair:
    """A statement as it was and as it is. With only one of them, the patch removes or adds it."""

    old: Statement | None
    new: Statement | None
    blocks: dict[int, list["Pair"]] = field(default_factory=dict)
    # The block whose statements are in both versions, although this one is not: as in a `try` put around old code.
    kept_block: int | None = None

    @cached_property
    def inner(self) -> frozenset["Pair"]:
        """Itself and all the pairs in it."""
        return frozenset([self]).union(*(pair.inner for block in self.blocks.values() for pair in block))

    @property
    def is_changed(self) -> bool:
        return (self.old and self.old.term.key) != (self.new and self.new.term.key)


def align(old: Sequence[Statement], new: Sequence[Statement]) -> list[Pair]:
    code = [statement for statement in new if statement.is_code]
    pairs = _align_code(_chains(old), _chains(new))
    # Statements that do nothing, such as docstrings, go back before the statement that they stood before.
    waiting: list[Pair] = []
    before: dict[Statement | None, list[Pair]] = {}
    for statement in new:
        if statement.is_code:
            before[statement], waiting = waiting, []
        else:
            waiting.append(Pair(statement, statement))
    opening = before.pop(code[0]) if code else []
    return [*opening, *(it for pair in pairs for it in (*before.get(pair.new, ()), pair)), *waiting]


def gaps(old: Sequence[object], new: Sequence[object]) -> Iterator[tuple[slice, slice]]:
    """Where two sequences differ. Their common start and end cost no search."""
    shorter = min(len(old), len(new))
    start = next((index for index in range(shorter) if old[index] != new[index]), shorter)
    end = next((index for index in range(shorter - start) if old[~index] != new[~index]), shorter - start)
    before, after = old[start : len(old) - end], new[start : len(new) - end]
    # Leaving out what is frequent keeps a long search near linear.
    matcher = SequenceMatcher(None, before, after, autojunk=len(before) * len(after) > 100 * _MOST_COMPARISONS)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            yield slice(start + old_start, start + old_end), slice(start + new_start, start + new_end)


def likeness(old: Counter[str], new: Counter[str]) -> float:
    """The share of their words that two pieces of code have in common."""
    return 2 * (old & new).total() / (old.total() + new.total() or 1)


def _chains(statements: Iterable[Statement]) -> list[Chain]:
    return [it.chain for it in statements if it.is_code and it is it.chain[0]]


def _align_code(old: list[Chain], new: list[Chain], may_wrap: bool = True) -> list[Pair]:
    pairs: list[Pair] = []
    done_old = done_new = 0
    keys = ([chain[0].name or tuple(it.code for it in chain) for chain in chains] for chains in (old, new))
    for before, after in (*gaps(*keys), (slice(len(old), len(old)), slice(len(new), len(new)))):
        same = zip(old[done_old : before.start], new[done_new : after.start], strict=True)
        pairs += (pair for both in same for pair in _same(*both))
        pairs += _align_gap(old[before], new[after], may_wrap)
        done_old, done_new = before.stop, after.stop
    return pairs


def _has_same_branches(old: Chain, new: Chain) -> bool:
    """Then what chooses between them was replaced. Two lone checks with one body may still be unrelated."""
    before, after = (
        [(it.term.type, [inner.code for block in it.blocks for inner in block.statements]) for it in chain]
        for chain in (old, new)
    )
    return len(old) > 1 and before == after


def _same(before: Chain, after: Chain) -> list[Pair]:
    if _has_same_branches(before, after):
        return [pair for old, new in zip(before, after, strict=True) for pair in _same([old], [new])]
    if len(before) > 1 or len(after) > 1:
        return _align_code([[it] for it in before], [[it] for it in after], may_wrap=False)
    old, new = before[0], after[0]
    if len(old.blocks) != len(new.blocks):
        return [Pair(old, None), _added(new)]
    blocks = () if old.code == new.code else enumerate(zip(old.blocks, new.blocks, strict=True))
    return [Pair(old, new, {index: align(was.statements, now.statements) for index, (was, now) in blocks})]


def _added(new: Statement) -> Pair:
    return Pair(None, new, {index: align([], block.statements) for index, block in enumerate(new.blocks)})


def _apart(old: list[Chain], new: list[Chain]) -> list[Pair]:
    return [*(Pair(it, None) for chain in old for it in chain), *(_added(it) for chain in new for it in chain)]


def _align_gap(old: list[Chain], new: list[Chain], may_wrap: bool) -> list[Pair]:
    """Settle the likeliest pairing, and then what lies on either side of it."""
    if not old or not new or len(old) * len(new) > _MOST_COMPARISONS:
        return _apart(old, new)
    score, at_old, at_new = max((_chain_score(a, b), -i, -j) for i, a in enumerate(old) for j, b in enumerate(new))
    wrap, unwrap = (_wrapping(new, old), _wrapping(old, new)) if may_wrap else (None, None)
    if wrap and wrap.score > score:
        before, after = wrap.held, slice(wrap.at, wrap.at + 1)
        inner = align([it for chain in old[before] for it in chain], wrap.statement.blocks[wrap.block].statements)
    elif wrap := unwrap if unwrap and unwrap.score > score else None:
        before, after = slice(wrap.at, wrap.at + 1), wrap.held
        inner = align(wrap.statement.blocks[wrap.block].statements, [it for chain in new[after] for it in chain])
    elif score < _ALIKE:
        return _apart(old, new)
    else:
        before, after = slice(-at_old, 1 - at_old), slice(-at_new, 1 - at_new)
    if wrap:
        middle = _apart(old[before], []) if wrap is unwrap else _apart([], new[after])
        wrapper = next(pair for pair in middle if wrap.statement in (pair.old, pair.new))
        wrapper.blocks[wrap.block], wrapper.kept_block = inner, wrap.block
    else:
        middle = _same(old[before.start], new[after.start])
    sides = ((slice(before.start), slice(after.start)), (slice(before.stop, None), slice(after.stop, None)))
    first, last = (_align_code(old[was], new[now], may_wrap) for was, now in sides)
    return [*first, *middle, *last]


def _chain_score(old: Chain, new: Chain) -> float:
    """A new branch may come before the one that was first."""
    if len(old) == len(new) == 1:
        return _score(old[0], new[0])
    if _has_same_branches(old, new):
        return 1
    scores = (_score(a, b) for a in old[:_MOST_CLAUSES] for b in new[:_MOST_CLAUSES] if a.term.type == old[0].term.type)
    return max(scores) if old[0].term.type == new[0].term.type else 0


def _score(old: Statement, new: Statement) -> float:
    """Pairing two unrelated statements would let the removal of one ride along with the other."""
    if len(old.blocks) != len(new.blocks):
        return 0
    if old.subject and old.subject == new.subject:
        return 1 + likeness(old.words, new.words) / 10
    if old.term.type != new.term.type:
        return 0
    if all(len(it.term.words) == 1 and any(it.term.tagged("string")) for it in (old, new)):
        return _ALIKE  # a docstring that the program reads
    if old.blocks:
        alike = likeness(old.all_words, new.all_words)
        return 1 + alike / 2 if old.term.key == new.term.key else max(alike, likeness(old.words, new.words) * 0.9)
    # Two calls may look alike and do different things.
    return 0 if old.subject and new.subject and not (old.binds and new.binds) else likeness(old.words, new.words)


class _Wrapping(NamedTuple):
    score: float
    at: int  # the place of the chain,
    statement: Statement  # its clause,
    block: int  # and that one's block
    held: slice  # what the other version has bare, and that block holds


def _wrapping(outer: list[Chain], bare: list[Chain]) -> _Wrapping | None:
    found = []
    for at, statement in ((at, it) for at, chain in enumerate(outer) for it in chain):
        # A body that became a function of its own no longer runs in its place.
        for index, (_, block) in enumerate(() if statement.name else statement.blocks):
            if any(it.in_function != statement.in_function for it in block) or len(block) > _MOST_COMPARISONS:
                continue
            scores = [max((_chain_score(inner, it) for inner in _chains(block)), default=0) for it in bare]
            if held := [place for place, score in enumerate(scores) if score > 1]:
                found.append(_Wrapping(max(scores), at, statement, index, slice(held[0], held[-1] + 1)))
    return max(found, key=lambda it: it.score, default=None)
