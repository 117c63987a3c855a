"""What the readers of JavaScript and Go tests share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spike_hooks.languages.roles.tests import ALWAYS, Check, Row, Strength, Unit
from spike_hooks.languages.tokens import Code

_CONSTANTS = ("true", "false", "null", "nil", "undefined")
_KEYWORDS = frozenset(("const", "let", "var", "function", "func", "async", "await", "if", "for", "t", "testing", "T"))
# Real suites nest a few levels deep; the limit keeps the work linear.
DEEPEST_NESTING = 12


class Block(NamedTuple):
    """A stretch of tokens that becomes a unit."""

    name: str
    span: range
    body: int  # the index of the brace that opens its statements
    is_test: bool
    skips: tuple[str, ...] = ()
    table: range = range(0)  # rows that are given outside the span


def is_literal(code: Code, index: int) -> bool:
    return code.string(index) is not None or code[index][:1].isdigit() or code[index] in _CONSTANTS


def are_literal(code: Code, indexes: Sequence[int]) -> bool:
    return all(is_literal(code, index) or code.tokens[index].kind == "mark" for index in indexes)


def text_of(code: Code, indexes: Sequence[int]) -> str:
    words = code.normalized(indexes[:200])
    spaced = (
        f" {word}" if word[0].isalnum() and last[-1:].isalnum() else word
        for last, word in zip(["", *words], words, strict=False)
    )
    return "".join(spaced)


def literals_in(code: Code, indexes: Sequence[int]) -> list[str]:
    return code.normalized([index for index in indexes if is_literal(code, index)])


def rows_at(code: Code, opener: int) -> Iterator[Row]:
    for element in code.elements(opener):
        yield Row(text_of(code, element), tuple(literals_in(code, element)))


def plain_unit(code: Code, scope: str, block: Block, indexes: Sequence[int]) -> Unit:
    words = [index for index in indexes if code.tokens[index].kind == "word" and not is_literal(code, index)]
    names = frozenset(code[index] for index in words) - _KEYWORDS
    calls = Counter(code[index] for index in words if code[index + 1] == "(")
    return Unit(scope, block.name, block.is_test, Counter(literals_in(code, indexes)), names, calls)


def check_at(code: Code, indexes: Sequence[int], strength: Strength, muted: set[int]) -> Check:
    return Check(text_of(code, indexes), "hollow" if indexes[0] in muted else strength)


def early_returns(code: Code, body: int, last_check: int) -> Iterator[str]:
    """Returns among a test's own statements that come before an assertion."""
    for index in code.outline(body + 1, min(code.closer(body), last_check)):
        if _is_bare_return(code, index):
            yield "return" if code[index - 1] == ")" and code.line(index - 1) == code.line(index) else ALWAYS
        elif code[index] == "{" and _is_bare_return(code, index + 1):
            yield "return"


def _is_bare_return(code: Code, index: int) -> bool:
    return code[index] == "return" and (code[index + 1] in (";", "}") or code.line(index + 1) > code.line(index))


def statement_end(code: Code, start: int) -> int:
    """The end of a declaration: its semicolon, or the first line break that no operator bridges."""
    for index in code.outline(start, len(code)):
        last = code.closer(index)
        is_bridged = code[last] in ("=", "=>", ",", "+") or code[last + 1] in (".", "{")
        if code[index] == ";" or (code.line(last + 1) != code.line(last) and not is_bridged):
            return last + 1
    return len(code)
