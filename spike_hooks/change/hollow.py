"""New functions, kept by name but emptied. A test that still passes does not test them."""

from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from spike_hooks.change.files import ChangedFile
from spike_hooks.record.trial import Edit
from spike_hooks.syntax.source import Source
from spike_hooks.syntax.treesitter import Node, captures, parse, text
from spike_hooks.syntax.units import items, names_in, outermost


class Hollowed(NamedTuple):
    edits: tuple[Edit, ...]
    names: frozenset[str]  # of the functions, and of the classes, modules and files that hold them


def hollow_new_functions(files: Iterable[ChangedFile]) -> Hollowed:
    edits: list[Edit] = []
    names: set[str] = set()
    for file in files:
        if not file.new or not file.changed or not file.sources:
            continue
        old, new = file.sources
        known = {path for path, _ in _functions(old)}
        for path, function in _functions(new):
            if path not in known and (found := new.dialect.hollow(function)):
                edits.append(new.edit(*found[0], found[1]))
                names.update(path, [] if file.old else [file.path, *PurePosixPath(file.path).with_suffix("").parts])
    return Hollowed(tuple(edits), frozenset(names))


def _functions(source: Source) -> Iterator[tuple[tuple[str, ...], Node]]:
    """Each outermost function that has a name, after that name and those of what holds it."""
    root = parse(source.dialect.grammar, source.content)
    functions = set(captures(source.dialect.grammar, source.dialect.queries, root).get("function", ()))
    for function in outermost([root], functions.__contains__):
        names = []
        node: Node | None = function
        while node and node.type not in ("arguments", "argument_list"):
            name = next(filter(None, map(node.child_by_field_name, ("name", "key", "property", "left"))), None)
            if name:
                names.append(text(items(name)[-1] if name.type == "member_expression" else name))
            elif node.type == "export_statement" and not names:
                names.append("default")
            node = node.parent
        names += names_in(function.child_by_field_name("receiver"))[-1:]
        # A callback has no name, and a constructor only makes room for what the methods do.
        if names and not node and names[0] != "constructor":
            yield tuple(names), function
