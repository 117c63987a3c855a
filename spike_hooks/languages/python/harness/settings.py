"""pytest's settings by key, in every file format that it reads."""

import posixpath
import re
import shlex
from typing import Any

from spike_hooks.git.files import TreeFiles
from spike_hooks.languages.roles.harness import Pieces, dig, ini_sections

# In these settings a line is one value. All the others are split like shell arguments, or are single values.
_LINE_LISTS = ("markers", "filterwarnings", "env")
# A header, a dotted key or an inline table; or an escape, with which a key can be spelled without its letters.
_TRACE = r"""^[ \t]*+\[.*pytest|pytest["']?[ \t]*+(\.|=[ \t]*+\{)|\\[uU]"""


def pytest_settings(_files: TreeFiles, path: str, text: str) -> Pieces:
    name = posixpath.basename(path)
    if not name.endswith(".toml"):
        text = "\n".join(text.splitlines())  # for pytest a form feed ends a line too, and so a comment
    is_own_file = name.lstrip(".").startswith("pytest.")
    # Without a trace of pytest's table the rest need not parse.
    if not is_own_file and not re.search(_TRACE, text, re.MULTILINE):
        return {}
    tables = _toml_tables(name, text) if name.endswith(".toml") else _ini_tables(name, text)
    pieces = {
        f"{label}.{key}": _normalized(key, value) for label, table in tables.items() for key, value in table.items()
    }
    # Even without a key, such a file or table keeps pytest from reading the next one.
    if not pieces and (tables or is_own_file):
        return {"empty pytest settings": True}
    return pieces


def _toml_tables(name: str, text: str) -> dict[str, Any]:
    import tomllib

    document = tomllib.loads(text)
    native = dict(dig(document, "tool", "pytest") or {})
    tables = {
        "tool.pytest.ini_options": native.pop("ini_options", None),
        "tool.pytest": native or None,
        "pytest": None if name == "pyproject.toml" else document.get("pytest"),
    }
    return {label: table for label, table in tables.items() if table is not None}


def _ini_tables(name: str, text: str) -> dict[str, Any]:
    labels = ("tool:pytest", "pytest") if name.endswith(".cfg") else ("pytest",)
    return {label: table for label, table in ini_sections(text).items() if label in labels}


def _normalized(key: str, value: Any) -> Any:
    """One form for the spellings of a value that pytest treats alike."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        items = [str(item) for item in value]
    elif key in _LINE_LISTS:
        items = [line.strip() for line in str(value).splitlines() if line.strip()]
    else:
        items = _words(str(value))
    if key == "markers":
        return sorted(marker.partition(":")[0].strip() for marker in items)  # the rest is a description
    return [item.lower() if item.lower() in ("true", "false") else item for item in items]


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()
