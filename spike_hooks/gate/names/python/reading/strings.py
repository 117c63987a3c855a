"""Strings that name code: the arguments of some calls, dotted paths in settings, and `__all__`."""

import ast
import re
from collections.abc import Callable, Iterator

from spike_hooks.gate.names.python.facts import EXPECTS_ERROR, MOCKED, TENTATIVE, Ref
from spike_hooks.gate.names.python.reading.guards import last_name, text_of
from spike_hooks.gate.names.python.reading.notes import Notes

# Settings that a framework is sure to import, so that a path which never existed counts too.
_IMPORTED_SETTING = re.compile(r"(^|_)(MIDDLEWARE|INSTALLED_APPS|URLCONF|[AW]SGI_APPLICATION|BACKENDS?|CLASS(ES)?)$")
_TOP_LEVEL_SETTING = re.compile(r"_APPS$|URLCONF$|^pytest_plugins$")
# Names of variables and keys whose strings are labels, or are about code that is meant to be gone.
_LABEL = re.compile(
    r"(^|_)(log|logger|event|metric|label|prefix|key|message|msg|topic|queue|channel|signal|span|name|namespace|title"
    r"|doc|help|note|old|legacy|removed|deprecated|deprecation|renamed|rename|moved|alias|aliase|expected|ignore"
    r"|ignored|exclude|excluded|file|filename|permission|scope|id|tag)s?($|_)",
    re.IGNORECASE,
)
_CODE = re.compile(r"(^|_)(class|backend|handler|module|factory|callable|function|middleware)(e?s|_names?)?$", re.I)
_LOWERCASE_SETTING = re.compile(r"^(imports|include|extensions|pytest_plugins|wsgi_app|beat_schedule|handler\d{3})$")


def _argument(call: ast.Call, position: int, *names: str) -> ast.expr | None:
    if position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)


def _may_set(call: ast.Call, name: str, default: bool) -> bool:
    """Whether a call may pass something other than `default` for a keyword."""
    return any(
        keyword.arg == name and getattr(keyword.value, "value", None) is not default for keyword in call.keywords
    )


def dotted_ref(text: str, line: int, flags: int = 0, scope: str = "") -> Ref | None:
    """The reference that `a.b.c` or `a.b:c` makes, if the text has that form."""
    module, colon, attribute = text.partition(":")
    parts = module.split(".") + (attribute.split(".") if colon else [])
    if not all(part.isidentifier() for part in parts):
        return None
    size = module.count(".") + 1 if colon else 1
    return Ref("dotted", ".".join(parts[:size]), tuple(parts[size:]), 0, flags, line, scope)


def _note_dotted(notes: Notes, node: ast.expr | None, flags: int = 0, *more: str) -> None:
    text = text_of(node)
    ref = node and text and dotted_ref(".".join((text, *more)), node.lineno, notes.flags | flags, notes.scope.name)
    if ref:
        notes.refs.append(ref)


def _note_attribute(notes: Notes, owner: ast.expr | None, name: ast.expr | None, flags: int = 0) -> None:
    text = text_of(name)
    if owner and text and text.isidentifier():
        notes.use_chain(owner, text, flags=flags)


def _patch(notes: Notes, call: ast.Call) -> None:
    target = _argument(call, 0, "target")
    owner, _, name = (text_of(target) or "").rpartition(".")
    if target and _may_set(call, "create", False):
        _note_dotted(notes, ast.copy_location(ast.Constant(owner), target))
        notes.module.probed.add(name)
    elif owner:
        _note_dotted(notes, target, MOCKED)


def _patch_object(notes: Notes, call: ast.Call) -> None:
    name = _argument(call, 1, "attribute", "name")
    if _may_set(call, "create", False):
        notes.module.probed.add(text_of(name) or "")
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
        notes.module.probed.add((text_of(target) or text_of(name) or "").rpartition(".")[2])
    elif text_of(target):
        _note_dotted(notes, target)
    else:
        _note_attribute(notes, target, name)


def _getattr(notes: Notes, call: ast.Call) -> None:
    if len(call.args) == 2:
        _note_attribute(notes, call.args[0], call.args[1])
    else:
        _hasattr(notes, call)


def _hasattr(notes: Notes, call: ast.Call) -> None:
    notes.scope.frame.probed.add(text_of(_argument(call, 1)) or "")


def _find_spec(notes: Notes, call: ast.Call) -> None:
    notes.scope.frame.probed.add((text_of(_argument(call, 0)) or "").rpartition(".")[2])


def _import_module(notes: Notes, call: ast.Call) -> None:
    name = text_of(_argument(call, 0, "name", "mod_name")) or ""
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


def _load_object(notes: Notes, call: ast.Call) -> None:
    if not _may_set(call, "silent", False):
        _note_dotted(notes, _argument(call, 0), TENTATIVE if notes.flags & EXPECTS_ERROR else 0)


def _may_load_object(notes: Notes, call: ast.Call) -> None:
    if "." in (text_of(_argument(call, 0)) or "").replace(":", "."):
        _note_dotted(notes, call.args[0], TENTATIVE)


def _setup(notes: Notes, call: ast.Call) -> None:
    for keyword in call.keywords:
        if keyword.arg == "entry_points":
            _note_entry_points(notes, keyword.value)


def _note_entry_points(notes: Notes, value: ast.expr) -> None:
    for node in ast.walk(value):
        for target in re.findall(r"=\s*([\w.:]+)", text_of(node) or ""):
            _note_dotted(notes, ast.copy_location(ast.Constant(target), node))


def _task(notes: Notes, call: ast.Call) -> None:
    # A task that moves can keep its old dotted path as its name.
    notes.registers.update(filter(None, (text_of(keyword.value) for keyword in call.keywords if keyword.arg == "name")))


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
    "setup": _setup,
    "task": _task,
    "shared_task": _task,
}


def note_call(notes: Notes, call: ast.Call, callee: str) -> None:
    """`callee` is the dotted name that the function has where it comes from."""
    parts = callee.split(".")
    handler = _CALLS.get(".".join(parts[-2:])) or _CALLS.get(parts[-1])
    if handler and callee != "setattr":  # the builtin needs no original
        handler(notes, call)
    elif parts[-1] == "setdefault" and (text_of(_argument(call, 0)) or "").endswith("SETTINGS_MODULE"):
        _note_dotted(notes, _argument(call, 1), TENTATIVE)


def _is_label(name: str) -> bool:
    return bool(_LABEL.search(name)) and not _CODE.search(name)


def _setting_strings(node: ast.expr | None, name: str) -> Iterator[tuple[ast.expr, str]]:
    """The strings in a setting's value, each with the name of the nearest variable or key."""
    if isinstance(node, ast.Constant):
        yield node, name
    elif isinstance(node, ast.List | ast.Tuple | ast.Set):
        for element in node.elts:
            yield from _setting_strings(element, name)
    elif isinstance(node, ast.BinOp):
        yield from _setting_strings(node.left, name)
        yield from _setting_strings(node.right, name)
    elif isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            text = text_of(key) or ""
            # Classes ranked by a number, as in {"shop.pipelines.Clean": 300}; other keys are labels.
            if key and text.rpartition(".")[2][:1].isupper() and type(getattr(value, "value", None)) is int:
                yield key, ""
            if text == "NAME" or not _is_label(text):  # Django's password validators go by NAME
                yield from _setting_strings(value, text)


def note_setting(notes: Notes, name: str, value: ast.expr) -> None:
    """Dotted paths in a value that a module or a class assigns to `name`."""
    if name.lower() == "entry_points":
        _note_entry_points(notes, value)
    elif (name.isupper() or _LOWERCASE_SETTING.match(name) or _CODE.search(name)) and not _is_label(name):
        for node, nearest in _setting_strings(value, name):
            text = text_of(node) or ""
            if "." in text or ":" in text or _TOP_LEVEL_SETTING.search(nearest):
                # "shop.Order" may be a Django app label and a model, not a path.
                is_sure = _IMPORTED_SETTING.search(nearest) and (text.count(".") > 1 or text.islower())
                _note_dotted(notes, node, 0 if is_sure else TENTATIVE)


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
