"""Syntax trees by tree-sitter. Importing this is slow, so do it only when a file needs it."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

from tree_sitter import Language, Node, Parser, Query, QueryCursor

__all__ = ["Node", "captures", "parse", "text", "walk"]


@cache
def _grammar(name: str) -> Language:
    package, _, dialect = name.partition(".")
    return Language(getattr(import_module(f"tree_sitter_{package}"), f"language_{dialect}".rstrip("_"))())


def parse(grammar: str, source: bytes) -> Node:
    """`grammar` is `bash`, `go`, `javascript`, `python`, `typescript.typescript` or `typescript.tsx`."""
    return Parser(_grammar(grammar)).parse(source).root_node


@cache
def _query(grammar: str, files: tuple[Path, ...]) -> Query:
    return Query(_grammar(grammar), "".join(file.read_text("utf-8") for file in files))


def captures(grammar: str, queries: tuple[Path, ...], root: Node) -> dict[str, list[Node]]:
    return QueryCursor(_query(grammar, queries)).captures(root)


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def walk(root: Node) -> Iterator[Node]:
    """`root` and every node below it, in the order of the source, however deep they nest."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)
