"""What Python code does as it loads."""

import posixpath
from collections.abc import Iterator
from functools import cached_property

from spike_hooks.change.equal.module import Import, Meaning
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.parsed import Inert
from spike_hooks.change.equal.python.inert import find_inert
from spike_hooks.change.equal.python.scopes import Scopes, is_stored

# These neither file a definition under its name nor act on its annotations or its docstring.
BLIND = (
    *("builtins.", "abc.", "contextlib.", "functools.cache", "functools.lru_cache", "functools.wraps", "itertools."),
    *("functools.total_ordering", "functools.partial", "functools.reduce", "typing.overload", "typing.override"),
    *("typing.final", "typing.Generic", "typing.Protocol", "typing.runtime_checkable", "re.", "heapq.", "bisect."),
    *("collections.defaultdict", "collections.abc.", "pytest.mark.", "unittest.mock.", "unittest.skip"),
)
_MAKE_VALUES = (
    *("builtins.frozenset", "builtins.tuple", "builtins.set", "builtins.dict", "builtins.list", "builtins.object"),
    *("builtins.range", "builtins.float", "re.compile", "logging.getLogger", "typing.", "dataclasses.", "enum."),
    *("collections.", "decimal.Decimal", "fractions.", "datetime.timedelta", "operator.", "struct.Struct"),
)
_ACTING_MODULES = ("this", "antigravity", "readline", "rlcompleter")
_CONTAINERS = ("dictionary", "list", "set", "dictionary_comprehension", "list_comprehension")
_EVALUATE_ALL = {
    *("call", "argument_list", "keyword_argument", "attribute", "subscript", "slice", "binary_operator", "pair"),
    *("unary_operator", "not_operator", "parenthesized_expression", "tuple", "list", "set", "dictionary", "string"),
    *("expression_list", "list_splat", "dictionary_splat", "await", "yield", "interpolation"),
    *("return_statement", "raise_statement", "expression_statement"),
}
_EVALUATED = (
    *("boolean_operator.left", "assignment.right", "augmented_assignment.right", "if_statement.condition"),
    "for_statement.right",
)
_RUNS_CODE = ("await", "yield", "for_in_clause", "list_splat", "named_expression", "augmented_assignment")


class Effects(Scopes):
    def find_inert(self) -> Iterator[Inert]:
        return find_inert(self)

    @cached_property
    def evaluates_types(self) -> bool:
        return not any(item.source == "__future__" and item.node.text == "annotations" for item in self.imports)

    def is_assigned(self, node: Node) -> bool:
        return is_stored(node)

    def is_always_evaluated(self, node: Node) -> bool:
        parent = node.parent
        if parent.type == "comparison_operator":
            return node in parent.named[:2]
        if parent.type == "conditional_expression":
            return node is parent.named[1]
        if parent.type == "assert_statement":  # `python -O` drops it
            return node is parent.named[0] and self.tree.class_of(self.path) == "test"
        return parent.type in _EVALUATE_ALL or node.place in _EVALUATED

    def is_blind(self, node: Node) -> bool:
        """Of a call or a decorator."""
        is_accessor = node.type == "decorator" and node.named[0].text.endswith((".setter", ".getter", ".deleter"))
        return is_accessor or self.outside(node).startswith(BLIND)

    def is_quiet(self, node: Node) -> bool:
        return all(self._is_quiet(inner) for inner in self.at_load(node) if not self.is_inert(inner))

    def _is_quiet(self, node: Node) -> bool:
        if node.type == "decorator":
            return self.is_blind(node) or self.outside(node).startswith(_MAKE_VALUES)
        if node.type == "call" and node.parent.type != "decorator":
            # `list(rows)` may use up an iterator.
            return self.outside(node).startswith(_MAKE_VALUES) and not any(map(self._is_object, node.named[1].walk()))
        if node.type == "class_definition":
            return not self._is_registered(node)
        if node.type in ("attribute", "subscript"):
            return not is_stored(node) and (node.parent.type == "decorator" or bool(self.outside(node)))
        is_statement = node.type.endswith("_statement") and node.type != "expression_statement"
        return not is_statement and node.type not in _RUNS_CODE

    def _is_object(self, node: Node) -> bool:
        """Whether it is a variable that may hold anything."""
        if node not in self.variable_of or self.outside(node) or node.text == "__name__":
            return False
        found = self.defined(self.meaning(node))
        return not found or found[1].node.type in ("call", "generator_expression")

    def has_foreign_base(self, owner: Node, known: tuple[str, ...] = BLIND) -> bool:
        """Whether a base or a metaclass, near or far, is one of whose doings we know nothing."""
        lineage = self.lineage(owner)
        for node, module in lineage.items():
            for base in module.bases(node):
                own = module.defined(module.meaning(base))
                is_known = own[1].node in lineage if own else module.outside(base).startswith(known)
                if not is_known or module.outside(base) == "builtins.type":
                    return True
        return False

    def _is_registered(self, owner: Node) -> bool:
        """Whether a class is put to use by merely being there."""
        parents = [module for node, module in self.lineage(owner).items() if node is not owner]
        is_found = parents and any(self.tree.sources_using("__subclasses__"))
        is_told = any("__init_subclass__" in module.spelled for module in parents)
        return bool(is_found or is_told) or self.has_foreign_base(owner, (*BLIND, *_MAKE_VALUES))

    def import_acts(self, item: Import) -> bool:
        seen = _with_packages(self.path)
        pending = [(self, item)]
        for importer, link in pending:
            target = importer.target(link, self.tree)
            if not target.path and importer._library_acts(link):
                return True
            for path in _with_packages(target.path) - seen:
                seen.add(path)
                module = self.tree.module(path)
                if path in self.tree and (not isinstance(module, Effects) or module._acts):
                    return True
                if isinstance(module, Effects):
                    pending += [(module, it) for it in module.imports if module._runs_at_load(it.statement)]
        return False

    def _runs_at_load(self, statement: Node) -> bool:
        return not self.around(statement, self.FUNCTIONS) and not self.is_inert(statement)

    def _library_acts(self, item: Import) -> bool:
        """We cannot see into a library. One whose name is never used is there for what it does."""
        if self.is_standard(Meaning("", item.source)):
            return item.source in _ACTING_MODULES
        return bool(item.bound and not self.variable_of[item.bound].uses and not self.path.endswith("__init__.py"))

    @cached_property
    def _acts(self) -> bool:
        statements = [it for it in self.root.named if it.type != "if_statement" or "__main__" not in it.named[0].text]
        nodes = [node for statement in statements for node in self.at_load(statement)]
        called = self.reach(node.named[0] for node in nodes if node.type in ("call", "decorator"))
        nodes += [node for it in called if (found := self.sole_definition(it)) for node in found.statement.walk()]
        return any(self._acts_outside(node) for node in nodes if not self.is_inert(node))

    def _acts_outside(self, node: Node) -> bool:
        if node.type == "class_definition":
            return self._is_registered(node)
        is_store = node.type in ("attribute", "subscript") and is_stored(node)
        if node.type not in ("call", "decorator") and not is_store:
            return False
        variable = self.variable_of.get(next((it for it in node.walk() if it.is_named and not it.children), node))
        own = self.sole_definition(variable)
        if not variable or (own and (own.kind != "value" or own.node.type in _CONTAINERS)):
            return False
        if is_store:
            return variable.name not in ("self", "cls")
        if node.type == "decorator":
            return not self._is_quiet(node)
        name = self.outside(node)
        is_for_effect = node.parent.type == "expression_statement" or name.startswith(("os.environ.", "sys."))
        return variable.scope is self.root and (is_for_effect or not name)


def _with_packages(path: str) -> set[str]:
    """The files that load when this one does."""
    folders = path.split("/")[:-1]
    packages = {posixpath.join(*folders[:depth], "__init__.py") for depth in range(1, len(folders) + 1)}
    return packages | {path} if path else set()
