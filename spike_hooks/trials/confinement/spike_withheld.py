"""Notes which test asks for a variable or an address that the confinement keeps from it."""

# This is copied beside a checkout and run by the project's Python, which may be as old as 3.8.
from __future__ import annotations

import os
import sys
from contextlib import suppress
from io import FileIO  # Tests often replace `open`.

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_RECORD = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "imports", "withheld")
_WITHHELD = os.environ.get("SPIKE_WITHHELD", "").split()
_noted: set[str] = set()


def _note(kind: str, what: str) -> None:
    line = f"{kind}\t{what}\t{os.environ.get('PYTEST_CURRENT_TEST', '').rpartition(' (')[0]}\n"
    if line not in _noted:
        _noted.add(line)
        with suppress(OSError), FileIO(_RECORD, "ab") as record:
            record.write(line.encode(errors="replace"))


class _Variables(dict):  # type: ignore[type-arg]
    def __missing__(self, name: bytes) -> None:
        if os.fsdecode(name) in _WITHHELD and name != b"network":
            _note("variable", os.fsdecode(name))
        raise KeyError(name)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo":
        _note("address", f"{arguments[0]} 0")
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        _note("address", f"{arguments[1][0]} {arguments[1][1]}")


def install() -> None:
    os.environ._data = os.environb._data = _Variables(os.environ._data)  # type: ignore[attr-defined]
    if "network" in _WITHHELD:
        sys.addaudithook(_on_event)
