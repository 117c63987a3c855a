"""JavaScript's and TypeScript's names, and what their files do as they load."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from spike_hooks.change.equal.javascript.inert import find_inert
from spike_hooks.change.equal.module import Definition, Import, Meaning, Module, Variable
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.parsed import Inert
from spike_hooks.change.equal.tree import Tree

_DECLARED_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_FUNCTION_VALUES = ("function_expression", "generator_function", "arrow_function")
_DECLARED_CLASSES = ("class_declaration", "abstract_class_declaration")
_BLOCK_SCOPES = ("statement_block", "for_statement", "for_in_statement", "catch_clause", "switch_body", "class")
_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_PATTERN_PLACES = (
    *("object_pattern.", "array_pattern.", "rest_pattern.", "pair_pattern.value", "assignment_pattern.left"),
    *("object_assignment_pattern.left", "required_parameter.pattern", "optional_parameter.pattern"),
)
_ASSIGNED = ("assignment_expression.left", "augmented_assignment_expression.left", "update_expression.argument")
_EVALUATE_ALL = {
    *("call_expression", "new_expression", "arguments", "member_expression", "subscript_expression", "array", "object"),
    *("pair", "parenthesized_expression", "await_expression", "template_string", "template_substitution"),
    *("return_statement", "throw_statement", "expression_statement", "lexical_declaration"),
}
_EVALUATED = (
    *("ternary_expression.condition", "variable_declarator.value", "assignment_expression.right"),
    *("if_statement.condition", "for_in_statement.right"),
)
_ENDINGS = ("", *(f"{stem}.{ending}" for stem in ("", "/index") for ending in ("ts", "tsx", "js", "jsx", "mjs", "cjs")))
_NODE_MODULES = ("assert", "buffer", "child_process", "crypto", "events", "fs", "http", "os", "path", "url", "util")
_MAKE_VALUES = ("Symbol", "Map", "Set", "WeakMap", "WeakSet", "RegExp", "Object.freeze")
_JSX_FACTORIES = ("React", "createElement", "h", "jsx", "Fragment")
_RUNS_CODE = ("await_expression", "yield_expression", "decorator", "class_static_block", "spread_element", "delete")
_LIST_MEMBERS = r"JSON\.stringify|structuredClone|Object\.(keys|entries|values|assign|getOwn\w+)|Reflect\.\w+"


class ScriptModule(Module):
    FUNCTIONS = (*_DECLARED_FUNCTIONS, *_FUNCTION_VALUES, "method_definition")
    CLASSES = (*_DECLARED_CLASSES, "class")
    BLOCKS = ("program", "statement_block", "class_body", "switch_case", "switch_default")
    STRING = "string_fragment"
    ATTRIBUTE = "member_expression"
    CONSTANTS = frozenset(
        (
            *("number", "string", "string_fragment", "escape_sequence", "true", "false", "null", "unary_expression"),
            *("binary_expression", "parenthesized_expression"),
        )
    )
    EVALUATED_LAST = ("variable_declarator.name", "for_in_statement.left")
    has_live_imports = True

    def scope_of(self, token: Node) -> tuple[Node, bool] | None:
        if token.type not in _NAMES or token.place == "export_specifier.alias":
            return None
        if item := self.import_of.get(token):
            if item.bound is not token or item.statement.type == "import_statement":
                return (self.root, True) if item.bound is token else None
        elif token.field == "name" and token.parent.type.startswith("jsx") and token.text[0].islower():
            return None
        pattern = token
        while pattern.place in _PATTERN_PLACES or pattern.place == "object_assignment_pattern.":
            pattern = pattern.parent
        holder = pattern.parent
        if holder.type == "formal_parameters" or pattern.field == "parameter":
            return (holder.parent if holder.type == "formal_parameters" else holder), True
        if pattern.field == "name" and holder.type in (*_FUNCTION_VALUES, "class"):
            return holder, True
        if pattern.place == "variable_declarator.name" or (pattern.field == "left" and holder.get("kind")):
            is_hoisted = holder.parent.type == "variable_declaration" or holder.has("var")
            return (self.around(token, self.FUNCTIONS) or self.root if is_hoisted else self.outer_scope(token)), True
        if pattern.field == "name" and holder.type.endswith(("_declaration", "_module", "_signature")):
            return self.outer_scope(holder), True
        return self.outer_scope(token), False

    def outer_scope(self, scope: Node) -> Node:
        outer = self.around(scope, (*self.FUNCTIONS, *_BLOCK_SCOPES)) or self.root
        return outer.parent if outer.field == "body" and outer.parent.type in self.FUNCTIONS else outer

    def is_assigned(self, node: Node) -> bool:
        while node.place in _PATTERN_PLACES:
            node = node.parent
        return node.place in _ASSIGNED or node.place == "for_in_statement.left"

    def is_always_evaluated(self, node: Node) -> bool:
        if node.parent.type == "binary_expression":
            return node.field == "left" or not node.parent.has("&&", "||", "??")
        return node.parent.type in _EVALUATE_ALL or node.place in _EVALUATED or node.parent.has("!")

    def is_member(self, token: Node) -> bool:
        return token.type.endswith("property_identifier") and token not in self.variable_of

    def definition(self, name: Node) -> Definition | None:
        node = statement = name.parent
        if name.place == "variable_declarator.name":
            value, statement = node.get("value"), node.parent
            if not value or len(statement.named) > 1 or any(map(self.is_assigned, self.variable_of[name].uses)):
                return None
            node = value
        elif name.field != "name" or node.type not in (*_DECLARED_FUNCTIONS, *_DECLARED_CLASSES, "method_definition"):
            return None
        statement = statement.parent if statement.parent.type == "export_statement" else statement
        if statement.parent.type not in self.BLOCKS:
            return None
        is_class, is_function = node.type in self.CLASSES, node.type in self.FUNCTIONS
        is_default = statement.has("default")
        return Definition(statement, "class" if is_class else "function" if is_function else "value", node, is_default)

    def title(self, node: Node) -> str:
        if node.type in _FUNCTION_VALUES:
            # `const title = () => ...`, or `it("title", () => ...)`
            label = node.parent.children[0] if node.field in ("value", "right") else node.parent.named[0]
            return label.text if label is not node and (node.field or label.type == "string") else ""
        return super().title(node)

    def bases(self, owner: Node) -> list[Node]:
        clauses = [clause for child in owner.children if child.type == "class_heritage" for clause in child.named]
        return [clause.get("value") or clause for clause in clauses if clause.type != "implements_clause"]

    def respelled(self, token: Node, name: str) -> tuple[Node, str] | None:
        parent = token.parent
        if token.type.startswith("shorthand"):
            return token, f"{token.text}: {name}"
        if parent.type in ("pair", "pair_pattern") and token.field == "value" and parent.children[0].text == name:
            return parent, name
        if parent.type == "export_specifier" and token not in self.import_of:
            exported = parent.children[-1].text
            return parent, name if exported == name else f"{name} as {exported}"
        is_field = parent.type.endswith("_parameter") and parent.has("accessibility_modifier", "readonly")
        return (
            None
            if is_field or (parent.type.startswith("jsx") and name[0].islower() and token.field == "name")
            else (token, name)
        )

    def find_imports(self) -> Iterator[Import]:
        for statement in self.root.named:
            origin = statement.get("source") if statement.type in ("import_statement", "export_statement") else None
            source = origin.text[1:-1] if origin else ""
            if statement.type == "import_statement" and origin and not statement.has("import_clause"):
                yield Import(origin, statement, source, None, None)
            for node in statement.walk() if origin else ():
                if node.type in ("import_specifier", "export_specifier"):
                    bound = node.children[-1] if node.type == "import_specifier" else None
                    yield Import(node, statement, source, node.get("name"), bound)
                elif node.type == "namespace_import" or (node.place == "import_clause." and node.type == "identifier"):
                    yield Import(node, statement, source, None, (node.named or [node])[0])
                elif node.type == "*" and statement.type == "export_statement":
                    yield Import(node, statement, source, node, None)

    def target(self, item: Import, tree: Tree) -> Meaning:
        name = item.name.text if item.name else "default" if item.node.type == "identifier" else ""
        if not item.source.startswith("."):
            return Meaning("", f"{item.source}.{name}".rstrip("."))
        stem = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), item.source))
        stems = (stem, re.sub(r"\.([cm]?)js(x?)$", r".\1ts\2", stem))
        return Meaning(next((it + end for it in stems for end in _ENDINGS if it + end in tree), stem), name)

    def unbound(self, name: str) -> Meaning:
        is_own = name in ("__dirname", "__filename", "require", "module", "exports")
        return Meaning(self.path, name) if is_own else Meaning("", f"globalThis.{name}")

    def is_standard(self, meaning: Meaning) -> bool:
        package = re.split("[./]", meaning.name)[0]
        return not meaning.path and (package.startswith("node:") or package in (*_NODE_MODULES, "globalThis"))

    @cached_property
    def _is_module(self) -> bool:
        """The top-level names of a classic script are global."""
        return self.root.has("import_statement", "export_statement") or bool(
            {"require", "module", "exports"} & {*self.top}
        )

    def is_private(self, name: Node) -> bool:
        if self.is_member(name):
            modifiers = [child.text for child in name.parent.children if child.type == "accessibility_modifier"]
            return modifiers == ["private"] if modifiers else name.text.startswith(("#", "_"))
        return self._is_module and not self.can_be_imported(name)

    def can_be_imported(self, name: Node) -> bool:
        """By this name."""
        return any(outer.type == "export_statement" and not outer.has("default") for outer in name.ancestors())

    def re_exports(self, token: Node) -> bool:
        return token.parent.type == "export_specifier" and token in self.import_of

    def is_local(self, variable: Variable) -> bool:
        return True

    def declares_member(self, token: Node) -> bool:
        return token.parent.parent.type == "class_body" or token.parent.place == "assignment_expression.left"

    def find_inert(self) -> Iterator[Inert]:
        return find_inert(self.root) if "ts" in posixpath.splitext(self.path)[1] else iter(())

    def is_read(self, inert: Inert) -> bool:
        return False

    def is_quiet(self, node: Node) -> bool:
        return all(self._is_quiet(inner) for inner in self.at_load(node) if not self.is_inert(inner))

    def _is_quiet(self, node: Node) -> bool:
        if node.type in ("call_expression", "new_expression"):
            takes_object = any(inner in self.variable_of for child in node.named[1:] for inner in child.walk())
            return self.outside(node.named[0]).removeprefix("globalThis.") in _MAKE_VALUES and not takes_object
        if node.type in ("member_expression", "subscript_expression"):
            return bool(self.outside(node))
        is_statement = node.type.endswith("_statement") and node.type != "export_statement"
        return not is_statement and node.type not in _RUNS_CODE and node.place not in _ASSIGNED

    def import_acts(self, item: Import) -> bool:
        seen = {self.path}
        pending = [(self, item)]
        for importer, link in pending:
            path = importer.target(link, self.tree).path
            if not path and not link.name and not link.bound:
                return True
            if path and path not in seen:
                seen.add(path)
                module = self.tree.module(path)
                if not isinstance(module, ScriptModule) or module._acts:
                    return True
                pending += [(module, it) for it in module.imports if not module.is_inert(it.node)]
        return False

    @cached_property
    def _acts(self) -> bool:
        imports = {item.statement for item in self.imports}
        return not all(self.is_quiet(statement) for statement in self.root.named if statement not in imports)

    @cached_property
    def _lookups(self) -> Mapping[str, bool]:
        """Whether the file computes the name of a member of `this`, and whether it lists the members of anything."""
        nodes = list(self.root.walk())
        computes = any(
            node.type == "this" and node.field == "object" and node.parent.type == "subscript_expression"
            for node in nodes
        )
        lists = any(
            (node.place == "call_expression.function" and re.fullmatch(_LIST_MEMBERS, node.text))
            or (node.type == "this" and node.parent.type in ("spread_element", "for_in_statement"))
            for node in nodes
        )
        return {"computes": computes, "lists": lists}

    def introspection(self, name: Node, is_moved: bool) -> str:
        variable = self.variable_of.get(name)
        definition = self.sole_definition(variable)
        if is_moved or not variable or not definition or definition.kind == "value":
            return ""
        is_asked = any(use.field == "object" and use.parent.named[-1].text == "name" for use in variable.uses)
        askers = self.tree.sources_using("constructor", "target") if definition.kind == "class" else ()
        is_shown = any(re.search(rb"(constructor|new\.target)\??\.name", module.content) for module in askers)
        return "other code may read its name" if is_asked or is_shown or self.bases(definition.node) else ""

    def reflection(self, name: Node) -> str:
        if variable := self.variable_of.get(name):
            return self._variable_reflection(variable)
        owner = self.around(name, self.CLASSES)
        if name.text.startswith("#"):
            return ""
        tokens = (token for module in self.tree.modules_using(name.text) for token in module.spelled.get(name.text, ()))
        if any(token.type.startswith("shorthand") for token in tokens):
            return "a variable of that name is taken from an object, or put into one"
        lineage = self.lineage(owner) if owner else {}
        bases = [
            module.defined(module.meaning(base)) for node, module in lineage.items() for base in module.bases(node)
        ]
        if not owner or not all(bases) or any(node.type == "decorator" for node in owner.parent.walk()):
            return "a base class or decorator may use it"
        users = () if name.parent.type == "method_definition" else self.tree.sources_using("JSON", "Object", "Reflect")
        is_computed = any(isinstance(it, ScriptModule) and it._lookups["computes"] for it in lineage.values())
        is_listed = any(isinstance(it, ScriptModule) and it._lookups["lists"] for it in users)
        return "it may be found by name at run time" if is_computed or is_listed else ""

    def _variable_reflection(self, variable: Variable) -> str:
        if variable.scope.parent.type in ("internal_module", "module"):
            return "its namespace may export it"
        if variable.name in _JSX_FACTORIES and any(token.place.startswith("jsx") for token in self.tokens):
            return "compiled JSX may call it"
        is_dynamic = "eval" in self.top or any(token.type == "with" for token in self.tokens)
        return "`eval` or `with` may find it by name" if is_dynamic else ""
