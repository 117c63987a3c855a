"""Answers questions about the standard library, one per line, as a program of its own.

The project's own Python runs it, so it keeps to what Python 3.7 has. An answer is a list of words, or "?" for unknown.
"""

from __future__ import annotations

import os
import sys
from types import ModuleType
from typing import Any

_ACTS_ON_IMPORT = {"antigravity", "this", "idlelib", "turtledemo", "__main__", "test", "tests", "__phello__"}
_UNKNOWN = ["?"]


def _import(name: str) -> ModuleType | None:
    """None if its package has no such module. A module that is there but cannot load raises."""
    if name not in sys.modules:
        if _ACTS_ON_IMPORT.intersection(name.split(".")):
            raise ImportError(name)
        try:
            __import__(name)
        except ModuleNotFoundError as error:
            if error.name != name or "." not in name:
                raise
    return sys.modules.get(name)


def _walk(module_size: int, parts: list[str]) -> tuple[int, Any]:
    """How many parts lead somewhere, and where. The first `module_size` must be modules."""
    found: Any = None
    for depth, name in enumerate(parts):
        if depth >= module_size and hasattr(found, name):
            found = getattr(found, name)
        elif depth >= module_size and not isinstance(found, (ModuleType, type)):
            raise LookupError(name)  # a value, whose type may differ in the judged program
        else:
            module = None if isinstance(found, type) else _import(".".join(parts[: depth + 1]))
            if module is None:
                return depth, found
            found = module
    return len(parts), found


def missing(module_size: str, *parts: str) -> list[str]:
    """The position of the first missing part, then the names that exist in its place; nothing if all exist."""
    depth, owner = _walk(int(module_size), list(parts))
    return [] if depth == len(parts) else [str(depth), *dir(owner)]


def exports(name: str) -> list[str]:
    module = _import(name)
    public = [name for name in dir(module) if not name.startswith("_")]
    return list(getattr(module, "__all__", public)) if module else _UNKNOWN


def members(*parts: str) -> list[str]:
    """What instances of a class may have: its members, and every name that its methods mention."""
    depth, found = _walk(1, list(parts))
    if depth < len(parts):
        return _UNKNOWN
    if parts[-1] in ("NamedTuple", "TypedDict"):
        found = dict if parts[-1] == "TypedDict" else _import("collections").namedtuple("Row", ())  # type: ignore[union-attr]
    found = getattr(found, "__origin__", found)
    if any("__getattr__" in vars(base) for base in found.__mro__ if base.__module__ != "enum"):
        return _UNKNOWN
    if type(found).__module__ not in ("builtins", "abc", "enum", "typing"):
        return _UNKNOWN  # its metaclass may add members, as ctypes' does
    names: set[str] = set()
    for base in (*found.__mro__, *type(found).__mro__):
        for name, value in vars(base).items():
            names.update((name, *getattr(getattr(value, "__code__", None), "co_names", ())))
    return sorted(names)


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # whatever a module prints is not an answer
    questions: dict[str, Any] = {"missing": missing, "exports": exports, "members": members}
    for line in sys.stdin.buffer:
        question, *arguments = line.decode().split()
        try:
            answer = questions[question](*arguments)
        except Exception:
            answer = _UNKNOWN
        print(*answer, file=answers, flush=True)


if __name__ == "__main__":
    main()
