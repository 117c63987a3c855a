"""Python's scopes, and which of them supplies a name."""

from typing import Literal

from spike_hooks.languages.python.names.facts import Meaning

ScopeKind = Literal["module", "class", "function", "generator", "comprehension", "type-parameters"]
# The first parameter of a method means one of these, with its class's qualified name as the one attribute.
SELF, CLS = RECEIVERS = ("<self>", "<cls>")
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
        self.at_run_time: set[str] = set()  # bound outside `if TYPE_CHECKING`
        self.at_any_time: set[str] = set()  # bound out of order: by an inner function, or inside an expression
        self.outer: dict[str, Literal["global", "nonlocal"]] = {}
        self.live: set[str] = set()  # what some path to the current statement has bound
        self.is_reachable = True
        self.history: list[str] = []  # every binding so far, in order
        self.early_uses: list[Use] = []  # uses ahead of any binding, which a loop may still put right
        self.probed: set[str] = set()  # what the code tests for: "name", "owner.name", or ".name" on any owner

    def meaning(self, name: str) -> Meaning:
        """What a name stands for, if all its bindings agree."""
        meanings = self.meanings.get(name, ())
        return next(iter(meanings)) if len(meanings) == 1 else None

    def qualify(self, name: str) -> str:
        return f"{self.name}.{name}" if self.name else name

    def has_probed(self, *spellings: str) -> bool:
        return not self.probed.isdisjoint(spellings) or (self.parent is not None and self.parent.has_probed(*spellings))

    def enclosing_function_with(self, name: str) -> "Scope | None":
        """The scope that `nonlocal name` refers to here."""
        scope = self.parent
        while scope and scope.parent:
            if scope.kind != "class" and name in scope.meanings:
                return scope
            scope = scope.parent
        return None


class Use:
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
