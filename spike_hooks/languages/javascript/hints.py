"""What the flags look for in JavaScript and TypeScript."""

import re
from collections.abc import Iterator

from spike_hooks.languages.javascript import grammar_of
from spike_hooks.languages.roles.hints import HTTP_VERBS, Hint, SourceFile
from spike_hooks.languages.treesitter import Node, parse, text, walk
from spike_hooks.languages.units import chain, items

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
