"""Python source as syntax trees."""

import ast
import warnings

from spike_hooks.syntax.source import LARGEST_PARSED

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
