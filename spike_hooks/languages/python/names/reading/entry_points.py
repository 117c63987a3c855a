"""The facts of a pyproject.toml or a setup.cfg: the code that its entry points name."""

import re
from collections.abc import Iterator
from typing import Any

from spike_hooks.languages.python.names.facts import Facts, dotted_ref

_TABLES = (
    "project.scripts",
    "project.gui-scripts",
    "project.entry-points",
    "tool.poetry.scripts",
    "tool.poetry.plugins",
    "tool.flit.scripts",
    "tool.flit.entrypoints",
    "tool.setuptools.dynamic.version.attr",
)
_TARGET = re.compile(r"\s*([\w.]+(?:\s*:\s*[\w.]+)?)\s*(?:\[.*\]\s*)?(?:[#;].*)?")


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict) and value.get("type") != "file":
        for key, item in value.items():
            yield from _leaves(None if (key, item) == ("type", "console") else item)


def _toml_targets(text: str) -> Iterator[tuple[str, int]]:
    import tomllib

    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        return
    for dotted in _TABLES:
        table: Any = document
        for key in dotted.split("."):
            table = table.get(key) if isinstance(table, dict) else None
        for target in _leaves(table):
            found = re.search(rf"=\s*[\"']{re.escape(target)}[\"']", text)
            yield target, text.count("\n", 0, found.end() if found else 0) + 1


def _ini_targets(text: str) -> Iterator[tuple[str, int]]:
    section = ""
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("["):
            section = line
        elif section in ("[options.entry_points]", "[entry_points]") and not line.startswith(("#", ";")):
            yield line.rpartition("=")[2] if "=" in line else "", number


def read_entry_points(content: bytes, is_toml: bool) -> Facts:
    text = content.decode("utf-8-sig", "replace")
    refs = (
        dotted_ref(found[1].replace(" ", ""), line)
        for target, line in (_toml_targets if is_toml else _ini_targets)(text)
        if (found := _TARGET.fullmatch(target))
    )
    return Facts(refs=tuple(filter(None, refs)))
