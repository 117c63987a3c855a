"""The names that a file exports, as an ES module or as CommonJS, and whether it may have more."""

from spike_hooks.names.javascript.facts import Exports
from spike_hooks.names.javascript.reading.nodes import (
    FUNCTIONS,
    ParsedFile,
    children,
    declared_names,
    field,
    key_name,
    literal,
    parent_of,
)
from spike_hooks.syntax.treesitter import Node, text

_OF_OBJECTS = ("constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toString", "valueOf")
_OF_FUNCTIONS = ("apply", "bind", "call", "length", "name", "prototype")
_OWN_NAMES = ("exports", "module.exports")


def read_exports(file: ParsedFile, is_declaration: bool) -> Exports:
    statements = [node for node in file.root.named_children if node.type == "export_statement"]
    if not statements and not is_declaration:
        return _CommonJs(file).exports()
    names: list[str] = []
    stars: list[str] = []
    is_open = not statements or any(text(node.parent) == "module.exports" for node in file.variables("module"))
    for statement in statements:
        parts = {child.type: child for child in statement.children}
        names += ["default"] if "default" in parts else declared_names(statement)
        for specifier in children(parts.get("export_clause")):
            names.append(key_name(field(specifier, "alias") or field(specifier, "name")) or "")
        if "namespace_export" in parts:
            names.append(key_name(parts["namespace_export"].children[-1]) or "")
        elif "*" in parts:
            stars.append(literal(field(statement, "source")) or "")
        is_open |= "=" in parts
    if is_declaration:
        # There, what is not marked is exported too, and a default import may stand for the whole module.
        names += ["default", *(name for node in file.root.named_children for name in declared_names(node))]
    return Exports("esm" if statements else "", sorted(set(names)), stars, is_open or "module.exports" in names)


class _CommonJs:
    """Follows `module.exports` and each variable that holds the same object. Any use that we do not know opens it."""

    def __init__(self, file: ParsedFile) -> None:
        self._file = file
        self._names: set[str] = set()
        self._stars: list[str] = []
        self._aliases = set(_OWN_NAMES)
        self._is_open = False

    def exports(self) -> Exports:
        mentions = self._file.variables("exports")
        for module in self._file.variables("module"):
            parent = parent_of(module)
            if text(field(parent, "property")) == "exports":
                mentions.append(parent)
            elif parent.type not in ("member_expression", "binary_expression", "unary_expression"):
                self._is_open = True
        for mention in mentions:
            self._visit(mention)
        for this in self._file.words("this"):
            if (access := parent_of(this)) == field(access.parent, "left"):
                self._add(key_name(field(access, "property")))
            self._is_open |= access.type == "arguments" and text(access.parent).startswith("Object.")
        if not mentions:
            return Exports(is_open=self._is_open or bool(self._file.variables("define")), names=sorted(self._names))
        return Exports("commonjs", sorted({*self._names, *_OF_OBJECTS}), self._stars, self._is_open)

    def _add(self, name: str | None) -> None:
        if name is None or name == "__proto__":
            self._is_open = True
        else:
            self._names.add(name)

    def _visit(self, mention: Node) -> bool:
        """One mention of the exported object. Returns whether it is the one that gives a variable its value."""
        parent = parent_of(mention)
        if parent.type == "member_expression":
            name = text(field(parent, "property"))
            if parent == field(parent.parent, "left") or parent_of(parent).type.endswith("pattern"):
                self._add(name)
            self._is_open |= name.startswith("__define")
        elif parent.type == "assignment_expression" and mention == field(parent, "left"):
            self._value(field(parent, "right"))
            self._stored(parent)
            return True
        elif mention == field(parent, "name") and parent.type != "import_specifier":
            self._value(field(parent, "value") if parent.type == "variable_declarator" else parent)
            return True
        elif mention not in (field(parent, "function"), field(parent, "constructor")):
            self._stored(mention)
        return False

    def _stored(self, value: Node) -> None:
        """Where an expression that stands for the exported object goes."""
        parent = parent_of(value)
        if parent.type in ("assignment_expression", "variable_declarator"):
            target = field(parent, "left") or field(parent, "name")
            if text(field(target, "object")) not in self._aliases:
                self._alias(target)
        elif parent.type not in ("expression_statement", "unary_expression"):
            self._is_open = True

    def _alias(self, variable: Node | None) -> None:
        name = text(variable)
        if name not in self._aliases:
            self._aliases.add(name)
            has_value = [self._visit(mention) for mention in self._file.variables(name)]
            self._is_open |= not any(has_value)

    def _value(self, node: Node | None) -> None:
        """An expression whose properties become exports."""
        arguments = children(field(node, "arguments"))
        callee = text(field(node, "function"))
        if node is None:
            return
        if node.type == "identifier" or text(node) in _OWN_NAMES:
            self._alias(node)
        elif node.type == "assignment_expression":
            self._alias(field(node, "left"))
        elif node.type == "object":
            for member in children(node):
                self._member(member)
        elif node.type in FUNCTIONS:
            self._names.update(_OF_FUNCTIONS)
        elif node.type in ("class", "class_declaration") and all(c.type != "class_heritage" for c in node.children):
            self._names.update(_OF_FUNCTIONS)
            for member in children(field(node, "body")):
                self._member(member)
        elif callee == "require" and arguments and (specifier := literal(arguments[0])):
            self._stars.append(specifier)
        elif callee == "Object.freeze" and arguments:
            self._value(arguments[0])
        else:
            self._is_open = True

    def _member(self, member: Node) -> None:
        if member.type == "spread_element":
            self._value(children(member)[0])
        else:
            self._add(key_name(field(member, "key") or field(member, "name") or field(member, "property") or member))
