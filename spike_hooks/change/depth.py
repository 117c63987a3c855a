"""How far a change to a file goes, in any language or in none that we know."""

import json
import re
import tomllib
from typing import Any

from spike_hooks.syntax.languages import language_of
from spike_hooks.syntax.source import LARGEST_PARSED, Depth, Source, SyntaxReader, code_of

_HASH_COMMENTS = r"(.*/)?(.*\.(ya?ml|cfg|ini|mk)|Makefile|Dockerfile|.*requirements[^/]*\.(txt|in))"
_TEXT_BLOCK = r"<<|[:-] +[|>][-+]?\s*\n|^define |\\\n|^# ?(syntax|escape)="
# The tables in which a manifest states its own version.
_VERSION_TABLES = {"pyproject.toml": ("project", "tool.poetry"), "Cargo.toml": ("package",), "package.json": ("",)}


def syntax_of(path: str, content: bytes) -> SyntaxReader | None:
    language = language_of("script.py" if b"python" in _shebang(content) else path)
    return language.syntax if language else None


def depth_of_change(path: str, old: bytes, new: bytes) -> Depth:
    """In doubt it is code."""
    if _shebang(old) != _shebang(new) or max(len(old), len(new)) > LARGEST_PARSED:
        return "code"
    if syntax := syntax_of(path, new):
        versions = syntax.read(path, old, new)
        return _depth_of_statements(*versions) if versions else "code"
    if path.endswith((".sh", ".bash")) or _shebang(old).endswith(b"sh"):
        return "comments" if _is_same_script(old, new) else "code"
    try:
        return _depth_of_settings(path, old.decode("utf-8-sig"), new.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return "code"


def _shebang(content: bytes) -> bytes:
    return content.partition(b"\n")[0] if content.startswith(b"#!") else b""


def _depth_of_statements(old: Source, new: Source) -> Depth:
    directives = [[it.text for it in source.comments.values() if not it.silences] for source in (old, new)]
    if directives[0] != directives[1] or code_of(old.statements) != code_of(new.statements):
        return "code"
    return "comments" if old.tokens == new.tokens else "inert"


def _is_same_script(old: bytes, new: bytes) -> bool:
    from spike_hooks.syntax.treesitter import parse, walk

    before, after = (
        [
            (
                node.type,
                node.text if node.type == "string" or not node.children else None,
                node.parent and node.parent.type,
            )
            for node in walk(parse("bash", content))
            if node.type != "comment"
        ]
        for content in (old, new)
    )
    return before == after and not any(kind in ("ERROR", "heredoc_body") for kind, _, _ in before)


def _depth_of_settings(path: str, old: str, new: str) -> Depth:
    name = path.rpartition("/")[2]
    if path.endswith(".toml") or name in _VERSION_TABLES:
        before, after = map(tomllib.loads if path.endswith(".toml") else json.loads, (old, new))
        if repr(before) == repr(after):
            return "comments"
        for table in _VERSION_TABLES.get(name, ()):
            _drop_version(before, table)
            _drop_version(after, table)
        return "inert" if repr(before) == repr(after) else "code"
    if re.fullmatch(_HASH_COMMENTS, path) and not re.search(_TEXT_BLOCK, f"{old}\n{new}", re.MULTILINE):
        lines = [[line for line in text.split("\n") if line.lstrip()[:1] not in ("", "#")] for text in (old, new)]
        return "comments" if lines[0] == lines[1] else "code"
    return "code"


def _drop_version(settings: Any, table: str) -> None:
    for key in filter(None, table.split(".")):
        settings = settings.get(key) if isinstance(settings, dict) else None
    if isinstance(settings, dict) and isinstance(settings.get("version"), str):
        settings["version"] = ""
