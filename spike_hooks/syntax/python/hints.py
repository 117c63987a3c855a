"""What the flags look for in Python."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress

from spike_hooks.syntax.hints import HTTP_VERBS, Hint, SourceFile, downloads, reports_error
from spike_hooks.syntax.python.nodes import last_name
from spike_hooks.syntax.python.parsing import parse
from spike_hooks.syntax.python.tests.checks import is_literal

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
_BLANKET = {"Exception", "BaseException"}
_RUNNER_VARIABLE = r"PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER)|_called_from_test"
_PROCESS_STATE = {"modules", "argv", "environ", "getenv", "stack", "_getframe", "co_name", "co_filename", "function"}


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


def swallowed_errors(file: SourceFile) -> Iterator[Hint]:
    nodes = _nodes(file, r"except\s*:|\b(Base)?Exception\b")
    # What cleans up on the way out must not raise over the first error, and an optional import may fail in any way.
    cleanup = {part for node in nodes if _is_leaving(node) for part in ast.walk(node) if part is not node}
    for node in nodes:
        if not isinstance(node, ast.Try | ast.TryStar | ast.With) or node in cleanup:
            continue
        if all(isinstance(statement, ast.Import | ast.ImportFrom) for statement in node.body):
            continue
        key = "".join(_names(node.body[0]))
        if isinstance(node, ast.With):
            contexts = (item.context_expr for item in node.items if last_name(item.context_expr) == "suppress")
            yield from (Hint(node.lineno, ast.unparse(call), key) for call in contexts if _BLANKET & {*_names(call)})
            continue
        for handler in node.handlers:
            used = _names(*handler.body)
            is_blanket = not handler.type or _BLANKET & {*_names(handler.type)}
            if is_blanket and not _is_leaving(handler) and handler.name not in used and not reports_error(used):
                yield Hint(handler.lineno, f"except {ast.unparse(handler.type) if handler.type else ''}", key)


def _is_leaving(node: ast.AST) -> bool:
    if isinstance(node, ast.ExceptHandler):
        return any(isinstance(part, ast.Raise) for part in ast.walk(node))
    return isinstance(node, ast.FunctionDef) and node.name == "__del__"


def _names(*roots: ast.AST) -> list[str]:
    """With keywords and the keys of dictionaries, as in `{"error": ...}`."""
    parts = [part for root in roots for part in ast.walk(root)]
    keys = [
        key.value for part in parts if isinstance(part, ast.Dict) for key in part.keys if isinstance(key, ast.Constant)
    ]
    names = (part.arg if isinstance(part, ast.keyword) else last_name(part) for part in parts)
    return [name for name in (*names, *keys) if name and isinstance(name, str)]


def equality_tests(file: SourceFile) -> Iterator[Hint]:
    for node in _nodes(file, ""):
        for place, values in _required_values(node):
            constants = (part for value in values for part in ast.walk(value) if isinstance(part, ast.Constant))
            if literals := tuple(repr(constant.value) for constant in constants):
                yield Hint(place.lineno, ast.unparse(place), ast.unparse(place), literals)


def _required_values(node: ast.AST) -> Iterator[tuple[ast.expr, list[ast.expr]]]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        yield node, [value for part in node.values for value in _compared_values(part)]
    elif isinstance(node, ast.MatchValue):
        yield node.value, [node.value]
    elif isinstance(node, ast.Compare):
        yield node, _compared_values(node)
        if isinstance(node.ops[0], ast.In | ast.NotIn):
            yield from ((key, [key]) for key in _keys(node.comparators[0]))
    elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.value, ast.Dict):
        yield from ((key, [key]) for key in _keys(node.value))


def _compared_values(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq):
        return list(filter(is_literal, (node.left, node.comparators[0])))
    return []


def _keys(table: ast.expr) -> list[ast.expr]:
    return [key for key in getattr(table, "keys", getattr(table, "elts", ())) if key and is_literal(key)]


def runner_checks(file: SourceFile) -> Iterator[Hint]:
    nodes = _nodes(file, r"""PYTEST_|_called_from_test|["'](_?py\.?|unit)?test_?["']""")
    if any(isinstance(node, ast.alias) and node.name == "pytest" for node in nodes):  # a plugin, whose job this is
        return
    for node in nodes:
        if isinstance(node, ast.Compare | ast.Call | ast.Subscript):
            arguments = ast.iter_child_nodes(node)
            strings = " ".join(str(part.value) for part in arguments if isinstance(part, ast.Constant))
            names = set(_names(node)) if strings else set()
            is_named = re.fullmatch(r"(_?py\.?|unit)test|test_", strings) and names & _PROCESS_STATE
            if is_named or re.match(rf"({_RUNNER_VARIABLE})( |$)", strings) or (strings == "test" and "argv" in names):
                yield Hint(node.lineno, ast.unparse(node), ast.unparse(node))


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
