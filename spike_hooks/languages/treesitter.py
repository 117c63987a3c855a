"""Syntax trees of JavaScript, TypeScript, Go and shell. Importing this is slow, so do it only when a file needs it."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

__all__ = ["Node", "parse", "same_code", "text", "walk"]


@cache
def _grammar(name: str) -> Language:
    package, _, dialect = name.partition(".")
    return Language(getattr(import_module(f"tree_sitter_{package}"), f"language_{dialect}".rstrip("_"))())


def parse(grammar: str, source: bytes) -> Node:
    """`grammar` is `bash`, `go`, `javascript`, `typescript.typescript` or `typescript.tsx`."""
    return Parser(_grammar(grammar)).parse(source).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def walk(root: Node) -> Iterator[Node]:
    """`root` and every node below it, in the order of the source, however deep they nest."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def same_code(grammar: str, old: bytes, new: bytes, directive: bytes) -> bool:
    """Whether two files differ only in white space, and in comments that do not match `directive`."""

    def outline(root: Node) -> Iterator[object]:
        for node in walk(root):
            if node.type != "comment" or re.search(directive, node.text or b""):
                is_verbatim = not node.children or node.type.endswith(("string", "jsx_element", "heredoc_body"))
                yield node.type, node.text if is_verbatim else sum(child.type != "comment" for child in node.children)

    before, after = parse(grammar, old), parse(grammar, new)
    return not before.has_error and not after.has_error and list(outline(before)) == list(outline(after))
