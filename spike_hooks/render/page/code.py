"""Code as HTML: coloured, with what differs marked, and with nothing invisible."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate, groupby, takewhile
from operator import eq
from pathlib import PurePosixPath
from typing import Any

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String
from pygments.util import ClassNotFound

from spike_hooks.render.output import printable
from spike_hooks.vet.diffs import lines_of

# Lexers are regular expressions, and some crawl on minified or generated text.
_LONGEST_COLOURED_LINE = 1000
_MOST_COLOURED_LINES = 10_000
_LONGEST_COMPARED_LINE = 300
_NEARBY = 4  # how far from its old form a line is looked for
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


@cache
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return None


@cache
def _style(token: Any) -> str:
    return next((style for kind, style in _STYLES if token in kind), "")


def _tokens(path: str | None, lines: Sequence[str]) -> Iterator[list[tuple[str, str]]]:
    """The style and text of each token, line by line."""
    text, file = "".join(f"{line}\n" for line in lines), PurePosixPath(path or "")
    is_ordinary = 0 < len(lines) <= _MOST_COLOURED_LINES and max(map(len, lines)) <= _LONGEST_COLOURED_LINE
    lexer = _lexer(f"any{file.suffix}" if file.suffix else file.name) if path and is_ordinary else None
    tokens = [(_style(kind), part) for _, kind, part in lexer.get_tokens_unprocessed(text)] if lexer else []
    # The reviewer must see every character, also where a lexer drops some.
    if "".join(part for _, part in tokens) != text:
        tokens = [("", text)]
    line: list[tuple[str, str]] = []
    for style, run in groupby(tokens, key=lambda token: token[0]):
        *ended, rest = "".join(part for _, part in run).split("\n")
        for part in ended:
            yield [*line, (style, part)]
            line = []
        line.append((style, rest))


def _markup(style: str, text: str, is_marked: bool) -> str:
    if (visible := printable(text)) != text:
        style = "x"
    html = f'<i class="{style}">{escape(visible)}</i>' if style and text else escape(visible)
    return f"<mark>{html}</mark>" if is_marked else html


class Text:
    """One version of a file, up to the last line that is shown. Lines count from 1. With no path, no colours."""

    def __init__(self, path: str | None, content: bytes, last: int) -> None:
        lines = lines_of(content)
        self._endings = ["CRLF" if it.endswith("\r\n") else "LF" if it.endswith("\n") else "no newline" for it in lines]
        self._lines = [line.removesuffix("\r\n").removesuffix("\n") for line in lines[:last]]
        self._tokens = list(_tokens(path, self._lines))
        common = Counter(ending for ending in self._endings if ending != "no newline")
        self.usual_ending = max(common, key=common.__getitem__, default="")

    def line(self, number: int) -> str:
        return self._lines[number - 1]

    def ending(self, number: int) -> str:
        return self._endings[number - 1]

    def html(self, number: int, marked: Collection[int]) -> Markup:
        """`marked` has the columns that stand out."""
        tokens = [(style, text, False) for style, text in self._tokens[number - 1]]
        if marked:
            letters = enumerate((style, letter) for style, text, _ in tokens for letter in text)
            runs = groupby(letters, lambda item: (item[1][0], item[0] in marked))
            tokens = [(style, "".join(letter for _, (_, letter) in run), is_in) for (style, is_in), run in runs]
        return Markup("".join(_markup(*token) for token in tokens))


def _shared(old: str, new: str) -> float:
    """The share of two lines that their common start and end make up."""
    old, new = old.strip(), new.strip()
    ends = sum(sum(takewhile(bool, map(eq, old[::step], new[::step]))) for step in (1, -1))
    return min(ends, len(old), len(new)) / max(len(old), len(new), 1)


def _differing_columns(old: str, new: str) -> tuple[set[int], set[int]]:
    before, after = (re.findall(r"\w+|.", line, re.DOTALL) for line in (old, new))
    old_starts, new_starts = ([0, *accumulate(map(len, words))] for words in (before, after))
    removed: set[int] = set()
    added: set[int] = set()
    for tag, old_start, old_end, start, end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if tag != "equal":
            removed.update(range(old_starts[old_start], old_starts[old_end]))
            added.update(range(new_starts[start], new_starts[end]))
    return removed, added


def differences(removed: dict[int, str], added: dict[int, str]) -> Iterator[tuple[int, set[int]]]:
    """Of one hunk's lines, by row: the columns in which a line differs from its other form, if it has one."""
    waiting = list(added)
    for row, old in removed.items():
        best = max(waiting[:_NEARBY], key=lambda other: _shared(old, added[other]), default=None)
        if best is not None and _shared(old, added[best]) > 1 / 3 and len(old + added[best]) < _LONGEST_COMPARED_LINE:
            del waiting[: waiting.index(best) + 1]
            yield from zip((row, best), _differing_columns(old, added[best]), strict=True)
