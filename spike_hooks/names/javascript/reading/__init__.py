"""From the source of a file to its facts, with tree-sitter."""

import re

from spike_hooks.names.javascript.facts import Facts, is_declaration, is_typescript
from spike_hooks.names.javascript.reading.exports import read_exports
from spike_hooks.names.javascript.reading.imports import read_imports
from spike_hooks.names.javascript.reading.nodes import ParsedFile, declared_names
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.treesitter import parse


def _has_only_inner_errors(file: ParsedFile) -> bool:
    """The grammar lacks some of TypeScript, such as `<out T>`. That is harmless if each import and export was found."""
    statements = file.root.named_children
    understood = (node for node in statements if not node.has_error or len(declared_names(node)) == 1)
    starts = {node.start_byte for node in understood if node.type in ("import_statement", "export_statement")}
    written = re.finditer(rb"(?m)^(import|export)\b", file.source)
    return not any(node.is_error for node in (file.root, *statements)) and all(
        word.start() in starts for word in written
    )


def read_facts(path: str, source: bytes) -> Facts:
    source = source.removeprefix(b"\xef\xbb\xbf")
    root = parse(grammar_of(path), source)
    if root.has_error and not is_typescript(path):
        # Most of Flow's syntax is TypeScript's too.
        root = min(root, parse("typescript.tsx", source), key=lambda tree: tree.has_error)
    file = ParsedFile(source, root)
    is_parsed = not root.has_error or (is_typescript(path) and _has_only_inner_errors(file))
    try:
        imports, exports = read_imports(file, is_typescript(path)), read_exports(file, is_declaration(path))
    except RecursionError:
        return Facts()
    is_script = not exports.system and not any(found.kind in ("import", "require") for found in imports)
    declares_globals = re.search(rb"\bdeclare\s+(global|module)\b|///\s*<reference|export as namespace", source)
    return Facts(
        imports,
        exports._replace(is_open=exports.is_open or not is_parsed),
        is_parsed=is_parsed,
        is_global=bool(declares_globals) or (is_script and any(map(declared_names, root.named_children))),
        has_ts_check=b"@ts-check" in source,
    )
