"""Where the line probes go in Python source."""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from spike_hooks.syntax.python.parsing import Definition, has_docstring, parse

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Probe(NamedTuple):
    """A statement to watch, by where it starts."""

    line: int
    column: int
    lines: list[int]  # those that count as run when it starts
    runs_on_import: bool


def probes_for(content: bytes, changed: Collection[int]) -> list[Probe]:
    """The changed statements, and the first statement of each function that holds a change.

    A change outside any function counts for the module's first statement.
    """
    module = parse(content)
    if not module:
        return []
    outside = set(changed).difference(*(_span(node) for _, node in _functions(module)))
    return list(_probes(module, set(changed), runs_on_import=True, is_entered=bool(outside)))


def _probes(block: ast.AST, changed: set[int], runs_on_import: bool, is_entered: bool) -> Iterator[Probe]:
    statements = list(_statements(block))
    # Nothing may come before these.
    prologue = statements[: isinstance(block, ast.Module | Definition) and has_docstring(block)]
    prologue += [node for node in statements if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    is_entered |= any(changed.intersection(_span(node)) for node in prologue)
    for index, statement in enumerate(statements[len(prologue) :]):
        is_first, is_changed = is_entered and not index, not changed.isdisjoint(_span(statement))
        lines = _own_lines(statement) if is_first or is_changed else set()
        if is_first or changed.intersection(lines):
            lines.update(line for node in prologue if is_first for line in _span(node))
            yield Probe(statement.lineno, statement.col_offset, sorted(lines), runs_on_import)
        if is_changed:
            is_function = isinstance(statement, Function)
            yield from _probes(statement, changed, runs_on_import and not is_function, is_entered=is_function)


def _statements(block: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(block):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from _statements(child)


def _first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def _span(statement: ast.stmt) -> range:
    return range(_first_line(statement), (statement.end_lineno or statement.lineno) + 1)


def _own_lines(statement: ast.stmt) -> set[int]:
    """Those that no statement inside it has. A definition has only its header."""
    if isinstance(statement, Definition):
        return set(range(_first_line(statement), max(_first_line(statement.body[0]), statement.lineno + 1)))
    return {statement.lineno, *set(_span(statement)).difference(*map(_span, _statements(statement)))}


def _functions(node: ast.AST | None, owner: str = "") -> Iterator[tuple[str, Function]]:
    """Functions and methods by their dotted names, in order. One inside another is part of that one's body."""
    for child in ast.iter_child_nodes(node) if node else ():
        if isinstance(child, Function):
            yield owner + child.name, child
        elif not isinstance(child, ast.expr):
            yield from _functions(child, f"{owner}{child.name}." if isinstance(child, ast.ClassDef) else owner)
