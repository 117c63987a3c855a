"""The assertions of a Python function, in one form for pytest and unittest."""

import ast
import re
from collections.abc import Iterable, Iterator

from spike_hooks.syntax.python.nodes import last_name
from spike_hooks.syntax.tests import Check, Strength

_CHECKING_CALL = re.compile(r"_?assert\w*|fail\w*|raises|warns|deprecated_call")
_COMPARISONS: dict[str, type[ast.cmpop]] = {
    **dict.fromkeys(("Equal", "Equals", "ListEqual", "DictEqual", "SetEqual", "TupleEqual"), ast.Eq),
    "NotEqual": ast.NotEq,
    "Is": ast.Is,
    "IsNot": ast.IsNot,
    "In": ast.In,
    "NotIn": ast.NotIn,
    "Greater": ast.Gt,
    "GreaterEqual": ast.GtE,
    "Less": ast.Lt,
    "LessEqual": ast.LtE,
    "IsNone": ast.Is,
    "IsNotNone": ast.IsNot,
}
_CATCH_ALLS = {"AssertionError", "Exception", "BaseException"}
_EMPTY_VALUES = ("True", "False", "None", "0", "[]", "{}", "()", "''")


def is_literal(node: ast.AST) -> bool:
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def checks_in(nodes: Iterable[ast.AST], *, can_fail: bool = True) -> Iterator[Check]:
    for node in nodes:
        for check in _own_checks(node):
            yield check if can_fail else check._replace(strength="vacuous")
        if isinstance(node, ast.Assert):
            continue
        muted = _muted_statements(node)
        yield from checks_in(muted, can_fail=False)
        children = (child for child in ast.iter_child_nodes(node) if not muted or child not in muted)
        yield from checks_in(children, can_fail=can_fail)


def _own_checks(node: ast.AST) -> Iterator[Check]:
    if isinstance(node, ast.Assert):
        yield from _conjuncts(node.test)
    elif isinstance(node, ast.Raise) and last_name(node.exc) == "AssertionError":
        yield Check("fail")
    elif isinstance(node, ast.Call) and _CHECKING_CALL.fullmatch(name := last_name(node)):
        if condition := _as_condition(name.removeprefix("assert"), node.args):
            yield from _conjuncts(condition)
        elif name == "fail":
            yield Check("fail")
        elif name.endswith(("raises", "Raises", "RaisesRegex")) and node.args:
            patterns = node.args[1:2] if "Regex" in name else [key.value for key in node.keywords if key.arg == "match"]
            is_catch_all = last_name(node.args[0]) in _CATCH_ALLS and not patterns
            yield Check(f"raises({ast.unparse(node.args[0])})", "loose" if is_catch_all else "exact")
            yield from (Check(f"match={ast.unparse(pattern)}") for pattern in patterns)
        else:
            yield Check(ast.unparse(node))


def _as_condition(method: str, arguments: list[ast.expr]) -> ast.expr | None:
    """What a unittest method asserts, as an expression."""
    if not arguments:
        return None
    if method in ("True", "False"):
        return arguments[0] if method == "True" else ast.UnaryOp(ast.Not(), arguments[0])
    if method == "IsInstance":
        return ast.Call(ast.Name("isinstance"), arguments[:2], [])
    others: list[ast.expr] = [ast.Constant(None)] if method.endswith("None") else arguments[1:2]
    return ast.Compare(arguments[0], [_COMPARISONS[method]()], others) if method in _COMPARISONS and others else None


def _conjuncts(condition: ast.expr) -> Iterator[Check]:
    if isinstance(condition, ast.BoolOp) and isinstance(condition.op, ast.And):
        for part in condition.values:
            yield from _conjuncts(part)
    elif isinstance(condition, ast.Constant) and not condition.value:
        yield Check("fail")
    else:
        yield Check(ast.unparse(condition), _strength(condition))


def _strength(condition: ast.expr) -> Strength:
    if is_literal(condition) or (isinstance(condition, ast.Tuple) and condition.elts):
        return "vacuous"
    if isinstance(condition, ast.BoolOp):
        return "vacuous" if any(_strength(part) == "vacuous" for part in condition.values) else "plain"
    if isinstance(condition, ast.Compare):
        return _comparison_strength(condition)
    is_vague = isinstance(condition, ast.Name) or last_name(condition) in ("isinstance", "callable", "hasattr")
    return "loose" if is_vague else "plain"


def _comparison_strength(comparison: ast.Compare) -> Strength:
    left, operator, right = ast.unparse(comparison.left), comparison.ops[0], ast.unparse(comparison.comparators[0])
    if isinstance(operator, ast.Eq | ast.Is):
        return "vacuous" if left == right else "plain" if right == "True" else "exact"
    if isinstance(operator, ast.GtE) and right == "0" and left.startswith("len("):
        return "vacuous"
    return "loose" if right in _EMPTY_VALUES else "plain"


def _muted_statements(node: ast.AST) -> list[ast.stmt]:
    """The statements below `node` that never run, or whose failure it swallows."""
    if isinstance(node, ast.Try) and any(map(_swallows, node.handlers)):
        return node.body
    if isinstance(node, ast.With):
        contexts = [item.context_expr for item in node.items]
        return node.body if any(last_name(call) == "suppress" and _catches_all(call) for call in contexts) else []
    if isinstance(node, ast.If | ast.While) and isinstance(node.test, ast.Constant):
        return node.orelse if node.test.value else node.body
    if isinstance(node, ast.For) and getattr(node.iter, "elts", None) == []:
        return node.body
    return []


def _catches_all(node: ast.expr | None) -> bool:
    return node is None or any(last_name(part) in _CATCH_ALLS for part in ast.walk(node))


def _swallows(handler: ast.ExceptHandler) -> bool:
    raises = any(isinstance(part, ast.Raise) for part in ast.walk(handler))
    return _catches_all(handler.type) and not raises and not any(checks_in(handler.body))
