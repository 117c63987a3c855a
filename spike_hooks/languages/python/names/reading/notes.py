"""What a walk of one file has seen so far, and where in the file it stands."""

import ast

from spike_hooks.languages.python.names.facts import TYPING, Kind, Meaning, Ref, dotted_ref
from spike_hooks.languages.python.names.reading.guards import last_name, text_of
from spike_hooks.languages.python.names.reading.scopes import Scope, ScopeKind, Use


class ClassDraft:
    def __init__(self, scope: Scope, bases: list[Use | None], is_open: bool) -> None:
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
        self.uses: list[Use] = []
        self.refs: list[Ref] = []
        self.classes: dict[str, ClassDraft] = {}
        self.aliases: list[tuple[str, Use]] = []
        self.stores: list[tuple[Use | None, str]] = []
        self.called: list[Use | None] = []
        self.handed: list[Use | None] = []
        self.served: frozenset[str] | None = None
        self.nonlocals: list[tuple[Scope, str, int]] = []
        self.registers: set[str] = set()
        self.stars: list[str] = []
        self.exports: list[Ref] | None = None
        self.has_computed_exports = False
        self.dynamics = 0

    def enter(self, kind: ScopeKind, name: str = "") -> Scope:
        self.scope = Scope(kind, self.scope.qualify(name) if name else self.scope.name, self.scope)
        self.scopes.append(self.scope)
        return self.scope

    def leave(self) -> None:
        self.scope = self.scope.parent or self.module

    def declare(self, name: str) -> None:
        """Make a name belong to the current scope, without giving it a value."""
        if name not in self.scope.outer:
            self.scope.meanings.setdefault(name, set())

    def bind(self, name: str, *meanings: Meaning, scope: Scope | None = None) -> None:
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
        scope.live.add(name)
        scope.history.append(name)
        if self.is_stub or not self.flags & TYPING:
            scope.at_run_time.add(name)
        if scope is self.module and not self.is_in_main_block:
            self.importable.add(name)

    def bind_out_of_order(self, name: str, scope: Scope) -> None:
        self.bind(name, None, scope=scope)
        scope.at_any_time.add(name)

    def use(self, name: str, attrs: tuple[str, ...], line: int, flags: int = 0) -> Use:
        use = Use(name, attrs, line, self.scope, self.flags | flags, self.is_lazy)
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

    def use_chain(self, node: ast.expr, *more: str, flags: int = 0) -> Use | None:
        """Note `a.b.c`, and `more` attributes of it. None if it does not start with a name."""
        root, attrs = split_chain(node)
        return self.use(root.id, attrs + more, node.lineno, flags) if isinstance(root, ast.Name) else None

    def refer(self, kind: Kind, module: str, attrs: tuple[str, ...], line: int, flags: int = 0) -> None:
        self.refs.append(Ref(kind, module, attrs, 0, self.flags | flags, line, self.scope.name))

    def probe(self, owner: ast.expr | None, name: str | None) -> None:
        """The code tests whether something has an attribute, so it is ready for a no."""
        holder = last_name(owner)
        if holder.strip("_") in ("builtins", "builtin", "globals", "locals", "vars", "dir"):
            self.scope.frame.probed.update((name or "", f".{name}"))
        else:
            self.scope.frame.probed.add(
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

    def original_name(self, node: ast.expr) -> str:
        return self.origin(node).rpartition(".")[2]

    def enclosing_class(self) -> ClassDraft | None:
        scope: Scope | None = self.scope
        while scope and scope.kind != "class":
            scope = scope.parent
        return self.classes.get(scope.name) if scope else None
