"""What is plain to see about values: the parameters of functions, and the classes of instances."""

import ast
import sys
from collections.abc import Iterator
from itertools import pairwise

from spike_hooks.names.python import facts as model
from spike_hooks.names.python.facts import (
    BUILTINS,
    CALL,
    DECLARED,
    SELF,
    SUPER,
    Access,
    Arguments,
    Link,
    Shape,
    Signature,
    word_set,
)
from spike_hooks.names.python.reading.notes import RECEIVERS, Chain, Function, NameUse, Notes, Scope, Value
from spike_hooks.syntax.python.nodes import last_name, text_of

Definition = ast.FunctionDef | ast.AsyncFunctionDef
_LONGEST_CHAIN = 10
# Decorators that leave a function's parameters as they are. The second kind changes what it returns.
_TRANSPARENT = word_set(
    """staticmethod classmethod abc.abstractmethod functools.cache functools.lru_cache typing.final typing.override
    typing_extensions.final typing_extensions.override"""
)
_WRAPS_RESULT = word_set("contextlib.contextmanager contextlib.asynccontextmanager")
_PROPERTIES = word_set("property functools.cached_property")
_BOUND_IMPLICITLY = ("__new__", "__init_subclass__", "__class_getitem__")
EXPECTS_TYPE_ERROR = "<TypeError>"  # among what a function tests for


def chain(notes: Notes, node: ast.expr) -> Chain | None:
    steps: list[str] = []
    while isinstance(node, ast.Attribute | ast.Call) and len(steps) < _LONGEST_CHAIN:
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "super":
            draft = notes.enclosing_class()
            is_own = draft and (not node.args or last_name(node.args[0]) == draft.scope.name.rpartition(".")[2])
            return Chain(("", (draft.scope.name,)), (SUPER, *reversed(steps))) if draft and is_own else None
        steps.append(node.attr if isinstance(node, ast.Attribute) else CALL)
        node = node.value if isinstance(node, ast.Attribute) else node.func
    if not isinstance(node, ast.Name):
        return None
    return Chain(NameUse(node.id, (), node.lineno, notes.scope, 0, True), tuple(reversed(steps)))


def annotated(notes: Notes, node: ast.expr | None) -> Chain | None:
    """An instance of the one class that an annotation names, leaving None aside."""
    if text := text_of(node):
        try:
            node = ast.parse(text, "<judged>", "eval").body
        except (SyntaxError, ValueError):
            return None
    if isinstance(node, ast.BinOp):
        others = [one for one in (node.left, node.right) if not is_none(one)]
        return annotated(notes, others[0]) if len(others) == 1 else None
    if isinstance(node, ast.Subscript):
        return annotated(notes, node.slice if last_name(node.value) in ("Optional", "Final") else node.value)
    found = chain(notes, node) if isinstance(node, ast.Name | ast.Attribute) else None
    return found and found.then(DECLARED)


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def note_access(notes: Notes, node: ast.expr, call: ast.Call | None = None) -> None:
    if not notes.flags & model.TYPING and (found := chain(notes, node)):
        line = getattr(node, "end_lineno", node.lineno)  # of the last name, in a chain of many lines
        notes.accesses.append((found, call, notes.scope, notes.flags, line))


def function_value(notes: Notes, node: Definition) -> Value:
    """What a `def` binds, unless something wraps it."""
    decorators = {notes.origin(one.func if isinstance(one, ast.Call) else one) for one in node.decorator_list}
    returns = _returned(notes, node)
    if decorators and decorators <= _PROPERTIES:
        return returns if returns and returns.steps else None
    given = node.args
    positional = [one.arg for one in (*given.posonlyargs, *given.args)]
    keyword_only = [one.arg for one in given.kwonlyargs]
    is_mangled = any(name.startswith("__") for name in positional + keyword_only)
    # In a branch, a `def` may only stand in for a builtin or for what a star import brings.
    is_stand_in = notes.scope is notes.module and node.col_offset and (notes.stars or node.name in BUILTINS)
    is_wrapped = decorators - _TRANSPARENT - _WRAPS_RESULT
    if is_wrapped or notes.flags & model.TYPING or node.name in _BOUND_IMPLICITLY or is_mangled or is_stand_in:
        return None
    required = positional[: len(positional) - len(given.defaults)]
    required += [name for name, default in zip(keyword_only, given.kw_defaults, strict=True) if default is None]
    is_static = notes.scope.kind != "class" or "staticmethod" in decorators
    is_placeholder = last_name(getattr(node.body[-1], "exc", None)) == "NotImplementedError"
    signature = Signature(
        tuple(positional),
        len(given.posonlyargs),
        tuple(keyword_only),
        frozenset(required),
        bool(given.vararg),
        bool(given.kwarg),
        "static" if is_static else "class" if "classmethod" in decorators else "method",
        is_placeholder or "abc.abstractmethod" in decorators,
        None,
    )
    return Function(signature, None if decorators & _WRAPS_RESULT else returns)


def _returned(notes: Notes, node: Definition) -> Chain | None:
    """A chain with no steps stands for the instance that the method is called on."""
    if isinstance(node, ast.AsyncFunctionDef) and node.name != "__aenter__":
        return None
    last = node.body[-1]
    enters = node.name.endswith("enter__") and isinstance(last, ast.Return) and getattr(last.value, "id", "") == "self"
    return Chain((SELF, ())) if enters or last_name(node.returns) == "Self" else annotated(notes, node.returns)


def generated_init(notes: Notes, node: ast.ClassDef) -> Function | None:
    """The `__init__` of a plain dataclass or named tuple, if it inherits no fields."""
    decorators = [
        one for one in node.decorator_list if notes.origin(getattr(one, "func", one)) == "dataclasses.dataclass"
    ]
    bases = {last_name(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases} - {"Generic"}
    is_plain = len(node.decorator_list) == len(decorators) and bases == (set() if decorators else {"NamedTuple"})
    options = _options(decorators[0] if decorators else None)
    if not is_plain or options is None or any(isinstance(one, ast.If | ast.Try) for one in node.body):
        return None
    fields: dict[str, tuple[bool, bool]] = {}  # whether each is keyword-only, and whether it is required
    is_keyword_only = options.get("kw_only", False)
    for field in (one for one in node.body if isinstance(one, ast.AnnAssign)):
        name, kind = last_name(field.target), ast.unparse(field.annotation)
        is_keyword_only |= "KW_ONLY" in kind
        is_field = isinstance(field.value, ast.Call) and "field" in last_name(field.value).lower()
        own = _options(field.value) if is_field else {}
        if own is None or name.startswith("__") or (is_field and last_name(field.value) != "field"):
            return None
        if "KW_ONLY" not in kind and "ClassVar" not in kind and own.get("init", True):
            has_default = bool(own.keys() & {"default", "default_factory"} if is_field else field.value)
            fields[name] = own.get("kw_only", is_keyword_only), not has_default
    assigned = {last_name(target) for one in node.body if isinstance(one, ast.Assign) for target in one.targets}
    positional = ("<instance>", *(name for name in fields if not fields[name][0]))
    keyword_only = tuple(name for name in fields if fields[name][0])
    required = frozenset(name for name in fields if fields[name][1]) - assigned
    signature = Signature(positional, 1, keyword_only, required, False, False, "method", False, None)
    return Function(signature, None) if options.get("init", True) else None


def _options(call: ast.expr | None) -> dict[str, bool] | None:
    """The keywords of `dataclass(...)` or `field(...)`; None if one that matters is computed."""
    keywords = {keyword.arg: keyword.value for keyword in getattr(call, "keywords", ())}
    if None in keywords or not all(
        isinstance(keywords[key], ast.Constant) for key in {"init", "kw_only"} & {*keywords}
    ):
        return None
    return {key: bool(getattr(value, "value", True)) for key, value in keywords.items()}


class ValueLinker:
    """Turns chains into links, once the walk has shown which scope supplies each name."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes

    def link(self, found: Chain, depth: int = 0) -> Link | None:
        start = self._start(found.root, depth) if isinstance(found.root, NameUse) else found.root
        if start is None or start[0].partition(".")[0] in sys.stdlib_module_names:
            return None
        return (start[0], start[1] + found.steps) if len(start[1] + found.steps) <= _LONGEST_CHAIN else None

    def _start(self, use: NameUse, depth: int) -> Link | None:
        owner = use.owner()
        if owner is None:
            return ("", (use.name,)) if self._notes.stars and use.name not in BUILTINS else None
        meaning = owner.meaning(use.name)
        if isinstance(meaning, str):
            return "", (meaning,)
        if meaning:
            return ("", (meaning[1][0], meaning[0])) if meaning[0] in RECEIVERS else meaning
        values = owner.values.get(use.name, ())
        if owner.kind == "class" or not values or None in values or depth > _LONGEST_CHAIN:
            return None
        if owner is self._notes.module or isinstance(values[0], Function):
            return "", (f"{owner.name}.{use.name}".lstrip("."),)
        return self._shape(owner.values[use.name], depth + 1)

    def _shape(self, values: list[Value], depth: int = 0) -> Shape | None:
        if len(values) == 1 and isinstance(values[0], Function):
            returns = values[0].returns
            return tuple(values[0].signature._replace(returns=returns and self.link(returns)))
        if depth and len(values) > 3:  # a variable that is worked on, as in `x = x.next()`
            return None
        links = {self.link(value, depth + len(values)) if isinstance(value, Chain) else None for value in values}
        # `store: Store` in the class and `self.store = Store()` in a method agree.
        declared = {
            link and (link[0], (*link[1][:-1], DECLARED)) if link and link[1][-1:] == (CALL,) else link
            for link in links
        }
        return links.pop() if len(links) == 1 else declared.pop() if len(declared) == 1 else None

    def shapes(self) -> dict[str, Shape]:
        found: dict[str, Shape | None] = {}
        for scope in self._notes.scopes:
            if scope is self._notes.module and self._notes.dynamics & model.WRITES_GLOBALS:
                continue
            for name, values in scope.values.items():
                is_visible = scope.kind in ("module", "class") or (values and isinstance(values[0], Function))
                if values and is_visible:
                    qualified = f"{scope.name}.{name}".lstrip(".")
                    found[qualified] = None if qualified in found or None in values else self._shape(values)
        return {name: shape for name, shape in found.items() if shape}

    def accesses(self) -> Iterator[Access]:
        for found, call, scope, flags, line in self._notes.accesses:
            link = self.link(found)
            # The references already cover modules, classes, and one attribute of self.
            if link is None or (call is None and not _is_on_instance(link[1])) or _is_tested(found, scope):
                continue
            arguments = None if call is None or _expects_type_error(scope) else tuple(_arguments(call))
            yield Access(*link, arguments, flags, line)  # type: ignore[arg-type]


def _is_on_instance(steps: tuple[str, ...]) -> bool:
    return CALL in steps or DECLARED in steps or SELF in steps[:-2]


def _is_tested(found: Chain, scope: Scope) -> bool:
    """Whether the code asks for the type of something in the chain, or for one of its attributes."""
    names = (found.root.name if isinstance(found.root, NameUse) else "", *found.steps)
    return any(scope.has_looked_for(f"{owner}.{name}", f".{name}", f"{owner}.*") for owner, name in pairwise(names))


def _expects_type_error(scope: Scope) -> bool:
    """At the top level, a mention says nothing about the functions below."""
    while EXPECTS_TYPE_ERROR not in scope.frame.looked_for:
        if scope.frame.parent is None or scope.frame.parent.frame.parent is None:
            return False
        scope = scope.frame.parent
    return True


def _arguments(call: ast.Call) -> Arguments:
    plain = sum(not isinstance(one, ast.Starred) for one in call.args)
    keywords = sorted(keyword.arg for keyword in call.keywords if keyword.arg)
    return Arguments(plain, tuple(keywords), plain < len(call.args), len(keywords) < len(call.keywords))
