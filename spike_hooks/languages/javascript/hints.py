"""Network calls in JavaScript and TypeScript."""

import re
from collections.abc import Iterator

from spike_hooks.languages.roles.hints import VERBS, Use
from spike_hooks.languages.tokens import Code

_CLIENT = rf"|{VERBS}|create|extend|fetch|default"
_APIS = {
    **dict.fromkeys(("axios", "got", "ky", "superagent", "undici", "node-fetch", "cross-fetch", "ofetch"), _CLIENT),
    **dict.fromkeys(("http", "https", "http2", "net", "tls"), "get|request|connect|createConnection|Socket"),
    "dgram": "createSocket",
    "ws": "|WebSocket",
    "socket.io-client": "|io|connect",
}
_GLOBALS = ("fetch", "XMLHttpRequest", "WebSocket", "EventSource", "sendBeacon")
_GLOBAL_OBJECTS = ("window", "globalThis", "global", "self", "navigator")
_HINT = re.compile(rf"""\b({"|".join(_GLOBALS)})\b|["':]({"|".join(_APIS)})["']""")


def in_javascript(text: str) -> Iterator[Use]:
    if not _HINT.search(text):
        return
    code = Code(text)
    imported = dict(_imports(code))
    declared = {code[at + 1] for at in range(len(code)) if code[at] in ("function", "class", "const", "let")}
    for index, token in enumerate(code.tokens):
        is_member = code[index - 1] == "."
        if token.text == "require" and (module := code.string(index + 2)):
            yield from _library_call(code, index + 3, module, "")
        elif token.text in imported and not is_member:
            yield from _library_call(code, index, *imported[token.text])
        elif token.text in _GLOBALS:
            is_global = code[index - 2] in _GLOBAL_OBJECTS if is_member else token.text not in declared
            if is_global and _is_call(code, index):
                yield Use(token.text, token.line, token.text)


def _library_call(code: Code, index: int, module: str, member: str) -> Iterator[Use]:
    """The call, if any, on the value that ends at `index`."""
    library = module.removeprefix("node:")
    if code[index + 1] == ".":
        index += 2
        member = code[index]
    if library in _APIS and re.fullmatch(_APIS[library], member) and _is_call(code, index):
        yield Use(library, code.line(index), f"{library}.{member}".rstrip("."))


def _is_call(code: Code, index: int) -> bool:
    """Whether the name at `index` is called, and not defined as a method."""
    if code[index + 1] == "<":
        return code[index - 1] in (".", "await")
    after = code[code.closer(index + 1) + 1]
    return code[index + 1] == "(" and after != "{" and (after != ":" or code[index - 1] in ("?", "await", "."))


def _imports(code: Code) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each imported name, with its module and the member of it that it stands for."""
    for index in range(len(code)):
        module = code.string(index)
        if module is None or not (code[index - 1] == "from" or code[index - 2] in ("require", "import")):
            continue
        starts = (
            at for at in range(index - 3, max(index - 100, -1), -1) if code[at] in ("import", "const", "let", "var")
        )
        is_named = False
        for at in range(next(starts, index) + 1, index - 1):
            is_named = code[at] == "{" or (is_named and code[at] != "}")
            if code.tokens[at].kind == "word" and code[at + 1] in (",", "}", "from", "="):
                member = code[at - 2] if code[at - 1] in ("as", ":") else code[at]
                yield code[at], (module, member if is_named else "")
