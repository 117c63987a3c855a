"""Routes and their guards in Django, Django REST framework, Flask and FastAPI."""

import ast
import re
from collections.abc import Iterator

from spike_hooks.project.frameworks import RoutePart
from spike_hooks.syntax.python.nodes import assigned_name, keywords_of, last_name, lines_of, text_of
from spike_hooks.syntax.python.parsing import parse

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_VERBS = ("get", "post", "put", "patch", "delete", "head", "options")
_DECORATORS = (*_VERBS, "route", "api_route", "websocket", "websocket_route")
_REGISTERS = r"add_(url_rule|(api_)?(websocket_)?route|resource)|include_router|register_blueprint"
_REGISTERS_A_PATH = r"mount|route|(WebSocket)?Route|Mount"
_REGISTERS_IN_DJANGO = r"(re_)?path|url|register"
_GUARDS_ALL = r"add_middleware|before_(app_)?request|middleware"
_GUARD_SETTINGS = r"MIDDLEWARE|DEFAULT_(PERMISSION|AUTHENTICATION)_CLASSES"
_GUARD_WORDS = r"(?i)login|auth(?!or(?!i[sz]))|permission|csrf|require|staff|superuser|passes_test|api_view|decorators"
_DEPENDENCY = r"Depends\(|Security\(|Current\w*User|(Admin|Super|Auth\w*)[uU]ser|Dep\b"
_DOCUMENTING = (
    *("name", "summary", "description", "tags", "responses", "response_description", "response_model"),
    *("response_class", "status_code", "operation_id", "deprecated", "include_in_schema", "endpoint"),
)


def read(source: bytes) -> Iterator[RoutePart]:
    module = parse(source)
    nodes = list(ast.walk(module)) if module else []
    decorators = {one for node in nodes for one in getattr(node, "decorator_list", ())}
    methods = {one: node for node in nodes if isinstance(node, ast.ClassDef) for one in node.body}
    for node in nodes:
        if isinstance(node, _Function):
            yield from _function(node, methods.get(node))
        elif isinstance(node, ast.ClassDef) and _is_view(node):
            yield from _view_class(node)
        elif isinstance(node, ast.Call) and node not in decorators:
            yield from _call(node, is_urlconf=b"urlpatterns" in source or b"rest_framework" in source)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
            is_dependency = last_name(getattr(node.value, "value", None)) == "Annotated" and _is_dependency(node.value)
            if is_dependency or re.fullmatch(_GUARD_SETTINGS, assigned_name(node)):
                yield _guard("", node)
        elif isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            yield from (_guard("", value) for key, value in pairs if re.fullmatch(_GUARD_SETTINGS, text_of(key) or ""))


def _guard(route: str, node: ast.stmt | ast.expr | ast.keyword) -> RoutePart:
    return RoutePart(route, ast.unparse(node), lines_of(node), is_guard=True)


def _header(route: str, node: _Function | ast.ClassDef, is_guard: bool) -> RoutePart:
    return RoutePart(route, "", range(node.lineno, node.lineno + 1), is_guard)


def _registration(call: ast.Call, name: str = "") -> RoutePart:
    keywords = [one for one in call.keywords if one.arg not in _DOCUMENTING]
    target = next(iter([*call.args, *(one.value for one in keywords)]), call.func)
    verb = last_name(call).upper() if last_name(call) in _VERBS else ""
    name = name or f"{verb} {text_of(target) or ast.unparse(target)}".strip()
    return RoutePart(name, ast.unparse(ast.Call(call.func, call.args, keywords)), lines_of(call), is_guard=False)


def _call(call: ast.Call, is_urlconf: bool) -> Iterator[RoutePart]:
    name, first = last_name(call), text_of(call.args[0]) if call.args else None
    is_pattern = is_urlconf and len(call.args) + len(call.keywords) > 1 and (name != "register" or first is not None)
    if (
        re.fullmatch(_REGISTERS, name)
        or (re.fullmatch(_REGISTERS_A_PATH, name) and (first or "").startswith("/"))
        or (re.fullmatch(_REGISTERS_IN_DJANGO, name) and is_pattern)
    ):
        yield _registration(call)
    elif re.fullmatch(_GUARDS_ALL, name):
        yield _guard("", call)
    elif name in ("APIRouter", "FastAPI"):
        yield from (_guard("", one) for one in call.keywords if one.arg in ("dependencies", "middleware"))


def _is_route_decorator(call: ast.Call) -> bool:
    """`@app.patch("/orders")` is one, and `@mock.patch("shop.orders")` is not."""
    if last_name(call) == "action":
        return "detail" in keywords_of(call)
    path = text_of(call.args[0]) if call.args else None
    is_path = not path or path.startswith("/") or last_name(call) == "route"
    return isinstance(call.func, ast.Attribute) and call.func.attr in _DECORATORS and is_path


def _is_dependency(node: ast.expr | None) -> bool:
    return bool(node and re.search(_DEPENDENCY, ast.unparse(node)))


def _function(function: _Function, owner: ast.ClassDef | None) -> Iterator[RoutePart]:
    name, decorators = f"{owner.name}.{function.name}" if owner else function.name, function.decorator_list
    registrations = {
        one: _registration(one, name if last_name(one) == "action" else "")
        for one in decorators
        if isinstance(one, ast.Call) and _is_route_decorator(one)
    }
    parameters = [*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs]
    dependencies = [*(one.annotation for one in parameters), *function.args.defaults, *function.args.kw_defaults]
    for route in dict.fromkeys(one.route for one in registrations.values()):
        # In order, since a guard above the registration guards nothing.
        for one in decorators:
            part = registrations[one] if one in registrations else _guard(route, one)
            yield from [part] if part.route == route else ()
        yield from (_guard(route, one) for one in dependencies if one and _is_dependency(one))
    yield from (_guard("", one) for one in decorators if re.fullmatch(_GUARDS_ALL, last_name(one)))
    is_handler = owner is not None and _is_view(owner) and function.name in _VERBS
    if not registrations and (is_handler or "request" in [one.arg for one in parameters[:2]]):
        # A handler that is added to a class opens a way in. A plain view waits for its URL pattern.
        yield _header(name, function, is_guard=not is_handler)
        yield from (_guard(name, one) for one in decorators if re.search(_GUARD_WORDS, ast.unparse(one)))


def _is_view(node: ast.ClassDef) -> bool:
    return any(re.search(r"View(Set)?$|^Resource$", last_name(base)) for base in node.bases)


def _view_class(view: ast.ClassDef) -> Iterator[RoutePart]:
    yield _header(view.name, view, is_guard=True)
    # Any base may bring a check, or more handlers.
    yield from (_guard(view.name, one) for one in (*view.bases, *view.decorator_list))
    yield from (_guard(view.name, one) for one in view.body if re.search(_GUARD_WORDS, assigned_name(one)))
