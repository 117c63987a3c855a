"""JavaScript's error messages: where they arose."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from spike_hooks.record.outcome import IMPORTED, Error

_FRAME = r"(?m)^\s+(?:at|\u276f) (?:.*? \()?(?:async )?(?:file://)?(.+?):(\d+):\d+\)?(?: \{)?$"
_IMPORTS = r"import\b[^;'\"()]*?\{([^}]*)\}|\{([^{}]*)\}\s*=\s*(?:require\(|await import\()"


def locate(text: str, checkout: Path, test_file: str) -> Error:
    """An error, with the innermost frame of its stack that is in the repository."""
    text = text.strip().removeprefix("● Test suite failed to run").strip()
    imports = " ".join("".join(groups) for groups in re.findall(_IMPORTS, _read(checkout / test_file)))
    described = text + IMPORTED + " ".join(re.findall(r"[\w$]+", imports))
    for printed, line in re.findall(_FRAME, text):
        file = checkout / unquote(printed)
        if file.is_relative_to(checkout) and "node_modules" not in file.parts and (source := _read(file)):
            statement = "".join(source.split("\n")[int(line) - 1 : int(line)])
            return Error(described, str(file.relative_to(checkout)), statement.strip())
    return Error(described)


def _read(file: Path) -> str:
    with suppress(OSError, ValueError):
        return file.read_text("utf-8", errors="replace")
    return ""
