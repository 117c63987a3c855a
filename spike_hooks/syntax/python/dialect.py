"""Python, as far as its query file cannot say."""

import ast
import re
from contextlib import suppress
from pathlib import Path

from spike_hooks.syntax.python.parsing import parse
from spike_hooks.syntax.python.test_code import only_adds_cases, role_in_tests
from spike_hooks.syntax.terms import Dialect, Range
from spike_hooks.syntax.treesitter import Node
from spike_hooks.syntax.units import items

__all__ = ["dialect_of", "only_adds_cases", "role_in_tests"]

_SILENCER = (
    r"(?i)\b(noqa|nosec|nosemgrep|nosonar|no ?cov(er)?\b|pragma\b|(type|ty|pyright|pyrefly|zuban): ?ignore|pyre-"
    r"|(mypy|pyright|pytype|pylint|ruff|flake8|fmt|isort|yapf|codespell|lgtm|codeql)(:|\[)|coverage: ?ignore|skipcq)"
)


def _hollow(function: Node) -> tuple[Range, bytes] | None:
    """The docstring stays: a test that reads it is no reason to fail."""
    body = items(function.child_by_field_name("body"))
    body = body[bool(body) and [child.type for child in body[0].children] == ["string"] :]
    return ((body[0].start_byte, body[-1].end_byte), b"return None") if body else None


def _literal(text: str) -> str:
    if "\\" not in text and (plain := re.fullmatch(r"""(["'])([^"']*)\1""", text)):
        return repr(plain[2])
    module = parse(f"({text})")
    return ast.unparse(module) if module else text


def _is_logger(name: str, content: bytes) -> bool:
    made = rb"(?m)^\s*%s(: [\w.]+)? = (logging\.)?getLogger\(" % re.escape(name.encode(errors="replace"))
    return name == "logging" or bool(re.search(made, content))


def _is_valid(content: bytes) -> bool:
    with suppress(SyntaxError, ValueError, RecursionError):
        return bool(compile(content, "<judged>", "exec", dont_inherit=True))
    return False


_DIALECT = Dialect(
    "python",
    (Path(__file__).with_name("tags.scm"),),
    directive=r"^#(!/| ///| cython:|.*\bcoding[:=]\s*(utf|latin|iso|cp|ascii|euc|shift|gb|big|koi|unicode|raw))",
    silencer=_SILENCER,
    hollow=_hollow,
    literal=_literal,
    is_logger=_is_logger,
    is_valid=_is_valid,
    same_types=(
        ("expression_list", "tuple"),
        ("pattern_list", "tuple_pattern"),
        ("typed_default_parameter", "default_parameter"),
        *((f"{kind}_definition", "definition") for kind in ("decorated", "function", "class")),
    ),
    is_indented=True,
    true=b"True",
    false=b"False",
    nothing=b"None",
)


def dialect_of(path: str, content: bytes) -> Dialect:
    return _DIALECT
