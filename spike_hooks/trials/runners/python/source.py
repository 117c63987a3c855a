"""Python source, for the guard: where probes go, new functions emptied, and the tests that an edit alters."""

import ast
import io
import re
import tokenize
from collections.abc import Collection, Iterator
from importlib.util import decode_source
from typing import NamedTuple

from spike_hooks.syntax.python.syntax import Definition, has_docstring, parse
from spike_hooks.trials.runners.launch import Hollowed

Function = ast.FunctionDef | ast.AsyncFunctionDef
# The runner finds these by their names, although no test asks for them.
_IMPLICIT = r"(?i)(set_?up|tear_?down|pytest|load_tests|collect_ignore|__).*"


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


def hollow(old: bytes, new: bytes) -> Hollowed | None:
    known = {name for name, _ in _functions(parse(old))}
    functions = [(name, node) for name, node in _functions(parse(new)) if name not in known]
    if not functions:
        return None
    lines = decode_source(new).encode().split(b"\n")
    # Only the bodies change: a test that reads the rest of the file is no reason to fail.
    for _, function in reversed(functions):
        if body := function.body[has_docstring(function) :]:
            first_line = _first_line(body[0])
            start = lines[first_line - 1][: body[0].col_offset]
            lines[first_line - 1 : function.end_lineno] = [start + b"return None"]
    encoding, _ = tokenize.detect_encoding(io.BytesIO(new).readline)
    names = frozenset(part for name, _ in functions for part in name.split("."))
    return Hollowed(b"\n".join(lines).decode().encode(encoding), names)


def _functions(node: ast.AST | None, owner: str = "") -> Iterator[tuple[str, Function]]:
    """Functions and methods by their dotted names, in order. One inside another is part of that one's body."""
    for child in ast.iter_child_nodes(node) if node else ():
        if isinstance(child, Function):
            yield owner + child.name, child
        elif not isinstance(child, ast.expr):
            yield from _functions(child, f"{owner}{child.name}." if isinstance(child, ast.ClassDef) else owner)


def edited_tests(path: str, old: bytes, new: bytes) -> frozenset[str] | None:
    before, after = parse(old), parse(new)
    if not before or not after:
        return None
    if path.rpartition("/")[2] == "conftest.py":
        # Even a new fixture may replace one that the old tests use.
        return frozenset() if ast.dump(before) == ast.dump(after) else None
    if not old:
        return frozenset()
    used = {getattr(node, field, "") for node in ast.walk(before) for field in ("id", "name", "asname", "arg")}
    used |= {f"{name} {origin}" for node in before.body for name, origin in _imports(node)}
    tests = {(name, ast.dump(node)) for name, node in _functions(after)}
    edited = (node.name for name, node in _functions(before) if _is_test(node) and (name, ast.dump(node)) not in tests)
    return frozenset(edited) if _keeps_support(before.body, after.body, used) else None


def _imports(node: ast.stmt) -> list[tuple[str, str]]:
    """The names that a statement imports, each with where it comes from."""
    aliases = node.names if isinstance(node, ast.Import | ast.ImportFrom) else []
    return [(alias.asname or alias.name, f"{getattr(node, 'module', '')}.{alias.name}") for alias in aliases]


def _is_test(statement: ast.stmt) -> bool:
    if not isinstance(statement, Function) or not statement.name.startswith("test"):
        return False
    return not any("fixture" in ast.dump(decorator) for decorator in statement.decorator_list)


def _keeps_support(old: list[ast.stmt], new: list[ast.stmt], used: set[str], in_class: bool = False) -> bool:
    """Whether all old statements other than tests are as they were, among new ones that cannot affect them."""
    waiting = [statement for statement in old if not _is_test(statement)]
    for statement in new:
        if waiting and _is_kept(waiting[0], statement, used):
            del waiting[0]
        # Any other new member of a class may override an inherited one.
        elif not _is_test(statement) and (in_class or not _is_harmless(statement, used)):
            return False
    return not waiting


def _is_harmless(statement: ast.stmt, used: set[str]) -> bool:
    if isinstance(statement, ast.If):
        return all(_is_harmless(inner, used) for inner in (*statement.body, *statement.orelse))
    if isinstance(statement, Function | ast.ClassDef):
        if any("autouse" in ast.dump(decorator) for decorator in statement.decorator_list):
            return False
        names = [statement.name]
    elif isinstance(statement, ast.Assign):
        names = [target.id if isinstance(target, ast.Name) else "" for target in statement.targets]
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        names = [name for name, origin in _imports(statement) if f"{name} {origin}" not in used]
    else:
        return False
    return all(name not in used and not re.fullmatch(rf"{_IMPLICIT}|\*?", name) for name in names)


def _is_kept(old: ast.stmt, new: ast.stmt, used: set[str]) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef) and old.name == new.name:
        headers = [[ast.dump(part) for part in (*node.bases, *node.decorator_list)] for node in (old, new)]
        return headers[0] == headers[1] and _keeps_support(old.body, new.body, used, in_class=True)
    if isinstance(old, ast.ImportFrom) and isinstance(new, ast.ImportFrom):
        same_module = (old.module, old.level) == (new.module, new.level)
        return same_module and set(map(ast.dump, old.names)) <= set(map(ast.dump, new.names))
    return ast.dump(old) == ast.dump(new)
