"""Printing. Whatever came from a repository or a test stays text: it cannot steer the terminal or forge a line."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spike_hooks.model import Progress, to_json

# What may need spelling out. An emoji is taken together with the selector that colours it.
_UNUSUAL = re.compile("[\u2100-\u2bff\U0001f000-\U0001faff]\ufe0f|[^\t -~]")
# Python calls these printable, but they draw nothing: fillers, joiners and variation selectors.
_BLANK = "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
# GitHub's runner obeys `::` after any invisible start of a line, and `##[` anywhere. Azure's obeys `##vso[`.
_WORKFLOW_COMMAND = re.compile(r"^([^!-~]*):(?=[^!-~]*:)")
_BRACKETED_COMMAND = re.compile(r"(?<=#)#(?=(vso)?\[)")


class _Annotation(str):
    """A workflow command of our own, which is printed as it is."""


def annotation(level: str, title: str, message: str, path: str = "", line: int = 1) -> str:
    """A line that GitHub Actions shows beside the code."""
    data = {ord(character): f"%{ord(character):02X}" for character in "%\r\n"}
    field = data | {ord(":"): "%3A", ord(","): "%2C"}
    place = f"file={path.translate(field)},line={line}," if path else ""
    return _Annotation(f"::{level} {place}title={title.translate(field)}::{message.translate(data)}")


def _line(text: str) -> str:
    shown = printable(text) if isinstance(text, _Annotation) else _WORKFLOW_COMMAND.sub(r"\1\\x3a", printable(text))
    return _BRACKETED_COMMAND.sub(r"\\x23", shown) + "\n"


def _spelt_out(found: re.Match[str]) -> str:
    if "\udc80" <= found[0] <= "\udcff":  # a byte that was not UTF-8
        return f"\\x{ord(found[0]) - 0xDC00:02x}"
    return found[0] if found[0].isprintable() and not re.match(_BLANK, found[0]) else ascii(found[0])[1:-1]


def printable(text: object) -> str:
    """`text` on one line, with whatever is invisible, or steers a terminal, spelt out."""
    return _UNUSUAL.sub(_spelt_out, str(text))


def show(lines: Iterable[str]) -> None:
    """The answer, on stdout."""
    sys.stdout.writelines(map(_line, lines))


def tell(*lines: str) -> None:
    """Everything else, on stderr."""
    sys.stdout.flush()
    sys.stderr.writelines(map(_line, lines))
    sys.stderr.flush()


def warn(message: str) -> None:
    tell(f"spike-hooks: {message}")


def append_to(path: Path, lines: Iterable[str]) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.writelines(f"{printable(line)}\n" for line in lines)


def confirm(question: str) -> bool:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def show_json(value: Any) -> None:
    sys.stdout.write(_BRACKETED_COMMAND.sub(r"\\u0023", json.dumps(to_json(value))) + "\n")


def answer(as_json: bool, value: Any, lines: Iterable[str]) -> None:
    """One result, in the form that was asked for."""
    if as_json:
        show_json(value)
    else:
        show(lines)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress_display() -> Iterator[Progress]:
    """Show that a slow job is alive: a spinner on a terminal, a line per step elsewhere."""
    if not sys.stderr.isatty():
        yield lambda step: warn(f"{step} ...")
        return
    from rich.console import Console
    from rich.progress import Progress as Display
    from rich.progress import SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Display(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task("starting")
        yield lambda step: display.update(task, description=printable(step))
