"""A receipt with its diff and its logs."""

import os
import re
from ast import literal_eval
from collections.abc import Iterator, Mapping, Sequence

from spike_hooks.model import Json
from spike_hooks.render.receipt import full_receipt_lines

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_MARGIN = len("unguarded")


def text_lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _path_in(header: str) -> str:
    """The path of a `---` or `+++` line, which git quotes in C's manner when it is unusual."""
    name = header[4:].removesuffix("\t")
    return (os.fsdecode(literal_eval(f"b{name}")) if name.startswith('"') and name.isascii() else name)[2:]


def _with_statuses(diff: Sequence[str], hunks: Sequence[Json]) -> Iterator[str]:
    """The diff with each hunk's status in the margin of its changed lines."""
    statuses = {(hunk["path"], hunk["line"]): hunk["status"] for hunk in hunks}
    path, line, status = "", None, ""
    for row in diff:
        if heading := re.match(r"@@ \S+ \+(\d+)(,0)?", row):
            line = int(heading[1]) + bool(heading[2])  # An empty range is numbered by the line before it.
        elif row.startswith("diff --git "):
            line = None
        elif line is None and row.startswith(("--- ", "+++ ")) and row[4:] != "/dev/null":
            path = _path_in(row)
        is_changed = line is not None and row.startswith(("+", "-", "\\"))
        status = (status or statuses.get((path, line), "")) if is_changed else ""
        yield f"{status:{_MARGIN}} | {row}"
        if line is not None and row.startswith(("+", " ")):
            line += 1


def evidence_lines(receipt: Json, diff: str | None, logs: Mapping[str, str]) -> Iterator[str]:
    yield from full_receipt_lines(receipt)
    yield from ("", "== diff")
    if diff is None:
        yield "(not kept in this clone)"
    elif receipt.get("hunks"):
        yield from _with_statuses(text_lines(diff), receipt["hunks"])
    else:
        yield from text_lines(diff)
    for name, log in logs.items():
        yield from ("", f"== log: {name}")
        yield from text_lines(_COLOUR.sub("", log))
