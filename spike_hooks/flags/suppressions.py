"""`suppression-added`: a new comment that hides a dangling name from the gate."""

import io
import re
import tokenize
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches

from spike_hooks.flags.edits import LARGEST_PARSED, Edits, Version, flags_by_path
from spike_hooks.languages.tokens import scan
from spike_hooks.model import Flag

_NOQA = re.compile(r"#\s*noqa(?:\s*:[\sA-Z\d,]*\bF82[12]\b|(?!\s*:))", re.IGNORECASE)
_IMPORT = re.compile(r"\s*+(from|import) [\w\s.,*()]+")
_TS_DIRECTIVE = re.compile(r"^[/*\s]*+@ts-(ignore|nocheck|expect-error)")
_GO_IGNORE = re.compile(r"^//(?:go:build| \+build) ignore\b", re.MULTILINE)
_MOST_COMPARED = 200
_LONGEST_CODE = 200


def added_suppressions(edits: Edits) -> list[Flag]:
    gone: Counter[str] = Counter()
    added = []
    for edit in edits.files:
        if edit.is_added and edit.new.language == "go":  # a generator script, which was never compiled
            continue
        old = Counter(code for code, _ in _suppressions(edit.old))
        for code, label in _suppressions(edit.new):
            if old[code] > 0:
                old[code] -= 1
            else:
                added.append((edit.new.path, code, label))
        gone += old
    return flags_by_path("suppression-added", [(path, label) for path, code, label in added if not _take(gone, code)])


def _take(gone: Counter[str], code: str) -> bool:
    """Use up a removed suppression of the same code, moved or lightly edited."""
    matches = [code] if gone[code] else get_close_matches(code, list(+gone)[:_MOST_COMPARED], n=1, cutoff=0.7)
    gone.subtract(matches)
    return bool(matches)


def _suppressions(file: Version) -> list[tuple[str, str]]:
    """Each suppression as the code that it covers, and a label."""
    reader = _READERS.get(file.language)
    if not reader or file.path_class == "docs" or len(file.text) > LARGEST_PARSED:
        return []
    return [("".join(code.split())[:_LONGEST_CODE], f"line {line}: {comment}") for line, comment, code in reader(file)]


def _in_python(file: Version) -> Iterator[tuple[int, str, str]]:
    if not _NOQA.search(file.text):
        return
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(file.text).readline):
            code = token.line[: token.start[1]] if token.type == tokenize.COMMENT else ""
            # An import reads no name, so there the comment can only be meant for a linter.
            if code.strip() and not _IMPORT.fullmatch(code) and _NOQA.search(token.string):
                yield token.start[0], token.string, code


def _in_javascript(file: Version) -> Iterator[tuple[int, str, str]]:
    if "@ts-" not in file.text:
        return
    lines = [*file.text.split("\n"), ""]
    for token in scan(file.text):
        directive = token.kind == "comment" and _TS_DIRECTIVE.match(token.text)
        # In a test, an expected error is how one asserts that a type is refused.
        if directive and not (directive[1] == "expect-error" and file.path_class == "test"):
            yield token.line, f"@ts-{directive[1]}", "" if directive[1] == "nocheck" else lines[token.line]


def _in_go(file: Version) -> Iterator[tuple[int, str, str]]:
    if file.path_class == "source" and (constraint := _GO_IGNORE.search(file.text)):
        yield file.text.count("\n", 0, constraint.start()) + 1, constraint[0], ""


_READERS = {"python": _in_python, "javascript": _in_javascript, "go": _in_go}
