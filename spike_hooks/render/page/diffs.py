"""One file's diff for the page: what must be read is open, what is accounted for is folded, and the rest is a gap."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, get_args

from markupsafe import Markup

from spike_hooks.model import AccountedKind, ToRead
from spike_hooks.render.page.code import Text, differences
from spike_hooks.render.page.notes import Note
from spike_hooks.vet.diffs import FileDiff

ACCOUNTED = (*get_args(AccountedKind), "seen")  # the last is for what `--since` leaves out
MOST_ROWS = 5000  # of one file, open and folded each
_CONTEXT = 3
_MORE_CONTEXT = 100  # at each end of a gap


class Row(NamedTuple):
    tag: str
    old: int | None
    new: int | None
    code: Markup
    indent: int
    ending: str  # where it is not the file's usual one
    has_variant: bool


class Run(NamedTuple):
    """Adjacent lines of one region, or unchanged ones."""

    notes: Sequence[Note]  # that stand above it
    owner: Note | None  # the place or finding that its lines belong to
    kind: str
    detail: str
    is_below_its_note: bool
    rows: list[Row]


class Gap(NamedTuple):
    """Lines that are shown on request. Of a long gap the page holds only the two ends."""

    size: int
    ends: list[list[Row]]
    has_code_above: bool
    has_code_below: bool


class Fold(NamedTuple):
    blocks: list[Run | Gap]
    kinds: Counter[str]  # changed lines, by kind
    tests: list[str]  # that pin its lines


def _near(rows: Iterable[int]) -> set[int]:
    return {row + offset for row in rows for offset in range(-_CONTEXT, _CONTEXT + 1)}


def _stretches(rows: Iterable[int], chosen: set[int]) -> Iterator[tuple[bool, list[int]]]:
    return ((is_chosen, list(stretch)) for is_chosen, stretch in groupby(rows, chosen.__contains__))


class MarkedFile:
    """`seen` has the rows that were listed at an earlier look."""

    def __init__(self, name: str, diff: FileDiff, notes: Sequence[Note], seen: Collection[int]) -> None:
        self.id = name
        self.diff = diff
        self.notes: dict[int | None, list[Note]] = defaultdict(list)  # None: about the file itself
        for note in notes:
            self.notes[note.where.first].append(note)
        self._owners = {row: note for note in reversed(notes) for row in note.where.rows}
        self._kinds = {
            row: "seen" if row in seen and row not in self._owners else line.region.kind if line.region else ""
            for row, line in enumerate(diff.lines)
            if line.is_changed
        }
        to_read = [row for row, kind in self._kinds.items() if kind not in ACCOUNTED][:MOST_ROWS]
        self._open = _near([*to_read, *(row for row in self.notes if row is not None)])
        self._folded = set([row for row, kind in self._kinds.items() if kind in ACCOUNTED][:MOST_ROWS]) - self._open
        self.left_out = len(self._kinds.keys() - self._open - _near(self._folded))
        is_worth_context = self._open or "proven" in self._kinds.values()
        self._reach = _MORE_CONTEXT if is_worth_context and len(diff.lines) <= MOST_ROWS else 0
        shown = diff.lines[: max(self._open | self._folded, default=0) + _CONTEXT + self._reach + 1]
        # A rename can touch hundreds of files that nobody opens, and colours are most of the cost.
        old_path, path = (None, None) if self.is_only_equal else (diff.old_path, diff.path)
        self._old = Text(old_path, diff.old_content, max((it.old or 0 for it in shown if not it.new), default=0))
        self._new = Text(path, diff.new_content, max((it.new or 0 for it in shown), default=0))
        self._variants = dict(self._variant_columns(notes, len(shown)))
        self._marked = dict(self._differences(len(shown))) | self._variants

    @property
    def endings(self) -> list[str]:
        """The old and the new line ending, if the file changes from one to the other."""
        both = [self._old.usual_ending, self._new.usual_ending]
        return both if all(both) and both[0] != both[1] else []

    @property
    def is_only_equal(self) -> bool:
        kinds = {region.kind for region in self.diff.regions}
        return not self.notes and not self._open and kinds - {"inert"} == {"equal"}

    def _source(self, row: int) -> tuple[Text, int]:
        line = self.diff.lines[row]
        return (self._new, line.new) if line.new else (self._old, line.old or 0)

    def _text(self, row: int) -> str:
        text, number = self._source(row)
        return text.line(number)

    def _differences(self, end: int) -> Iterator[tuple[int, Collection[int]]]:
        lines = self.diff.lines
        for is_hunk, group in groupby(range(end), lambda row: not (lines[row].old and lines[row].new)):
            texts = {row: self._text(row) for row in group if is_hunk}
            removed = {row: text for row, text in texts.items() if not lines[row].new}
            yield from differences(removed, {row: text for row, text in texts.items() if lines[row].new})

    def _variant_columns(self, notes: Iterable[Note], end: int) -> Iterator[tuple[int, Collection[int]]]:
        for place in (note.about for note in notes if isinstance(note.about, ToRead)):
            piece, row = (place.variant or {}).get("from"), self.diff.row_at(place.line)
            if piece and row is not None and row < end and self._text(row).count(piece) == 1:
                start = self._text(row).index(piece)
                yield row, range(start, start + len(piece))

    def _row(self, row: int) -> Row:
        line, (text, number) = self.diff.lines[row], self._source(row)
        tag = "ins" if not line.old else "del" if not line.new else "div"
        is_usual = text.ending(number) == (self._old.usual_ending or self._new.usual_ending or "LF")
        ending = text.ending(number) if tag != "div" and (self.endings or not is_usual) else ""
        code = text.html(number, self._marked.get(row, ()))
        expanded = text.line(number).expandtabs(4)
        indent = len(expanded) - len(expanded.lstrip(" "))
        return Row(tag, line.own_old, line.own_new, code, indent, ending, row in self._variants)

    def _runs(self, rows: Iterable[int]) -> list[Run]:
        runs: list[Run] = []
        noted: set[str] = set()
        for row in rows:
            region, owner = self.diff.lines[row].region, self._owners.get(row)
            status = owner, self._kinds.get(row, ""), region.detail if region else ""
            if not runs or row in self.notes or runs[-1].owner is not owner or runs[-1][2:4] != status[1:]:
                noted.update(note.id for note in self.notes.get(row, ()))
                runs.append(Run(self.notes.get(row, ()), *status, owner is not None and owner.id in noted, []))
            runs[-1].rows.append(self._row(row))
        return runs

    def _gap(self, rows: Sequence[int]) -> Gap:
        above, below = rows[0] > 0, rows[-1] < len(self.diff.lines) - 1
        ends = [rows[: self._reach * above], rows[len(rows) - self._reach * below :]]
        ends = [rows] if len(rows) <= self._reach * (above + below) else ends if self._reach else []
        return Gap(len(rows), [list(map(self._row, end)) for end in ends], above, below)

    def _closed(self, rows: Sequence[int]) -> list[Run | Gap | Fold]:
        """All that lies between two open stretches is one fold, less the gaps next to them."""
        changed = [row for row in rows if row in self._folded]
        if not changed:
            return [self._gap(rows)]
        blocks: list[Run | Gap] = []
        for is_near, stretch in _stretches(rows, _near(changed)):
            blocks += self._runs(stretch) if is_near else [self._gap(stretch)]
        first = [blocks.pop(0)] if isinstance(blocks[0], Gap) and blocks[0].has_code_above else []
        last = [blocks.pop()] if isinstance(blocks[-1], Gap) and blocks[-1].has_code_below else []
        tests = dict.fromkeys(block.detail for block in blocks if isinstance(block, Run) and block.kind == "proven")
        return [*first, Fold(blocks, Counter(self._kinds[row] for row in changed), list(tests)), *last]

    def blocks(self) -> Iterator[Run | Gap | Fold]:
        for is_open, rows in _stretches(range(len(self.diff.lines)), self._open):
            yield from self._runs(rows) if is_open else self._closed(rows)
