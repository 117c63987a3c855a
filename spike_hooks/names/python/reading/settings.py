"""Dotted paths in settings. Most only look like references, so they count only if they resolved before the patch."""

import ast
from collections.abc import Iterator

from spike_hooks.names.python.facts import IN_TABLE, TENTATIVE, word_set
from spike_hooks.names.python.reading.notes import Notes
from spike_hooks.syntax.python.nodes import last_name, text_of

# A variable, key or keyword is judged by the words in its name, without any plural s.
_CODE = word_set("class classe backend handler module factory callable function middleware () task")
_LABELS = word_set(
    """log logger event metric label prefix key message msg topic queue channel signal span name namespace title doc
    help note old legacy removed deprecated deprecation renamed rename moved alia aliase expected ignore ignored
    exclude excluded file filename permission scope id tag"""
)
# A framework is sure to import these, so a path that never existed counts too.
_SURELY_IMPORTED = ("MIDDLEWARE", "INSTALLED_APPS", "URLCONF", "SGI_APPLICATION", "BACKEND", "BACKENDS", "CLASSES")
_MAY_BE_TOP_LEVEL = ("_APPS", "URLCONF", "pytest_plugins")
_LOWERCASE_SETTINGS = word_set(
    "imports include extensions pytest_plugins wsgi_app beat_schedule handler400 handler403 handler404 handler500"
)
_COLLECTION_METHODS = ("append", "extend", "insert", "update")


def _words(name: str) -> list[str]:
    return [word.removesuffix("s") if word != "class" else word for word in name.lower().split("_")]


def _names_code(name: str) -> bool:
    return _words(name)[-1] in _CODE


def _is_label(name: str) -> bool:
    return not _LABELS.isdisjoint(_words(name)) and not _names_code(name)


def _is_setting(name: str) -> bool:
    return name.isupper() or name in _LOWERCASE_SETTINGS or _names_code(name)


def _entry_strings(key: ast.expr | None, value: ast.expr, name: str) -> Iterator[tuple[ast.Constant, str]]:
    text = text_of(key) or ""
    # Classes ranked by a number, as in {"shop.pipelines.Clean": 300}; other keys are labels.
    if text.rpartition(".")[2][:1].isupper() and type(getattr(value, "value", None)) is int:
        yield from _strings(key, name)
    keeps_name = text == "NAME" or (_is_label(name) and not _names_code(text))  # Django's validators go by NAME
    yield from _strings(value, name if keeps_name else text)


def _strings(node: ast.expr | None, name: str) -> Iterator[tuple[ast.Constant, str]]:
    """The strings in a setting's value, each with the name of the nearest variable or key."""
    parts: list[ast.expr] = []
    if isinstance(node, ast.Constant):
        yield node, name
    elif isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            yield from _entry_strings(key, value, name)
    elif isinstance(node, ast.List | ast.Tuple | ast.Set):
        parts = node.elts
    elif isinstance(node, ast.IfExp):
        parts = [node.body, node.orelse]
    elif isinstance(node, ast.Call) and last_name(node) in ("get", "getenv", "env"):
        parts = [*node.args[1:2], *(keyword.value for keyword in node.keywords if keyword.arg == "default")]
    elif isinstance(node, ast.Call) and last_name(node) in ("dict", "OrderedDict"):
        parts = list(node.args)
        for keyword in node.keywords:
            yield from _entry_strings(ast.Constant(keyword.arg), keyword.value, name)
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):  # of lists; a sum of strings is no path
        parts += [operand for operand in (node.left, node.right) if isinstance(operand, ast.List | ast.Tuple)]
        node = node.left
    for part in parts:
        yield from _strings(part, name)


def _note_paths(notes: Notes, name: str, value: ast.expr) -> None:
    for node, nearest in _strings(value, name):
        text = text_of(node) or ""
        if ("." in text or ":" in text or nearest.endswith(_MAY_BE_TOP_LEVEL)) and not _is_label(nearest):
            # "shop.Order" may be a Django app label and a model, and a test may name a backend that is not there.
            is_sure = nearest.endswith(_SURELY_IMPORTED) and (text.count(".") > 1 or text.islower())
            notes.refer_by_path(text, node.lineno, 0 if is_sure and notes.scope is notes.module else TENTATIVE)


def note_assignment(notes: Notes, target: ast.expr, value: ast.expr) -> None:
    name = (text_of(target.slice) or "") if isinstance(target, ast.Subscript) else last_name(target)
    if _is_setting(name) and (notes.scope.kind != "function" or not isinstance(target, ast.Name)):
        _note_paths(notes, name, value)
    elif isinstance(value, ast.Dict | ast.List | ast.Tuple | ast.Set | ast.Call) and not _is_label(name):
        # Any other table. In a function it is as likely to be a test's data, unless a key says that it is code.
        for node, nearest in _strings(value, name):
            text = text_of(node) or ""
            is_table = (
                notes.scope.kind != "function"
                and (isinstance(value, ast.Dict) or last_name(value) == "dict")
                and not _is_label(nearest)
            )
            if text.count(".") + text.count(":") > 1 and (is_table or _names_code(nearest)):
                notes.refer_by_path(text, node.lineno, TENTATIVE | IN_TABLE)


def note_call(notes: Notes, call: ast.Call, callee: str) -> None:
    owner, _, method = callee.rpartition(".")
    if method == "dictConfig" or (method in _COLLECTION_METHODS and owner.isupper()):
        for argument in call.args:
            _note_paths(notes, "" if method == "dictConfig" else owner, argument)
    for keyword in call.keywords:
        if keyword.arg and (keyword.arg.isupper() or keyword.arg in _LOWERCASE_SETTINGS):
            outer, notes.flags = notes.flags, notes.flags | TENTATIVE
            _note_paths(notes, keyword.arg, keyword.value)
            notes.flags = outer
