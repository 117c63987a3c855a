"""A pytest or unittest module as units."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from spike_hooks.syntax.python.nodes import last_name
from spike_hooks.syntax.python.parsing import parse
from spike_hooks.syntax.python.tests.checks import checks_in
from spike_hooks.syntax.python.tests.skips import alternatives, skipping_marks, skips_in, without_aliases
from spike_hooks.syntax.tests import ALWAYS, UNKNOWN_ROWS, WHOLE_FOLDER, Row, Unit

COLLECTED_FOLDERS = frozenset[str]()

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_SET_UP = re.compile(r"(async)?set_?up(_?(class|module|method|function))?", re.IGNORECASE)


def read_units(path: str, text: str) -> list[Unit] | None:
    if not (module := parse(without_aliases(text))):
        return None
    try:
        units = _Reader(module).units(module.body, "", (), is_collected=True)
        return [unit for unit in units if unit.name != WHOLE_FOLDER or path.endswith("conftest.py")]
    except (RecursionError, ValueError):  # too deep, or a number too long to print
        return None


class _Reader:
    def __init__(self, module: ast.Module) -> None:
        self._constants = dict(_assignments(module.body))
        classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
        self._bases = {last_name(base) for node in classes for base in node.bases}

    def units(self, body: list[ast.stmt], scope: str, skips: tuple[str, ...], is_collected: bool) -> Iterator[Unit]:
        skips += tuple(self._scope_skips(body))
        if not scope:
            yield _unit("", WHOLE_FOLDER, [])._replace(skips=skips)
        for name, value in _assignments(body):
            yield _unit(scope, name, [value])
        opted_out = {ast.unparse(node).removesuffix(".__test__ = False") for node in body if type(node) is ast.Assign}
        for node, conditions in _surviving_definitions(body):
            marks = skipping_marks(node.decorator_list, self._constants)
            own_skips = (ALWAYS,) if node.name in opted_out else (*conditions, *marks)
            if isinstance(node, ast.ClassDef):
                inner = f"{scope} > {node.name}" if scope else node.name
                yield from self.units(node.body, inner, skips + own_skips, is_collected and self._is_suite(node))
            else:
                is_test = is_collected and node.name.startswith("test") and not _is_fixture(node)
                yield self._function(node, scope, is_test, skips + own_skips if is_test else ())

    def _is_suite(self, node: ast.ClassDef) -> bool:
        has_base = any(last_name(base) != "object" for base in node.bases)
        is_shared = node.name in self._bases or bool(re.search("Mixin|Base", node.name))
        has_constructor = any(getattr(member, "name", "") == "__init__" for member in node.body)
        return has_base or is_shared or (node.name.startswith("Test") and not has_constructor)

    def _function(self, node: _Function, scope: str, is_test: bool, skips: tuple[str, ...]) -> Unit:
        tables = [table for decorator in node.decorator_list for table in _tables(decorator)]
        unit = _unit(scope, node.name, [*tables, *node.body])
        rows = [row for table in tables for row in self._rows(table, self._constants)]
        for loop in node.body:
            if isinstance(loop, ast.For) and any(checks_in(loop.body)):
                constants = self._constants | dict(_assignments(node.body))
                rows += [row for row in self._rows(loop.iter, constants) if row != UNKNOWN_ROWS]
        fixtures = {argument.arg for argument in node.args.args}
        uncalled = [part for part in node.body if isinstance(part, ast.FunctionDef) and not part.decorator_list]
        uncalled = [function for function in uncalled if function.name not in unit.names]
        return unit._replace(
            is_test=is_test,
            names=unit.names | fixtures,
            checks=tuple(check for part in node.body for check in checks_in([part], can_fail=part not in uncalled)),
            skips=(*skips, *skips_in(node.body, returns=is_test)),
            rows=tuple(rows),
        )

    def _rows(self, table: ast.expr, constants: dict[str, ast.expr]) -> Iterator[Row]:
        if isinstance(table, ast.Name) and table.id in constants:
            others = {name: value for name, value in constants.items() if name != table.id}
            yield from self._rows(constants[table.id], others)
        elif isinstance(table, ast.BinOp) and isinstance(table.op, ast.Add):
            yield from (*self._rows(table.left, constants), *self._rows(table.right, constants))
        elif isinstance(table, ast.List | ast.Tuple | ast.Set):
            for row in table.elts:
                yield from self._rows(row.value, constants) if isinstance(row, ast.Starred) else [self._row(row)]
        elif not isinstance(table, ast.Subscript):  # a slice is a way to drop rows
            yield UNKNOWN_ROWS

    def _row(self, node: ast.expr) -> Row:
        marks = []
        if isinstance(node, ast.Call) and last_name(node) == "param":
            marks = [keyword.value for keyword in node.keywords if keyword.arg == "marks"]
            node = node.args[0] if len(node.args) == 1 else ast.Tuple(node.args)
        literals = _unit("", "", [node]).literals.elements()
        return Row(ast.unparse(node), tuple(literals), any(skipping_marks(marks, self._constants)))

    def _scope_skips(self, body: list[ast.stmt]) -> Iterator[str]:
        """What switches off every test of a module or class."""
        assigned = dict(_assignments(body))
        if "pytestmark" in assigned:
            yield from skipping_marks([assigned["pytestmark"]], self._constants)
        if getattr(assigned.get("__test__"), "value", True) is False:
            yield ALWAYS
        yield from skips_in(body, returns=False)
        for node in body:
            if isinstance(node, _Function) and (_SET_UP.fullmatch(node.name) or _is_fixture(node, "autouse=True")):
                yield from skips_in(node.body, returns=False)


def _assignments(body: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Name):
                yield target.id, node.value


def _surviving_definitions(body: list[ast.stmt]) -> list[tuple[_Function | ast.ClassDef, tuple[str, ...]]]:
    """Those that no later definition replaces, and that are not deleted or set to None."""
    deleted = {last_name(target) for node in body if isinstance(node, ast.Delete) for target in node.targets}
    deleted |= {name for name, value in _assignments(body) if isinstance(value, ast.Constant)}
    return list({node.name: (node, found) for node, found in _definitions(body) if node.name not in deleted}.values())


def _definitions(
    body: Iterable[ast.AST], conditions: tuple[str, ...] = ()
) -> Iterator[tuple[_Function | ast.ClassDef, tuple[str, ...]]]:
    for node in body:
        if isinstance(node, _Function | ast.ClassDef):
            yield node, conditions
        elif isinstance(node, ast.If):
            yield from _definitions(node.orelse, (*conditions, *alternatives(node.test)))
            yield from _definitions(node.body, (*conditions, *alternatives(ast.UnaryOp(ast.Not(), node.test))))
        elif isinstance(node, ast.Try | ast.With):
            yield from _definitions(ast.iter_child_nodes(node), conditions)


def _is_fixture(node: _Function, option: str = "") -> bool:
    return any(last_name(mark) == "fixture" and option in ast.unparse(mark) for mark in node.decorator_list)


def _tables(decorator: ast.expr) -> list[ast.expr]:
    if not isinstance(decorator, ast.Call):
        return []
    positional = {"parametrize": decorator.args[1:2], "expand": decorator.args[:1]}.get(last_name(decorator), [])
    return [*positional, *(key.value for key in decorator.keywords if key.arg in ("argvalues", "params"))]


def _telling_parts(node: ast.AST) -> Iterable[ast.AST]:
    """Without messages and docstrings, nor the indexes and lengths that comparing a whole list makes needless."""
    if isinstance(node, ast.Assert):
        return [node.test]
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return []
    if isinstance(node, ast.Subscript) and isinstance(getattr(node.slice, "value", None), int):
        return [node.value]
    if isinstance(node, ast.Compare) and last_name(node.left) == "len":
        return [node.left]
    return ast.iter_child_nodes(node)


def _unit(scope: str, name: str, nodes: Iterable[ast.AST]) -> Unit:
    literals, calls, names = Counter[str](), Counter[str](), set[str]()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Constant):
            literals[repr(node.value)] += 1
        elif isinstance(node, ast.Call):
            calls[last_name(node)] += 1
        elif isinstance(node, ast.Name | ast.Attribute):
            names.add(last_name(node))
        pending += _telling_parts(node)
    # These come and go with the style of assertion.
    style = {word for word in names if word.startswith("assert")} | {"self", "pytest", "raises"}
    return Unit(scope, name, False, literals, frozenset(names - style), calls)
