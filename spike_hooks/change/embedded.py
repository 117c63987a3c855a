"""The pieces of the two languages that live in strings: regular expressions and SQL."""

import re
from collections.abc import Iterator

from spike_hooks.syntax.terms import Range

_LITERAL = re.compile(rb"""\w*(\"\"\"|'''|["'/])(.*)\1\w*""", re.DOTALL)
_TOKEN = re.compile(rb"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\((?:\?(?:P?<\w+>|<?[=!]|\w*:))?|[|)]", re.DOTALL)
_QUERY = re.compile(rb"(?i)\b(select|update|delete)\s")
_SQL_CONDITION = re.compile(
    rb"""(?ix) \b(?:where|and)\s+
    ( [\w.]+ \s* (<>|[<>!]?=|[<>]|\bis(?:\s+not)?\b|\blike\b) \s*
      (?:'[^'\n]*'|\?|%(?:\(\w+\))?s|[:$]?[\w.]++(?!\()) )"""
)


def sql_conditions(content: bytes, start: int, end: int) -> Iterator[tuple[Range, Range]]:
    """Each plain condition of the query in that range, and its operator."""
    if query := _QUERY.search(content, start, end):
        yield from ((found.span(1), found.span(2)) for found in _SQL_CONDITION.finditer(content, query.end(), end))


def optional_pieces(content: bytes, start: int, end: int) -> Iterator[Range]:
    """Each alternative, with one `|`, and each edge of a word, in the string or pattern literal in that range."""
    if not (literal := _LITERAL.fullmatch(content, start, end)):
        return
    groups = [[literal.start(2)]]  # where each alternative of each open group starts
    for token in _TOKEN.finditer(content, *literal.span(2)):
        if token[0] == rb"\b":
            yield token.span()
        elif token[0].startswith(b"("):
            groups.append([token.end()])
        elif token[0] == b"|":
            yield groups[-1][-1], token.end()
            groups[-1].append(token.end())
        elif token[0] == b")" and len(groups) > 1 and len(closed := groups.pop()) > 1:
            yield closed[-1] - 1, token.start()
    if len(groups[0]) > 1:
        yield groups[0][-1] - 1, literal.end(2)
