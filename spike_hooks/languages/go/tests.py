"""A Go test file as units. A subtest with a literal name is a test of its own."""

import re
from collections.abc import Iterator

from spike_hooks.languages import braces
from spike_hooks.languages.braces import Block
from spike_hooks.languages.roles.tests import ALWAYS, Check, Row, Strength, Unit
from spike_hooks.languages.tokens import Code

_TEST_NAME = re.compile(r"(?!TestMain$)(Test|Fuzz|Example)(?![a-z])\w*")
_FAILURES = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_SKIPS = ("Skip", "Skipf", "SkipNow")
_LIBRARIES = ("assert", "require", "is", "qt")
_LOOSE = ("NotNil", "NotEmpty", "NotZero", "IsType")
# A test that only a special build includes. Constraints on the platform or Go's version are routine.
_CONSTRAINT = re.compile(r"^//go:build (?!!|go1|unix|linux|darwin)(.+)", re.MULTILINE)


def read_go(text: str) -> list[Unit]:
    reader = _Reader(Code(text, go=True))
    skips = tuple(ALWAYS if tag == "ignore" else tag for tag in _CONSTRAINT.findall(text)[:1])
    return [unit for block in reader.declarations() for unit in reader.units(block, "", skips if block.is_test else ())]


class _Reader:
    def __init__(self, code: Code) -> None:
        self._code = code
        typed = (at for at in range(len(code)) if code[at] == "testing" and code[at + 2] in ("T", "B", "F", "TB"))
        self._handles = {"t", *(code[at - 2] if code[at - 1] == "*" else code[at - 1] for at in typed)}

    def declarations(self) -> Iterator[Block]:
        code, end = self._code, 0
        for index in code.outline(0, len(code)):
            if index >= end and code[index] in ("func", "var"):
                is_method = code[index] == "func" and code[index + 1] == "("
                name = code.closer(index + 1) + 1 if is_method else index + 1
                end = braces.statement_end(code, index)
                body = max((at for at in code.outline(index, end) if code[at] == "{"), default=index)
                is_test = code[index] == "func" and bool(_TEST_NAME.fullmatch(code[name]))
                yield Block(code[name], range(name + 1, end), body, is_test)

    def units(self, block: Block, scope: str, skips: tuple[str, ...], depth: int = 0) -> Iterator[Unit]:
        code = self._code
        subtests = list(self._subtests(block)) if depth < braces.DEEPEST_NESTING else []
        inner = {index for subtest in subtests for index in subtest.span}
        own = [index for index in block.span if index not in inner]
        checks = dict(self._checks(own))
        skips += tuple(self._skips(block, own))
        skips += tuple(braces.early_returns(code, block.body, max([0, *checks, *inner])) if block.is_test else ())
        messages = {at for index in checks if self._is_call(index, _FAILURES) for at in self._arguments(index)}
        unit = braces.plain_unit(code, scope, block, [index for index in own if index not in messages])
        yield unit._replace(checks=tuple(checks.values()), skips=skips, rows=tuple(self._rows(own)))
        for subtest in subtests:
            yield from self.units(subtest, unit.title, skips, depth + 1)

    def _is_call(self, index: int, methods: tuple[str, ...]) -> bool:
        code = self._code
        is_handle = code[index - 2] in self._handles or (code[index - 4], code[index - 2]) == ("T", ")")
        return code[index] in methods and code[index - 1] == "." and code[index + 1] == "(" and is_handle

    def _arguments(self, method: int) -> range:
        return range(method + 1, self._code.closer(method + 1) + 1)

    def _subtests(self, block: Block) -> Iterator[Block]:
        code, end = self._code, 0
        for index in block.span:
            if index >= end and self._is_call(index, ("Run",)) and code[index + 3] == ",":
                title, end = code.string(index + 2), code.closer(index + 1)
                body = next((at for at in code.outline(index + 2, end) if code[at] == "{"), index)
                if title is not None:
                    yield Block(title, range(index + 2, end), body, block.is_test)

    def _skips(self, block: Block, own: list[int]) -> Iterator[str]:
        statements = set(self._code.outline(block.body + 1, block.span.stop))
        for index in own:
            if self._is_call(index, _SKIPS):
                yield ALWAYS if index in statements else "Skip"

    def _checks(self, own: list[int]) -> Iterator[tuple[int, Check]]:
        code = self._code
        conditions: list[range] = []  # of the `if` statements around the token
        for index in own:
            while conditions and code.closer(conditions[-1].stop) < index:
                conditions.pop()
            if code[index] == "if":
                conditions.append(range(index + 1, _block_of(code, index)))
            elif self._is_call(index, _FAILURES):
                is_dead = any(_is_never_true(code, condition) for condition in conditions[-3:])
                text = f"if {braces.text_of(code, conditions[-1])}" if conditions else "fail"
                yield index, Check(text, "hollow" if is_dead else "plain")
            elif code[index] in _LIBRARIES and code[index + 1] == "." and code[index + 3] == "(":
                call = range(index, self._arguments(index + 2).stop)
                yield index, Check(braces.text_of(code, call), self._strength(index + 2))

    def _strength(self, method: int) -> Strength:
        code = self._code
        operands = [part for part in code.elements(method + 1) if code[part.start] not in self._handles][:2]
        texts = {braces.text_of(code, operand) for operand in operands}
        is_constant = all(braces.are_literal(code, operand) for operand in operands) and "Fail" not in code[method]
        if operands and (is_constant or len(texts) < len(operands)):
            return "hollow"
        return "exact" if code[method].startswith("Equal") else "loose" if code[method] in _LOOSE else "plain"

    def _rows(self, own: list[int]) -> Iterator[Row]:
        """The entries of `[]struct{...}{...}`, and of any other literal that lists structs."""
        code, end = self._code, 0
        for index in own:
            if index >= end and code[index] == "{" and _is_table(code, index):
                end = code.closer(index)
                yield from braces.rows_at(code, index)


def _is_table(code: Code, opener: int) -> bool:
    is_typed = code[opener - 1] == "}" or (code[opener - 2] == "]" and re.search("(?i)case|test", code[opener - 1]))
    return bool(is_typed) and (code[opener + 1] == "{" or code[opener + 2] == ":")


def _block_of(code: Code, keyword: int) -> int:
    """The brace that opens the body of an `if`; one that more of the condition follows opens a literal."""
    braces_ahead = (at for at in code.outline(keyword, keyword + 300) if code[at] == "{")
    return next((at for at in braces_ahead if code[code.closer(at) + 1] not in (";", "{", ")", ".")), keyword)


def _is_never_true(code: Code, condition: range) -> bool:
    text = "".join(code[index] for index in condition).rpartition(";")[2]
    left, _, right = text.partition("!=")
    return "false" in text.split("&&") or (bool(left) and left == right)
