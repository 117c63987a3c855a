"""Small questions about one node of a Python syntax tree."""

import ast


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c`, and for a call of it."""
    while isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def assigned_name(node: ast.AST) -> str:
    """`a` for `a = 1`, `a: int = 1` and `a += 1`."""
    return last_name(node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", None))


def keywords_of(call: ast.Call) -> dict[str | None, ast.expr]:
    return {keyword.arg: keyword.value for keyword in call.keywords}


def lines_of(node: ast.stmt | ast.expr | ast.arg | ast.keyword) -> range:
    first = min([node, *getattr(node, "decorator_list", ())], key=lambda one: one.lineno)
    return range(first.lineno, (node.end_lineno or node.lineno) + 1)
