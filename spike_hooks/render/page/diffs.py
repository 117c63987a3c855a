"""One file's diff for the page: highlighted, with what must be read open and the rest folded."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any, NamedTuple, get_args

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String
from pygments.util import ClassNotFound

from spike_hooks.model import AccountedKind, Region, ToRead
from spike_hooks.render.output import printable
from spike_hooks.vet.lines import DiffLine, FileDiff

ACCOUNTED = get_args(AccountedKind)
MOST_ROWS = 5000  # of one file, open and folded each
_CONTEXT = 3
# Lexers are regular expressions, and some crawl on minified or generated text.
_LONGEST_HIGHLIGHTED_LINE = 1000
_MOST_HIGHLIGHTED_LINES = 10_000
_STYLES = (
    (Comment, "c"),
    (String, "s"),
    (Number, "n"),
    (Keyword, "k"),
    (Operator.Word, "k"),
    (Name.Tag, "k"),
    (Generic.Heading, "f"),
    (Name.Function, "f"),
    (Name.Class, "f"),
    (Name.Decorator, "f"),
    (Name.Builtin, "n"),
)


class ShownLine(NamedTuple):
    old: int | None
    new: int | None
    code: Markup
    must_read: bool
    note: Region | None  # the region that starts here
    follows_gap: bool
    anchor: str  # for a note on lines to read


class Section(NamedTuple):
    is_open: bool
    rows: list[ShownLine]
    kinds: Counter[str]  # changed lines, by kind
    tests: list[str]  # that prove its lines


class MarkedFile(NamedTuple):
    id: str
    diff: FileDiff
    blocks: list[Section]
    left_out: int  # changed lines past MOST_ROWS

    def anchor(self, place: ToRead) -> str:
        """The note of this kind that is nearest to the place, or else the file."""
        rows = [row for block in self.blocks for row in block.rows if row.note and row.note.kind == place.kind]
        nearest = min(rows, key=lambda row: abs((row.new or row.old or 0) - place.line), default=None)
        return nearest.anchor if nearest else self.id


@cache
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return None


@cache
def _style(token: Any) -> str:
    return next((style for kind, style in _STYLES if token in kind), "")


def _markup(style: str, text: str) -> str:
    if (visible := printable(text)) != text:
        style = "x"
    return f'<i class="{style}">{escape(visible)}</i>' if style and text else escape(visible)


def _highlight(path: str, lines: Sequence[str]) -> list[Markup]:
    text = "".join(f"{line}\n" for line in lines)
    is_ordinary = 0 < len(lines) <= _MOST_HIGHLIGHTED_LINES and max(map(len, lines)) <= _LONGEST_HIGHLIGHTED_LINE
    lexer = _lexer(PurePosixPath(path).name) if is_ordinary else None
    tokens = [(_style(kind), part) for _, kind, part in lexer.get_tokens_unprocessed(text)] if lexer else []
    # The reviewer must see every character, also where a lexer drops some.
    if "".join(part for _, part in tokens) != text:
        tokens = [("", text)]
    marked = "".join(
        "\n".join(_markup(style, part) for part in "".join(part for _, part in run).split("\n"))
        for style, run in groupby(tokens, key=lambda token: token[0])
    )
    return [Markup(line) for line in marked.split("\n")]


def _must_read(line: DiffLine) -> bool:
    return line.is_changed and (line.region is None or line.region.kind not in ACCOUNTED)


def _near(indexes: Iterable[int]) -> set[int]:
    return {index + offset for index in indexes for offset in range(-_CONTEXT, _CONTEXT + 1)}


def _rows(name: str, diff: FileDiff, shown: Sequence[int], opened: set[int]) -> Iterator[ShownLine]:
    lines = [diff.lines[index] for index in shown]
    last_removed = max((line.old or 0 for line in lines if not line.new), default=0)
    old = _highlight(diff.old_path, diff.old_lines[:last_removed])
    new = _highlight(diff.path, diff.new_lines[: max((line.new or 0 for line in lines), default=0)])
    noted = None
    for position, (index, line) in enumerate(zip(shown, lines, strict=True)):
        follows_gap = position > 0 and shown[position - 1] != index - 1
        if follows_gap or not line.is_changed or (index in opened) != (index - 1 in opened):
            noted = None
        code = new[line.new - 1] if line.new else old[(line.old or 0) - 1]
        # A note on each blank line, and another after it, would chop the code up.
        region = line.region if code.strip() or _must_read(line) else None
        note = region if region and (region.kind, region.detail) != noted else None
        noted = (note.kind, note.detail) if note else noted
        yield ShownLine(line.old, line.new, code, _must_read(line), note, follows_gap, f"{name}r{index}")


def mark_file(name: str, diff: FileDiff) -> MarkedFile:
    changed = [index for index, line in enumerate(diff.lines) if line.is_changed]
    to_read = [index for index in changed if _must_read(diff.lines[index])][:MOST_ROWS]
    accounted = [index for index in changed if not _must_read(diff.lines[index])][:MOST_ROWS]
    opened = _near(to_read)
    shown = sorted(index for index in opened | _near(accounted) if 0 <= index < len(diff.lines))
    blocks = []
    rows = zip(shown, _rows(name, diff, shown, opened), strict=True)
    for is_open, group in groupby(rows, key=lambda pair: pair[0] in opened):
        pairs = list(group)
        regions = [region for index, _ in pairs if (region := diff.lines[index].region)]
        tests = dict.fromkeys(region.detail for region in regions if region.kind == "proven")
        if is_open or regions:
            kinds = Counter[str](region.kind for region in regions)
            blocks.append(Section(is_open, [row for _, row in pairs], kinds, list(tests)))
    return MarkedFile(name, diff, blocks, len(set(changed).difference(shown)))
