"""Reading source closely enough to tell code from comments."""

import ast
import re
import tomllib
import warnings
from typing import Literal

from spike_hooks.languages.tokens import scan

Depth = Literal["comments", "docstrings", "code"]
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_SLASH_COMMENTS = r".*\.([cm]?[jt]sx?|go)"
_HASH_COMMENTS = r"(.*/)?(.*\.(sh|bash|ya?ml|cfg|ini|mk)|Makefile|Dockerfile|.*requirements[^/]*\.(txt|in))"
_DIRECTIVE = r"//(go:|export |line | ?\+build)|/// ?<|.*(@jsx|@ts-|@vite-|webpack[A-Z]|@__PURE__|#__PURE__)"
_TEXT_BLOCK = r"<<|[:-] +[|>][-+]?\s*\n|^define |\\\n"

warnings.filterwarnings("ignore", module="<judged>")


def parse_python(content: bytes) -> ast.Module | None:
    try:
        return ast.parse(content, "<judged>")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def has_docstring(node: ast.Module | Definition) -> bool:
    return ast.get_docstring(node, clean=False) is not None


def depth_of_change(path: str, old: bytes, new: bytes) -> Depth:
    """How far the difference between two versions of a file goes. In doubt it is code."""
    if _shebang(old) != _shebang(new):
        return "code"
    try:
        if path.endswith((".py", ".pyi")) or b"python" in _shebang(old):
            return _python_depth(parse_python(old), parse_python(new))
        language = "script.sh" if _shebang(old).endswith(b"sh") else path
        same = _essence(language, old.decode("utf-8-sig")) == _essence(language, new.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return "code"
    return "comments" if same and old.removeprefix(b"\xef\xbb\xbf") != new.removeprefix(b"\xef\xbb\xbf") else "code"


def _shebang(content: bytes) -> bytes:
    return content.partition(b"\n")[0] if content.startswith(b"#!") else b""


def _python_depth(old: ast.Module | None, new: ast.Module | None) -> Depth:
    if old is None or new is None:
        return "code"
    if ast.dump(old) == ast.dump(new):
        return "comments"
    for node in (*ast.walk(old), *ast.walk(new)):
        if isinstance(node, ast.Module | Definition) and has_docstring(node):
            node.body = node.body[1:]
    return "docstrings" if ast.dump(old) == ast.dump(new) else "code"


def _essence(path: str, text: str) -> object:
    if path.endswith(".toml"):
        return repr(tomllib.loads(text))
    # cgo compiles its comments, and in markup `http://` looks like the start of one.
    if re.fullmatch(_SLASH_COMMENTS, path) and 'import "C"' not in text:
        return _tokens(text, go=path.endswith(".go"))
    if re.fullmatch(_HASH_COMMENTS, path) and not re.search(_TEXT_BLOCK, text, re.MULTILINE):
        return [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")]
    return text


def _tokens(text: str, go: bool) -> list[str]:
    kept = []
    line = 0
    for token in scan(text, go=go):
        if token.kind == "comment" and not re.match(_DIRECTIVE, token.text) and f":{token.text}" not in text:
            continue
        # A line break can end a statement.
        kept.append(token.text if token.line == line else f"\n{token.text}")
        line = token.line + token.text.count("\n")
    return kept
