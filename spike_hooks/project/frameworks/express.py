"""Routes and middleware in Express, and in the servers that copy its calls."""

import re
from collections.abc import Iterator

from spike_hooks.project.frameworks import RoutePart
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.treesitter import Node, parse, text, walk

_VERBS = ("get", "post", "put", "patch", "delete", "head", "options", "all")
_FUNCTIONS = ("arrow_function", "function_expression")
_SERVER = r"(?i)(app|router|routes|server)$"
_NEW_SERVER = r"(new )?(express|(\w+\.|require\(.express.\)\.)?Router)\("


def read(path: str, source: bytes) -> Iterator[RoutePart]:
    if not re.search(rf"\.\s*({'|'.join(_VERBS)}|use)\b".encode(), source):
        return
    nodes = list(walk(parse(grammar_of(path), source)))
    declared = (node for node in nodes if node.type == "variable_declarator")
    servers = {_field(node, "name") for node in declared if re.match(_NEW_SERVER, _field(node, "value"))}
    routes = middleware = 0
    for node in nodes:
        method, arguments = _method_call(node)
        if not arguments or text(method) not in (*_VERBS, "use"):
            continue
        receiver, chained_path = _start_of_chain(node)
        is_server = receiver in servers or re.match(_NEW_SERVER, receiver) or re.search(_SERVER, receiver)
        route = chained_path or (text(arguments[0]) if len(arguments) > 1 else "")
        has_path = bool(re.match(r"""\[?["'`]?[/*]""", route))
        route = route.strip("\"'`")
        # Middleware guards only the routes that follow it, so each one's place is part of its code.
        if text(method) == "use" and is_server and (has_path or b"express" in source):
            yield _part(node, route if has_path else "", routes, is_guard=not has_path)
            middleware += 1
        elif text(method) != "use" and (has_path or (route and receiver in servers)) and (is_server or _handles(node)):
            yield _part(node, f"{text(method).upper()} {route}", middleware, is_guard=False)
            routes += 1


def _field(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))


def _method_call(node: Node) -> tuple[Node | None, list[Node]]:
    function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    if not (function and arguments):
        return None, []
    return function.child_by_field_name("property"), [one for one in arguments.named_children if not one.is_extra]


def _start_of_chain(node: Node) -> tuple[str, str]:
    """`app` and `"/a"` for `app.route("/a").get(show).put(save)`."""
    path = ""
    while (function := node.child_by_field_name("function")) and (receiver := function.child_by_field_name("object")):
        method, arguments = _method_call(node)
        if text(method) not in (*_VERBS, "use", "route"):
            break
        path = text(arguments[0]) if text(method) == "route" and arguments else path
        node = receiver
    return text(node), path


def _handles(call: Node) -> bool:
    """Whether it ends in a function of a request, as no HTTP client's call does."""
    last = _method_call(call)[1][-1]
    return last.type in _FUNCTIONS and bool(re.match(r"\(\s*_?req", _field(last, "parameters")))


def _part(call: Node, route: str, place: int, is_guard: bool) -> RoutePart:
    """All up to the body of its last argument, if that is a function or wraps one."""
    method, arguments = _method_call(call)
    handler = next((one for one in walk(arguments[-1]) if one.type in _FUNCTIONS), None)
    end = handler or call
    words = (
        text(one) for one in walk(call) if not one.children and not one.is_extra and _between(one, method, handler)
    )
    code = "".join(word for word in words if word not in ",\"'")
    last_row = end.start_point.row if handler else end.end_point.row
    return RoutePart(route, f"{place} {code}", range((method or call).start_point.row + 1, last_row + 2), is_guard)


def _between(node: Node, first: Node | None, stop: Node | None) -> bool:
    return (not first or node.start_byte >= first.start_byte) and (not stop or node.start_byte < stop.start_byte)
