"""From a tree-sitter syntax tree to statements, and back, for any language whose blocks are in braces."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from spike_hooks.syntax.source import LARGEST_PARSED, Binding, Comment, Draft, Source, Statement
from spike_hooks.syntax.treesitter import Node, parse, text, walk

_CLOSERS = (")", "]", "}")
_LOGICAL = ("&&", "||", "??")


class Dialect(NamedTuple):
    grammar: str
    openers: Mapping[str, str]  # for each type of node that holds statements, the token after which they start
    functions: frozenset[str]  # the types of node whose blocks run only when called
    imports: frozenset[str]
    directive: str  # a pattern for the comments that change the program
    silencer: str  # and for those that switch a checker off
    names: Callable[[Node], list[str]]  # those that a node declares
    title: Callable[[Node], str]  # of the function, class or test that a statement defines
    is_inert: Callable[[Node], bool] = lambda _node: False


class Form(NamedTuple):
    """A statement's own text, which has a gap for each of its blocks."""

    node: Node
    segments: list[tuple[int, int] | bytes]
    operands: list[tuple[Node, Node]]  # each with the node that it is an operand of
    content: bytes


def tokens(root: Node, skip: Callable[[Node], bool] = lambda _node: False) -> str:
    """The code below `root` with its structure, less comments, layout, and marks that a formatter may add."""
    parts = []
    pending: list[Node | str] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            parts.append(node)
        elif node.type == "comment" or (node != root and (skip(node) or _is_optional(node))):
            continue
        elif node.type == "string" and text(node)[:1] in "'\"" and node.grammar_name == "string":
            parts.append(repr(text(node)[1:-1]))
        elif not node.children or node.type.endswith(("string", "string_literal", "heredoc_body")):
            parts.append(repr(text(node)))
        else:
            pending += [")", *reversed(list(_with_gaps(node))), f"{node.type}("]
    return " ".join(parts)


def _with_gaps(node: Node) -> Iterator[Node | str]:
    """Between the tags of markup, white space is text."""
    content, end = node.text or b"", 0
    for child in node.children:
        if node.type == "jsx_element":
            yield repr(content[end : child.start_byte - node.start_byte])
            end = child.end_byte - node.start_byte
        yield child


def _is_optional(node: Node) -> bool:
    if node.type == ";":
        return node.parent is not None and not node.parent.type.startswith(("for", "c_style"))
    following, previous = node.next_sibling, node.prev_sibling
    is_last = node.type == "," and following is not None and following.type in _CLOSERS
    return is_last and previous is not None and previous.is_named


def read(dialect: Dialect, old: bytes, new: bytes) -> tuple[Source, Source] | None:
    if max(len(old), len(new)) > LARGEST_PARSED:
        return None
    try:
        before, after = _Reader(dialect, old).source(), _Reader(dialect, new).source()
    except RecursionError:
        return None
    return (before, after) if before and after else None


class _Reader:
    def __init__(self, dialect: Dialect, content: bytes) -> None:
        self._dialect = dialect
        self._content = content

    def source(self) -> Source | None:
        root = parse(self._dialect.grammar, self._content)
        if root.has_error:
            return None
        comments = {}
        for node in walk(root):
            if node.type == "comment":
                is_directive = re.search(self._dialect.directive, text(node))
                if is_directive or re.search(self._dialect.silencer, text(node)):
                    comments[node.start_point.row + 1] = Comment(text(node).strip(), silences=not is_directive)
        statements = [self._statement(node, "", False) for node in _members(root.children)]
        return Source(statements, comments, tokens(root))

    def _statement(self, node: Node, scope: str, in_function: bool) -> Statement:
        dialect = self._dialect
        if dialect.is_inert(node) or node.type in ("comment", "empty_statement"):
            # Where a directive stands matters as much as what it says.
            key = text(node).strip() if node.type == "comment" and re.search(dialect.directive, text(node)) else ""
            return Statement(node.type, key, _rows(node), Form(node, [node.byte_range], [], self._content))
        segments, blocks = self._split(node)
        inner = {member for members, _ in blocks for member in members}
        own = list(_outside(node, inner))
        name = dialect.title(node)
        operands = [(owner, operand) for owner in own for operand in _operands(owner)]

        def is_skipped(part: Node) -> bool:
            return part in inner or part.type == "statement_list" or dialect.is_inert(part)

        return Statement(
            kind=node.type,
            key=" ".join(tokens(part, is_skipped) for part in _head(node)),
            lines=frozenset().union(*(_rows(part) for part in own if not part.children and part.type != "comment")),
            node=Form(node, segments, operands, self._content),
            scope=scope,
            in_function=in_function,
            subject=name or _subject(node, dialect),
            name=name,
            binds=frozenset(Binding(scope, bound, in_function) for part in own for bound in dialect.names(part)),
            uses=frozenset(text(part) for part in own if "identifier" in part.type and not part.children),
            is_import=node.type in dialect.imports,
            operands=tuple(tokens(operand) for _, operand in operands),
            blocks=[
                [self._statement(it, f"{scope}{name}." if name else scope, in_function or is_body) for it in members]
                for members, is_body in blocks
            ],
        )

    def _split(self, node: Node) -> tuple[list[tuple[int, int] | bytes], list[tuple[list[Node], bool]]]:
        """A statement's own text, and its blocks, each with whether it is a function's body."""
        if node.type == "if_statement" and (consequence := node.child_by_field_name("consequence")):
            # Every `if` gets braces and an `else`, so that gaining either does not make it another statement.
            branches = (consequence, node.child_by_field_name("alternative"))
            head = self._content[node.start_byte : consequence.start_byte]
            return [head + b"{", b"} else {", b"}"], [(self._branch(branch), False) for branch in branches]
        segments: list[tuple[int, int] | bytes] = []
        blocks = []
        start = node.start_byte
        pending = [(node, False)]
        while pending:
            part, is_body = pending.pop()
            is_body |= part.type in self._dialect.functions
            if (opener := self._opener(part)) is None:
                pending += [(child, is_body) for child in reversed(part.children)]
                continue
            closer = part.children[-1]
            segments.append((start, part.children[opener].end_byte))
            start = closer.start_byte if closer.type in _CLOSERS else part.end_byte
            blocks.append((_members(part.children[opener + 1 :]), is_body))
        return [*segments, (start, node.end_byte)], blocks

    def _opener(self, node: Node) -> int | None:
        token = self._dialect.openers.get(node.type)
        return (
            next((index for index, child in enumerate(node.children) if child.type == token), None) if token else None
        )

    def _branch(self, node: Node | None) -> list[Node]:
        if node is None:
            return []
        if node.type == "else_clause":
            return self._branch(node.children[-1])
        return _members(node.children) if node.type in ("block", "statement_block") else [node]


def _members(nodes: Sequence[Node]) -> list[Node]:
    inner = (member for node in nodes for member in (node.children if node.type == "statement_list" else [node]))
    return [member for member in inner if member.is_named]


def _head(node: Node) -> list[Node]:
    if node.type != "if_statement":
        return [node]
    return node.children[: node.children.index(node.child_by_field_name("consequence"))]  # type: ignore[arg-type]


def _outside(root: Node, inner: set[Node]) -> Iterator[Node]:
    pending = [root]
    while pending:
        if (node := pending.pop()) not in inner:
            yield node
            pending += reversed(node.children)


def _rows(node: Node) -> frozenset[int]:
    return frozenset(range(node.start_point.row + 1, node.end_point.row + 1 + bool(node.end_point.column)))


def _operands(node: Node) -> list[Node]:
    is_logical = node.type == "binary_expression" and text(node.child_by_field_name("operator")) in _LOGICAL
    fields = ("left", "right") if is_logical else ("consequence", "alternative") if "ternary" in node.type else ()
    return [operand for field in fields if (operand := node.child_by_field_name(field))]


def _subject(node: Node, dialect: Dialect) -> str:
    if node.type in ("return_statement", "throw_statement"):
        return "the result"
    for part in (node, *node.named_children[:1]):
        fields = (part.child_by_field_name(field) for field in ("left", "function", "source"))
        if subject := text(next(filter(None, fields), None)) or ", ".join(dialect.names(part)):
            return subject
    return ""


def write(dialect: Dialect, drafts: Sequence[Draft]) -> bytes | None:
    content = _block_text(drafts)
    return None if parse(dialect.grammar, content).has_error else content


def _block_text(drafts: Sequence[Draft]) -> bytes:
    return b"".join(_statement_text(draft) for draft in drafts)


def _statement_text(draft: Draft) -> bytes:
    form: Form = draft.statement.node
    segments = [part if isinstance(part, bytes) else form.content[part[0] : part[1]] for part in form.segments]
    if draft.undone_operand:
        segments = _without_operand(form, segments, *draft.undone_operand)
    blocks = [b"\n" + _block_text(draft.block(index)) for index in range(len(segments) - 1)]
    written = b"".join(segment + block for segment, block in zip(segments, [*blocks, b""], strict=True))
    is_closed = draft.statement.kind in ("comment", "decorator", "hash_bang_line") or written.rstrip()[-1:] in b";:"
    # Two line breaks, since Go's build constraints need a blank line after them.
    return written + (b"\n\n" if is_closed else b";\n")


def _without_operand(form: Form, segments: list[bytes], index: int, old: Statement | None) -> list[bytes]:
    owner, operand = form.operands[index]
    other = next(it for it in _operands(owner) if it != operand)
    target, replacement = (operand, old.node.operands[index][1]) if old else (owner, other)
    edited = []
    for position, (span, segment) in enumerate(zip(form.segments, segments, strict=True)):
        start = form.node.start_byte if isinstance(span, bytes) else span[0]
        is_here = (position == 0 or not isinstance(span, bytes)) and start <= target.start_byte
        if is_here and target.end_byte <= start + len(segment):
            segment = b"%s(%s)%s" % (
                segment[: target.start_byte - start],
                replacement.text,
                segment[target.end_byte - start :],
            )
        edited.append(segment)
    return edited


def only_adds_rows(old: Statement, new: Statement, is_table: Callable[[Node], bool]) -> bool:
    """Whether two statements are the same, except that the new one has more rows in its tables."""
    roots = (old.node.node, new.node.node)
    old_tables, new_tables = ([node for node in walk(root) if is_table(node)] for root in roots)
    if not new_tables or len(old_tables) != len(new_tables):
        return False
    for old_table, new_table in zip(old_tables, new_tables, strict=True):
        rows = iter(map(tokens, new_table.named_children))
        if not all(tokens(row) in rows for row in old_table.named_children if row.type != "comment"):
            return False
    before, after = (tokens(root, lambda it: is_table(it) or it.type.endswith("block")) for root in roots)
    return before == after
