"""The text of a Python file that does nothing when it runs."""

from collections.abc import Iterator

from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.parsed import Inert
from spike_hooks.change.equal.python.scopes import Scopes

_CONSTANTS = ("string", "concatenated_string", "ellipsis")


def find_inert(module: Scopes) -> Iterator[Inert]:
    for node in module.root.walk():
        if node.field in ("type", "return_type"):
            yield from _annotation(module, node)
        elif node.type == "call" and _is_typing(module, node.children[0], "cast"):
            yield from _cast(module, node)
        elif node.parent.type in module.BLOCKS and node.is_named:
            yield from _statement(module, node)


def _is_typing(module: Scopes, node: Node, name: str) -> bool:
    # The spelling comes first, since a meaning may take other files to work out.
    return node.text.endswith(name) and module.outside(node) == f"typing.{name}"


def _is_plain(annotation: Node) -> bool:
    runs_code = any(node.type in ("call", "named_expression", "await", "yield") for node in annotation.walk())
    return not runs_code and "Annotated" not in annotation.text


def _annotation(module: Scopes, node: Node) -> Iterator[Inert]:
    holder = node.parent
    owner = module.around(node, ("function_definition", "class_definition")) or module.root
    if not _is_plain(node):
        return
    if holder.type != "assignment":
        yield Inert(holder.children[holder.children.index(node) - 1].start, node.end, "types", owner)
    elif holder.get("right") or (holder.children[0].type == "identifier" and _is_bound(module, holder.children[0])):
        start = holder.children[1 if holder.get("right") else 0].start
        # Python keeps no annotation of a local.
        yield Inert(start, node.end, "" if owner.type == "function_definition" else "types", owner)


def _is_bound(module: Scopes, name: Node) -> bool:
    """A bare annotation makes a name local, which matters if nothing else binds it."""
    variable = module.variable_of[name]
    return variable.scope.type != "function_definition" or len(variable.bindings) > 1 or not variable.uses


def _cast(module: Scopes, call: Node) -> Iterator[Inert]:
    arguments = call.named[1].named
    is_plain = len(arguments) == 2 and not call.named[1].has("keyword_argument", "list_splat", "dictionary_splat")
    if is_plain and _is_plain(arguments[0]):
        yield from (Inert(*node.range) for node in (call.named[0], *call.named[1].children[1:3]))


def _statement(module: Scopes, node: Node) -> Iterator[Inert]:
    first = node.children[0] if node.children else node
    if node.type == "expression_statement" and len(node.children) == 1 and first.type in _CONSTANTS:
        owner = node.parent.parent
        is_docstring = first.type != "ellipsis" and node is node.parent.children[0]
        if not any(inner.type == "interpolation" for inner in node.walk()):
            yield Inert(*node.range, "docstring", owner) if is_docstring else Inert(*node.range)
    elif node.type == "pass_statement" or _is_overload(module, node) or _is_for_checkers(module, node):
        yield Inert(*node.range)
    elif node.type == "future_import_statement" and [name.text for name in node.named] == ["annotations"]:
        yield Inert(*node.range, "types", node)


def _is_overload(module: Scopes, node: Node) -> bool:
    decorators = node.children[:-1] if node.type == "decorated_definition" else []
    if not any(_is_typing(module, decorator.named[0], "overload") for decorator in decorators):
        return False
    name = node.children[-1].get("name")
    is_replaced = name and any(binding.start > node.end for binding in module.variable_of[name].bindings)
    return bool(is_replaced) and not any(inner.type == "call" for inner in node.walk())


def _is_for_checkers(module: Scopes, node: Node) -> bool:
    """`if TYPE_CHECKING:` never runs."""
    condition = node.get("condition") if node.type == "if_statement" and not node.get("alternative") else None
    return bool(condition and _is_typing(module, condition, "TYPE_CHECKING"))
