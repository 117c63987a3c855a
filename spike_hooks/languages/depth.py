"""How far a change to a file goes, in any language or in none that we know."""

import re
import tomllib

from spike_hooks.languages.roles.syntax import LARGEST_PARSED, Depth
from spike_hooks.languages.table import language_of

__all__ = ["Depth", "depth_of_change"]

_HASH_COMMENTS = r"(.*/)?(.*\.(ya?ml|cfg|ini|mk)|Makefile|Dockerfile|.*requirements[^/]*\.(txt|in))"
_TEXT_BLOCK = r"<<|[:-] +[|>][-+]?\s*\n|^define |\\\n"


def depth_of_change(path: str, old: bytes, new: bytes) -> Depth:
    """In doubt it is code."""
    if _shebang(old) != _shebang(new) or max(len(old), len(new)) > LARGEST_PARSED:
        return "code"
    try:
        if language := language_of("script.py" if b"python" in _shebang(old) else path):
            return language.syntax.depth(path, old, new)
        if path.endswith((".sh", ".bash")) or _shebang(old).endswith(b"sh"):
            from spike_hooks.languages.treesitter import same_code

            return "comments" if same_code("bash", old, new, b"^#!") else "code"
        before, after = old.decode("utf-8-sig"), new.decode("utf-8-sig")
        return "comments" if before != after and _essence(path, before) == _essence(path, after) else "code"
    except (ValueError, RecursionError):
        return "code"


def _shebang(content: bytes) -> bytes:
    return content.partition(b"\n")[0] if content.startswith(b"#!") else b""


def _essence(path: str, text: str) -> object:
    if path.endswith(".toml"):
        return repr(tomllib.loads(text))
    if re.fullmatch(_HASH_COMMENTS, path) and not re.search(_TEXT_BLOCK, text, re.MULTILINE):
        return [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")]
    return text
