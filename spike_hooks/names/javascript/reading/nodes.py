"""Finding things in the syntax tree of a JavaScript or TypeScript file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spike_hooks.syntax.treesitter import Node, text

FUNCTIONS = (
    *("arrow_function", "function_expression", "function_declaration", "method_definition"),
    *("generator_function", "generator_function_declaration"),
)
_VARIABLES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
# Nodes that declare whatever their children do.
_GROUPS = (
    *("lexical_declaration", "variable_declaration", "object_pattern", "array_pattern", "rest_pattern"),
    *("import_statement", "import_clause", "named_imports", "namespace_import"),
)
# The child that holds the declared name, where it is not called `name`.
_DECLARED_FIELD = {
    "export_statement": "declaration",
    "pair_pattern": "value",
    "assignment_pattern": "left",
    "object_assignment_pattern": "left",
}


class ParsedFile(NamedTuple):
    source: bytes
    root: Node

    def words(self, pattern: str, within: Node | None = None) -> Iterator[Node]:
        """The tokens that are one of these words. Searching the bytes first spares a walk over every node."""
        scope = within or self.root
        for match in re.compile(pattern.encode()).finditer(self.source, scope.start_byte, scope.end_byte):
            node = self.root.descendant_for_byte_range(*match.span())
            if node and node.byte_range == match.span():
                yield node.parent if node.parent and node.parent.type == "import" else node

    def variables(self, name: str, within: Node | None = None) -> list[Node]:
        """Each mention of a variable of this name, whichever scope it belongs to."""
        return [node for node in self.words(re.escape(name), within) if node.type in _VARIABLES]


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def ancestors(node: Node) -> Iterator[Node]:
    """The nearest first."""
    while node.parent:
        node = node.parent
        yield node


def parent_of(node: Node) -> Node:
    """The root is its own parent."""
    return node.parent or node


def line_of(node: Node) -> int:
    return node.start_point.row + 1


def literal(node: Node | None) -> str | None:
    """The value of a string that has no escape and no substitution."""
    is_plain = node and [child.type for child in node.named_children] == ["string_fragment"]
    return text(node)[1:-1] if is_plain else None


def key_name(node: Node | None) -> str | None:
    """The name of a property or an export, quoted or not; None if it is computed."""
    return text(node) if node and node.type.endswith(("identifier", "number", "default")) else literal(node)


def declared_names(node: Node | None) -> list[str]:
    """The names that a statement or a pattern brings into its scope."""
    if node is None:
        return []
    if node.type in (*_VARIABLES, "type_identifier"):
        return [text(node)]
    if node.type in _GROUPS:
        return [name for child in children(node) for name in declared_names(child)]
    if node.type in ("ambient_declaration", "import_alias", "import_require_clause", "nested_identifier"):
        return declared_names(next(iter(children(node)), None))
    if node.type == "expression_statement":
        return [name for child in children(node) if child.type == "internal_module" for name in declared_names(child)]
    return declared_names(field(node, "alias") or field(node, _DECLARED_FIELD.get(node.type, "name")))
