"""The settings in `.env` files, which an application loads by itself."""

import re
from contextlib import suppress
from pathlib import Path

DOTENV = ".env"
_NAMES = re.compile(r"\.env.*|.*\.env|\.flaskenv|\.dev\.vars")
# Not python-dotenv: we may share a venv with django-dotenv, whose module has the same name.
_SETTING = re.compile(r"""(?m)^[ \t]*(?:export +)?(\w+) *=(?:[ \t]*(?:'([^']*)'|"((?:\\.|[^"\\])*)")|(.*))""")


def settings_in(text: str) -> dict[str, str]:
    """A value in quotes may span lines."""
    return {
        name: single or re.sub(r'\\(["\\n])', _unescaped, double) or re.sub(r"\s#.*", "", bare).strip()
        for name, single, double, bare in _SETTING.findall(text)
    }


def _unescaped(escape: re.Match[str]) -> str:
    return escape[1].replace("n", "\n")


def settings_at(place: Path) -> dict[str, str]:
    """Empty unless it is such a file, like `.env.local` or `test.env`."""
    with suppress(OSError):  # A venv may have that name too.
        if _NAMES.fullmatch(place.name):
            return settings_in(place.read_text("utf-8-sig", "replace"))
    return {}
