"""From Python's syntax tree to statements, and back."""

import ast
import io
import re
import tokenize
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from itertools import groupby
from typing import Any

from spike_hooks.syntax.python.syntax.inert import TYPING_MODULES
from spike_hooks.syntax.source import Binding, Comment, Draft, Source, Statement

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_Import = ast.Import | ast.ImportFrom
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_SILENCER = re.compile(
    r"(?i)\b(noqa|nosec|nosemgrep|nosonar|no ?cov(er)?\b|pragma\b|(type|ty|pyright|pyrefly|zuban): ?ignore|pyre-"
    r"|(mypy|pyright|pytype|pylint|ruff|flake8|fmt|isort|yapf|codespell|lgtm|codeql)(:|\[)|coverage: ?ignore|skipcq)"
)
_DIRECTIVE = re.compile(r"#!|#.*coding[:=]")
_LAYOUT = (tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


def _block_names(node: ast.AST) -> list[str]:
    return [name for name in _BLOCKS if name in node._fields]


def _head(node: Any) -> Any:
    """A statement without its blocks."""
    head = copy(node)
    for name in _block_names(node):
        setattr(head, name, [])
    return head


def read_source(module: ast.Module, text: str, tokens: str) -> Source:
    reader = _Reader(module, text)
    return Source(reader.block(module.body, "", False), reader.comments, tokens)


class _Reader:
    def __init__(self, module: ast.Module, text: str) -> None:
        self.comments: dict[int, Comment] = {}
        self._used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
        self._keeps_annotations = any(
            getattr(node, "annotation", None) or getattr(node, "returns", None) for node in ast.walk(module)
        )
        self._code_lines: set[int] = set()
        self._starts: list[int] = []  # of the logical lines
        self._ends: list[int] = []
        self._first_words: list[str] = []
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            line = token.start[0]
            if token.type == tokenize.COMMENT:
                self._note(line, token.string)
            elif token.type == tokenize.NEWLINE and len(self._ends) < len(self._starts):
                self._ends.append(line)
            elif token.type not in _LAYOUT:
                self._code_lines.update(range(line, token.end[0] + 1))
                if len(self._starts) == len(self._ends):
                    self._starts.append(line)
                    self._first_words.append(token.string)

    def _note(self, line: int, comment: str) -> None:
        is_directive = (line <= 2 and _DIRECTIVE.match(comment)) or comment.startswith(("# ///", "# cython:"))
        if is_directive or _SILENCER.search(comment):
            self.comments[line] = Comment(comment.strip(), silences=not is_directive)

    def _lines(self, node: Any, follows_keyword: bool) -> frozenset[int]:
        """The logical lines of a statement's head, with its decorators and with an `else:` that leads to it."""
        start = node.pattern if isinstance(node, ast.match_case) else node
        first, last = (
            bisect_left(self._ends, part.lineno) for part in ([*getattr(node, "decorator_list", ()), start][0], start)
        )
        if follows_keyword and self._first_words[first] not in ("elif", "else", "finally"):
            first -= 1
        return frozenset(self._code_lines.intersection(range(self._starts[first], self._ends[last] + 1)))

    def block(self, nodes: list[Any], scope: str, in_function: bool, follows_keyword: bool = False) -> list[Statement]:
        statements = [self._statement(node, scope, in_function, follows_keyword and node is nodes[0]) for node in nodes]
        ordered = []
        for is_import, run in groupby(statements, lambda statement: statement.is_import or not statement.key):
            group = list(run)
            ordered += _in_standard_order(group) if is_import else group
        return ordered

    def _statement(self, node: Any, scope: str, in_function: bool, follows_keyword: bool) -> Statement:
        head = _head(node)
        name = node.name if isinstance(node, _Function | ast.ClassDef) else ""
        inner = f"{scope}{name}." if name else scope
        parts = list(ast.walk(head))
        return Statement(
            kind=type(node).__name__,
            key=self._key(head, scope),
            lines=self._lines(node, follows_keyword),
            node=node,
            scope=scope,
            in_function=in_function,
            subject=name or _subject(node),
            name=name,
            binds=frozenset(_bindings(head, parts, scope, inner, in_function)),
            uses=frozenset(_uses(parts)),
            is_import=isinstance(node, _Import),
            operands=tuple(ast.unparse(operand) for _, operand in _operands(head)),
            blocks=[
                self.block(
                    getattr(node, field),
                    inner,
                    in_function or isinstance(node, _Function),
                    field in ("orelse", "finalbody"),
                )
                for field in _block_names(node)
            ],
        )

    def _key(self, head: Any, scope: str) -> str:
        match head:
            case ast.Expr(ast.Constant(str() as docstring)):
                # Its examples may be tests.
                return repr(re.findall(r"(?m)^ *(>>>.*(?:\n *\S.*)*)", docstring)) if ">>>" in docstring else ""
            case ast.Pass() | ast.Expr(ast.Constant()):
                return ""
            case ast.Assign([ast.Name("__version__")], ast.Constant(str())) if not scope:
                return "__version__"
            case ast.Import() | ast.ImportFrom():
                head.names = [alias for alias in head.names if not self._serves_only_types(head, alias)]
                if len({alias.asname or alias.name for alias in head.names}) == len(head.names):
                    head.names.sort(key=ast.unparse)
                return ast.unparse(head) if head.names else ""
        return ast.unparse(head)

    def _serves_only_types(self, node: _Import, alias: ast.alias) -> bool:
        module = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name
        if (module, alias.name) == ("__future__", "annotations"):
            return not self._keeps_annotations
        name = alias.asname or alias.name.partition(".")[0]
        return module in TYPING_MODULES and name != "*" and name not in self._used


def _in_standard_order(run: list[Statement]) -> list[Statement]:
    """Adjacent imports of distinct names do the same in any order. Their nodes stay in the order that they had."""
    imports = [statement for statement in run if statement.key]
    # `import a.b` and `import a.c` bind the same thing.
    names = [alias.asname or alias.name for statement in imports for alias in statement.node.names]
    roots = {alias.name.partition(".")[0] for it in imports for alias in it.node.names if "." in alias.name}
    aliases = {alias.asname or alias.name for it in imports if it.kind == "ImportFrom" for alias in it.node.names}
    if "*" in names or len(set(names)) < len(names) or roots & aliases:
        return run
    for position, statement in enumerate(run):
        statement.node.position = position
    return sorted(run, key=lambda statement: statement.key)


def _subject(node: ast.AST) -> str:
    match node:
        case ast.Assign(targets):
            return ", ".join(map(ast.unparse, targets))
        case ast.AugAssign(target) | ast.AnnAssign(target) | ast.Expr(ast.Call(target) | ast.Await(ast.Call(target))):
            return ast.unparse(target)
        case ast.ImportFrom(module):
            return "." * node.level + (module or "")
        case ast.Return() | ast.Raise() | ast.Expr(ast.Yield() | ast.YieldFrom()):
            return "the result"
    return ""


def _bindings(head: ast.AST, parts: list[ast.AST], scope: str, inner: str, in_function: bool) -> Iterator[Binding]:
    if name := getattr(head, "name", None):
        yield Binding(scope, name if isinstance(name, str) else name.id, in_function)
    if isinstance(head, _Function):
        # A caller can name a parameter too.
        yield from (Binding(inner, node.arg) for node in ast.walk(head.args) if isinstance(node, ast.arg))
    own = {node for part in parts if isinstance(part, ast.comprehension) for node in ast.walk(part.target)}
    for part in parts:
        if isinstance(part, ast.alias):
            yield Binding(scope, part.asname or part.name.partition(".")[0], in_function)
        elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store) and part not in own:
            yield Binding(scope, part.id, in_function)
        elif isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store):
            yield Binding(scope.rstrip(".").rpartition(".")[0] + ".", part.attr)


def _uses(parts: list[ast.AST]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, ast.Name | ast.Attribute) and not isinstance(part.ctx, ast.Store):
            yield part.id if isinstance(part, ast.Name) else part.attr
        elif isinstance(part, ast.keyword) and part.arg:
            yield part.arg
        elif isinstance(part, ast.ImportFrom):
            yield from (alias.name for alias in part.names)


def _operands(head: ast.AST) -> list[tuple[ast.BoolOp | ast.IfExp, ast.expr]]:
    return [
        (node, operand)
        for node in ast.walk(head)
        if isinstance(node, ast.BoolOp | ast.IfExp)
        for operand in (node.values if isinstance(node, ast.BoolOp) else (node.body, node.orelse))
    ]


def _undo_operand(head: ast.AST, index: int, old: Statement | None) -> None:
    owner, operand = _operands(head)[index]
    restored = [_operands(_head(old.node))[index][1]] if old else []
    if isinstance(owner, ast.BoolOp):
        owner.values = [kept for value in owner.values for kept in (restored if value is operand else [value])]
    elif old:
        setattr(owner, "body" if owner.body is operand else "orelse", restored[0])
    else:
        # An `or` of one operand is written as that operand.
        other = owner.orelse if owner.body is operand else owner.body
        owner.__class__ = ast.BoolOp  # type: ignore[assignment]
        vars(owner).update(op=ast.Or(), values=[other])


def build(drafts: Sequence[Draft]) -> list[Any]:
    nodes: list[Any] = []
    for draft in drafts:
        node = _head(draft.statement.node)
        if draft.undone_operand:
            node = deepcopy(node)
            _undo_operand(node, *draft.undone_operand)
        for index, name in enumerate(_block_names(node)):
            setattr(node, name, build(draft.block(index)) or ([ast.Pass()] if name == "body" else []))
        if isinstance(node, ast.Try | ast.TryStar) and not node.handlers:
            node.body, node.orelse = node.body + node.orelse, []
            nodes += [node] if node.finalbody else node.body
        else:
            nodes.append(node)
    # Imports were sorted only to be compared. A project may depend on their order, unwise as that is.
    runs = groupby(nodes, lambda node: hasattr(node, "position"))
    return [node for _, run in runs for node in sorted(run, key=lambda node: getattr(node, "position", 0))]
