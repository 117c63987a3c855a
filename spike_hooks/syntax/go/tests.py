"""A Go test file as units. A subtest with a literal name is a test of its own."""

import re
from collections.abc import Iterator

from spike_hooks.syntax import units
from spike_hooks.syntax.tests import ALWAYS, Check, Strength, Unit
from spike_hooks.syntax.treesitter import Node, parse, text
from spike_hooks.syntax.units import Block, chain, descend, items, outermost, text_of

COLLECTED_FOLDERS = frozenset[str]()

_TEST_NAME = re.compile(r"(?!TestMain$)(Test|Fuzz|Example)(?![a-z])\w*")
_FAILURES = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_SKIPS = ("Skip", "Skipf", "SkipNow")
_LIBRARY_CHECK = re.compile(r"(.* )?(assert|require|is|qt) (\w+) \(")
_TABLE_TYPE = re.compile(r"(?i)(map)?\[[^]]*\]\*?(struct\{|\w*(case|test))")
_LOOSE = ("NotNil", "NotEmpty", "NotZero", "IsType")
# A test that only a special build includes. Constraints on the platform or Go's version are routine.
_CONSTRAINT = re.compile(r"//go:build (?!!|go1|unix|linux|darwin)(.+)")


def read_units(_path: str, source: str) -> list[Unit]:
    root = parse("go", source.encode())
    tags = [found[1] for node in root.children if node.type == "comment" and (found := _CONSTRAINT.match(text(node)))]
    skips = tuple(ALWAYS if tag == "ignore" else tag for tag in tags[:1])
    reader, found_units = _Reader(root), list[Unit]()
    for node in outermost([root], lambda node: node.type in ("function_declaration", "method_declaration", "var_spec")):
        name = node.child_by_field_name("name") or node
        is_test = node.type != "var_spec" and bool(_TEST_NAME.fullmatch(text(name)))
        parts = [part for part in items(node) if part.start_byte >= name.end_byte]
        block = Block(text(name), parts, node.child_by_field_name("body"), is_test)
        found_units += reader.units(block, "", skips if is_test else ())
    return found_units


class _Reader:
    def __init__(self, root: Node) -> None:
        parameters = (text_of(node) for node in outermost([root], lambda node: node.type == "parameter_declaration"))
        handles = (re.fullmatch(r"(\w+)[ *]testing\.(T|B|F|TB)", parameter) for parameter in parameters)
        self._handles = {"t", *(handle[1] for handle in handles if handle)}

    def units(self, block: Block, scope: str, skips: tuple[str, ...], depth: int = 0) -> Iterator[Unit]:
        subtests = list(outermost(block.parts, self._is_subtest)) if depth < units.DEEPEST_NESTING else []
        own = list(descend(block.parts, stop=set(subtests).__contains__))
        checks = dict(self._checks(own))
        statements = {call for statement in items(block.body) for call in items(statement)}
        skips += tuple(ALWAYS if node in statements else "Skip" for node in own if self._method(node) in _SKIPS)
        skips += tuple(units.early_returns(block.body, [*checks, *subtests]) if block.is_test else ())
        messages = set(descend([items(call)[-1] for call in checks if self._method(call) in _FAILURES]))
        unit = units.plain_unit(scope, block, [node for node in own if node not in messages])
        tables = (
            table for table in outermost(block.parts, lambda it: it in subtests or _is_table(it)) if _is_table(table)
        )
        rows = tuple(row for table in tables for row in units.rows_of(table.child_by_field_name("body")))
        yield unit._replace(checks=tuple(checks.values()), skips=skips, rows=rows)
        for call in subtests:
            title, *parts = items(items(call)[-1])
            subtest = Block(text(title)[1:-1], parts, parts[0].child_by_field_name("body"), block.is_test)
            yield from self.units(subtest, unit.title, skips, depth + 1)

    def _method(self, node: Node) -> str:
        """`Run` for `t.Run(...)` and for `suite.T().Run(...)`."""
        words = chain(node)[0] if node.type == "call_expression" else []
        return words[-2] if len(words) > 2 and (words[-3] in self._handles or words[-4:-2] == ["T", "("]) else ""

    def _is_subtest(self, node: Node) -> bool:
        arguments = items(items(node)[-1]) if self._method(node) == "Run" else []
        return len(arguments) > 1 and arguments[0].type in units.STRINGS

    def _checks(self, own: list[Node]) -> Iterator[tuple[Node, Check]]:
        conditions: list[tuple[int, str]] = []  # of the `if` statements around the node, each after where it ends
        for node in own:
            while conditions and conditions[-1][0] <= node.start_byte:
                conditions.pop()
            if node.type == "if_statement" and (branch := node.child_by_field_name("consequence")):
                clauses = (text_of(node.child_by_field_name(field)) for field in ("initializer", "condition"))
                conditions.append((branch.end_byte, ";".join(filter(None, clauses))))
            elif self._method(node) in _FAILURES:
                is_dead = any(_is_never_true(condition) for _, condition in conditions[-3:])
                yield (
                    node,
                    Check(f"if {conditions[-1][1]}" if conditions else "fail", "vacuous" if is_dead else "plain"),
                )
            elif node.type == "call_expression" and (call := _LIBRARY_CHECK.fullmatch(" ".join(chain(node)[0]))):
                yield node, Check(text_of(node), self._strength(call[3], items(items(node)[-1])))

    def _strength(self, method: str, arguments: list[Node]) -> Strength:
        operands = [argument for argument in arguments if chain(argument)[0][0] not in self._handles][:2]
        is_constant = all(map(units.is_constant, operands)) and "Fail" not in method
        if operands and (is_constant or len(set(map(text_of, operands))) < len(operands)):
            return "vacuous"
        return "exact" if method.startswith("Equal") else "loose" if method in _LOOSE else "plain"


def _is_table(node: Node) -> bool:
    """`[]struct{...}{...}`, or a slice or map of a type that is named for test cases."""
    return node.type == "composite_literal" and bool(_TABLE_TYPE.match(text_of(node.child_by_field_name("type"))))


def _is_never_true(clauses: str) -> bool:
    condition = clauses.rpartition(";")[2]
    left, _, right = condition.partition("!=")
    return "false" in condition.split("&&") or left == right
