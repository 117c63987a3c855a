"""A source file's names: where each is bound, and what it means. Each language fills in the abstract part."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from spike_hooks.change.equal.nodes import Node, Range, with_commas
from spike_hooks.change.equal.parsed import Inert, Parsed

if TYPE_CHECKING:
    from spike_hooks.change.equal.tree import Tree

SELVES = ("self", "cls", "this", "super", "super()")
_LONGEST_IMPORT_CHAIN = 20


@dataclass(eq=False)
class Variable:
    name: str
    scope: Node
    bindings: list[Node] = field(default_factory=list)
    uses: list[Node] = field(default_factory=list)

    @property
    def occurrences(self) -> list[Node]:
        return [*self.bindings, *self.uses]


class Import(NamedTuple):
    """One of the things that a statement imports."""

    node: Node
    statement: Node
    source: str
    name: Node | None  # None: the module itself
    bound: Node | None


class Meaning(NamedTuple):
    """What a name stands for, once imports are followed."""

    path: str  # "" for what is not the project's
    name: str  # dotted; "" for the file at `path` itself


class Definition(NamedTuple):
    """A statement that binds one name."""

    statement: Node
    kind: Literal["function", "class", "value"]
    node: Node  # the function, the class or the value
    is_default_export: bool = False  # its name is private, but other files use it without that


class Module(Parsed):
    has_live_imports = False  # an importer sees it when a variable is assigned again

    def __init__(self, tree: "Tree", path: str, content: bytes, root: Node) -> None:
        super().__init__(path, content, root)
        self.tree = tree
        self._is_read = cache(self.is_read)

    @abstractmethod
    def scope_of(self, token: Node) -> tuple[Node, bool] | None:
        """Where a variable's name is looked up first, and whether this binds it there; None if it is no variable."""

    @abstractmethod
    def outer_scope(self, scope: Node) -> Node: ...

    @abstractmethod
    def is_member(self, token: Node) -> bool:
        """Whether it names an attribute, a field or a method."""

    @abstractmethod
    def definition(self, name: Node) -> Definition | None: ...

    @abstractmethod
    def find_imports(self) -> Iterator[Import]: ...

    @abstractmethod
    def target(self, item: Import, tree: "Tree") -> Meaning:
        """What an import asks for in `tree`, before any import of that file is followed."""

    @abstractmethod
    def unbound(self, name: str) -> Meaning:
        """What a name means that this file never binds."""

    @abstractmethod
    def is_standard(self, meaning: Meaning) -> bool:
        """Whether it comes with the language."""

    @abstractmethod
    def is_private(self, name: Node) -> bool:
        """Whether nobody outside the project may use this top-level name or member."""

    @abstractmethod
    def can_be_imported(self, name: Node) -> bool: ...

    @abstractmethod
    def re_exports(self, token: Node) -> bool:
        """Whether it is imported here for others to use."""

    @abstractmethod
    def is_local(self, variable: Variable) -> bool:
        """Whether a function's variable is its own affair, as a parameter that callers may name is not."""

    @abstractmethod
    def declares_member(self, token: Node) -> bool: ...

    @abstractmethod
    def is_assigned(self, node: Node) -> bool: ...

    @abstractmethod
    def is_always_evaluated(self, node: Node) -> bool:
        """Whether it is evaluated once each time that its parent is, after the siblings on its left."""

    @property
    def evaluates_types(self) -> bool:
        return False

    @property
    def is_private_file(self) -> bool:
        return any(part.startswith("_") and not part.startswith("__") for part in self.path.split("/"))

    def is_in_import(self, node: Node) -> bool:
        return any(item.statement.holds(node) for item in self.imports)

    def lists_names(self, name: Node) -> bool:
        """Whether the program may go through the names beside this one, and so see their order."""
        return False

    def is_unread(self, node: Node) -> bool:
        """Whether it lies in inert text that the program does not read back."""
        inert = self.inert_at(node)
        return inert is not None and not (inert.kind and self._is_read(inert._replace(start=0, end=0)))

    def is_rebound(self, variable: Variable) -> bool:
        """Whether a call may assign to it."""
        home = variable.scope if variable.scope.type in self.FUNCTIONS else self.around(variable.scope, self.FUNCTIONS)
        stores = (token for token in variable.occurrences if self.is_assigned(token) and token.field != "name")
        return any(self.around(token, self.FUNCTIONS) is not home for token in stores)

    def loads_submodule(self, item: Import) -> bool:
        """Whether code that never asks for a module counts on this import to have loaded it."""
        return False

    @abstractmethod
    def is_quiet(self, node: Node) -> bool:
        """Whether running a definition or an expression does nothing but make a value."""

    @abstractmethod
    def import_acts(self, item: Import) -> bool:
        """Whether loading what it imports may change something outside of that."""

    @abstractmethod
    def is_read(self, inert: Inert) -> bool:
        """Whether the running program may read this annotation or docstring."""

    @abstractmethod
    def reflection(self, name: Node) -> str:
        """How the program may come upon the name that is bound here without spelling it; "" if it cannot."""

    @abstractmethod
    def introspection(self, name: Node, is_moved: bool) -> str:
        """How the program may ask a function or class for its name or, if it moves, for its file; "" if it cannot."""

    @abstractmethod
    def respelled(self, token: Node, name: str) -> tuple[Node, str] | None:
        """The node to replace and its new text, for a variable to get another name; None if it cannot."""

    @abstractmethod
    def bases(self, owner: Node) -> list[Node]: ...

    @cached_property
    def variable_of(self) -> Mapping[Node, Variable]:
        places = [(token, found) for token in self.tokens if token.is_named and (found := self.scope_of(token))]
        variables = {(scope, token.text): Variable(token.text, scope) for token, (scope, binds) in places if binds}
        found_for = {}
        for token, (scope, binds) in places:
            name = token.text
            while (scope, name) not in variables and scope is not self.root:
                scope = self.outer_scope(scope)
            variable = found_for[token] = variables.setdefault((scope, name), Variable(name, scope))
            (variable.bindings if binds else variable.uses).append(token)
        return found_for

    @cached_property
    def variables(self) -> list[Variable]:
        return list(dict.fromkeys(self.variable_of.values()))

    @cached_property
    def top(self) -> Mapping[str, Variable]:
        """The variables of the file itself, and those that it uses but never binds."""
        return {variable.name: variable for variable in self.variables if variable.scope is self.root}

    def members(self, name: str) -> list[Node]:
        return [token for token in self.spelled.get(name, ()) if self.is_member(token)]

    def is_free(self, name: str, scope: Node) -> bool:
        """Whether a new variable of `scope` could have this name, and neither hide nor be hidden by another."""
        return not any(token in self.variable_of and scope.holds(token) for token in self.spelled.get(name, ()))

    def sole_definition(self, variable: Variable | None) -> Definition | None:
        return self.definition(variable.bindings[0]) if variable and len(variable.bindings) == 1 else None

    @cached_property
    def imports(self) -> list[Import]:
        return list(self.find_imports())

    @cached_property
    def import_of(self) -> Mapping[Node, Import]:
        """By the name that it asks for, and by the name that it binds."""
        return {token: item for item in self.imports for token in (item.name, item.bound) if token}

    def without_imports(self, items: Collection[Import]) -> list[Range]:
        """What to take out for these imports to go."""
        kept = {item.statement for item in self.imports if item not in items}
        whole = {item.statement.range for item in items if item.statement not in kept}
        return [*whole, *with_commas(item.node for item in items if item.statement in kept)]

    def meaning(self, node: Node, depth: int = 0) -> Meaning | None:
        """Of a name, or of a chain of attributes on one. None if that is only known at run time."""
        if node.type == self.ATTRIBUTE:
            owner = self.meaning(node.named[0], depth)
            return owner and self.followed(self.attribute(owner, node.named[-1].text), depth)
        if (variable := self.variable_of.get(node)) is None:
            return None
        if not variable.bindings:
            return self.unbound(variable.name)
        targets = {self.bound_by(self.import_of[it]) if it in self.import_of else None for it in variable.bindings}
        if len(targets) == 1 and (target := targets.pop()):
            return self.followed(target, depth)
        return Meaning(self.path, variable.name) if variable.scope is self.root else None

    def outside(self, node: Node | None) -> str:
        """The dotted name of what is named or called here, if that is not the project's."""
        meaning = node and self.meaning(node)
        return meaning.name if meaning and not meaning.path else ""

    def loaded_by(self, item: Import) -> str:
        """The file, or the library."""
        return self.target(item, self.tree).path or item.source

    def bound_by(self, item: Import) -> Meaning:
        return self.target(item, self.tree)

    def attribute(self, owner: Meaning, name: str) -> Meaning:
        return Meaning(owner.path, f"{owner.name}.{name}".lstrip("."))

    def followed(self, meaning: Meaning, depth: int = 0) -> Meaning:
        """Through the imports of the file that it names."""
        module = self.tree.module(meaning.path) if meaning.path and meaning.name else None
        variable = module and module.top.get(meaning.name)
        if module and variable and variable.bindings and depth < _LONGEST_IMPORT_CHAIN:
            return module.meaning(variable.bindings[0], depth + 1) or meaning
        return meaning

    def defined(self, meaning: Meaning | None) -> "tuple[Module, Definition] | None":
        module = self.tree.module(meaning.path) if meaning and meaning.path else None
        definition = module and meaning and module.sole_definition(module.top.get(meaning.name))
        return (module, definition) if module and definition else None

    def lineage(self, owner: Node) -> "dict[Node, Module]":
        """A class, and those of the project that it inherits from."""
        found = {owner: self}
        pending = [owner]
        for node in pending:
            for base in found[node].bases(node):
                parent = self.defined(found[node].meaning(base))
                if parent and parent[1].kind == "class" and parent[1].node not in found:
                    found[parent[1].node] = parent[0]
                    pending.append(parent[1].node)
        return found

    def reach(self, nodes: Iterable[Node]) -> set[Variable]:
        """The top-level variables that these nodes use, and those that their definitions use in turn."""
        found: set[Variable] = set()
        pending = list(nodes)
        while pending:
            variable = self.variable_of.get(pending.pop())
            if variable and variable.scope is self.root and variable not in found:
                found.add(variable)
                bindings = (binding for binding in variable.bindings if binding not in self.import_of)
                pending += [node for binding in bindings for node in [*binding.ancestors()][-1].walk()]
        return found

    @cached_property
    def by_label(self) -> Mapping[tuple[tuple[str, ...], str], Variable]:
        return {(self.owner(it.scope), it.name): it for it in self.variables if it.bindings}
