"""JavaScript, TypeScript and Go as tokens: enough to tell code from comments and strings, and to pair brackets."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

# Every form also ends at the end of its line or of the text, so no input makes the scan go back.
_COMMON = r"""
    (?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))
  | (?P<string>"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|%s)
  | (?P<word>[\w$]+)
  | (?P<mark>=>|\S)
"""
_JAVASCRIPT = re.compile(_COMMON % r"`(?:[^`\\$]|\\.|\$\{(?:[^{}`]|`[^`]*+`|\{[^{}]*+\})*+\}|\$)*+`?", re.S | re.X)
_GO = re.compile(_COMMON % r"`[^`]*+`?", re.S | re.X)
_REGEX_LITERAL = re.compile(r"/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,200}+\]){1,400}+/")
_BEFORE_REGEX = {*"(,=:[!&|?{;", "=>", "return", "case"}
OPENERS = ("(", "[", "{")
CLOSERS = (")", "]", "}")


class Token(NamedTuple):
    kind: str  # comment, string, regex, word or mark
    text: str
    line: int


def scan(source: str, *, go: bool = False) -> Iterator[Token]:
    pattern = _GO if go else _JAVASCRIPT
    position = counted = 0
    line, previous = 1, ";"
    while match := pattern.search(source, position):
        kind = str(match.lastgroup)
        if match[0] == "/" and previous in _BEFORE_REGEX and (literal := _REGEX_LITERAL.match(source, match.start())):
            kind, match = "regex", literal
        line += source.count("\n", counted, match.start())
        counted, position = match.span()
        if kind != "comment":
            previous = match[0]
        yield Token(kind, match[0], line)


class Code:
    """The tokens of a file without its comments, addressed by index."""

    def __init__(self, source: str, *, go: bool = False) -> None:
        self.tokens = [token for token in scan(source, go=go) if token.kind != "comment"]
        self._optional = "" if go else ";"
        self._closers: dict[int, int] = {}
        unclosed = []
        for index, token in enumerate(self.tokens):
            if token.text in OPENERS:
                unclosed.append(index)
            elif token.text in CLOSERS and unclosed:
                self._closers[unclosed.pop()] = index

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def line(self, index: int) -> int:
        return self.tokens[index].line if 0 <= index < len(self.tokens) else 0

    def closer(self, index: int) -> int:
        """The index of the bracket that closes the one at `index`; `index` itself for any other token."""
        return self._closers.get(index, index)

    def string(self, index: int) -> str | None:
        return self[index][1:-1] if self[index] and self.tokens[index].kind == "string" else None

    def outline(self, start: int, end: int) -> Iterator[int]:
        """The indexes of a range, without what its brackets hold."""
        while start < min(end, len(self.tokens)):
            yield start
            start = self.closer(start) + 1

    def elements(self, opener: int) -> list[range]:
        """What commas separate inside a pair of brackets."""
        end = self.closer(opener)
        cuts = [opener, *(index for index in self.outline(opener + 1, end) if self[index] == ","), end]
        return [range(left + 1, right) for left, right in pairwise(cuts) if right > left + 1]

    def normalized(self, indexes: Sequence[int]) -> list[str]:
        """Tokens in a form that no code formatter changes."""
        return [
            self[index] if (text := self.string(index)) is None else f'"{text}"'
            for index in indexes
            if self[index] != self._optional and not (self[index] == "," and self[index + 1] in CLOSERS)
        ]
