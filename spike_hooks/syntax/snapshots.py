"""The files in which jest, vitest and syrupy keep what each test of one module expects."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from spike_hooks.syntax.treesitter import Node, parse, text

_PATH = r"(?s)(?P<folder>(.*/)?)__snapshots__/(?P<module>[^/]+)\.(?P<format>snap|ambr)"


class Entry(NamedTuple):
    lines: range
    owners: frozenset[str]  # the `title` of each test that it could belong to; none if it is no plain snapshot


def module_of(path: str) -> str | None:
    """The test module whose snapshots a file holds."""
    found = re.fullmatch(_PATH, path)
    return found["folder"] + found["module"] + (".py" if found["format"] == "ambr" else "") if found else None


def title(test: str) -> str:
    """A test's id, as a snapshot spells it."""
    return test.partition("::")[2].replace("::", ".").replace(" > ", " ")


def entries(path: str, content: bytes) -> Iterator[Entry]:
    """All of the file but its header and the blank lines between entries."""
    return _of_syrupy(content.decode(errors="replace")) if path.endswith(".ambr") else _of_jest(content)


def _of_syrupy(content: str) -> Iterator[Entry]:
    lines = content.split("\n")
    starts = [at for at, line in enumerate(lines, 1) if line.startswith("# name:")]
    for start, stop in pairwise([*starts, len(lines) + bool(lines[-1])]):
        name = lines[start - 1].removeprefix("# name:").strip()
        # A test's further snapshots have `.1` or `[name]` after its own name.
        yield Entry(range(start, stop), frozenset((name, re.sub(r"\.\d+$|\[[^[]*\]$", "", name))))


def _of_jest(content: bytes) -> Iterator[Entry]:
    """The runner executes this file, so all that is not plain text is kept apart."""
    for node in parse("javascript", content).children:
        first, last = node.start_point.row + 1, node.end_point.row + 1
        if node.type != "comment" or last > 1:
            yield Entry(range(first, last + 1), frozenset(_owners(node)))


def _owners(statement: Node) -> Iterator[str]:
    """In exports[`suite > test: hint 1`] = `...`, the hint may be missing, or be part of the test's own title."""
    match statement.named_children:
        case [Node(type="assignment_expression", named_children=[Node(named_children=[table, key]), value])]:
            if text(table) == "exports" and _is_text(key) and _is_text(value):
                name = re.sub(r"\\(.)", r"\1", text(key)[1:-1]).rpartition(" ")[0]
                ends = (found.start() for found in re.finditer(": | > |$", name))
                yield from (name[:end].replace(" > ", " ") for end in ends)


def _is_text(node: Node) -> bool:
    return node.type == "template_string" and all(it.type != "template_substitution" for it in node.children)
