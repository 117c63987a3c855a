"""What the flags look for in Python."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress

from spike_hooks.languages.python.syntax import parse
from spike_hooks.languages.roles.hints import HTTP_VERBS, Hint, SourceFile, downloads

_APIS = {
    "requests": rf"(api\.|sessions\.)?({HTTP_VERBS}|[Ss]ession)",
    "httpx": rf"{HTTP_VERBS}|Client|AsyncClient",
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
_NETWORK_MENTION = rf"""(import|from|,)[ (]+({"|".join(_APIS)})\b|_(_|module)\(["']|\b(curl|wget)\b"""
_PROCESS_STARTERS = re.compile(r"subprocess\.\w+|os\.(system|popen)")
_CLIENT = re.compile(r".*(Session|session|Client|Manager)")
_NOQA = re.compile(r"#\s*noqa(?:\s*:[\sA-Z\d,]*\bF82[12]\b|(?!\s*:))", re.IGNORECASE)
_IMPORT = re.compile(r"\s*+(from|import) [\w\s.,*()]+")


def _nodes(file: SourceFile, mention: str) -> list[ast.AST]:
    """A file that does not match `mention` is not worth parsing."""
    if not re.search(mention, file.text):
        return []
    if module := parse(file.text):
        return list(ast.walk(module))
    raise SyntaxError(file.path)


def suppressions(file: SourceFile) -> Iterator[Hint]:
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(file.text).readline) if _NOQA.search(file.text) else ():
            code = token.line[: token.start[1]] if token.type == tokenize.COMMENT else ""
            # An import reads no name, so there the comment can only be meant for a linter.
            if code.strip() and not _IMPORT.fullmatch(code) and _NOQA.search(token.string):
                yield Hint(token.start[0], token.string, code)


def network_calls(file: SourceFile) -> Iterator[Hint]:
    return _Origins(_nodes(file, _NETWORK_MENTION)).network_calls()


class _Origins:
    """Follows calls back to the imports that lead to them."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        self._nodes = nodes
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
            return next(filter(_is_api, (f"{module}.{name}" for module in self._starred)), "")
        if depth > 8:
            return ""
        if isinstance(node, ast.Attribute):
            return (base := self._origin(node.value, depth + 1)) and f"{base}.{node.attr}"
        if isinstance(node, ast.Call) and _dotted(node.func).endswith(("__import__", "import_module")):
            return _first_string(node)
        if isinstance(node, ast.Call) and _is_api(called := self._origin(node.func, depth + 1)):
            return f"{called}()"
        return ""

    def network_calls(self) -> Iterator[Hint]:
        calls = [(call, name) for call in self._calls() if (name := self._origin(call.func))]
        requests = {name for _, name in calls if _is_request(name)}
        used_clients = {name.partition("().")[0] for name in requests}
        for call, name in calls:
            # A client counts only where its requests cannot be seen, so that sharing one among old requests is quiet.
            if name in requests or (_is_api(name) and name not in used_clients):
                yield Hint(call.lineno, name, name.partition(".")[0])
            elif _PROCESS_STARTERS.fullmatch(name):
                yield from (hint._replace(line=call.lineno) for hint in downloads(_first_string(call)))

    def _calls(self) -> set[ast.Call]:
        """All but those on a parameter that merely shares its name with a library."""
        calls = {node for node in self._nodes if isinstance(node, ast.Call)}
        for function in self._nodes:
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
                shadows = {argument.arg for argument in function.args.args} & _APIS.keys()
                inside = calls.intersection(ast.walk(function)) if shadows else set()
                calls -= {call for call in inside if _dotted(call.func).partition(".")[0] in shadows}
        return calls


def _is_request(name: str) -> bool:
    client, _, method = name.partition("().")
    return bool(_CLIENT.fullmatch(client) and re.fullmatch(HTTP_VERBS, method))


def _is_api(name: str) -> bool:
    library, _, rest = name.partition(".")
    return library in _APIS and bool(re.fullmatch(_APIS[library], rest))


def _dotted(node: ast.expr) -> str:
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(attributes)]) if isinstance(node, ast.Name) else ""


def _first_string(call: ast.Call) -> str:
    constants = (node for argument in call.args[:1] for node in ast.walk(argument) if isinstance(node, ast.Constant))
    return next((str(node.value) for node in constants), "")
