"""Strings that name code: the arguments of some calls, and `__all__`."""

import ast
import re
from collections.abc import Callable

from spike_hooks.names.python.facts import (
    EXPECTS_ERROR,
    IN_TABLE,
    LAUNCHED,
    MOCKED,
    RUN_AS_MAIN,
    TENTATIVE,
    Ref,
)
from spike_hooks.names.python.reading.notes import TOP_LEVEL, Notes
from spike_hooks.syntax.python.nodes import last_name, text_of


def _argument(call: ast.Call, position: int, *names: str) -> ast.expr | None:
    if position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)


def _may_set(call: ast.Call, name: str, default: bool) -> bool:
    """Whether a call may pass something other than `default` for a keyword."""
    return any(
        keyword.arg == name and getattr(keyword.value, "value", None) is not default for keyword in call.keywords
    )


def _note_dotted(notes: Notes, node: ast.expr | None, flags: int = 0, *more: str) -> None:
    if node and (text := notes.text(node)):
        notes.refer_by_path(".".join((text, *more)), node.lineno, flags)


def _note_attribute(notes: Notes, owner: ast.expr | None, name: ast.expr | None, flags: int = 0) -> None:
    text = text_of(name)
    if owner and text and text.isidentifier():
        notes.use_chain(owner, text, flags=flags)


def _patch(notes: Notes, call: ast.Call) -> None:
    target = _argument(call, 0, "target")
    owner, _, name = (notes.text(target) or "").rpartition(".")
    if _may_set(call, "create", False):
        notes.refer_by_path(owner, call.lineno)
        notes.look_for(None, name)
    elif owner:
        _note_dotted(notes, target, MOCKED)


def _patch_object(notes: Notes, call: ast.Call) -> None:
    name = _argument(call, 1, "attribute", "name")
    if _may_set(call, "create", False):
        notes.look_for(None, text_of(name))
    else:
        _note_attribute(notes, _argument(call, 0, "target"), name, MOCKED)


def _patch_multiple(notes: Notes, call: ast.Call) -> None:
    options = (None, "target", "spec", "create", "spec_set", "autospec", "new_callable")
    target = _argument(call, 0, "target")
    if target and not _may_set(call, "create", False):
        for name in (str(keyword.arg) for keyword in call.keywords if keyword.arg not in options):
            _note_dotted(notes, target, MOCKED, name)
            notes.use_chain(target, name, flags=MOCKED)


def _monkeypatch(notes: Notes, call: ast.Call) -> None:
    target, name = _argument(call, 0, "target"), _argument(call, 1, "name")
    if _may_set(call, "raising", True) or len(call.args) > 3:
        notes.look_for(None, (text_of(target) or text_of(name) or "").rpartition(".")[2])
    elif notes.text(target):
        _note_dotted(notes, target)
    else:
        _note_attribute(notes, target, name)


def _getattr(notes: Notes, call: ast.Call) -> None:
    if len(call.args) == 2:
        _note_attribute(notes, call.args[0], call.args[1])
    else:
        _hasattr(notes, call)


def _hasattr(notes: Notes, call: ast.Call) -> None:
    notes.look_for(_argument(call, 0), text_of(_argument(call, 1)))


def _type_test(notes: Notes, call: ast.Call) -> None:
    notes.look_for(_argument(call, 0), "*")


def _find_spec(notes: Notes, call: ast.Call) -> None:
    parts = [TOP_LEVEL, *(text_of(_argument(call, 0)) or "").split(".")]
    notes.scope.frame.looked_for.add(".".join(parts[-2:]))


def _import_module(notes: Notes, call: ast.Call) -> None:
    name = notes.text(_argument(call, 0, "name", "mod_name")) or ""
    package = _argument(call, 1, "package")
    if not all(part.isidentifier() for part in name.lstrip(".").split(".")):
        return
    if last_name(call) == "__import__" and _argument(call, 4, "level"):
        return
    if not name.startswith(".") or last_name(package) in ("__package__", "__name__"):
        notes.refer("import", name, (), call.lineno, TENTATIVE if last_name(package) == "__name__" else 0)
    elif anchor := text_of(package):
        levels = len(name) - len(name.lstrip("."))
        notes.refer("import", f"{anchor.rsplit('.', levels - 1)[0]}.{name[levels:]}", (), call.lineno)


def imported_module(node: ast.expr) -> str | None:
    """The module that an expression is, if it imports one by its absolute name."""
    name = text_of(_argument(node, 0)) if isinstance(node, ast.Call) and last_name(node) == "import_module" else None
    return name if name and all(part.isidentifier() for part in name.split(".")) else None


def _load_object(notes: Notes, call: ast.Call) -> None:
    if not _may_set(call, "silent", False):
        _note_dotted(notes, _argument(call, 0), TENTATIVE if notes.flags & EXPECTS_ERROR else 0)


def _may_load_object(notes: Notes, call: ast.Call) -> None:
    if "." in (text_of(_argument(call, 0)) or "").replace(":", "."):
        _note_dotted(notes, call.args[0], TENTATIVE)


def _send_task(notes: Notes, call: ast.Call) -> None:
    for node in (*call.args[:2], *(keyword.value for keyword in call.keywords if keyword.arg in ("func", "name", "f"))):
        if "." in (text_of(node) or ""):
            _note_dotted(notes, node, TENTATIVE | IN_TABLE)


def note_command(notes: Notes, words: list[ast.expr]) -> None:
    """A list that starts a module, as `[sys.executable, "-m", "app.worker"]` does."""
    if len(words) > 2 and (last_name(words[0]) == "executable" or (text_of(words[0]) or "").startswith("python")):
        options = [text_of(word) or "" for word in words]
        at = next((at for at in range(1, len(words) - 1) if options[at] == "-m" or options[at][:1] != "-"), 0)
        if options[at] == "-m" and all(map(str.isidentifier, (name := notes.text(words[at + 1]) or "").split("."))):
            notes.refer("import", name, (), words[at + 1].lineno, TENTATIVE | LAUNCHED | RUN_AS_MAIN)


def _task(notes: Notes, call: ast.Call) -> None:
    # A task that moves can keep its old dotted path as its name.
    notes.registers.update(filter(None, (text_of(keyword.value) for keyword in call.keywords if keyword.arg == "name")))


# Celery, RQ, APScheduler and Django Q take a task by its dotted path.
_TASK_SENDERS = "send_task signature enqueue enqueue_call enqueue_at enqueue_in add_job async_task schedule"
# By the end of the callee's dotted name: its last two parts, else its last.
_CALLS: dict[str, Callable[[Notes, ast.Call], None]] = {
    "patch": _patch,
    "patch.object": _patch_object,
    "mocker.spy": _patch_object,
    "patch.multiple": _patch_multiple,
    "patch.dict": _load_object,
    "setattr": _monkeypatch,
    "delattr": _monkeypatch,
    "getattr": _getattr,
    "hasattr": _hasattr,
    "isinstance": _type_test,
    "type": _type_test,
    "find_spec": _find_spec,
    "importorskip": _find_spec,
    "import_module": _import_module,
    "__import__": _import_module,
    "run_module": _import_module,
    "import_string": _load_object,
    "pkgutil.resolve_name": _load_object,
    "pydoc.locate": _may_load_object,
    "urls.include": _may_load_object,
    "uvicorn.run": _may_load_object,
    "from_object": _may_load_object,
    "config_from_object": _may_load_object,
    **dict.fromkeys(_TASK_SENDERS.split(), _send_task),
    "task": _task,
    "periodic_task": _task,
    "shared_task": _task,
}
# The builtin `setattr` needs no original, and an HTTP client's `patch` takes an address.
_LOOK_ALIKE = r"setattr|(.*[._])?(client|session|requests|httpx|router)\.patch"


def note_call(notes: Notes, call: ast.Call, callee: str) -> None:
    """`callee` is the dotted name that the function has where it comes from."""
    parts = callee.split(".")
    handler = _CALLS.get(".".join(parts[-2:])) or _CALLS.get(parts[-1])
    if handler and not re.fullmatch(_LOOK_ALIKE, callee):
        handler(notes, call)
    elif parts[-1] == "setdefault" and (text_of(_argument(call, 0)) or "").endswith("SETTINGS_MODULE"):
        _note_dotted(notes, _argument(call, 1), TENTATIVE)


def note_exports(notes: Notes, value: ast.expr) -> None:
    """A value that is assigned or added to `__all__`."""
    notes.exports = notes.exports or []
    pending = [value]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.List | ast.Tuple | ast.Set):
            pending += reversed(node.elts)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            pending += [node.right, node.left]
        elif text := text_of(node):
            notes.exports.append(Ref("export", "", (text,), 0, notes.flags, node.lineno, ""))
        else:
            notes.has_computed_exports = True


def note_exports_call(notes: Notes, call: ast.Call, method: str) -> None:
    if method in ("append", "extend") and call.args:
        note_exports(notes, call.args[0])
    elif method == "remove" and (name := text_of(_argument(call, 0))):
        notes.exports = [ref for ref in notes.exports or () if ref.attrs != (name,)]
    elif method != "sort":
        notes.has_computed_exports = True
