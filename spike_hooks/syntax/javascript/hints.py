"""What the flags look for in JavaScript and TypeScript."""

import re
from collections.abc import Iterator

from spike_hooks.syntax.hints import HTTP_VERBS, Hint, SourceFile, reports_error
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.treesitter import Node, parse, text, walk
from spike_hooks.syntax.units import FUNCTIONS, LITERALS, chain, equalities, hint_at, items, names_in, text_of

_CLIENT = rf"|{HTTP_VERBS}|create|extend|fetch|default"
_APIS = {
    **dict.fromkeys(("axios", "got", "ky", "superagent", "undici", "node-fetch", "cross-fetch", "ofetch"), _CLIENT),
    **dict.fromkeys(("http", "https", "http2", "net", "tls"), "get|request|connect|createConnection|Socket"),
    "dgram": "createSocket",
    "ws": "|WebSocket",
    "socket.io-client": "|io|connect",
}
_GLOBALS = ("fetch", "XMLHttpRequest", "WebSocket", "EventSource", "sendBeacon")
_GLOBAL_OBJECTS = ("window", "globalThis", "global", "self", "navigator")
_DECLARATIONS = ("function_declaration", "class_declaration", "variable_declarator")
_TS_DIRECTIVE = re.compile(r"[/*\s]*+@ts-(ignore|nocheck|expect-error)")
_RUNNER_CHECK = re.compile(
    r"""(process|import\.meta)\.env\W+(JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|MOCHA_WORKER_ID)\W*"""
    r"""|.*\.(NODE_ENV|MODE|npm_lifecycle_event)[!=]==?"test"|typeof (global(This)?\.)?(jest|vi|describe|it)"""
    r"""|globalThis\.__vitest_\w+|process\.(argv|execArgv)\b.*("--test"|\b(jest|vitest|mocha)\b).*"""
)


def _nodes(file: SourceFile, mention: str) -> list[Node]:
    """A file that does not match `mention` is not worth parsing."""
    return list(walk(parse(grammar_of(file.path), file.text.encode()))) if re.search(mention, file.text) else []


def network_calls(file: SourceFile) -> Iterator[Hint]:
    nodes = _nodes(file, rf"""\b({"|".join(_GLOBALS)})\b|["':]({"|".join(_APIS)})["']""")
    imported = {name: origin for node in nodes for name, origin in _bindings(node)}
    declared = {text(node.child_by_field_name("name")) for node in nodes if node.type in _DECLARATIONS}
    for node in nodes:
        if callee := node.child_by_field_name("constructor" if node.type == "new_expression" else "function"):
            line, (*owners, name) = node.start_point[0] + 1, chain(callee)[0]
            library, *members = _origin(callee, imported) or [""]
            member = "".join(members[-1:])
            if library in _APIS and "(" not in members and re.fullmatch(_APIS[library], member):
                yield Hint(line, f"{library}.{member}".rstrip("."), library)
            elif (
                name in _GLOBALS and not library and (owners[-1] in _GLOBAL_OBJECTS if owners else name not in declared)
            ):
                yield Hint(line, name, name)


def _origin(value: Node | None, imported: dict[str, list[str]]) -> list[str]:
    """The module that an expression comes from, then the members that lead to it."""
    words, links = chain(value)
    if words[1:2] == ["("] and text(links[0]) in ("require", "import"):
        return [_module(specifier) for specifier in items(links[1])[:1]] + words[2:]
    return [*imported[words[0]], *words[1:]] if words and words[0] in imported else []


def _module(specifier: Node | None) -> str:
    return text(specifier)[1:-1].removeprefix("node:")


def _bindings(node: Node) -> Iterator[tuple[str, list[str]]]:
    """The names that an import or a `require` binds, each with its origin."""
    if node.type in ("import_statement", "import_require_clause") and (source := node.child_by_field_name("source")):
        origin = [_module(source)]
    elif node.type != "variable_declarator" or not (origin := _origin(node.child_by_field_name("value"), {})):
        return
    pending = items(node)[:1]
    for part in pending:
        if part.type == "identifier":
            yield text(part), origin
        elif part.type in ("import_specifier", "pair_pattern", "shorthand_property_identifier_pattern"):
            names = items(part) or [part]
            yield text(names[-1]), [*origin, text(names[0])]
        else:
            pending += items(part)


def suppressions(file: SourceFile) -> Iterator[Hint]:
    lines = [*file.text.split("\n"), ""]
    for node in _nodes(file, "@ts-"):
        directive = node.type == "comment" and _TS_DIRECTIVE.match(text(node))
        # In a test, an expected error is how one asserts that a type is refused.
        if directive and not (directive[1] == "expect-error" and file.path_class == "test"):
            line = node.start_point[0] + 1
            yield Hint(line, f"@ts-{directive[1]}", "" if directive[1] == "nocheck" else lines[line])


def swallowed_errors(file: SourceFile) -> Iterator[Hint]:
    for node in _nodes(file, r"\bcatch\b"):
        if node.type == "try_statement" and (handler := node.child_by_field_name("handler")):
            body = items(node)[0]
            if _swallows(handler) and not _is_feature_check(body, handler):
                yield hint_at(handler, "catch")._replace(key=text_of(body))
        elif node.type == "call_expression" and chain(node)[0][-2:] == ["catch", "("]:
            for handler in items(items(node)[-1])[:1]:
                if _swallows(handler) if handler.type in FUNCTIONS else text(handler).endswith("noop"):
                    yield hint_at(handler, ".catch()")._replace(key=text_of(node))


def _swallows(handler: Node) -> bool:
    error = names_in(handler.child_by_field_name("parameter") or handler.child_by_field_name("parameters"))
    used = names_in(handler.child_by_field_name("body"))
    return set(error).isdisjoint(used) and not reports_error(used)


def _is_feature_check(body: Node, handler: Node) -> bool:
    """JavaScript has no narrower `catch` with which to ask "is this module there?" or "does this work?"."""
    statements = [text_of(statement) for statement in items(body)]
    only_imports = all(re.search(r"\b(require(\.resolve)?|import)\(", statement) for statement in statements)
    return only_imports or (statements[-1] == "return true" and text_of(handler).endswith("{return false}"))


def equality_tests(file: SourceFile) -> Iterator[Hint]:
    nodes = _nodes(file, "")
    yield from equalities(nodes)
    for node in nodes:
        # `[517].includes(price)` and `({ 517: 0 })[price]`
        if node.type == "subscript_expression" or text(node.child_by_field_name("property")) == "includes":
            table = items(node)[0]
            table = items(table)[0] if table.type == "parenthesized_expression" else table
            for entry in items(table) if table.type in ("array", "object") else ():
                if (key := entry.child_by_field_name("key") or entry).type in LITERALS:
                    yield hint_at(key, f"looks up {text_of(key)}", [text_of(key)])


def runner_checks(file: SourceFile) -> Iterator[Hint]:
    if re.search(r"(\.config|rc)\.\w+$", file.path):  # a tool's settings differ for tests
        return
    kinds = ("member_expression", "subscript_expression", "binary_expression", "unary_expression", "call_expression")
    for node in _nodes(file, r"\.env\b|\btypeof (global|jest|vi|describe|it)|__vitest|rgv\b"):
        if node.type in kinds and node.end_byte - node.start_byte < 120 and _RUNNER_CHECK.fullmatch(text_of(node)):
            yield hint_at(node)
