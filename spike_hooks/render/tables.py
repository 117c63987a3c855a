"""Tables, for a terminal and for Markdown."""

import io
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence

from spike_hooks.render.output import printable

_UNLIMITED = 10_000
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"}
# An underscore inside a word is no emphasis. The last two forms would become links.
_MARKUP = re.compile(r"[\\`*\[\]|~$#&<>@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def text_table(headings: Sequence[str], rows: Iterable[Sequence[object]], wrap: str = "") -> list[str]:
    """Only the column headed `wrap` gives way to a narrow terminal, so that names can be copied whole."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (
        Column(heading, no_wrap=heading != wrap, overflow="fold", min_width=24 * (heading == wrap))
        for heading in headings
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    page = io.StringIO()
    width = shutil.get_terminal_size().columns if wrap and sys.stdout.isatty() else _UNLIMITED
    Console(file=page, width=width, height=_UNLIMITED, color_system=None).print(table, crop=False)
    return [line.rstrip() for line in page.getvalue().rstrip("\n").split("\n")]


def markdown_text(text: object) -> str:
    """Text that Markdown shows as it is: no link, image, tag, mention or new cell."""
    return _MARKUP.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), printable(text))


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    yield f"| {' | '.join(headings)} |"
    yield f"|{'---|' * len(headings)}"
    yield from (f"| {' | '.join(map(markdown_text, row))} |" for row in rows)
