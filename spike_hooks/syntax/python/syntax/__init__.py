"""Python source as syntax trees."""

import ast
import warnings
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import decode_source

from spike_hooks.syntax.python.syntax.test_code import only_adds_cases, role_in_tests
from spike_hooks.syntax.source import LARGEST_PARSED, Draft, Source

__all__ = ["Definition", "has_docstring", "only_adds_cases", "parse", "read", "role_in_tests", "write"]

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


@lru_cache(maxsize=16)
def read(path: str, old: bytes, new: bytes) -> tuple[Source, Source] | None:
    from spike_hooks.syntax.python.syntax.inert import follow_renames, strip_types
    from spike_hooks.syntax.python.syntax.statements import read_source

    before, after = parse(old), parse(new)
    # To Python a lone carriage return ends a line, and to git it does not.
    if before is None or after is None or b"\r" in (old + new).replace(b"\r\n", b""):
        return None
    try:
        tokens = ast.dump(before), ast.dump(after)
        strip_types(before)
        strip_types(after)
        follow_renames(before, after)
        return read_source(before, decode_source(old), tokens[0]), read_source(after, decode_source(new), tokens[1])
    except (RecursionError, ValueError):  # too deep, or a number too long to print
        return None


def write(path: str, drafts: Sequence[Draft]) -> bytes | None:
    from spike_hooks.syntax.python.syntax.statements import build

    try:
        text = ast.unparse(ast.Module(build(drafts), []))
        compile(text, "<judged>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return None
    return f"{text}\n".encode()
