"""A receipt with its diff and its logs."""

import re
from collections.abc import Iterator, Mapping, Sequence

from spike_hooks.model import Json
from spike_hooks.render.receipt import full_receipt_lines

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_HUNK_START = re.compile(r"@@ -\S+ \+(\d+)(,0)?")
_MARGIN = len("unguarded")


def text_lines(text: str) -> list[str]:
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _path_in(header: str) -> str:
    """The path of a `---` or `+++` line, which git quotes in C's manner when it is unusual."""
    name = header[4:].removesuffix("\t")
    if name.startswith('"'):
        name = name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="surrogateescape")
    return name[2:]


def _with_statuses(diff: Sequence[str], hunks: Sequence[Json]) -> Iterator[str]:
    """The diff with each hunk's status in the margin of its changed lines."""
    statuses = {(hunk["path"], hunk["line"]): hunk["status"] for hunk in hunks}
    path, number, status = "", None, ""
    for line in diff:
        if line.startswith("diff --git "):
            number, status = None, ""
        elif number is None and line.startswith(("--- ", "+++ ")) and line[4:] != "/dev/null":
            path = _path_in(line)
        elif start := _HUNK_START.match(line):
            number, status = int(start[1]) + bool(start[2]), ""
        elif number is not None and line.startswith(("+", "-")):
            status = statuses.get((path, number), status)
            number += line.startswith("+")
        elif number is not None and not line.startswith("\\"):
            number, status = number + 1, ""
        yield f"{status:{_MARGIN}} | {line}"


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
