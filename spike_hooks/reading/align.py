"""Lines up the statements of two versions of a file, so that any of the differences can be undone."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from spike_hooks.syntax.source import Draft, Statement

_ALIKE = 0.6
# Past this many comparisons in one gap, statements count as removed and added.
_MOST_COMPARISONS = 2500


@dataclass(eq=False)
class Pair:
    """A statement as it was and as it is. With only one of them, the patch removes or adds it."""

    old: Statement | None
    new: Statement | None
    blocks: dict[int, list["Pair"]] = field(default_factory=dict)
    # The block whose statements are in both versions, although this one is not: as in a `try` put around old code.
    kept_block: int | None = None

    @property
    def is_changed(self) -> bool:
        return (self.old.key if self.old else "") != (self.new.key if self.new else "")


def align(old: Sequence[Statement], new: Sequence[Statement]) -> list[Pair]:
    code = [statement for statement in new if statement.key]
    pairs = _align_code([statement for statement in old if statement.key], code)
    # Statements that do nothing, such as docstrings, go back before the statement that they stood before.
    waiting: list[Pair] = []
    before: dict[Statement | None, list[Pair]] = {}
    for statement in new:
        if statement.key:
            before[statement], waiting = waiting, []
        else:
            waiting.append(Pair(statement, statement))
    opening = before.pop(code[0]) if code else []
    return [*opening, *(it for pair in pairs for it in (*before.get(pair.new, ()), pair)), *waiting]


def _align_code(old: list[Statement], new: list[Statement]) -> list[Pair]:
    pairs: list[Pair] = []
    matcher = SequenceMatcher(None, [it.name or it.code for it in old], [it.name or it.code for it in new], False)
    for tag, old_start, old_end, start, end in matcher.get_opcodes():
        if tag == "equal":
            pairs += (it for two in zip(old[old_start:old_end], new[start:end], strict=True) for it in _same(*two))
        else:
            pairs += _align_gap(old[old_start:old_end], new[start:end])
    return pairs


def _same(old: Statement, new: Statement) -> list[Pair]:
    if len(old.blocks) != len(new.blocks):
        return [Pair(old, None), _added(new)]
    blocks = () if old.code == new.code else enumerate(zip(old.blocks, new.blocks, strict=True))
    return [Pair(old, new, {index: align(*both) for index, both in blocks})]


def _added(new: Statement) -> Pair:
    return Pair(None, new, {index: align([], block) for index, block in enumerate(new.blocks)})


def _align_gap(old: list[Statement], new: list[Statement]) -> list[Pair]:
    """Settle the likeliest pairing, and then what lies on either side of it."""
    if not old or not new or len(old) * len(new) > _MOST_COMPARISONS:
        return [*(Pair(statement, None) for statement in old), *map(_added, new)]
    score, at_old, at_new = max((_likeness(a, b), -i, -j) for i, a in enumerate(old) for j, b in enumerate(new))
    wrap, unwrap = _wrapping(new, old), _wrapping(old, new)
    if wrap and wrap[0] > score:
        _, at, index, span = wrap
        pair = _added(new[at])
        pair.blocks[index], pair.kept_block = align(old[span], new[at].blocks[index]), index
        return [*_align_code(old[: span.start], new[:at]), pair, *_align_code(old[span.stop :], new[at + 1 :])]
    if unwrap and unwrap[0] > score:
        _, at, index, span = unwrap
        pair = Pair(old[at], None, {index: align(old[at].blocks[index], new[span])}, index)
        return [*_align_code(old[:at], new[: span.start]), pair, *_align_code(old[at + 1 :], new[span.stop :])]
    if score < _ALIKE:
        return [*(Pair(statement, None) for statement in old), *map(_added, new)]
    i, j = -at_old, -at_new
    return [*_align_gap(old[:i], new[:j]), *_same(old[i], new[j]), *_align_gap(old[i + 1 :], new[j + 1 :])]


def _likeness(old: Statement, new: Statement) -> float:
    """Pairing two unrelated statements would let the removal of one ride along with the other."""
    if old.subject and old.subject == new.subject and len(old.blocks) == len(new.blocks):
        return 1 + _ratio(old.key, new.key) / 10
    if old.kind != new.kind or len(old.blocks) != len(new.blocks):
        return 0
    if old.blocks and old.key == new.key:
        return 1 + _ratio(old.code, new.code) / 2
    if old.blocks:
        return _ratio(old.code, new.code)
    # Two calls may look alike and do different things.
    return 0 if old.subject and new.subject and not (old.binds and new.binds) else _ratio(old.code, new.code)


def _ratio(old: str, new: str) -> float:
    # Syntax trees name their nodes with a word and a bracket, which would make any two statements look alike.
    before, after = (re.findall(r"\b(?![a-z_]+\( )\w+", text) for text in (old, new))
    return SequenceMatcher(None, before, after).quick_ratio()


def _wrapping(outer: list[Statement], bare: list[Statement]) -> tuple[float, int, int, slice] | None:
    """The one of `outer` whose block holds some of `bare`: a score, its place, the block's, and the part of `bare`."""
    found = []
    for at, statement in enumerate(outer):
        # A body that became a function of its own no longer runs in its place.
        for index, block in enumerate(() if statement.name else statement.blocks):
            if any(inner.in_function != statement.in_function for inner in block):
                continue
            scores = [max((_likeness(inner, it) for inner in block if inner.key), default=0) for it in bare]
            if held := [place for place, score in enumerate(scores) if score > 1]:
                found.append((max(scores), at, index, held[0], held[-1] + 1))
    if not found:
        return None
    score, at, index, start, stop = max(found)
    return score, at, index, slice(start, stop)


def assemble(pairs: Sequence[Pair], undone: Collection[Pair], operands: Mapping[Pair, int]) -> Iterator[Draft]:
    """The new version, with the old form of each pair in `undone`, and an operand of each in `operands` undone."""
    for pair in pairs:
        if statement := pair.old if pair in undone else pair.new:
            blocks = {index: list(assemble(block, undone, operands)) for index, block in pair.blocks.items()}
            operand = (operands[pair], same_shape(pair)) if pair in operands else None
            yield Draft(statement, blocks, operand)
        elif pair.kept_block is not None:
            yield from assemble(pair.blocks[pair.kept_block], undone, operands)


def same_shape(pair: Pair) -> Statement | None:
    """The old statement, if each of its operands has a counterpart in the new one."""
    return pair.old if pair.old and pair.new and len(pair.old.operands) == len(pair.new.operands) else None
