"""The formats of settings files. Each parser is imported when a file first needs it."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from spike_hooks.policy import path_matcher

# What a reader raises for a file that does not parse, or that has the wrong shape.
UNREADABLE = (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, MemoryError)


def parse_settings(path: str, text: str) -> Any:
    """The data in a TOML, YAML, INI or JSON file, going by its name."""
    if path.endswith((".toml", "Pipfile")):
        import tomllib

        return tomllib.loads(text)
    if path.endswith((".yml", ".yaml")):
        return _yaml(text)
    return _ini(text) if path.endswith((".ini", ".cfg")) else _json(text)


def _yaml(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        raise ValueError(error) from None


def _ini(text: str) -> dict[str, dict[str, str]]:
    """As pytest and tox read it: no interpolation, no shared defaults, and keys that keep their case."""
    import configparser

    parser = configparser.ConfigParser(interpolation=None, default_section="", strict=False)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from None
    return {name: dict(parser[name]) for name in parser.sections()}


def _json(text: str) -> Any:
    """Many tools allow comments and trailing commas in their settings."""
    try:
        return json.loads(text)
    except ValueError:
        from spike_hooks.syntax.treesitter import parse, walk

    source = bytearray(f"({text}\n)".encode())
    comma = None
    for node in walk(parse("javascript", bytes(source))):
        if dropped := node if node.type == "comment" else comma if node.type in ("}", "]") else None:
            source[dropped.start_byte : dropped.end_byte] = b" " * (dropped.end_byte - dropped.start_byte)
        if node.type != "comment":
            comma = node if node.type == "," else None
    return json.loads(source[1:-1])


def is_ignored(path: str, text_of: Callable[[str], str]) -> bool:
    """Whether a tree's .gitignore files cover a path, so that what belongs there is generated or private."""
    parts = path.split("/")
    for depth in range(len(parts)):
        lines = text_of("/".join([*parts[:depth], ".gitignore"])).splitlines()
        if path_matcher(tuple(filter(_is_pattern, lines)))("/".join(parts[depth:])):
            return True
    return False


def _is_pattern(line: str) -> bool:
    """Git passes over a line that it cannot read, where pathspec would refuse the whole file."""
    with suppress(ValueError, re.error):
        return bool(path_matcher((line,)))
    return False


def dig(value: Any, *keys: str) -> Any:
    """The value under nested keys; None if one of them is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def values_at(document: Any, dotted_keys: str) -> Iterator[Any]:
    """The values under each of some dotted keys, which spaces separate. `*` stands for every key or item."""
    for dotted in dotted_keys.split():
        found = [document]
        for key in dotted.split("."):
            found = [value for table in found for name, value in _items(table) if key in (name, "*")]
        yield from found


def strings_at(document: Any, dotted_keys: str) -> list[str]:
    """Like `values_at`, for settings that are a string or a list of strings."""
    values = (value if isinstance(value, list) else [value] for value in values_at(document, dotted_keys))
    return [item for items in values for item in items if isinstance(item, str)]


def leaves(value: Any) -> list[str]:
    """Every string in nested lists and tables, without the keys."""
    return [value] if isinstance(value, str) else [leaf for _, item in _items(value) for leaf in leaves(item)]


def _items(value: Any) -> list[tuple[Any, Any]]:
    return list(value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ())
