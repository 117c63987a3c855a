"""The facts of a Jupyter notebook. Its cells may run in any order, so only what it needs from other files counts."""

import ast
import json
import re
from collections.abc import Iterator

from spike_hooks.names.python.facts import TENTATIVE, Facts
from spike_hooks.names.python.reading import conclude
from spike_hooks.names.python.reading.statements import StatementWalker
from spike_hooks.syntax.formats import UNREADABLE, dig
from spike_hooks.syntax.python.parsing import parse

# A cell magic makes the cell something other than Python, unless it is one of these.
_FOREIGN_CELL = re.compile(r"\s*%%(?!time|capture|prun)")
_MAGIC = re.compile(r"^(\s*)(?:[\w, ]+=\s*)?(?:%[%a-z]|!(?!=)).*")


def code_cells(content: bytes) -> list[list[str]]:
    """The lines of each Python cell that is meant to succeed."""
    try:
        notebook = json.loads(content)
        if str(dig(notebook, "metadata", "kernelspec", "language") or "python").lower().startswith("python"):
            cells = (cell for cell in notebook.get("cells", ()) if cell.get("cell_type") == "code")
            sources = ("".join(cell.get("source", "")) for cell in cells if not _shows_error(cell))
            return [source.split("\n") for source in sources if not _FOREIGN_CELL.match(source)]
    except UNREADABLE:
        pass
    return []


def _shows_error(cell: dict[str, list[object]]) -> bool:
    has_failed = any(dig(output, "output_type") == "error" for output in cell.get("outputs") or ())
    return has_failed or "raises-exception" in (dig(cell, "metadata", "tags") or ())


def _places(text: str, lines: list[str]) -> Iterator[int]:
    """The line of the file on which each line of code stands, since a JSON parser keeps none."""
    position, number = 0, 1
    for line in lines:
        found = text.find(json.dumps(line, ensure_ascii=False)[:-1], position) if line.strip() else -1
        if found >= 0:
            position, number = found + 1, number + text.count("\n", position, found)
        yield number


def read_notebook(content: bytes) -> Facts:
    body: list[ast.stmt] = []
    lines: list[str] = []
    for cell in code_cells(content):
        if module := parse("\n".join(_MAGIC.sub(r"\1pass", line) for line in cell)):
            body += ast.increment_lineno(module, len(lines)).body
            lines += cell
    walker = StatementWalker(is_stub=False)
    try:
        walker.run(body)
    except RecursionError:
        return Facts()
    facts = conclude(walker, body, "\n".join(lines).encode(errors="replace"))
    places = [1, *_places(content.decode(errors="replace"), lines)]
    refs = (ref for ref in facts.refs if ref.module and ref.kind in ("import", "attribute", "dotted"))
    accesses = ((*one[:3], one[3] | TENTATIVE, places[min(one[4], len(lines))]) for one in facts.accesses)
    return facts._replace(
        refs=tuple(ref._replace(line=places[min(ref.line, len(lines))]) for ref in refs),
        accesses=tuple(accesses),
        load_steps=(),
    )
