"""The pieces that a regular expression can do without: each alternative, and each edge of a word."""

import re
from collections.abc import Iterator

from spike_hooks.syntax.terms import Range

_LITERAL = re.compile(rb"""\w*(\"\"\"|'''|["'/])(.*)\1\w*""", re.DOTALL)
_TOKEN = re.compile(rb"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\((?:\?(?:P?<\w+>|<?[=!]|\w*:))?|[|)]", re.DOTALL)


def optional_pieces(content: bytes, start: int, end: int) -> Iterator[Range]:
    """Of the string or pattern literal in that range. An alternative goes with one `|`."""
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
