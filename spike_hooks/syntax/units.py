"""What the readers of JavaScript and Go share: from tree-sitter's nodes to units and hints."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from spike_hooks.syntax.hints import Hint
from spike_hooks.syntax.tests import ALWAYS, Row, Unit
from spike_hooks.syntax.treesitter import Node, text

STRINGS = ("string", "template_string", "interpreted_string_literal", "raw_string_literal", "rune_literal")
LITERALS = (*STRINGS, "number", "int_literal", "float_literal", "true", "false", "null", "nil", "undefined")
FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "func_literal")
_BLOCKS = ("statement_block", "block")
# Real code stays far below these limits, which keep the work linear.
DEEPEST_NESTING = 12
_LONGEST_CHAIN = 40
_MOST_TOKENS = 200


class Block(NamedTuple):
    """The part of a file that becomes a unit."""

    name: str
    parts: Sequence[Node]
    body: Node | None
    is_test: bool
    skips: tuple[str, ...] = ()
    table: Sequence[Node] = ()  # the arguments that give its rows


def descend(roots: Sequence[Node], stop: Callable[[Node], object] = lambda _: False) -> Iterator[Node]:
    """Nodes in source order, without comments and without what is inside a string or a node that `stop` accepts."""
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        if node.type != "comment":
            yield node
            pending += () if node.type in STRINGS or stop(node) else reversed(node.children)


def outermost(roots: Sequence[Node], accepts: Callable[[Node], object]) -> Iterator[Node]:
    return filter(accepts, descend(roots, accepts))


def items(node: Node | None) -> list[Node]:
    """The statements of a block, the arguments of a call, or the elements of a list."""
    children = [child for child in node.named_children if child.type != "comment"] if node else []
    return items(children[0]) if children and children[0].type == "statement_list" else children


def chain(node: Node | None) -> tuple[list[str], list[Node]]:
    """`expect(a).toBe(b)` as the words `expect ( toBe (`, and the node of each."""
    links: list[Node] = []
    while node and len(links) < _LONGEST_CHAIN:
        is_link = node.type in ("call_expression", "member_expression", "selector_expression")
        if not is_link and node.type not in ("await_expression", "non_null_expression"):
            links.append(node)
            break
        links += items(node)[-1:] if is_link else []
        node = next(iter(items(node)), None)
    links.reverse()
    return [text(link) if link.child_count == 0 else "(" for link in links], links


def text_of(*nodes: Node | None) -> str:
    """Code in a form that no formatter changes."""
    leaves = (node for node in descend([node for node in nodes if node]) if node.type in STRINGS or not node.children)
    tokens = [_token(leaf) for leaf in islice((leaf for leaf in leaves if leaf.type != ";"), _MOST_TOKENS)]
    kept = [token for token, after in pairwise([*tokens, ""]) if token != "," or after not in (")", "]", "}")]
    return "".join(" " * (last[-1:].isalnum() and token[:1].isalnum()) + token for last, token in pairwise(["", *kept]))


def _token(leaf: Node) -> str:
    return f'"{text(leaf)[1:-1]}"' if leaf.type in STRINGS else text(leaf)


def is_constant(node: Node) -> bool:
    return not any(part.type.endswith(("identifier", "this")) for part in islice(descend([node]), _MOST_TOKENS))


def _literals(nodes: Iterable[Node]) -> list[str]:
    return [_token(node) for node in nodes if node.type in LITERALS]


def rows_of(table: Node | None) -> tuple[Row, ...]:
    return tuple(Row(text_of(row), tuple(_literals(descend([row])))) for row in items(table))


def plain_unit(scope: str, block: Block, nodes: Sequence[Node]) -> Unit:
    names = frozenset(text(node) for node in nodes if node.type.endswith("identifier")) - {"t", "testing", "T"}
    calls = Counter(word for node in nodes if node.type == "call_expression" for word in chain(node)[0][-2:-1])
    return Unit(scope, block.name, block.is_test, Counter(_literals(nodes)), names, calls)


def early_returns(body: Node | None, checks: Sequence[Node]) -> Iterator[str]:
    """The bare returns before the last of `checks`: among a test's own statements, or first in a branch of one."""
    end = max((check.start_byte for check in checks), default=0)
    for statement in items(body):
        for branch in outermost([statement], lambda node: node.type in (*_BLOCKS, *FUNCTIONS, "return_statement")):
            for first in items(branch)[:1] if branch.type in _BLOCKS else [branch]:
                if first.type == "return_statement" and not items(first) and first.start_byte < end:
                    yield ALWAYS if first == statement else "return"


def hint_at(node: Node, label: str = "", literals: Iterable[str] = ()) -> Hint:
    return Hint(node.start_point[0] + 1, label or text(node)[:200], text_of(node), tuple(literals))


def names_in(node: Node | None) -> list[str]:
    parts = islice(descend([node] if node else []), 10 * _MOST_TOKENS)
    return [text(part) for part in parts if part.type.endswith(("identifier", "throw"))]


def equalities(nodes: Iterable[Node]) -> Iterator[Hint]:
    for node in nodes:
        if node.type in ("switch_case", "expression_case") and (value := node.child_by_field_name("value")):
            for option in items(value) if value.type == "expression_list" else [value]:
                yield hint_at(option, f"case {text_of(option)}", _literals([option]))
        elif node.type == "binary_expression" and (literals := _required_literals(node, DEEPEST_NESTING)):
            yield hint_at(node, literals=literals)


def _required_literals(condition: Node, depth: int) -> list[str]:
    operator = text(condition.child_by_field_name("operator"))
    if depth and (operator == "&&" or condition.type == "parenthesized_expression"):
        return [literal for part in items(condition) for literal in _required_literals(part, depth - 1)]
    operands = items(condition) if operator in ("==", "===", "!=", "!==") else []
    return _literals(descend([operand for operand in operands if is_constant(operand)]))
