"""What the readers of harness files have in common."""

from typing import Any, Protocol

# The settings that a file holds, by label. A value is anything that JSON can write.
Pieces = dict[str, Any]

OUR_HOOKS = "spike-hooks entries"

# What a reader raises for a file that does not parse, or that has the wrong shape.
UNREADABLE = (ValueError, SyntaxError, TypeError, AttributeError, RecursionError, MemoryError)


def dig(value: Any, *keys: str) -> Any:
    """The value under nested keys; None if one of them is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def ini_sections(text: str) -> dict[str, dict[str, str]]:
    """An INI file as pytest and tox read it: no interpolation, no shared defaults, and keys that keep their case."""
    import configparser

    parser = configparser.ConfigParser(interpolation=None, default_section="", strict=False)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error) from None
    return {name: dict(parser[name]) for name in parser.sections()}


class HarnessReader(Protocol):
    """Reads the settings that decide which tests run and how they end."""
