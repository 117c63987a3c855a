"""What Python source says about the kinds of value that it means to take."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

_Function = ast.FunctionDef | ast.AsyncFunctionDef
# For each kind: how an annotation or `isinstance` names it, and the calls that convert it.
_NAMES = {"none": r"None|NoneType|Optional", "text": r"str", "float": r"float|Real|Number"}
_CONVERSIONS = {"none": (), "text": ("int", "float", "Decimal", "Fraction"), "float": ("int", "float", "round")}
_TYPES = {"none": type(None), "text": str, "float": float}


def _parsed(source: bytes) -> ast.Module:
    with suppress(SyntaxError, ValueError, RecursionError):
        return ast.parse(source)
    return ast.Module([], [])


def _functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, _Function]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Function):
            yield prefix + child.name, child
        elif isinstance(child, ast.stmt):
            yield from _functions(child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix)


def _tested_for_truth(root: ast.AST) -> Iterator[ast.expr]:
    """The bare names and attributes, as in `if size:`, `not size` and `size or 2`."""
    for node in ast.walk(root):
        tested = node.values[:-1] if isinstance(node, ast.BoolOp) else []
        if isinstance(node, ast.If | ast.IfExp):
            tested = node.test.values if isinstance(node.test, ast.BoolOp) else [node.test]
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            tested = [node.operand]
        yield from (value for value in tested if isinstance(value, ast.Name | ast.Attribute))


def truth_tests(source: bytes) -> set[int]:
    """Their lines."""
    return {value.lineno for value in _tested_for_truth(_parsed(source))}


def parameters(source: bytes) -> dict[str, set[str]]:
    """Of each function, by its qualified name."""
    found = _functions(_parsed(source))
    return {name: {node.arg for node in ast.walk(it.args) if isinstance(node, ast.arg)} for name, it in found}


def kinds_taken(source: bytes) -> set[tuple[str, str, str]]:
    """Each function, by its qualified name, with a parameter and a kind of value that there is a sign of."""
    return {
        (name, parameter, kind)
        for name, function in _functions(_parsed(source))
        for parameter, kind in (*_declared(function.args), *_handled(function))
    }


def _kinds_named(annotation: ast.expr | None) -> list[str]:
    """Only at its top: `list[str]` takes no text."""
    text = ast.unparse(annotation) if annotation else ""
    text = re.sub(r"\b(?!Optional|Union)\w+\[.*?\]+", "", text)
    return [kind for kind, names in _NAMES.items() if re.search(rf"\b({names})\b", text)]


def _declared(arguments: ast.arguments) -> Iterator[tuple[str, str]]:
    positional = [*arguments.posonlyargs, *arguments.args]
    for each in (*positional, *arguments.kwonlyargs):
        yield from ((each.arg, kind) for kind in _kinds_named(each.annotation))
    defaults = zip(reversed(positional), reversed(arguments.defaults), strict=False)
    for each, default in (*defaults, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)):
        if isinstance(default, ast.Constant):
            yield from ((each.arg, kind) for kind in _TYPES if type(default.value) is _TYPES[kind])


def _handled(function: _Function) -> Iterator[tuple[str, str]]:
    yield from ((value.id, "none") for value in _tested_for_truth(function) if isinstance(value, ast.Name))
    for node in ast.walk(function):
        match node:
            case ast.Compare(ast.Name(name), _, [ast.Constant(None)]):
                yield name, "none"
            case ast.Call(ast.Name("isinstance"), [ast.Name(name), types]):
                yield from ((name, kind) for kind in _kinds_named(types))
            case ast.Call(ast.Name(callee) | ast.Attribute(_, callee), [ast.Name(name), *_]):
                yield from ((name, kind) for kind in _CONVERSIONS if callee in _CONVERSIONS[kind])
