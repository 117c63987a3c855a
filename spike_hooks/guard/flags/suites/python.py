"""A pytest or unittest module as units."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from spike_hooks.guard.flags.edits import parse_python
from spike_hooks.guard.flags.suites.python_checks import checks_in, checks_of, is_literal, last_name
from spike_hooks.guard.flags.suites.units import ALWAYS, WHOLE_MODULE, Row, Unit

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_SKIPPING_CALLS = ("skip", "xfail", "skipTest", "SkipTest", "importorskip")
_CONDITIONAL_MARKS = ("skipif", "skipIf", "skipUnless", "xfail")
# Marks that are defined in another module, and so known by name alone.
_SKIPPING_MARK = re.compile(r"(?i)skip.*|xfail.*|expectedFailure|(requires?|needs)_.*|.*_only")
_SET_UP = re.compile(r"(async)?set_?up(_?(class|module|method|function))?", re.IGNORECASE)


def read_python(text: str, other_version: str) -> list[Unit] | None:
    """The bodies of tests that `other_version` holds unchanged are not read, which saves most of the time."""
    module = parse_python(text)
    if module is None:
        return None
    try:
        others = _sources(other_version)
        unchanged = {name for name, source in _sources(text).items() if others.get(name) == source}
        return list(_Reader(module, unchanged).units(module.body, "", (), is_collected=True))
    except (RecursionError, ValueError):  # too deep, or a number too long to print
        return None


def _sources(text: str) -> dict[str, list[str]]:
    """The lines of the tests of each name."""
    module, lines = parse_python(text), text.split("\n")
    sources: dict[str, list[str]] = {}
    bodies = [module.body] if module else []
    for body in bodies:  # grows as classes are found
        for node, _ in _definitions(body):
            if isinstance(node, ast.ClassDef):
                bodies.append(node.body)
            elif node.name.startswith("test"):
                start = min(part.lineno for part in (node, *node.decorator_list))
                sources.setdefault(node.name, []).extend(lines[start - 1 : node.end_lineno])
    return sources


class _Reader:
    def __init__(self, module: ast.Module, unchanged: set[str]) -> None:
        self._unchanged = unchanged
        self._constants = dict(_assignments(module.body))
        classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
        self._bases = {last_name(base) for node in classes for base in node.bases}

    def units(self, body: list[ast.stmt], scope: str, skips: tuple[str, ...], is_collected: bool) -> Iterator[Unit]:
        skips += tuple(self._scope_skips(body))
        if not scope:
            yield _unit("", WHOLE_MODULE, [])._replace(skips=skips)
        for name, value in _assignments(body):
            yield _unit(scope, name, [value])
        opted_out = {ast.unparse(node).removesuffix(".__test__ = False") for node in body if _sets_attribute(node)}
        # A later definition replaces an earlier one of the same name.
        for node, conditions in {node.name: (node, found) for node, found in _definitions(body)}.values():
            own_skips = (ALWAYS,) if node.name in opted_out else (*conditions, *self._marks(node.decorator_list))
            if isinstance(node, ast.ClassDef):
                inner = f"{scope} > {node.name}" if scope else node.name
                yield from self.units(node.body, inner, skips + own_skips, is_collected and self._is_suite(node))
            else:
                is_test = is_collected and node.name.startswith("test") and not _is_fixture(node)
                yield self._function(node, scope, is_test, skips + own_skips if is_test else ())

    def _is_suite(self, node: ast.ClassDef) -> bool:
        has_base = any(last_name(base) != "object" for base in node.bases)
        is_shared = node.name in self._bases or bool(re.search("Mixin|Base", node.name))
        return has_base or is_shared or node.name.startswith("Test")

    def _function(self, node: _Function, scope: str, is_test: bool, skips: tuple[str, ...]) -> Unit:
        tables = [table for decorator in node.decorator_list for table in _tables(decorator)]
        body = [] if node.name in self._unchanged and not tables else node.body
        unit = _unit(scope, node.name, [*tables, *body])
        tables += [loop.iter for loop in node.body if isinstance(loop, ast.For) and any(checks_in(loop.body))]
        constants = self._constants | dict(_assignments(node.body)) if tables else {}
        fixtures = {argument.arg for argument in node.args.args}
        return unit._replace(
            is_test=is_test,
            names=unit.names | fixtures,
            checks=tuple(checks_of(body, unit.names)),
            skips=(*skips, *_skips_in(body, returns=is_test)),
            rows=tuple(self._row(row) for table in tables for row in _elements(table, constants)),
        )

    def _row(self, node: ast.expr) -> Row:
        marks = []
        if isinstance(node, ast.Call) and last_name(node) == "param":
            marks = [keyword.value for keyword in node.keywords if keyword.arg == "marks"]
            node = node.args[0] if len(node.args) == 1 else ast.Tuple(node.args)
        return Row(ast.unparse(node), tuple(_unit("", "", [node]).literals.elements()), any(self._marks(marks)))

    def _scope_skips(self, body: list[ast.stmt]) -> Iterator[str]:
        """What switches off every test of a module or class."""
        assigned = dict(_assignments(body))
        if "pytestmark" in assigned:
            yield from self._marks([assigned["pytestmark"]])
        if getattr(assigned.get("__test__"), "value", True) is False:
            yield ALWAYS
        yield from _skips_in(body, returns=False)
        for node in body:
            if isinstance(node, _Function) and (_SET_UP.fullmatch(node.name) or _is_fixture(node, "autouse=True")):
                yield from _skips_in(node.body, returns=False)

    def _marks(self, marks: Iterable[ast.expr]) -> Iterator[str]:
        for written in marks:
            mark = self._constants.get(written.id, written) if isinstance(written, ast.Name) else written
            name = last_name(mark)
            if isinstance(mark, ast.List | ast.Tuple):
                yield from self._marks(mark.elts)
            elif name in _CONDITIONAL_MARKS and (condition := _condition(mark)):
                yield from _alternatives(ast.UnaryOp(ast.Not(), condition) if name == "skipUnless" else condition)
            elif _SKIPPING_MARK.fullmatch(name):
                yield ALWAYS if name in ("skip", "xfail", "expectedFailure") else name


def _assignments(body: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Name):
                yield target.id, node.value


def _sets_attribute(node: ast.stmt) -> bool:
    return isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Attribute)


def _definitions(
    body: Iterable[ast.AST], conditions: tuple[str, ...] = ()
) -> Iterator[tuple[_Function | ast.ClassDef, tuple[str, ...]]]:
    for node in body:
        if isinstance(node, _Function | ast.ClassDef):
            yield node, conditions
        elif isinstance(node, ast.If):
            yield from _definitions(node.orelse, (*conditions, *_alternatives(node.test)))
            yield from _definitions(node.body, (*conditions, *_alternatives(ast.UnaryOp(ast.Not(), node.test))))
        elif isinstance(node, ast.Try | ast.With):
            yield from _definitions(ast.iter_child_nodes(node), conditions)


def _is_fixture(node: _Function, option: str = "") -> bool:
    return any(last_name(mark) == "fixture" and option in ast.unparse(mark) for mark in node.decorator_list)


def _condition(mark: ast.expr) -> ast.expr | None:
    if not isinstance(mark, ast.Call):
        return None
    return next(iter([*mark.args, *(key.value for key in mark.keywords if key.arg == "condition")]), None)


def _alternatives(condition: ast.expr) -> Iterator[str]:
    """Each reason for which a condition skips, so that a new `or` shows and a reworded reason does not."""
    if isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.Or):
        for part in condition.values:
            yield from _alternatives(part)
    elif ast.unparse(condition) not in ("False", "not True"):
        is_constant = is_literal(condition) and not isinstance(getattr(condition, "value", None), str)
        yield ALWAYS if is_constant else ast.unparse(condition)


def _skips_in(body: list[ast.stmt], returns: bool, reasons: tuple[str, ...] = (ALWAYS,)) -> Iterator[str]:
    """Calls that skip; with `returns`, also a return that comes before an assertion."""
    for position, node in enumerate(body):
        action = getattr(node, "value", None) or getattr(node, "exc", None)
        is_call = isinstance(action, ast.Call) or isinstance(node, ast.Raise)
        if is_call and last_name(action) in _SKIPPING_CALLS and _is_runners(action):
            yield from ("importorskip",) if last_name(action) == "importorskip" else reasons
        elif returns and _only_returns(node) and any(checks_in(body[position + 1 :])):
            yield from _alternatives(node.test) if isinstance(node, ast.If) else reasons
        elif isinstance(node, ast.If):
            yield from _skips_in(node.body, returns, tuple(_alternatives(node.test)))
            yield from _skips_in(node.orelse, returns, ("else",))
        elif isinstance(node, ast.Try | ast.With | ast.AsyncWith | ast.For):
            yield from _skips_in(node.body, returns, reasons)
            for handler in getattr(node, "handlers", ()):
                yield from _skips_in(handler.body, returns, ("except",))


def _is_runners(call: ast.AST | None) -> bool:
    """`pytest.skip()` and `skip()`, as opposed to `reader.skip()` and `pytest.mark.skip()`."""
    owner = getattr(getattr(call, "func", None), "value", None)
    return last_name(call) not in ("skip", "xfail") or last_name(owner) in ("", "pytest")


def _only_returns(node: ast.stmt) -> bool:
    if isinstance(node, ast.If):
        return isinstance(node.body[-1], ast.Return) and not any(checks_in(node.body))
    return isinstance(node, ast.Return)


def _tables(decorator: ast.expr) -> list[ast.expr]:
    if not isinstance(decorator, ast.Call):
        return []
    positional = {"parametrize": decorator.args[1:2], "expand": decorator.args[:1]}.get(last_name(decorator), [])
    return [*positional, *(key.value for key in decorator.keywords if key.arg in ("argvalues", "params"))]


def _elements(table: ast.expr, constants: dict[str, ast.expr]) -> list[ast.expr]:
    if isinstance(table, ast.Name):
        table = constants.get(table.id, table)
    return table.elts if isinstance(table, ast.List | ast.Tuple | ast.Set) else []


def _unit(scope: str, name: str, nodes: Iterable[ast.AST]) -> Unit:
    literals, calls, names = Counter[str](), Counter[str](), set[str]()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Constant):
            literals[repr(node.value)] += 1
        elif isinstance(node, ast.Assert):
            pending.append(node.test)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            if isinstance(node, ast.Call):
                calls[last_name(node)] += 1
            elif isinstance(node, ast.Name | ast.Attribute):
                names.add(last_name(node))
            pending += ast.iter_child_nodes(node)
    # These come and go with the style of assertion.
    style = {word for word in names if word.startswith("assert")} | {"self", "pytest", "raises"}
    return Unit(scope, name, False, literals, frozenset(names - style), calls)
