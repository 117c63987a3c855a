"""What other files can see of a TypeScript file, to tell whether a change can break them."""

from collections.abc import Iterator

from spike_hooks.names.javascript.facts import is_declaration, is_typescript
from spike_hooks.names.javascript.reading.nodes import FUNCTIONS, children, declared_names, field
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.treesitter import Node, parse, text

# One more member in any of these takes nothing away.
_LISTS = ("class_body", "interface_body", "object_type", "enum_body", "object", "export_clause", "named_imports")


def only_adds(path: str, old: bytes, new: bytes, is_global: bool) -> bool:
    """Whether all that other files could see of the old version is the same in the new one."""
    # In JavaScript, comments and assignments declare types too.
    if not is_typescript(path):
        return False
    before, after = (parse(grammar_of(path), source) for source in (old, new))
    shows_all = is_global or is_declaration(path)
    try:
        return _interface(before, shows_all) <= _interface(after, shows_all)
    except RecursionError:
        return False


def _interface(root: Node, shows_all: bool) -> set[str]:
    statements = children(root)
    shown = [
        node
        for node in statements
        if node.type in ("export_statement", "ambient_declaration")
        or node.has_error
        or (shows_all and node.type != "expression_statement")
        or (shows_all and declared_names(node))
    ]
    references = {text(node) for node in root.children if node.type == "comment" and text(node).startswith("///")}
    return references | _Outline().with_declarations(shown, statements)


class _Outline:
    """Code without what cannot change a type, as a set of lines: one for each statement and for each member."""

    def __init__(self) -> None:
        self._mentioned: set[str] = set()

    def with_declarations(self, shown: list[Node], statements: list[Node]) -> set[str]:
        """The lines of some nodes, and of each of the statements that declares a name that they rely on."""
        lines: set[str] = set()
        left = {node: {*declared_names(node), *_extended(node)} for node in statements if node not in shown}
        while shown:
            lines.update(*map(self._lines, shown))
            shown = [node for node, names in left.items() if names & self._mentioned]
            left = {node: names for node, names in left.items() if node not in shown}
        return lines

    def _lines(self, node: Node) -> set[str]:
        tokens: list[str] = []
        members: set[str] = set()
        self._visit(node, tokens, members)
        head = str(hash(tuple(tokens)))
        return {head, *(f"{head} {member}" for member in members)}

    def _visit(self, node: Node, tokens: list[str], members: set[str]) -> None:
        if node.type == "ERROR" or (node.has_error and node.type in FUNCTIONS):
            tokens.append(text(node))  # what looks like a body there may be the rest of the file
        elif node.type in _LISTS:
            tokens.append("{}")
            members.update(f"{len(tokens)} {line}" for member in children(node) for line in self._lines(member))
        elif node.type == "statement_block" and node.parent and node.parent.type in FUNCTIONS:
            inside = list(_own_nodes(node))
            results = [each for each in inside if each.type in ("return_statement", "yield_expression")]
            declarations = [each for each in inside if each.type.endswith("_declaration")]
            # One more `return` widens the result, so the body counts as a whole.
            tokens += sorted(self.with_declarations(results, declarations))
        elif node.type == "string" or not node.children:
            tokens.append(text(node))
            self._mentioned.add(text(node))
        elif node.type != "template_string":
            for child in _typed_parts(node):
                self._visit(child, tokens, members)


def _typed_parts(node: Node) -> list[Node]:
    """The children that decide a node's type. Where the type is written out, the code that it describes does not."""
    hidden = None
    if node.type in FUNCTIONS and field(node, "return_type"):
        hidden = field(node, "body")
    elif node.type in ("variable_declarator", "public_field_definition") and field(node, "type"):
        hidden = field(node, "value")
    elif node.type == "as_expression" and node.children[-1].type != "const":
        hidden = node.children[0]
    return [child for child in node.children if child != hidden and child.type not in ("comment", ";", ",")]


def _own_nodes(block: Node) -> Iterator[Node]:
    """The nodes of a function's body, without the insides of the functions in it."""
    for child in block.named_children:
        yield child
        if child.type not in FUNCTIONS:
            yield from _own_nodes(child)


def _extended(statement: Node) -> list[str]:
    """`parse.strict = ...` adds a member to the function `parse`."""
    assignment = next(iter(children(statement)), None) if statement.type == "expression_statement" else None
    return [text(owner)] if (owner := field(field(assignment, "left"), "object")) else []
