"""Code that expects a name to be absent: handlers, and tests of the version or the platform."""

import ast
import re

from spike_hooks.names.python.facts import (
    EXPECTS_ERROR,
    MAY_LACK_ATTRIBUTE,
    MAY_LACK_GLOBAL,
    MAY_LACK_IMPORT,
    MAY_LACK_MODULE,
    TENTATIVE,
)
from spike_hooks.syntax.python.nodes import last_name, text_of

_OPTIONAL_IMPORT = MAY_LACK_MODULE | MAY_LACK_IMPORT
_CAUGHT = {
    "ImportError": _OPTIONAL_IMPORT,
    "ModuleNotFoundError": MAY_LACK_MODULE,
    "AttributeError": MAY_LACK_ATTRIBUTE,
    "NameError": MAY_LACK_GLOBAL,
    "UnboundLocalError": MAY_LACK_GLOBAL,
}
_CATCH_ALLS = ("Exception", "BaseException")
_EXPECTING = ("suppress", "raises", "assertRaises")
_ENVIRONMENT = re.compile(
    r"version|platform|system|implementation|^(is_?)?py_?\d|pypy|jython|win(32|dows)|(^|_)win$|linux|darwin|mac_?os"
    r"|posix|unix|osx|^hasattr$|^nt$|^find_spec$",
    re.IGNORECASE,
)


def is_named_like_class(node: ast.AST) -> bool:
    return last_name(node).lstrip("_")[:1].isupper()


def _catching(exceptions: list[ast.expr], body: list[ast.stmt]) -> int:
    names = [last_name(one) for node in exceptions for one in (node.elts if isinstance(node, ast.Tuple) else [node])]
    value = body[0].value if len(body) == 1 and isinstance(body[0], ast.Expr | ast.Assign) else None
    only_looks_up = isinstance(value, ast.Name | ast.Attribute)
    flags = 0
    for name in names or ["BaseException"]:
        flags |= _CAUGHT.get(name, 0)
        # A catch-all around real work hides a dangling name; it does not expect one.
        if name in _CATCH_ALLS:
            flags |= _OPTIONAL_IMPORT | (MAY_LACK_ATTRIBUTE | MAY_LACK_GLOBAL if only_looks_up else 0)
    return flags


def _gives_up(handler: ast.ExceptHandler) -> bool:
    last = handler.body[-1]
    if isinstance(last, ast.Expr):
        return last_name(last.value) == "exit"
    has_way_out = any(isinstance(statement, ast.If | ast.Try) for statement in handler.body)
    return isinstance(last, ast.Raise) and not has_way_out and "skip" not in last_name(last.exc).lower()


def try_flags(node: ast.Try | ast.TryStar) -> int:
    flags = 0
    for handler in node.handlers:
        caught = _catching([handler.type] if handler.type else [], node.body)
        if not _gives_up(handler):
            flags |= caught
        elif caught and last_name(handler.type) in _CAUGHT:
            flags |= TENTATIVE  # it explains an absence, but does not survive one
    return flags


def with_flags(node: ast.With | ast.AsyncWith) -> int:
    flags = 0
    for item in node.items:
        call = item.context_expr
        if isinstance(call, ast.Call) and call.args and last_name(call).startswith(_EXPECTING):
            flags |= _catching(call.args if last_name(call) == "suppress" else call.args[:1], node.body)
            flags |= EXPECTS_ERROR
    return flags


def depends_on_environment(test: ast.expr) -> bool:
    """Whether a condition looks like a test of the Python version or the platform."""
    pending = [test]
    while pending:
        node = pending.pop()
        if _ENVIRONMENT.search(last_name(node) or text_of(node) or ""):
            return True
        if isinstance(node, ast.Name) and node.id.startswith(("HAS_", "HAVE_", "PEP_")):
            return True
        if isinstance(node, ast.BoolOp):
            pending += node.values
        elif isinstance(node, ast.Compare):
            pending += [node.left, *node.comparators]
        elif isinstance(node, ast.UnaryOp):
            pending.append(node.operand)
        elif isinstance(node, ast.Attribute | ast.Subscript):
            pending.append(node.value)
        elif isinstance(node, ast.Call):
            pending += [node.func, *node.args[:1]]
    return False


def is_main_test(test: ast.expr) -> bool:
    if not (isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Eq)):
        return False
    return {last_name(operand) or text_of(operand) for operand in (test.left, *test.comparators)} == {
        "__name__",
        "__main__",
    }
