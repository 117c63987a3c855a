"""The config of a JavaScript test runner, as data that no code formatter changes."""

import posixpath
from typing import Any

from spike_hooks.languages.formats import parse_settings
from spike_hooks.languages.javascript import grammar_of
from spike_hooks.languages.roles.harness import Settings
from spike_hooks.languages.treesitter import Node, parse, text, walk

_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")


def runner_settings(path: str, source: str) -> Settings:
    if path.endswith((".yml", ".yaml", ".json", ".jsonc")):
        return {"settings": parse_settings(path, source)}
    root = parse(grammar_of(path), source.encode())
    if not posixpath.basename(path).startswith("vite.config."):
        return {"settings": _data(root)}
    return {"test": [_data(node) for node in block]} if (block := _test_block(root)) else {}


def _data(node: Node) -> Any:
    """Arrays, objects and strings as themselves, and other code as a tuple of its parts."""
    if node.type == "string":
        return text(node)[1:-1]
    members = [child for child in node.named_children if child.type != "comment"]
    if node.type == "array":
        return [_data(member) for member in members]
    if node.type == "object":
        table: dict[str, Any] = {}
        for member in members:
            if value := member.child_by_field_name("value"):
                table[_key(member)] = _data(value)
            else:  # A spread overrides the keys before it.
                table[f"...{sum(key.startswith('...') for key in table)}"] = (sorted(table), _data(member))
        return table
    if node.type in ("parenthesized_expression", "formal_parameters", "required_parameter") and len(members) == 1:
        return _data(members[0])
    parts = [_data(child) for child in node.children if child.type not in ("comment", ";", ",")]
    return tuple(parts) if node.children or not node.parent else (text(node),)


def _key(pair: Node) -> str:
    return text(pair.child_by_field_name("key")).strip("'\"")


def _test_block(root: Node) -> list[Node]:
    """Vitest's part of a Vite config, with the declarations that it uses."""
    block, declarations = [], dict[str, list[Node]]()
    for node in walk(root):
        value = node.child_by_field_name("value")
        if node.type == "pair" and _key(node) == "test" and value and value.type != "regex":  # not a bundler's rule
            block.append(value)
        elif _sets_test(node):
            block.append(node)
        elif node.type in ("variable_declarator", "function_declaration"):
            for name in _names(node.child_by_field_name("name") or node):
                declarations.setdefault(name, []).append(node)
    for node in block:  # grows as declarations are found
        block += [declaration for name in _names(node) for declaration in declarations.pop(name, ())]
    return block


def _sets_test(node: Node) -> bool:
    """As `{ test }` and `config.test.exclude = ...` do."""
    if node.type == "expression_statement":
        return "test" in text(node).partition("=")[0].strip().split(".")[1:]
    return node.type == "shorthand_property_identifier" and text(node) == "test"


def _names(node: Node) -> list[str]:
    return [text(part) for part in walk(node) if part.type in _NAMES]
