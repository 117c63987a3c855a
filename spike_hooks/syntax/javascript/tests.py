"""A jest, vitest, mocha or node:test file as units."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from spike_hooks.syntax import units
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.tests import ALWAYS, Check, Row, Strength, Unit
from spike_hooks.syntax.treesitter import Node, parse, text
from spike_hooks.syntax.units import Block, chain, descend, is_constant, items, outermost, text_of

COLLECTED_FOLDERS = frozenset(("__tests__", "test"))

_TESTS = {"it", "test", "specify", "xit", "xtest", "xspecify", "fit"}
_SUITES = {"describe", "suite", "context", "xdescribe", "xcontext", "fdescribe"}
_SKIPPING = {"skip", "todo", "failing", "fails", "expectFailure", "fixme"}
_FOCUSED = "only"
_SWITCHES = {*_SKIPPING, "skipIf", "runIf", _FOCUSED}
_MODIFIERS = {*_SWITCHES, "each", "for", "concurrent", "sequential", "serial", "describe", "("}
_CONTEXT_SKIP = re.compile(r"(t|this|ctx|context|test) (skip|todo) \(")
_CHECK = re.compile(
    r"((expect|assert)([A-Z]\w*)?|(deepS|s)trictEqual|deepEqual|.* should) .*"
    r"|t (is|not|true|false|truthy|falsy|ok|equal|same|throws|throwsAsync|deepEqual|assert|regex|like|snapshot) .*"
)
_EXACT = re.compile(r"toBe|to(Strict)?Equal|(deep)?([sS]trict)?[eE]qual|is|eql")
_LOOSE = re.compile(r"toBeDefined|toBeTruthy|toBeInstanceOf|toBeTypeOf|anything|ok|truthy")


def read_units(path: str, source: str) -> list[Unit]:
    root = parse(grammar_of(path), source.encode())
    found = list(_Reader(root).units([root], "", (), 0))
    if not any(_FOCUSED in unit.skips for unit in found):
        return found
    # A focus switches off every test that lacks it.
    return [unit._replace(skips=tuple(set(unit.skips) ^ {_FOCUSED})) if unit.is_test else unit for unit in found]


class _Reader:
    def __init__(self, root: Node) -> None:
        self._values: dict[str, Node | None] = {}
        self._checks: dict[Node, Check] = {}
        muted_until = 0
        # Only the outer one of `expect(a).toEqual(expect.any(B))` is a check.
        for node in descend([root], stop=self._checks.__contains__):
            if node.type == "variable_declarator":
                self._values[text(node.child_by_field_name("name"))] = node.child_by_field_name("value")
            elif muted := _muted_part(node):
                muted_until = max(muted_until, muted.end_byte)
            elif _is_check(node):
                strength = "vacuous" if node.start_byte < muted_until else _strength(node)
                self._checks[node] = Check(text_of(node), strength)

    def units(self, roots: Sequence[Node], scope: str, skips: tuple[str, ...], depth: int) -> Iterator[Unit]:
        for block in filter(None, map(_block, outermost(roots, _block) if depth < units.DEEPEST_NESTING else ())):
            inner_scope = f"{scope} > {block.name}" if scope else block.name
            inner = list(self.units(block.parts, inner_scope, skips + block.skips, depth + 1))
            rows = self._rows(block.table[0]) if block.table else ()
            if any(unit.is_test for unit in inner):
                yield from (unit._replace(rows=unit.rows + rows) for unit in inner)
            else:
                yield self._unit(block, scope, skips + block.skips if block.is_test else ())._replace(rows=rows)

    def _unit(self, block: Block, scope: str, skips: tuple[str, ...]) -> Unit:
        nodes = list(descend([*block.table, *block.parts]))
        checks = [node for node in nodes if node in self._checks]
        calls = (" ".join(chain(node)[0]) for node in nodes if node.type == "call_expression")
        skips += (
            *("skip" for call in calls if _CONTEXT_SKIP.fullmatch(call)),
            *units.early_returns(block.body, checks),
        )
        unit = units.plain_unit(scope, block, nodes)
        return unit._replace(checks=tuple(self._checks[node] for node in checks), skips=skips)

    def _rows(self, table: Node | None, is_variable: bool = False) -> tuple[Row, ...]:
        """Of the array, or the variable that holds one, with which an expression starts."""
        while table and table.type != "array" and table.children:
            table = table.children[0]
        if table and table.type == "identifier" and not is_variable:
            return self._rows(self._values.get(text(table)), is_variable=True)
        return units.rows_of(table)


def _block(node: Node) -> Block | None:
    if node.type in ("function_declaration", "variable_declarator") and items(node)[0].type == "identifier":
        return Block(text(items(node)[0]), items(node)[1:], None, is_test=False)
    return _test_call(node) if node.type == "call_expression" else None


def _test_call(call: Node) -> Block | None:
    """A call such as `it.skip.each(rows)("title", () => {})`."""
    words, links = chain(call)
    word, *rest = words[words[0] == "t" :]
    modifiers, arguments = set(rest), items(links[-1])
    if word not in _TESTS | _SUITES or modifiers - _MODIFIERS or len(arguments) < (1 if "todo" in modifiers else 2):
        return None
    title, *parts = arguments
    modifiers |= {*{"x": ["skip"], "f": [_FOCUSED]}.get(word[0], ()), *_options(parts)}
    skips = tuple(ALWAYS if name in _SKIPPING else name for name in sorted(modifiers & _SWITCHES))
    body = next((part.child_by_field_name("body") for part in parts if part.type in units.FUNCTIONS), None)
    tables = [link for word, link in zip(words, links[1:], strict=False) if word in ("each", "for")]
    table = [part for link in tables for part in (items(link) if link.type == "arguments" else [link])]
    return Block(text_of(title).strip('"'), parts, body, word in _TESTS and "describe" not in modifiers, skips, table)


def _options(arguments: list[Node]) -> Iterator[str]:
    """The switches of `{ skip: true }`, as the modifiers that they stand for."""
    for option in (option for argument in arguments if argument.type == "object" for option in items(argument)):
        name, value = text(option.child_by_field_name("key") or option), option.child_by_field_name("value") or option
        if name in (*_SKIPPING, _FOCUSED) and value.type != "false":
            yield name if name == _FOCUSED or is_constant(value) else "skipIf"


def _is_check(node: Node) -> bool:
    return node.type in ("call_expression", "member_expression") and bool(_CHECK.fullmatch(" ".join(chain(node)[0])))


def _strength(check: Node) -> Strength:
    words, links = chain(check)
    start = words.index("should") if "should" in words else 0
    words = words[start:]
    operands = [operand for link in links[start:] if link.type == "arguments" for operand in items(link)][:2]
    texts = [text_of(operand) for operand in operands]
    lacks_matcher = words[0] == "expect" and ((words[-1] != "(" and "to" not in words) or len(words) == 2)
    if lacks_matcher or (
        operands and all(map(is_constant, operands)) and not {"should", "fail", "assertions"} & {*words}
    ):
        return "vacuous"
    if any(map(_EXACT.fullmatch, words)) and "not" not in words and len(texts) == 2:
        return "vacuous" if texts[0] == texts[1] else "plain" if texts[1] in ("true", "false") else "exact"
    is_loose = any(map(_LOOSE.fullmatch, words)) or ("not" in words and {"toBeNull", "toBeUndefined"} & set(words))
    return "loose" if is_loose and not any("==" in operand for operand in texts) else "plain"


def _muted_part(node: Node) -> Node | None:
    """The part of a statement that never runs, or that runs under a `catch` which swallows its failure."""
    if node.type == "if_statement" and text_of(node.child_by_field_name("condition")) in ("(false)", "(0)"):
        return node.child_by_field_name("consequence")
    if node.type == "try_statement" and (handler := node.child_by_field_name("handler")):
        inside = list(islice(descend([handler]), 1000))
        if not any(
            _is_check(part) or (not part.children and text(part) in ("throw", "fail", "done", "reject"))
            for part in inside
        ):
            return node.child_by_field_name("body")
    return None
