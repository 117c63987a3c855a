"""Printing. Whatever came from a repository or a test stays text: it cannot steer the terminal or forge a line."""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from spike_hooks.model import to_json

# Control characters, line separators, the marks that reorder text, and bytes that were not UTF-8.
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """`text` on one line, with anything unsafe spelt out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], str(text))


def show(lines: Iterable[str]) -> None:
    """The answer, on stdout."""
    sys.stdout.writelines(printable(line) + "\n" for line in lines)


def tell(*lines: str) -> None:
    """Everything else, on stderr."""
    sys.stdout.flush()
    sys.stderr.writelines(printable(line) + "\n" for line in lines)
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
    sys.stdout.write(json.dumps(to_json(value)) + "\n")


def answer(as_json: bool, value: Any, lines: Iterable[str]) -> None:
    """One result, in the form that was asked for."""
    if as_json:
        show_json(value)
    else:
        show(lines)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
