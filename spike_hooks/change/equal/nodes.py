"""Syntax trees without comments, in which a node knows its parent and its field."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping

from tree_sitter import TreeCursor

from spike_hooks.syntax import treesitter

Range = tuple[int, int]

_MARKS = (",", ";", "(", ")", "'", '"', "string_end")


class Node:
    __slots__ = ("_content", "children", "end", "field", "is_named", "parent", "start", "type")

    def __init__(self, cursor: TreeCursor, node: treesitter.Node, parent: "Node | None", content: bytes) -> None:
        self.type, self.is_named, self.field = node.type, node.is_named, cursor.field_name
        self.start, self.end = node.byte_range
        self.parent: Node = parent or self  # the root is its own
        self.children: list[Node] = []
        self._content = content
        has_more = has_children = cursor.goto_first_child()
        while has_more:
            if (child := cursor.node) and not child.is_extra:
                self.children.append(Node(cursor, child, self, content))
            has_more = cursor.goto_next_sibling()
        if has_children:
            cursor.goto_parent()

    @property
    def source(self) -> bytes:
        return self._content[self.start : self.end]

    @property
    def text(self) -> str:
        return self.source.decode(errors="replace")

    @property
    def range(self) -> Range:
        return self.start, self.end

    @property
    def named(self) -> list["Node"]:
        return [child for child in self.children if child.is_named]

    @property
    def place(self) -> str:
        """Its parent's type and its field there, as in `call.function`."""
        return f"{self.parent.type}.{self.field or ''}"

    @property
    def indent(self) -> bytes:
        """What precedes it on its line."""
        return self._content[self._content.rfind(b"\n", 0, self.start) + 1 : self.start].removeprefix(b"\xef\xbb\xbf")

    def get(self, *fields: str) -> "Node | None":
        return next((child for child in self.children if child.field in fields), None)

    def has(self, *types: str) -> bool:
        return any(child.type in types for child in self.children)

    def holds(self, other: "Node") -> bool:
        return self.start <= other.start and other.end <= self.end

    def ancestors(self) -> Iterator["Node"]:
        """It and the nodes around it, up to but without the root."""
        node = self
        while node.parent is not node:
            yield node
            node = node.parent

    def walk(self, skip: Callable[["Node"], bool] | None = None) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            if not (skip and skip(node)):
                yield node
                pending += reversed(node.children)

    def key(self, substitutes: Mapping["Node", "Node"] | None = None) -> str:
        """The same for two expressions that differ only in layout, quotes and redundant parentheses."""
        if substitutes and self in substitutes:
            return substitutes[self].key()
        if self.type == "parenthesized_expression" and len(self.named) == 1:
            return self.named[0].key(substitutes)
        if self.type == "string_start":
            return self.text.rstrip("'\"")
        if not self.children or self.type in ("string_content", "format_specifier", "jsx_element"):
            return repr(self.source)
        is_marked = self.type in ("subscript", "array")  # `a[1,]` is not `a[1]`, and `[,a]` is not `[a]`
        inner = (child.key(substitutes) for child in self.children if is_marked or child.type not in _MARKS)
        return f"{self.type}({' '.join(inner)})"


def parse(grammar: str, content: bytes) -> Node | None:
    root = treesitter.parse(grammar, content)
    # None of what is made here is garbage, and looking for some would double the time.
    gc.disable()
    try:
        return None if root.has_error else Node(root.walk(), root, None, content)
    except RecursionError:
        return None
    finally:
        gc.enable()


def with_commas(items: Iterable[Node]) -> list[Range]:
    """What to take out of their lists so that these items go, and no comma is left over."""
    gone = set(items)
    ranges = [item.range for item in gone]
    for siblings in (parent.children for parent in {item.parent for item in gone}):
        commas = [index for index, node in enumerate(siblings) if node.type == ","]
        last_kept = max((index for index, node in enumerate(siblings) if node.is_named and node not in gone), default=0)
        ranges += [siblings[index].range for index in commas if siblings[index - 1] in gone or index > last_kept]
    return ranges
