"""Comments and a manifest's own version, in settings files and shell scripts, are taken over from the patch."""

import io
import json
import re
import tomllib
from difflib import SequenceMatcher
from typing import Any

from spike_hooks.change.equal.rewrite import Rewrite, Text
from spike_hooks.syntax.source import LARGEST_PARSED
from spike_hooks.syntax.treesitter import parse, walk

_HASH_COMMENTS = r"(.*/)?(.*\.(ya?ml|cfg|ini|mk)|Makefile|Dockerfile|.*requirements[^/]*\.(txt|in))"
_TEXT_BLOCK = r"<<|[:-] +[|>][-+]?\s*\n|^define |\\\n|^# ?(syntax|escape)="
# The tables in which a manifest states its own version.
_VERSION_TABLES = {"pyproject.toml": ("project", "tool.poetry"), "Cargo.toml": ("package",), "package.json": ("",)}
_MOST_HUNKS_TRIED = 50


def copy_inert_settings(rewrite: Rewrite) -> None:
    for path, new_path in rewrite.new_path.items():
        old, new = rewrite.base.content(path), rewrite.patch.content(new_path)
        if not (old and new) or max(len(old), len(new)) > LARGEST_PARSED or (meant := _meaning(path, old)) is None:
            continue
        before, after = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
        runs = SequenceMatcher(None, before, after).get_opcodes()
        pieces = [Text(b"".join(before[a:b]), [(path, line + 1) for line in range(a, b + 1)]) for _, a, b, _, _ in runs]
        hunks = [index for index, run in enumerate(runs) if run[0] != "equal"]
        for tried in (hunks, *([hunk] for hunk in hunks[:_MOST_HUNKS_TRIED])):
            copied = list(pieces)
            for index in tried:
                copied[index] = pieces[index]._replace(content=b"".join(after[runs[index][3] : runs[index][4]]))
            if copied != pieces and _meaning(path, b"".join(piece.content for piece in copied)) == meant:
                pieces = copied
                rewrite.write(path, pieces)


def _meaning(path: str, content: bytes) -> object:
    """The same for two versions only if they do the same; None if we cannot tell."""
    shebang = content.partition(b"\n")[0] if content.startswith(b"#!") else b""
    if path.endswith((".sh", ".bash")) or shebang.endswith(b"sh"):
        script = _script(content)
        return script and (shebang, script)
    try:
        return _settings(path, content.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None


def _script(content: bytes) -> object:
    nodes = [node for node in walk(parse("bash", content)) if node.type != "comment"]
    if any(node.type in ("ERROR", "heredoc_body") for node in nodes):
        return None
    return [
        (node.type, node.text if node.type == "string" or not node.children else None, node.parent and node.parent.type)
        for node in nodes
    ]


def _settings(path: str, text: str) -> object:
    name = path.rpartition("/")[2]
    if path.endswith(".toml") or name in _VERSION_TABLES:
        settings = tomllib.loads(text) if path.endswith(".toml") else json.loads(text)
        for table in _VERSION_TABLES.get(name, ()):
            _drop_version(settings, table)
        return repr(settings)
    if re.fullmatch(_HASH_COMMENTS, path) and not re.search(_TEXT_BLOCK, text, re.MULTILINE):
        return [line for line in text.split("\n") if line.lstrip()[:1] not in ("", "#")]
    return None


def _drop_version(settings: Any, table: str) -> None:
    for key in filter(None, table.split(".")):
        settings = settings.get(key) if isinstance(settings, dict) else None
    if isinstance(settings, dict) and isinstance(settings.get("version"), str):
        settings["version"] = ""


def copy_versions(rewrite: Rewrite) -> None:
    """Python's `__version__`, which a manifest often takes for its own."""
    for old, new in rewrite.pairs():
        before, after = (module.sole_definition(module.top.get("__version__")) for module in (old, new))
        if (
            before
            and after
            and all(it.node.type == "string" and not it.node.has("interpolation") for it in (before, after))
        ):
            for module, definition in ((old, before), (new, after)) if before.node.text != after.node.text else ():
                rewrite.hide(module, [definition.statement.range], ("inert", "the project's own version"))
