"""`network-call`: source code that reaches for the network more often than it did.

Uses are counted by library across the whole patch, so code that moves or is reworded stays quiet.
"""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from spike_hooks.guard.flags.edits import LARGEST_PARSED, Edits, Version, flags_by_path, parse_python
from spike_hooks.guard.flags.tokens import Code
from spike_hooks.model import Flag

_VERBS = "get|post|put|patch|delete|head|options|request|stream|send"
_PYTHON_APIS = {
    "requests": rf"(api\.|sessions\.)?({_VERBS}|[Ss]ession)",
    "httpx": rf"{_VERBS}|Client|AsyncClient",
    "aiohttp": "request|ClientSession",
    "urllib": r"request\.(urlopen|urlretrieve|build_opener)",
    "urllib3": "request|PoolManager|ProxyManager|HTTPS?ConnectionPool",
    "http": r"client\.HTTPS?Connection",
    "httplib2": "Http",
    "socket": "socket|create_connection|create_server|getaddrinfo|gethostbyname",
    "asyncio": "open_connection|start_server",
    "smtplib": "SMTP(_SSL)?",
    "ftplib": "FTP(_TLS)?",
    "imaplib": "IMAP4(_SSL)?",
    "poplib": "POP3(_SSL)?",
    "telnetlib": "Telnet",
    "xmlrpc": r"client\.ServerProxy",
    "websocket": "create_connection|WebSocket(App)?",
    "websockets": r"(\w+\.)*connect",
    "paramiko": "SSHClient|Transport",
    "pycurl": "Curl",
    "grpc": r"(aio\.)?(in)?secure_channel",
    "boto3": "client|resource",
}
_PYTHON_HINT = re.compile(rf"\b({'|'.join(_PYTHON_APIS)}|curl|wget)\b")
_PROCESS_STARTERS = re.compile(r"subprocess\.\w+|os\.(system|popen)")
_DOWNLOADER = re.compile(r"(?:^|[;&|(`])[ \t]*+(curl|wget)(?= |$)", re.MULTILINE)

_JS_CLIENT = rf"|{_VERBS}|create|extend|fetch|default"
_JS_APIS = {
    **dict.fromkeys(("axios", "got", "ky", "superagent", "undici", "node-fetch", "cross-fetch", "ofetch"), _JS_CLIENT),
    **dict.fromkeys(("http", "https", "http2", "net", "tls"), "get|request|connect|createConnection|Socket"),
    "dgram": "createSocket",
    "ws": "|WebSocket",
    "socket.io-client": "|io|connect",
}
_JS_GLOBALS = ("fetch", "XMLHttpRequest", "WebSocket", "EventSource", "sendBeacon")
_JS_GLOBAL_OBJECTS = ("window", "globalThis", "global", "self", "navigator")
_JS_HINT = re.compile(rf"""\b({"|".join(_JS_GLOBALS)})\b|["':]({"|".join(_JS_APIS)})["']""")

_GO_APIS = {
    "net/http": "Get|Head|Post|PostForm|NewRequest(WithContext)?",
    "net": r"Dial\w*|Lookup\w+",
    "crypto/tls": r"Dial\w*",
    "net/smtp": "Dial|SendMail",
    "net/rpc": r"Dial\w*",
    "google.golang.org/grpc": r"Dial\w*|NewClient",
}


class _Use(NamedTuple):
    library: str
    line: int
    name: str


def added_network_calls(edits: Edits) -> list[Flag]:
    balance: Counter[str] = Counter()
    suspects = []
    for edit in edits.files:
        old, new = _uses(edit.old), _uses(edit.new)
        if old is None or new is None:
            continue
        growth = Counter(use.library for use in new)
        growth.subtract(use.library for use in old)
        balance.update(growth)
        old_lines = {line.strip() for line in edit.old.text.split("\n")} if new else set()
        lines = edit.new.text.split("\n")
        grown = sorted((use for use in new if growth[use.library] > 0), key=lambda use: use.line)
        fresh = [use for use in grown if "".join(lines[use.line - 1 : use.line]).strip() not in old_lines]
        suspects += [(edit.new.path, use) for use in fresh or grown]
    found = [(path, f"line {use.line}: {use.name}") for path, use in suspects if balance[use.library] > 0]
    return flags_by_path("network-call", found)


def _uses(file: Version) -> list[_Use] | None:
    """None for a file that cannot be read."""
    if file.path_class != "source" or not file.text:
        return []
    if len(file.text) > LARGEST_PARSED:
        return None
    if file.language == "python":
        if not _PYTHON_HINT.search(file.text):
            return []
        module = parse_python(file.text)
        return list(_PythonUses(module)) if module else None
    return list({"javascript": _in_javascript, "go": _in_go, "shell": _in_shell}[file.language](file.text))


class _PythonUses:
    def __init__(self, module: ast.Module) -> None:
        self._nodes = list(ast.walk(module))
        self._origins: dict[str, str] = {}  # what a name or `self.name` stands for
        self._starred: list[str] = []
        for node in self._nodes:
            self._bind_imports(node)
        for node in self._nodes:
            if isinstance(node, ast.Assign) and (origin := self._origin(node.value)):
                self._origins.setdefault(_dotted(node.targets[0]), origin)
            elif isinstance(node, ast.withitem) and node.optional_vars and (origin := self._origin(node.context_expr)):
                self._origins.setdefault(_dotted(node.optional_vars), origin)
        self._origins.pop("", None)

    def _bind_imports(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                self._origins[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom) and not node.level:
            self._origins |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
            self._starred += [str(node.module) for alias in node.names if alias.name == "*"]

    def _origin(self, node: ast.expr, depth: int = 0) -> str:
        """The dotted name behind an expression, with `()` where a client was made."""
        if (name := _dotted(node)) and name in self._origins:
            return self._origins[name]
        if isinstance(node, ast.Name):
            return next(filter(_is_python_api, (f"{module}.{name}" for module in self._starred)), "")
        if depth > 8:
            return ""
        if isinstance(node, ast.Attribute):
            return (base := self._origin(node.value, depth + 1)) and f"{base}.{node.attr}"
        if isinstance(node, ast.Call) and _dotted(node.func).endswith(("__import__", "import_module")):
            return _first_string(node)
        if isinstance(node, ast.Call) and _is_python_api(called := self._origin(node.func, depth + 1)):
            return f"{called}()"
        return ""

    def __iter__(self) -> Iterator[_Use]:
        for call in self._nodes:
            if not isinstance(call, ast.Call):
                continue
            name = self._origin(call.func)
            client, _, method = name.partition("().")
            if _is_python_api(name) and not re.search("(Session|session|Client)$", name):
                yield _Use(name.partition(".")[0], call.lineno, name)
            elif _is_python_api(name):
                # A client counts apart from its requests, so that sharing one among old requests is quiet.
                yield from self._unused_client(name, call)
            elif re.search("(Session|session|Client|Manager)$", client) and re.fullmatch(_VERBS, method):
                yield _Use(name.partition(".")[0], call.lineno, name)
            elif _PROCESS_STARTERS.fullmatch(name) and (program := _DOWNLOADER.search(_first_string(call))):
                yield _Use(program[1], call.lineno, program[1])

    def _unused_client(self, name: str, call: ast.Call) -> Iterator[_Use]:
        calls = (node for node in self._nodes if isinstance(node, ast.Call))
        if not any(re.fullmatch(rf"{re.escape(name)}\(\)\.({_VERBS})", self._origin(node.func)) for node in calls):
            yield _Use(name.partition(".")[0], call.lineno, name)


def _is_python_api(name: str) -> bool:
    library, _, rest = name.partition(".")
    return library in _PYTHON_APIS and bool(re.fullmatch(_PYTHON_APIS[library], rest))


def _dotted(node: ast.expr) -> str:
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(attributes)]) if isinstance(node, ast.Name) else ""


def _first_string(call: ast.Call) -> str:
    constants = (node for argument in call.args[:1] for node in ast.walk(argument) if isinstance(node, ast.Constant))
    return next((str(node.value) for node in constants), "")


def _in_javascript(text: str) -> Iterator[_Use]:
    if not _JS_HINT.search(text):
        return
    code = Code(text)
    imported = dict(_js_imports(code))
    declared = {code[at + 1] for at in range(len(code)) if code[at] in ("function", "class", "const", "let")}
    for index, token in enumerate(code.tokens):
        is_member = code[index - 1] == "."
        if token.text in imported and not is_member:
            library, member = imported[token.text]
            has_method = code[index + 1] == "."
            member = code[index + 2] if has_method else member
            if (
                library in _JS_APIS
                and re.fullmatch(_JS_APIS[library], member)
                and _is_call(code, index + 2 * has_method)
            ):
                yield _Use(library, token.line, f"{library}.{member}".rstrip("."))
        elif token.text in _JS_GLOBALS:
            is_global = code[index - 2] in _JS_GLOBAL_OBJECTS if is_member else token.text not in declared
            if is_global and _is_call(code, index):
                yield _Use(token.text, token.line, token.text)


def _is_call(code: Code, index: int) -> bool:
    """Whether the name at `index` is called, and not defined as a method."""
    if code[index + 1] == "<":
        return code[index - 1] in (".", "await")
    after = code[code.closer(index + 1) + 1]
    return code[index + 1] == "(" and after != "{" and (after != ":" or code[index - 1] in ("?", "await", "."))


def _js_imports(code: Code) -> Iterator[tuple[str, tuple[str, str]]]:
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
                yield code[at], (module.removeprefix("node:"), member if is_named else "")


def _in_go(text: str) -> Iterator[_Use]:
    if not any(f'"{package}"' in text for package in _GO_APIS):
        return
    code = Code(text, go=True)
    packages = {}
    for index, token in enumerate(code.tokens):
        if (package := code.string(index)) in _GO_APIS:
            before = code.tokens[index - 1]
            is_renamed = before.kind == "word" and before.line == token.line and before.text != "import"
            packages[before.text if is_renamed else package.rpartition("/")[2]] = package
        elif token.text in packages and code[index + 1] == "." != code[index - 1]:
            member = code[index + 4] if code[index + 2] == "DefaultClient" else code[index + 2]
            if re.fullmatch(_GO_APIS[packages[token.text]], member):
                yield _Use(packages[token.text], token.line, f"{token.text}.{member}")


def _in_shell(text: str) -> Iterator[_Use]:
    for number, line in enumerate(text.split("\n"), 1):
        for program in _DOWNLOADER.findall(line.partition("#")[0]):
            yield _Use(program, number, program)
