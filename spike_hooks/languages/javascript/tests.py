"""A jest, vitest, mocha or node:test file as units."""

import re
from collections.abc import Iterator

from spike_hooks.languages import braces
from spike_hooks.languages.braces import Block
from spike_hooks.languages.roles.tests import ALWAYS, Check, Strength, Unit
from spike_hooks.languages.tokens import Code

_TESTS = {"it", "test", "specify", "xit", "xtest", "xspecify", "fit"}
_SUITES = {"describe", "suite", "context", "xdescribe", "xcontext", "fdescribe"}
_SKIPPING = {"skip", "todo", "failing", "fails", "fixme"}
_MODIFIERS_WITH_ARGUMENTS = {"each", "for", "skipIf", "runIf"}
_MODIFIERS = {*_SKIPPING, *_MODIFIERS_WITH_ARGUMENTS, "only", "concurrent", "sequential", "serial", "describe"}
_CONTEXTS = ("t", "this", "ctx", "context", "test")
_CHECK_START = re.compile(r"(expect|assert)([A-Z]\w*)?|(deepS|s)trictEqual|deepEqual")
_CONTEXT_CHECKS = {"is", "not", "true", "false", "truthy", "falsy", "ok", "equal", "same", "throws", "throwsAsync"}
_CONTEXT_CHECKS |= {"deepEqual", "assert", "regex", "like", "snapshot"}
_EXACT = re.compile(r"toBe|to(Strict)?Equal|(deep)?([sS]trict)?[eE]qual|is|eql")
_LOOSE = re.compile(r"toBeDefined|toBeTruthy|toBeInstanceOf|toBeTypeOf|anything|ok|truthy")
_FOCUSED = "only"


def read_javascript(text: str) -> list[Unit]:
    code = Code(text)
    units = list(_Reader(code).units(range(len(code)), "", (), 0))
    if not any(_FOCUSED in unit.skips for unit in units):
        return units
    # A focus switches off every test that lacks it.
    return [unit._replace(skips=tuple(set(unit.skips) ^ {_FOCUSED})) if unit.is_test else unit for unit in units]


class _Reader:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._muted = set(_muted_indexes(code))
        self._arrays = {
            code[index + 1]: opener
            for index in range(len(code))
            if code[index] in ("const", "let") and (opener := _assigned_array(code, index))
        }

    def units(self, span: range, scope: str, skips: tuple[str, ...], depth: int) -> Iterator[Unit]:
        index = span.start
        while index < span.stop and depth < braces.DEEPEST_NESTING:
            block = self._call(index) or self._declaration(index)
            if block is None:
                index += 1
                continue
            inner_scope = f"{scope} > {block.name}" if scope else block.name
            inner = list(self.units(block.span, inner_scope, skips + block.skips, depth + 1))
            if any(unit.is_test for unit in inner):
                rows = self._unit(block._replace(span=range(0)), scope, ()).rows
                yield from (unit._replace(rows=unit.rows + rows) for unit in inner)
            else:
                yield self._unit(block, scope, skips + block.skips if block.is_test else ())
            index = max(block.span.stop, index + 1)

    def _call(self, index: int) -> Block | None:
        """A call such as `it.skip.each(rows)("title", () => {})`."""
        code, word = self._code, self._code[index]
        if word not in _TESTS | _SUITES or (code[index - 1] == "." and code[index - 2] != "t"):
            return None
        modifiers = {"x": {"skip"}, "f": {"only"}}.get(word[0], set())
        table, at = range(0), index + 1
        while code[at] == "." and code[at + 1] in _MODIFIERS:
            modifiers.add(code[at + 1])
            at += 2
            if code[at - 1] in _MODIFIERS_WITH_ARGUMENTS:
                table = range(at, code.closer(at) + 1) if code[at - 1] in ("each", "for") else table
                at = code.closer(at) + 1
        arguments = code.elements(at) if code[at] == "(" else []
        if not arguments or (len(arguments) == 1 and "todo" not in modifiers):
            return None
        modifiers |= {option for argument in arguments[1:] for option in _options(code, argument)}
        skips = [ALWAYS if name in _SKIPPING else name for name in modifiers & {*_SKIPPING, "skipIf", "runIf", "only"}]
        span = range(arguments[0].stop, code.closer(at))
        body = next((found for found in code.outline(span.start, span.stop) if _opens_function(code, found)), at)
        title = braces.text_of(code, arguments[0]).strip('"')
        return Block(title, span, body, word in _TESTS and "describe" not in modifiers, tuple(skips), table)

    def _declaration(self, index: int) -> Block | None:
        code = self._code
        if code[index] not in ("function", "const", "let", "var") or not code[index + 1].isidentifier():
            return None
        return Block(code[index + 1], range(index + 2, braces.statement_end(code, index)), index, is_test=False)

    def _unit(self, block: Block, scope: str, skips: tuple[str, ...]) -> Unit:
        code = self._code
        checks = dict(self._checks(block.span))
        skips += tuple("skip" for at in block.span if code[at] in ("skip", "todo") and _is_context_call(code, at))
        skips += tuple(braces.early_returns(code, block.body, max(checks, default=0)))
        table = block.table.start + 1
        opener = self._arrays.get(code[table], table) if block.table else None
        return braces.plain_unit(code, scope, block, [*block.table, *block.span])._replace(
            checks=tuple(checks.values()),
            skips=skips,
            rows=tuple(braces.rows_at(code, opener)) if opener and code[opener] == "[" else (),
        )

    def _checks(self, span: range) -> Iterator[tuple[int, Check]]:
        code = self._code
        index = span.start
        while index < span.stop:
            chain = _chain(code, index) if _starts_check(code, index) else None
            if chain and len(chain) > 1:
                yield index, braces.check_at(code, chain, _strength(code, chain), self._muted)
            # Only the outer one of `expect(a).toEqual(expect.any(B))` is a check.
            index = chain.stop if chain else index + 1


def _starts_check(code: Code, index: int) -> bool:
    if code[index] == "should":
        return code[index - 1] == "."
    is_context_check = code[index] == "t" and code[index + 1] == "." and code[index + 2] in _CONTEXT_CHECKS
    return code[index - 1] != "." and (is_context_check or bool(_CHECK_START.fullmatch(code[index])))


def _chain(code: Code, start: int) -> range:
    """A name with the members and calls that follow it."""
    end = start + 1
    if code[end] == "<":
        return range(start, braces.statement_end(code, start))
    while code[end] in (".", "("):
        end = end + 2 if code[end] == "." else code.closer(end) + 1
    return range(start, min(end, len(code)))


def _strength(code: Code, chain: range) -> Strength:
    outline = list(code.outline(chain.start, chain.stop))
    operands = [element for index in outline if code[index] == "(" for element in code.elements(index)][:2]
    texts = [braces.text_of(code, operand) for operand in operands]
    words = [code[index] for index in outline]
    lacks_matcher = words[0] == "expect" and ((words[-1] != "(" and "to" not in words) or len(words) == 2)
    is_constant = operands and all(braces.are_literal(code, operand) for operand in operands)
    if lacks_matcher or (is_constant and words[0] != "should" and not {"fail", "assertions"} & set(words)):
        return "hollow"
    if any(map(_EXACT.fullmatch, words)) and "not" not in words and len(texts) == 2:
        return "hollow" if texts[0] == texts[1] else "plain" if texts[1] in ("true", "false") else "exact"
    is_loose = any(map(_LOOSE.fullmatch, words)) or ("not" in words and {"toBeNull", "toBeUndefined"} & set(words))
    return "loose" if is_loose and not any("==" in text for text in texts) else "plain"


def _muted_indexes(code: Code) -> Iterator[int]:
    """What never runs, or runs under a `catch` that swallows its failure."""
    index = 0
    while index < len(code):
        muted = range(0)
        if code[index] == "try" and code[(end := code.closer(index + 1)) + 1] == "catch":
            handler = end + 2 if code[end + 2] == "{" else code.closer(end + 2) + 1
            inside = range(handler, min(code.closer(handler), handler + 500))
            if not any(code[at] in ("throw", "fail", "done", "reject") or _starts_check(code, at) for at in inside):
                muted = range(index, end)
        elif code[index] == "if" and code[index + 2] in ("false", "0") and code[index + 3] == ")":
            muted = range(index, code.closer(index + 4) + 1)
        yield from muted
        index = max(muted.stop, index + 1)


def _assigned_array(code: Code, declaration: int) -> int | None:
    equals = next((at for at in code.outline(declaration, declaration + 60) if code[at] == "="), None)
    return equals + 1 if equals and code[equals + 1] == "[" else None


def _options(code: Code, argument: range) -> Iterator[str]:
    """The switches of `{ skip: true }`, as the modifiers that they stand for."""
    for element in code.elements(argument.start) if code[argument.start] == "{" else ():
        name, value = code[element.start], element[2:]
        if name in (*_SKIPPING, "only") and code[element[-1]] != "false":
            yield name if name == "only" or (value and braces.are_literal(code, value)) else "skipIf"


def _opens_function(code: Code, index: int) -> bool:
    return code[index] == "{" and code[index - 1] in ("=>", ")")


def _is_context_call(code: Code, index: int) -> bool:
    return code[index + 1] == "(" and code[index - 1] == "." and code[index - 2] in _CONTEXTS
