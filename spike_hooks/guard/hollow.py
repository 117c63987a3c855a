"""New Python functions, kept by name but emptied. A test that still passes does not test them."""

import ast
import io
import tokenize
from collections.abc import Callable, Iterator
from importlib.util import decode_source
from typing import NamedTuple

from spike_hooks.git.repo import Entry
from spike_hooks.git.trees import overlay, write_blob
from spike_hooks.guard.split import SplitPatch
from spike_hooks.languages.depth import has_docstring, parse_python

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Hollowed(NamedTuple):
    tree: str
    names: frozenset[str]  # of the functions, and of the classes, modules and files that hold them


def hollow_new_functions(
    split: SplitPatch, is_chosen: Callable[[str, int], bool] = lambda _path, _line: True
) -> Hollowed | None:
    """The patched tree with its new functions hollow, if it has any. `is_chosen` is asked where each one starts."""
    repo = split.patch.repo
    old_entries = {change.path: change.old for change in split.source}
    entries: dict[str, Entry | None] = {}
    names: set[str] = set()
    for path, old, new in split.source:
        if not new or not path.endswith(".py"):
            continue
        before = split.content(old or old_entries.get(split.patch.renames.get(path, "")))
        known = {name for name, _ in _functions(parse_python(before))}
        functions = [
            (name, node)
            for name, node in _functions(parse_python(split.content(new)))
            if name not in known and is_chosen(path, node.lineno)
        ]
        if functions:
            content = hollow(split.content(new), [node for _, node in functions])
            entries[path] = new._replace(oid=write_blob(repo, content))
            names.update(part for name, _ in functions for part in name.split("."))
            names.update([] if old else [path, *path.removesuffix(".py").split("/")])
    return Hollowed(overlay(repo, split.patch.tree, entries), frozenset(names)) if entries else None


def _functions(node: ast.AST | None, owner: str = "") -> Iterator[tuple[str, Function]]:
    """Functions and methods by their dotted names, in order. One inside another is part of that one's body."""
    for child in ast.iter_child_nodes(node) if node else ():
        if isinstance(child, Function):
            yield owner + child.name, child
        elif not isinstance(child, ast.expr):
            yield from _functions(child, f"{owner}{child.name}." if isinstance(child, ast.ClassDef) else owner)


def hollow(content: bytes, functions: list[Function]) -> bytes:
    """Only the bodies change: a test that reads the rest of the file is no reason to fail."""
    lines = decode_source(content).encode().split(b"\n")
    for function in reversed(functions):
        body = function.body[has_docstring(function) :]
        if body:
            first_line = min(node.lineno for node in (body[0], *getattr(body[0], "decorator_list", ())))
            start = lines[first_line - 1][: body[0].col_offset]
            lines[first_line - 1 : function.end_lineno] = [start + b"return None"]
    encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
    return b"\n".join(lines).decode().encode(encoding)
