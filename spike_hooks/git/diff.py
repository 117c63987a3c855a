"""The hunks of a diff. A hunk is an unbroken run of changed lines, as `git diff -U0` would show it."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple


class Span(NamedTuple):
    """Where a hunk is. Lines count from 1; a deletion is at the line that follows it."""

    path: str
    line: int
    added: int
    old_path: str
    old_line: int
    removed: int
    rows: range  # of the diff


def spans(diff: Sequence[str]) -> Iterator[Span]:
    """The hunks among the lines of a `git diff`."""
    starts = [row for row, text in enumerate(diff) if text.startswith("diff --git ")]
    for start, end in pairwise([*starts, len(diff)]):
        headings = [row for row in range(start, end) if diff[row].startswith("@@ -")]
        if headings:
            old_path, path = _path_in(diff[headings[0] - 2]), _path_in(diff[headings[0] - 1])
            for heading, stop in pairwise([*headings, end]):
                yield from _spans_below(diff, heading, stop, path or old_path, old_path or path)


def _path_in(header: str) -> str:
    """The path of a `---` or `+++` line, which git quotes in C's manner when it is unusual."""
    name = header[4:].removesuffix("\t")
    if name.startswith('"'):
        name = os.fsdecode(os.fsencode(name[1:-1]).decode("unicode_escape").encode("latin-1"))
    return "" if name == "/dev/null" else name[2:]


def _spans_below(diff: Sequence[str], heading: int, stop: int, path: str, old_path: str) -> Iterator[Span]:
    # An empty range is numbered by the line before it.
    old_line, line = (int(start) + bool(empty) for start, empty in re.findall(r" [-+](\d+)(,0)?", diff[heading])[:2])
    for is_changed, group in groupby(range(heading + 1, stop), lambda row: diff[row].startswith(("+", "-", "\\"))):
        rows = list(group)
        added, removed = (sum(diff[row].startswith(sign) for row in rows) for sign in "+-")
        if added or removed:
            yield Span(path, line, added, old_path, old_line, removed, range(rows[0], rows[-1] + 1))
        context = 0 if is_changed else len(rows)
        line, old_line = line + added + context, old_line + removed + context
