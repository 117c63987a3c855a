"""Python source as syntax trees."""

import ast
import warnings

from spike_hooks.languages.roles.syntax import LARGEST_PARSED, Depth

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

warnings.filterwarnings("ignore", module="<judged>")


def parse(source: bytes | str) -> ast.Module | None:
    """None for a file that is too large, or that this Python cannot parse."""
    try:
        return ast.parse(source, "<judged>") if len(source) <= LARGEST_PARSED else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def has_docstring(node: ast.Module | Definition) -> bool:
    return ast.get_docstring(node, clean=False) is not None


def depth(path: str, old: bytes, new: bytes) -> Depth:
    before, after = parse(old), parse(new)
    if before is None or after is None:
        return "code"
    if ast.dump(before) == ast.dump(after):
        return "comments"
    for node in (*ast.walk(before), *ast.walk(after)):
        if isinstance(node, ast.Module | Definition) and has_docstring(node):
            node.body = node.body[1:]
    return "docstrings" if ast.dump(before) == ast.dump(after) else "code"
