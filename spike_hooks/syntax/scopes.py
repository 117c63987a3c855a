"""The function or class that each line of a file is in."""

import ast
from collections.abc import Iterator

from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.languages import language_of
from spike_hooks.syntax.python.parsing import Definition, parse
from spike_hooks.syntax.source import LARGEST_PARSED
from spike_hooks.syntax.treesitter import parse as parse_tree
from spike_hooks.syntax.treesitter import text, walk

_DEFINITIONS = ("function", "method", "class", "type_spec")


def _in_python(content: bytes) -> Iterator[tuple[int, int, str]]:
    for node in ast.walk(parse(content) or ast.Module([], [])):
        if isinstance(node, Definition):
            yield min(part.lineno for part in (node, *node.decorator_list)), node.end_lineno or node.lineno, node.name


def _in_tree(grammar: str, content: bytes) -> Iterator[tuple[int, int, str]]:
    for node in walk(parse_tree(grammar, content)):
        # `const total = () => ...` takes its name from the variable.
        value = node.child_by_field_name("value") or node
        name = node.child_by_field_name("name") or node.child_by_field_name("key")
        if name and any(word in value.type for word in _DEFINITIONS):
            yield node.start_point[0] + 1, node.end_point[0] + 1, text(name)


def scopes(path: str, content: bytes) -> dict[int, str]:
    """A dotted name, such as `Cart.total`, by line. Empty for a file that we do not parse."""
    language = language_of(path)
    if language is None or len(content) > LARGEST_PARSED:
        return {}
    grammar = grammar_of(path) if language.name == "javascript" else language.name
    names: dict[int, str] = {}
    for first, last, name in _in_python(content) if grammar == "python" else _in_tree(grammar, content):
        # On one line, as in minified code, definitions cannot be told apart.
        outer = names.get(first, "")
        if first < last or not outer:
            names |= dict.fromkeys(range(first, last + 1), f"{outer}.{name}" if outer else name)
    return names
