"""The settings in `.env` files, which an application loads by itself."""

import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

DOTENV = ".env"


def settings_in(text: str) -> dict[str, str]:
    found = {}
    for name, value in re.findall(r"(?m)^\s*(?:export +)?(\w+) *=(.*)", text):
        found[name] = value.strip()
        with suppress(ValueError):
            found[name] = " ".join(shlex.split(re.sub(r"\s+#[^'\"]*$", "", value)))
    return found


def settings_among(places: Iterable[Path]) -> dict[str, str]:
    """Of those that are such a file."""
    texts = []
    for place in (place for place in places if place.name == DOTENV):
        with suppress(OSError):  # A venv may have that name too.
            texts.append(place.read_text("utf-8-sig", "replace"))
    return settings_in("\n".join(texts))
