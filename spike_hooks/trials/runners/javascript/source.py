"""What takes a syntax tree in a JavaScript run: the statements that ran, and new functions made hollow."""

import os
from collections.abc import Iterator
from typing import Any

from spike_hooks.record.outcome import Coverage
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.treesitter import Node, parse, text
from spike_hooks.syntax.units import items, outermost
from spike_hooks.trials.runners.launch import Hollowed, Launch
from spike_hooks.trials.runners.watched import FUNCTIONS, statement_coverage, with_edits

_GRAMMARS = ("typescript.typescript", "typescript.tsx", "javascript")
# Undefined, of the type `any`. The old body stays, so that a type checker finds nothing unused or unreachable.
_NOTHING = b"Object().nothing"


def coverage(launch: Launch, probes: list[Any]) -> Coverage | None:
    """`probes` has what each process found, or None for one that could not tell."""
    if not probes or None in probes:
        return None
    loads: dict[str, list[dict[str, bool] | None]] = {}
    for file, lines in (load for probe in probes for load in probe):
        loads.setdefault(os.path.relpath(file, launch.checkout), []).append(lines)
    # A file that was never loaded is left out, since a bundle of it may have been.
    return Coverage({path: _statements(launch, path, found) for path, found in loads.items() if None not in found})


def _statements(launch: Launch, path: str, loads: list[Any]) -> dict[int, frozenset[str]]:
    known = {(int(line), ran) for lines in loads for line, ran in lines.items()}
    return statement_coverage(
        launch, path, grammar_of(path), lambda line, _: (line, False) in known and (line, True) not in known
    )


def hollow_new_functions(old: bytes, new: bytes) -> Hollowed | None:
    grammar = next((grammar for grammar in _GRAMMARS if not parse(grammar, new).has_error), None)
    if not grammar:
        return None
    known = {names for names, _ in _functions(parse(grammar, old))}
    added = [(names, body) for names, body in _functions(parse(grammar, new)) if names not in known]
    edits = [
        (body.start_byte + 1, b"if (Object()) return %s;" % _NOTHING)
        if body.type == "statement_block"
        else (body.start_byte, b"Object() ? %s : " % _NOTHING)
        for _, body in added
    ]
    return Hollowed(with_edits(new, edits), frozenset(name for names, _ in added for name in names)) if added else None


def _functions(root: Node) -> Iterator[tuple[tuple[str, ...], Node]]:
    """The body of each outermost function that has a name, after that name and those of what holds it."""
    for function in outermost([root], lambda node: node.type in FUNCTIONS):
        names, body = [], function.child_by_field_name("body")
        node: Node | None = function
        while node and node.type != "arguments":
            name = next(filter(None, map(node.child_by_field_name, ("name", "key", "property", "left"))), None)
            if name:
                names.append(text(items(name)[-1] if name.type == "member_expression" else name))
            elif node.type == "export_statement" and not names:
                names.append("default")
            node = node.parent
        # A callback has no name, and a constructor only makes room for what the methods do.
        if body and names and not node and names[0] != "constructor":
            yield tuple(names), body
