"""Tables, for a terminal and for Markdown."""

import io
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence

from spike_hooks.render.output import printable

_UNLIMITED = 10_000
_NARROWEST = 16
_GAP = 2
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"}
# An underscore inside a word is no emphasis. The last two forms would become links.
_MARKUP = re.compile(r"[\\`*\[\]|~$#&<>@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def text_table(headings: Sequence[str], rows: Iterable[Sequence[object]], wrap: str = "") -> list[str]:
    """Only the column headed `wrap` gives way to a narrow terminal, so that names can be copied whole."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    cells = [[Text(printable(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    if wrap and sys.stdout.isatty():
        place = headings.index(wrap)
        room = shutil.get_terminal_size().columns - sum(width + _GAP for width in widths) + widths[place] + _GAP
        if _NARROWEST <= room < widths[place]:
            widths[place] = room
    table = Table.grid(*(Column(max_width=width, overflow="fold") for width in widths), padding=(0, _GAP, 0, 0))
    for row in cells:
        table.add_row(*row)
    page = io.StringIO()
    Console(file=page, width=_UNLIMITED, height=_UNLIMITED, color_system=None).print(table)
    return [line.rstrip() for line in page.getvalue().rstrip("\n").split("\n")]


def markdown_text(text: object) -> str:
    """Text that Markdown shows as it is: no link, image, tag, mention or new cell."""
    return _MARKUP.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), printable(text))


def markdown_code(text: str) -> str:
    """A code span that nothing in `text` can end. Not for a table, where `|` would."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if text.strip(" ") and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    yield f"| {' | '.join(headings)} |"
    yield f"|{'---|' * len(headings)}"
    yield from (f"| {' | '.join(map(markdown_text, row))} |" for row in rows)
