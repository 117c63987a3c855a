"""When a constant, a local or a helper of one expression can stand for its value, and the other way round."""

from collections.abc import Mapping
from typing import NamedTuple

from spike_hooks.change.equal.module import Definition, Module, Variable
from spike_hooks.change.equal.nodes import Node

# Their value depends on the function in which they stand, or on when they are run.
_TIED_TO_FUNCTION = (
    *("lambda", "generator_expression", "named_expression", "await", "yield", "arrow_function", "function_expression"),
    *("await_expression", "yield_expression", "this", "assignment_expression", "augmented_assignment_expression"),
    *("update_expression", "method_definition", "class", "meta_property", "shorthand_property_identifier"),
    *("assignment", "augmented_assignment"),
)
_SEES_FRAME = ("arguments", "locals", "vars", "eval", "super", "stacklevel", "_getframe", "currentframe", "stack")
_PLAIN_PARTS = ("identifier", "keyword_argument", "pair", "property_identifier", "string_start", "string_content")
_ATOMS = ("identifier", "string", "call", "call_expression", "attribute", "member_expression", "list", "array", "tuple")


class Site(NamedTuple):
    """A use of a name, and the expression that can take its place."""

    node: Node
    value: Node
    arguments: Mapping[Node, Node]  # for the parameters in `value`

    def key(self) -> str:
        return self.value.key(self.arguments)

    def text(self, module: Module) -> bytes:
        pieces, position = [], self.value.start
        for parameter, argument in self.arguments.items():
            pieces += [module.content[position : parameter.start], _bracketed(argument, argument.source)]
            position = parameter.end
        return _bracketed(self.value, b"".join((*pieces, module.content[position : self.value.end])))


def _bracketed(node: Node, text: bytes) -> bytes:
    return text if node.type in _ATOMS else b"(%s)" % text


def sites(module: Module, variable: Variable) -> list[Site]:
    """Every use of a variable, if each can be replaced with the same evaluations in the same order; else none."""
    definition = module.sole_definition(variable)
    if not definition or module.is_member(variable.bindings[0]) or module.is_rebound(variable):
        return []
    statement, is_top = definition.statement, variable.scope is module.root
    follows = (statement.parent.holds(use) and (use.start > statement.end or is_top) for use in variable.uses)
    if not all(follows) or any(statement.holds(use) or not module.respelled(use, "a") for use in variable.uses):
        return []
    if definition.kind == "function":
        calls = [_call(module, definition, use) for use in variable.uses]
        return [call for call in calls if call] if is_top and all(calls) else []
    if definition.kind == "class" or not (module.is_constant(definition.node) or _is_next(module, variable, statement)):
        return []
    return [Site(use, definition.node, {}) for use in variable.uses]


def _is_next(module: Module, local: Variable, statement: Node) -> bool:
    """Whether its only use is the first thing that the next statement does."""
    siblings = statement.parent.named
    following = siblings[siblings.index(statement) + 1 :][:1]
    if local.scope is module.root or len(local.uses) != 1 or not following:
        return False
    use = local.uses[0]
    # A callee may lose or gain its `this`. And in `file = Temporary(); read(file.name)`, the name keeps the file alive.
    is_held = use.field == "function" or (use.field == "object" and use.parent.field != "function")
    return not is_held and _is_first(module, use, following[0])


def _is_first(module: Module, use: Node, statement: Node) -> bool:
    """Whether it is evaluated exactly once, and only after things that it cannot affect."""
    for node in use.ancestors():
        if node is statement:
            return True
        earlier = [it for it in node.parent.named if it.start < node.start and not module.is_inert(it)]
        earlier = [it for it in earlier if it.place not in module.EVALUATED_LAST]
        if not module.is_always_evaluated(node) or not all(_is_stable(module, sibling) for sibling in earlier):
            return False
    return False


def _is_stable(module: Module, node: Node) -> bool:
    """Whether it gives the same, and does nothing, whenever in its statement it is evaluated."""
    if variable := module.variable_of.get(node):
        return not module.is_rebound(variable)
    if node.type == module.ATTRIBUTE:
        is_method = node.field == "function" and not node.named[0].children and not node.has("optional_chain")
        return (is_method and _is_stable(module, node.named[0])) or (
            node.field == "function" and bool(module.outside(node))
        )
    return module.is_constant(node) or (node.type in _PLAIN_PARTS and all(_is_stable(module, it) for it in node.named))


def _call(module: Module, helper: Definition, use: Node) -> Site | None:
    function = helper.node
    value, parameters = (
        _returned(module, helper, use.parent.parent.type == "expression_statement"),
        _parameters(module, function),
    )
    listed = use.parent.get("arguments") if use.field == "function" else None
    if not value or parameters is None or not listed or listed.type not in ("argument_list", "arguments"):
        return None
    given = [it for it in listed.named if it.type != "keyword_argument"]
    passed = dict(zip(parameters, given, strict=False))
    passed |= {it.named[0].text: it.named[1] for it in listed.named if it.type == "keyword_argument"}
    if len(listed.named) != len(parameters) or passed.keys() != {*parameters}:
        return None
    tokens = {token: variable for token in value.walk() if (variable := module.variable_of.get(token))}
    arguments = {token: passed[it.name] for token, it in tokens.items() if it.scope is function and it.name in passed}
    if not _arguments_can_wait(module, value, [*passed.values()], arguments):
        return None
    # No name may be captured: neither the helper's by the caller, nor an argument's by a comprehension.
    free = {it.name for it in tokens.values() if it.scope is module.root}
    inner = {it.name for it in tokens.values() if it.scope not in (module.root, function)}
    around = (module.variable_of.get(token) for name in free for token in module.spelled[name])
    is_hidden = any(it and it.scope is not module.root and it.scope.holds(use) for it in around)
    is_caught = any(node.text in inner for node in listed.walk() if not node.children)
    return None if is_hidden or is_caught else Site(use.parent, value, arguments)


def _arguments_can_wait(module: Module, value: Node, passed: list[Node], arguments: Mapping[Node, Node]) -> bool:
    """Whether they can be evaluated where the helper uses them."""
    unstable = [argument for argument in passed if not _is_stable(module, argument)]
    if any(it.type in ("list_splat", "dictionary_splat", "spread_element") for it in passed) or len(unstable) > 1:
        return False
    uses = [token for token, argument in arguments.items() if argument in unstable]
    is_printed = not all(module.respelled(token, "a") for token in arguments)
    return not is_printed and (
        not unstable or (len(uses) == 1 and uses[0].field != "function" and _is_first(module, uses[0], value))
    )


def _returned(module: Module, helper: Definition, is_discarded: bool) -> Node | None:
    """The one expression of a plain function."""
    function, body = helper.node, helper.node.get("body")
    if not body or function.has("async", "*") or helper.statement.has("decorator"):
        return None
    if body.type in module.BLOCKS:
        statements = [statement for statement in body.named if not module.is_inert(statement)]
        kinds = ("return_statement", *(["expression_statement"] if is_discarded else []))
        if len(statements) != 1 or statements[0].type not in kinds or len(statements[0].named) != 1:
            return None
        body = statements[0].named[0]
    is_tied = any(it.type in _TIED_TO_FUNCTION or (not it.children and it.text in _SEES_FRAME) for it in body.walk())
    return None if is_tied else body


def _parameters(module: Module, function: Node) -> list[str] | None:
    """None unless each is a bare name."""
    listed = function.get("parameters", "parameter")
    tokens = [node for node in listed.walk(module.is_inert) if not node.children] if listed else []
    is_plain = all(token.type in ("identifier", "(", ")", ",") for token in tokens)
    return [token.text for token in tokens if token.type == "identifier"] if is_plain else None
