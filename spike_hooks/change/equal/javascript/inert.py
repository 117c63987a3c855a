"""The text of a TypeScript file that the compiler erases."""

from collections.abc import Iterator

from spike_hooks.change.equal.nodes import Node, with_commas
from spike_hooks.change.equal.parsed import Inert

_TYPES = {
    *("type_annotation", "type_predicate_annotation", "asserts_annotation", "type_parameters", "type_arguments"),
    *("interface_declaration", "type_alias_declaration", "function_signature", "ambient_declaration"),
    *("abstract_method_signature", "method_signature", "index_signature", "implements_clause", "override_modifier"),
}
_MARKED_AS_TYPE = ("import_statement", "export_statement", "import_specifier", "export_specifier")
_MEMBERS = ("public_field_definition", "method_definition", "optional_parameter")


def find_inert(root: Node) -> Iterator[Inert]:
    nodes = list(root.walk())
    # The compiler can hand the types of a class to its decorators.
    decorated = [
        it for it in nodes if "class" in it.type and any(n.type == "decorator" for n in _with_export(it).walk())
    ]
    for node in nodes:
        if not any(owner.holds(node) for owner in decorated):
            yield from (Inert(start, end) for start, end in _erased(node))


def _with_export(node: Node) -> Node:
    return node.parent if node.parent.type == "export_statement" else node


def _erased(node: Node) -> list[tuple[int, int]]:
    if node.type == "ambient_declaration" and any(
        it.type == "enum_declaration" and it.has("const") for it in node.walk()
    ):
        return []  # The compiler writes its values into the code that uses them.
    if node.type in _TYPES or (node.type == "public_field_definition" and node.has("declare", "abstract")):
        return [_with_export(node).range]
    if node.type in _MARKED_AS_TYPE and node.has("type"):
        return with_commas([node]) if node.type.endswith("specifier") else [node.range]
    if node.type in ("as_expression", "satisfies_expression", "non_null_expression"):
        return [(node.children[1].start, node.end)]
    if node.type in ("accessibility_modifier", "readonly", "?", "!") and node.parent.type in _MEMBERS:
        # On a parameter, a modifier makes a field.
        return [node.range] if node.type == "?" or node.parent.type != "optional_parameter" else []
    return []
