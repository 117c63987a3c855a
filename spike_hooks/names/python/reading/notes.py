"""What a walk of one file has seen so far: its scopes, the names that they bind and the names that they read."""

import ast
from typing import Literal, NamedTuple

from spike_hooks.names.python.facts import (
    CLS,
    SELF,
    TYPING,
    Kind,
    Link,
    LoadStep,
    Meaning,
    Ref,
    Signature,
    dotted_ref,
)
from spike_hooks.syntax.python.nodes import last_name, text_of

ScopeKind = Literal["module", "class", "function", "generator", "comprehension", "type-parameters"]
# The first parameter of a method means one of these, with its class's qualified name as the one attribute.
RECEIVERS = (SELF, CLS)
TOP_LEVEL = "<top>"  # the owner of a top-level module, where code tests for one


class Scope:
    def __init__(self, kind: ScopeKind, name: str, parent: "Scope | None") -> None:
        self.kind = kind
        self.name = name
        self.parent = parent
        # The scope whose flow of control this one is part of: a class body runs where it stands, a function later.
        runs_in_place = kind in ("class", "comprehension", "type-parameters")
        self.frame: Scope = parent.frame if parent and runs_in_place else self
        self.meanings: dict[str, set[Meaning]] = {}  # every name that belongs here
        self.values: dict[str, list[Value]] = {}  # what each binding of a name gives it
        self.at_run_time: set[str] = set()  # bound outside `if TYPE_CHECKING`
        self.at_any_time: set[str] = set()  # bound out of order: by an inner function, or inside an expression
        self.outer: dict[str, Literal["global", "nonlocal"]] = {}
        self.live: set[str] = set()  # what some path to the current statement has bound
        self.is_reachable = True
        self.history: list[str] = []  # every binding so far, in order
        self.early_uses: list[NameUse] = []  # uses ahead of any binding, which a loop may still put right
        self.looked_for: set[str] = set()  # what the code tests for: "name", "owner.name", or ".name" on any owner

    def meaning(self, name: str) -> Meaning:
        """What a name stands for, if all its bindings agree."""
        meanings = self.meanings.get(name, ())
        return next(iter(meanings)) if len(meanings) == 1 else None

    def has_looked_for(self, *spellings: str) -> bool:
        return not self.looked_for.isdisjoint(spellings) or (
            self.parent is not None and self.parent.has_looked_for(*spellings)
        )

    def enclosing_function_with(self, name: str) -> "Scope | None":
        """The scope that `nonlocal name` refers to here."""
        scope = self.parent
        while scope and scope.parent:
            if scope.kind != "class" and name in scope.meanings:
                return scope
            scope = scope.parent
        return None


class NameUse:
    """A name that is read, with the attributes that follow it."""

    __slots__ = ("attrs", "flags", "is_lazy", "line", "live_in", "name", "scope")

    def __init__(self, name: str, attrs: tuple[str, ...], line: int, scope: Scope, flags: int, is_lazy: bool) -> None:
        self.name = name
        self.attrs = attrs
        self.line = line
        self.scope = scope
        self.flags = flags
        self.is_lazy = is_lazy  # an annotation that is evaluated later, if ever
        self.live_in: list[Scope] = []  # the scopes running at this point that may have bound the name by now

    def owner(self) -> Scope | None:
        """The scope that supplies the name. Known only once the whole file has been walked."""
        scope: Scope | None = self.scope
        sees_class = True
        while scope:
            if scope.outer.get(self.name) == "global":
                while scope.parent:
                    scope = scope.parent
            if self.name in scope.meanings and (scope.kind != "class" or (sees_class and self._is_ready_in(scope))):
                return scope
            sees_class = sees_class and scope.kind == "type-parameters"
            scope = scope.parent
        return None

    def _is_ready_in(self, scope: Scope) -> bool:
        return self.is_lazy or scope in self.live_in or self.name in scope.at_any_time

    def comes_too_early(self, owner: Scope) -> bool:
        """Whether no path to this use binds the name."""
        return owner.frame is self.scope.frame and not self._is_ready_in(owner)


class Chain(NamedTuple):
    """A name or a Link, then attributes and the other steps that facts.py lists."""

    root: NameUse | Link
    steps: tuple[str, ...] = ()

    def then(self, *steps: str) -> "Chain":
        return Chain(self.root, self.steps + steps)


class Function(NamedTuple):
    signature: Signature
    returns: Chain | None


Value = Chain | Function | None  # None: anything else


class ClassDraft:
    def __init__(self, scope: Scope, bases: list[NameUse | None], is_open: bool) -> None:
        self.scope = scope
        self.bases = bases
        self.is_open = is_open
        self.declared: set[str] = set()  # members beyond what its body binds
        self.on_instances: set[str] = set()


def split_chain(node: ast.expr) -> tuple[ast.expr, tuple[str, ...]]:
    """`a().b.c` as `a()` and (b, c)."""
    attrs: list[str] = []
    while isinstance(node, ast.Attribute):
        attrs.append(node.attr)
        node = node.value
    return node, tuple(reversed(attrs))


class Notes:
    def __init__(self, is_stub: bool) -> None:
        self.is_stub = is_stub
        self.module = self.scope = Scope("module", "", None)
        self.scopes = [self.module]
        self.flags = TYPING if is_stub else 0
        self.is_lazy = is_stub
        self.postpones_annotations = is_stub
        self.is_in_main_block = False
        self.importable: set[str] = set()  # top-level names bound outside `if __name__ == "__main__"`
        self.constants: dict[str, str | None] = {}  # top-level strings; None once assigned again
        self.callables: set[str] = set()  # top-level functions and classes
        self.may_have_run_callable = False
        self.deleted_unused: set[str] = set()  # top-level names deleted before any function here could run
        self.uses: list[NameUse] = []
        self.refs: list[Ref] = []
        self.classes: dict[str, ClassDraft] = {}
        self.aliases: list[tuple[str, NameUse]] = []
        self.stores: list[tuple[NameUse | None, str]] = []
        self.stored_values: dict[NameUse | None, Value] = {}  # by the owner in `stores`
        self.stores_of_none: set[NameUse | None] = set()
        self.accesses: list[tuple[Chain, ast.Call | None, Scope, int, int]] = []  # with their flags and lines
        self.imports: list[LoadStep] = []
        self.called: list[NameUse | None] = []
        self.handed: list[NameUse | None] = []
        self.served: frozenset[str] | None = None
        self.nonlocals: list[tuple[Scope, str, int]] = []
        self.registers: set[str] = set()
        self.stars: list[str] = []
        self.exports: list[Ref] | None = None
        self.has_computed_exports = False
        self.dynamics = 0

    def enter(self, kind: ScopeKind, name: str = "") -> Scope:
        self.scope = Scope(kind, f"{self.scope.name}.{name}".strip("."), self.scope)
        self.scopes.append(self.scope)
        return self.scope

    def leave(self) -> None:
        self.scope = self.scope.parent or self.module

    def declare(self, name: str) -> None:
        """Make a name belong to the current scope, without giving it a value."""
        if name not in self.scope.outer:
            self.scope.meanings.setdefault(name, set())

    def bind(self, name: str, *meanings: Meaning, scope: Scope | None = None, value: Value = None) -> None:
        """With no meaning, the value is a placeholder that says nothing about the name's attributes."""
        scope = scope or self.scope
        declared = scope.outer.get(name)
        if declared == "nonlocal":
            scope.at_any_time.add(name)  # handed to the owner once all scopes are known
            return
        if declared == "global":
            scope = self.module
            scope.at_any_time.add(name)
        scope.meanings.setdefault(name, set()).update(meanings)
        scope.values.setdefault(name, []).extend([value] if meanings else [])
        scope.live.add(name)
        scope.history.append(name)
        if self.is_stub or not self.flags & TYPING:
            scope.at_run_time.add(name)
        if scope is self.module and not self.is_in_main_block:
            self.importable.add(name)

    def bind_out_of_order(self, name: str, scope: Scope) -> None:
        self.bind(name, None, scope=scope)
        scope.at_any_time.add(name)

    def use(self, name: str, attrs: tuple[str, ...], line: int, flags: int = 0) -> NameUse:
        use = NameUse(name, attrs, line, self.scope, self.flags | flags, self.is_lazy)
        self.uses.append(use)
        if name in self.callables and self.scope.frame is self.module:
            self.may_have_run_callable = True
        scope: Scope | None = self.scope
        while scope:
            if name in scope.live or not scope.is_reachable:
                use.live_in.append(scope)
            else:
                scope.early_uses.append(use)
            scope = None if scope.frame is scope else scope.parent
        return use

    def use_chain(self, node: ast.expr, *more: str, flags: int = 0) -> NameUse | None:
        """Note `a.b.c`, and `more` attributes of it. None if it does not start with a name."""
        root, attrs = split_chain(node)
        return self.use(root.id, attrs + more, node.lineno, flags) if isinstance(root, ast.Name) else None

    def refer(self, kind: Kind, module: str, attrs: tuple[str, ...], line: int, flags: int = 0) -> None:
        self.refs.append(Ref(kind, module, attrs, 0, self.flags | flags, line, self.scope.name))

    def look_for(self, owner: ast.expr | None, name: str | None) -> None:
        """The code tests whether something has an attribute, so it is ready for a no."""
        holder = last_name(owner)
        if name == "*":  # its type, which says nothing about any other object
            self.scope.frame.looked_for.add(f"{holder}.*")
        elif holder.strip("_") in ("builtins", "builtin", "globals", "locals", "vars", "dir"):
            self.scope.frame.looked_for.update((name or "", f".{name}"))
        else:
            self.scope.frame.looked_for.add(
                f"{'' if holder in ('cls', 'type', '__class__', '__dict__') else holder}.{name}"
            )

    def refer_by_path(self, dotted: str, line: int, flags: int = 0) -> None:
        if ref := dotted_ref(dotted, line, self.flags | flags, self.scope.name):
            self.refs.append(ref)

    def text(self, node: ast.expr | None) -> str | None:
        """The value of a string that is built from literals and top-level constants."""
        if isinstance(node, ast.Name):
            is_shadowed = self.scope is not self.module and node.id in self.scope.meanings
            return None if is_shadowed else self.constants.get(node.id)
        if isinstance(node, ast.JoinedStr):
            parts = [self.text(part.value if isinstance(part, ast.FormattedValue) else part) for part in node.values]
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add) and not isinstance(node.left, ast.BinOp):
            parts = [self.text(node.left), self.text(node.right)]
        else:
            return text_of(node)
        return None if None in parts else "".join(filter(None, parts))

    def origin(self, node: ast.expr) -> str:
        """The dotted name that an expression has where it was imported from, as far as the walk has seen."""
        root, attrs = split_chain(node)
        if not isinstance(root, ast.Name):
            return last_name(node)
        scope: Scope | None = self.scope
        while scope and root.id not in scope.meanings:
            scope = scope.parent
        meaning = scope.meaning(root.id) if scope else None
        start = (meaning[0], *meaning[1]) if isinstance(meaning, tuple) else (root.id,)
        return ".".join(start + attrs)

    def enclosing_class(self) -> ClassDraft | None:
        scope: Scope | None = self.scope
        while scope and scope.kind != "class":
            scope = scope.parent
        return self.classes.get(scope.name) if scope else None
