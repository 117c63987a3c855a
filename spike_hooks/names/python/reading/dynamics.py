"""Code that makes names at run time. What it may have made counts as unknown."""

import ast

from spike_hooks.names.python.facts import (
    EDITS_SYS_PATH,
    SERVES_ATTRIBUTES,
    SERVES_MODULES,
    WRITES_GLOBALS,
    word_set,
)
from spike_hooks.names.python.reading.guards import is_named_like_class
from spike_hooks.names.python.reading.notes import Notes
from spike_hooks.syntax.python.nodes import last_name, text_of

_NAMESPACES = ("globals", "locals", "vars")
_READING_METHODS = ("get", "keys", "values", "items", "copy", "__contains__", "__getitem__")
_READING_FUNCTIONS = word_set(
    "getattr hasattr dir len list set sorted tuple dict iter print eval format_map __import__ getmembers get_type_hints"
)
_LEAVES_CLASS_ALONE = _READING_FUNCTIONS | word_set(
    "repr isinstance issubclass setattr delattr object multiple spy raises warns append add"
)
_BY_ATTRIBUTE = {"sys.path": EDITS_SYS_PATH, "site.addsitedir": EDITS_SYS_PATH, "sys.meta_path": SERVES_MODULES}


def is_namespace(node: ast.AST) -> bool:
    """Whether this is `globals()`, `locals()` or `vars()`."""
    return isinstance(node, ast.Call) and not node.args and getattr(node.func, "id", "") in _NAMESPACES


def is_own_module(node: ast.AST) -> bool:
    """Whether this is `sys.modules[__name__]`, or another way to say it."""
    if isinstance(node, ast.Subscript):
        return last_name(node.value) == "modules" and last_name(node.slice) == "__name__"
    return (
        isinstance(node, ast.Call)
        and last_name(node) in ("import_module", "__import__", "get")
        and [last_name(argument) for argument in node.args[:1]] == ["__name__"]
    )


def only_reads(parent: ast.AST | None, node: ast.expr) -> bool:
    """Whether `parent` only looks into the namespace `node`, so that it adds no name."""
    if isinstance(parent, ast.Subscript):
        return not isinstance(parent.ctx, ast.Store) or (parent.value is node and text_of(parent.slice) is not None)
    if isinstance(parent, ast.Attribute):
        return parent.attr in _READING_METHODS
    if isinstance(parent, ast.Call):
        return last_name(parent) in _READING_FUNCTIONS
    if isinstance(parent, ast.keyword):
        return parent.arg is None
    return isinstance(parent, ast.Compare | ast.BinOp | ast.Dict | ast.For | ast.comprehension)


def served_names(body: list[ast.stmt]) -> frozenset[str] | None:
    """The names that a `__getattr__` answers to, if it only compares with literals before it gives up."""
    names: list[str | None] = []
    pending = list(body)
    for statement in pending:
        if isinstance(statement, ast.If) and isinstance(statement.test, ast.Compare):
            operator, literal = statement.test.ops[0], statement.test.comparators[0]
            names += (
                map(text_of, getattr(literal, "elts", [literal])) if isinstance(operator, ast.Eq | ast.In) else [None]
            )
            pending += statement.orelse
        elif not isinstance(statement, ast.Raise | ast.Expr | ast.Assign | ast.Import | ast.ImportFrom):
            return None
    return None if None in names else frozenset(filter(None, names))


def note_escaped_namespace(notes: Notes, node: ast.expr) -> None:
    """A namespace is handed to code that may write to it."""
    if last_name(node) not in ("locals", "vars") or notes.scope is notes.module:
        notes.dynamics |= WRITES_GLOBALS
    elif notes.scope.kind == "class":
        notes.classes[notes.scope.name].is_open = True


def note_chain(notes: Notes, name: str, attrs: tuple[str, ...]) -> None:
    if attrs and name.lstrip("_") in ("sys", "site"):
        notes.dynamics |= _BY_ATTRIBUTE.get(f"{name.lstrip('_')}.{attrs[0]}", 0)
    elif name == "__path__" and attrs:
        notes.dynamics |= SERVES_MODULES


def _note_registered(notes: Notes, key: ast.expr) -> None:
    """Something is put in sys.modules under `key`."""
    if last_name(key) == "__name__":
        notes.dynamics |= SERVES_ATTRIBUTES | SERVES_MODULES
    elif name := text_of(key):
        notes.registers.add(name)
    elif isinstance(key, ast.Dict):
        for one in filter(None, key.keys):
            _note_registered(notes, one)
    elif notes.scope.frame is notes.module or any(last_name(node) == "__name__" for node in ast.walk(key)):
        notes.dynamics |= SERVES_MODULES


def _note_store(notes: Notes, owner: ast.expr, name: ast.expr | None) -> None:
    notes.stores.append((notes.use_chain(owner), text_of(name) or "*"))


def _dictionary_owner(node: ast.expr) -> ast.expr | None:
    """`x`, for `x.__dict__` and `vars(x)`."""
    if isinstance(node, ast.Attribute) and node.attr == "__dict__":
        return node.value
    return node.args[0] if isinstance(node, ast.Call) and last_name(node) == "vars" and node.args else None


def note_item_store(notes: Notes, target: ast.Subscript) -> None:
    name = text_of(target.slice)
    if last_name(target.value) == "modules":
        _note_registered(notes, target.slice)
    elif name and is_namespace(target.value):
        notes.bind_out_of_order(name, notes.module if last_name(target.value) == "globals" else notes.scope)
    elif last_name(target.value) == "__builtins__":
        _note_store(notes, target.value, target.slice)
    elif owner := _dictionary_owner(target.value):
        _note_store(notes, owner, target.slice)


def note_call(notes: Notes, call: ast.Call, callee: str) -> None:
    name = callee.rpartition(".")[2]
    runs_code_here = callee == "exec" and len(call.args) == 1 and notes.scope is notes.module
    if runs_code_here or name == "_convert_":  # which turns a module's constants into an enum
        notes.dynamics |= WRITES_GLOBALS
    elif name == "declare_namespace":
        notes.dynamics |= SERVES_MODULES
    elif (name == "initpkg" or "lazy" in callee.lower()) and "__name__" in map(last_name, call.args[:1]):
        notes.dynamics |= SERVES_ATTRIBUTES
    elif callee in ("setattr", "object.__setattr__") and len(call.args) == 3:
        _note_store(notes, call.args[0], call.args[1])
    elif name == "install" and ("gettext" in callee or not call.args):
        notes.registers.add("gettext.install")
    elif name in ("mapper", "map_imperatively"):
        note_call_for_effect(notes, call)
    elif isinstance(call.func, ast.Attribute) and name in ("update", "setdefault", "__setattr__"):
        _note_bulk_store(notes, call, call.func.value)


def note_call_for_effect(notes: Notes, call: ast.Call) -> None:
    """A function that is given a class may add members to it, as an ORM adds a table's columns."""
    name = last_name(call)
    if name in _LEAVES_CLASS_ALONE or name.startswith("assert"):
        return
    if call.args and is_named_like_class(call.args[0]):
        notes.handed.append(notes.use_chain(call.args[0]))


def _note_bulk_store(notes: Notes, call: ast.Call, receiver: ast.expr) -> None:
    if last_name(receiver) == "modules" and call.args:
        _note_registered(notes, call.args[0])
    elif owner := _dictionary_owner(receiver):
        _note_store(notes, owner, call.args[0] if call.args else None)
    elif last_name(call) == "__setattr__" and call.args and (draft := notes.enclosing_class()):
        name = text_of(call.args[0])
        draft.declared.add(name or "")
        draft.is_open |= name is None and not notes.scope.name.endswith("__setattr__")
