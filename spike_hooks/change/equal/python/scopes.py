"""Python's names: where each is bound, and what an import asks for."""

import builtins
import posixpath
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import pairwise

from spike_hooks.change.equal.module import Definition, Import, Meaning, Module, Variable
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.tree import Tree

_COMPREHENSIONS = ("list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression")
_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_PATTERNS = {
    *("pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "dictionary_splat_pattern", "tuple"),
    *("list", "list_splat", "expression_list", "parenthesized_expression", "typed_parameter", "type", "generic_type"),
}
_PARAMETERS = ("parameters.", "lambda_parameters.", "default_parameter.name", "typed_default_parameter.name")
_TARGETS = {
    *("assignment.left", "augmented_assignment.left", "for_statement.left", "for_in_clause.left", "splat_pattern."),
    *("named_expression.name", "as_pattern_target.", "delete_statement.", "except_clause.alias"),
    *("function_definition.name", "class_definition.name", "type_alias_statement.left"),
}
_CASE_PATTERNS = ("case_pattern", "keyword_pattern", "union_pattern")


def target_place(node: Node) -> str:
    """The place of the whole pattern that a target is in."""
    while node.parent.type in _PATTERNS and node.field != "type":
        node = node.parent
    return node.place


def is_stored(node: Node) -> bool:
    return target_place(node) in _TARGETS


def is_parameter(token: Node) -> bool:
    return target_place(token) in _PARAMETERS


class Scopes(Module):
    FUNCTIONS = ("function_definition", "lambda")
    CLASSES = ("class_definition",)
    BLOCKS = ("module", "block")
    STRING = "string_content"
    ATTRIBUTE = "attribute"
    CONSTANTS = frozenset(
        (
            *("integer", "float", "true", "false", "none", "tuple", "unary_operator", "binary_operator"),
            *("string", "concatenated_string", "string_start", "string_content", "string_end", "escape_sequence"),
            "parenthesized_expression",
        )
    )
    EVALUATED_LAST = ("assignment.left", "for_statement.left", "conditional_expression.")

    def scope_of(self, token: Node) -> tuple[Node, bool] | None:
        if token.type != "identifier" or (binds := self._binds(token)) is None:
            return None
        if is_parameter(token):
            return self.around(token, self.FUNCTIONS) or self.root, True
        scope = self._scope_around(token)
        while token.place == "named_expression.name" and scope.type in _COMPREHENSIONS:
            scope = self._scope_around(scope)
        declaration = self._declarations.get((scope, token.text)) if self._declarations else None
        if declaration == "global_statement":
            return self.root, binds
        return (self.outer_scope(scope), False) if declaration else (scope, binds)

    def _binds(self, token: Node) -> bool | None:
        """None if it is no variable."""
        parent = token.parent
        if token in self.import_of:
            return self.import_of[token].bound is token or None
        if token.place in ("attribute.attribute", "keyword_argument.name", "keyword_pattern."):
            return None
        if parent.type == "dotted_name":
            if token is not parent.children[0] or self.around(token, _IMPORTS):
                return None
            return len(parent.children) == 1 and parent.parent.type in _CASE_PATTERNS
        if parent.type == "member_type" and token is not parent.children[0]:
            return None
        return is_stored(token) or (parent.type == "as_pattern" and token is parent.children[-1])

    @cached_property
    def _declarations(self) -> Mapping[tuple[Node, str], str]:
        statements = [token.parent for token in self.tokens if token.type in ("global", "nonlocal")]
        return {(self._scope_around(it), name.text): it.type for it in statements for name in it.named}

    def _scope_around(self, node: Node) -> Node:
        inner = node
        for outer in node.ancestors():
            scope = outer.parent
            if outer.field == "body" and scope.type in ("function_definition", "lambda", "class_definition"):
                return scope
            # The first iterable is evaluated outside.
            if scope.type in _COMPREHENSIONS and not (inner.field == "right" and outer is scope.named[1]):
                return scope
            inner = outer
        return self.root

    def outer_scope(self, scope: Node) -> Node:
        scope = self._scope_around(scope)
        return self.outer_scope(scope) if scope.type == "class_definition" else scope

    def is_member(self, token: Node) -> bool:
        if variable := self.variable_of.get(token):
            return variable.scope.type == "class_definition"
        return token.type == "identifier" and token.place in ("attribute.attribute", "keyword_pattern.")

    def definition(self, name: Node) -> Definition | None:
        node = name.parent
        statement = node.parent if node.place == "decorated_definition.definition" else node
        if name.place == "function_definition.name":
            return Definition(statement, "function", node)
        if name.place == "class_definition.name":
            return Definition(statement, "class", node)
        value = node.get("right") if name.place == "assignment.left" else None
        is_alone = value and value.type != "assignment" and node.parent.type == "expression_statement"
        return Definition(node.parent, "value", value) if value and is_alone else None

    def bases(self, owner: Node) -> list[Node]:
        """With the metaclass."""
        listed = [base for child in owner.children if child.field == "superclasses" for base in child.named]
        return [base.get("value") or base for base in listed]

    def respelled(self, token: Node, name: str) -> tuple[Node, str] | None:
        # f"{x=}" prints the name.
        is_printed = any(outer.type == "interpolation" and outer.has("=") for outer in token.ancestors())
        return None if is_printed or (name.startswith("__") and self.around(token, self.CLASSES)) else (token, name)

    def find_imports(self) -> Iterator[Import]:
        for statement in (token.parent for token in self.tokens if token.type == "import"):
            origin = statement.get("module_name")
            source = "".join(origin.text.split()) if origin else "__future__"
            for node in statement.named:
                dotted, alias = node.get("name") or node, node.get("alias")
                if node.type == "wildcard_import":
                    yield Import(node, statement, source, node, None)
                elif node.field == "name" and statement.type == "import_statement":
                    yield Import(node, statement, dotted.text, None, alias or dotted.children[0])
                elif node.field == "name":
                    yield Import(node, statement, source, dotted.children[0], alias or dotted.children[0])

    def target(self, item: Import, tree: Tree) -> Meaning:
        module = self._locate(item.source, tree)
        return self._attribute(module, item.name.text, tree) if item.name else module

    def bound_by(self, item: Import) -> Meaning:
        is_whole = item.name or item.node.type == "aliased_import"
        return self.target(item if is_whole else item._replace(source=item.source.partition(".")[0]), self.tree)

    def attribute(self, owner: Meaning, name: str) -> Meaning:
        return self._attribute(owner, name, self.tree)

    def _attribute(self, owner: Meaning, name: str, tree: Tree) -> Meaning:
        folder, file = posixpath.split(owner.path)
        submodule = _file_at(posixpath.join(folder, name), tree) if file == "__init__.py" and not owner.name else ""
        package = tree.module(owner.path) if submodule else None
        # `from .parse import parse` hides the submodule of that name.
        variable = package and package.top.get(name)
        items = [package.import_of.get(it) for it in variable.bindings] if package and variable else []
        is_hidden = any(not item or item.source.rpartition(".")[2] == name for item in items)
        return Meaning(submodule, "") if submodule and not is_hidden else super().attribute(owner, name)

    def _locate(self, source: str, tree: Tree) -> Meaning:
        dotted = source.lstrip(".")
        tail = dotted.replace(".", "/")
        if dots := len(source) - len(dotted):
            folder = posixpath.normpath(posixpath.join(self.path, *[".."] * dots, tail))
            return Meaning(_file_at(folder, tree) or f"{folder}/__init__.py", "")
        endings = (f"{tail}/__init__.py", f"{tail}.py")
        roots = {
            path: path.removesuffix(ending)
            for ending in endings
            for path in tree.named(posixpath.basename(ending))
            if f"/{path}".endswith(f"/{ending}") and f"{path.removesuffix(ending)}__init__.py" not in tree
        }
        near = [path for path, root in roots.items() if self.path.startswith(root) or root == "src/"]
        if found := near or ([] if self.is_standard(Meaning("", source)) else list(roots)):
            return Meaning(max(found, key=lambda path: len(roots[path])), "")
        # A package needs no `__init__.py`.
        folders = (f"{root}{tail}" for root in ("", "src/") if f"{root}{tail}" in tree.folders)
        folder = "" if self.is_standard(Meaning("", source)) else next(folders, "")
        return Meaning(f"{folder}/__init__.py", "") if folder else Meaning("", source)

    def unbound(self, name: str) -> Meaning:
        is_builtin = hasattr(builtins, name) and not name.startswith("__")
        return Meaning("", f"builtins.{name}") if is_builtin else Meaning(self.path, name)

    def outside(self, node: Node | None) -> str:
        while node and node.type in ("call", "subscript", "decorator", "generic_type", "type"):
            node = node.named[0]
        return super().outside(node).replace("typing_extensions.", "typing.")

    def is_standard(self, meaning: Meaning) -> bool:
        return not meaning.path and meaning.name.partition(".")[0] in {*sys.stdlib_module_names, "typing_extensions"}

    def is_private(self, name: Node) -> bool:
        word = name.text
        if word.startswith("_"):
            return not word.endswith("_") and word not in self._exported
        if self.is_member(name):
            return False
        return word not in self._exported and (self.is_private_file or self._lists_exports)

    def can_be_imported(self, name: Node) -> bool:
        return True

    def re_exports(self, token: Node) -> bool:
        if not (item := self.import_of.get(token)) or token.text.startswith("_"):
            return False
        is_marked = item.name and item.bound and item.name is not item.bound and item.name.text == item.bound.text
        is_excused = b"noqa" in self.content[item.statement.start : self.content.find(b"\n", item.statement.end)]
        is_package = self.path.endswith("__init__.py") and not self.is_standard(self.target(item, self.tree))
        return bool(is_marked or is_excused or is_package or token.text in self._exported)

    def declares_member(self, token: Node) -> bool:
        variable = self.variable_of.get(token)
        return token in variable.bindings if variable else is_stored(token.parent)

    def is_local(self, variable: Variable) -> bool:
        name, function = variable.bindings[0], variable.scope
        if any(binding in self.import_of for binding in variable.bindings):
            return False
        if not is_parameter(name) or "splat" in name.parent.type:
            return True
        parameters = [child for node in function.children if node.field == "parameters" for child in node.children]
        if any(it.type == "positional_separator" and it.start > name.start for it in parameters):
            return True
        if function.type == "lambda":
            return len(parameters) == 1 and function.place in ("argument_list.", "keyword_argument.value")
        title = function.get("name")
        is_nested = self.around(function, ("function_definition", "class_definition"))
        is_private = title and (self.is_private(title) or (is_nested and is_nested.type == "function_definition"))
        return bool(title and is_private and not function.field and self._is_passed_by_position(title, name.text))

    def _is_passed_by_position(self, function: Node, parameter: str) -> bool:
        is_called = False  # if we see no call, a framework may make it
        for module in map(self.tree.module, self.tree.mentioning(function.text)):
            if not module:
                return False
            for token in module.spelled.get(function.text, ()):
                node = module.attribute_of(token) or token
                arguments = node.parent.named[1].named if node.place == "call.function" else []
                is_called |= node.field == "function"
                if node.field not in ("function", "name") and token not in module.import_of:
                    return False
                if any(
                    it.type == "dictionary_splat" or (it.get("value") and it.named[0].text == parameter)
                    for it in arguments
                ):
                    return False
        return is_called

    def loads_submodule(self, item: Import) -> bool:
        words = [*item.source.strip(".").split("."), *([item.name.text] if item.name else [])]
        for package, word in pairwise(words):
            paths = {*self.tree.mentioning(package)} & {*self.tree.mentioning(word)}
            for module in filter(None, map(self.tree.module, paths)):
                is_used = any(token.parent.text.endswith(f"{package}.{word}") for token in module.members(word))
                asks = (
                    it for it in module.imports if it is not item and word in f"{it.source}.{it.node.text}".split(".")
                )
                is_module = word != words[-1] or not item.name or (word.islower() and module is self)
                if is_used and is_module and not any(asks):
                    return True
        return False

    @cached_property
    def _exported(self) -> set[str]:
        variable = self.top.get("__all__")
        statements = map(self.statement_of, variable.occurrences if variable else ())
        return {node.text for statement in statements for node in statement.walk() if node.type == "string_content"}

    @property
    def _lists_exports(self) -> bool:
        variable = self.top.get("__all__")
        listed = self.sole_definition(variable) if variable and not variable.uses else None
        return bool(listed and listed.node.named and all(item.type == "string" for item in listed.node.named))


def _file_at(stem: str, tree: Tree) -> str:
    paths = (posixpath.normpath(f"{stem}{ending}") for ending in ("/__init__.py", ".py"))
    return next((path for path in paths if path in tree), "")
