"""Runs inside the project's Python: gives loaded functions the code of an edited file, if none of it has run yet."""

# This is copied beside a checkout, and the project's Python may be as old as 3.8.
from __future__ import annotations

import _lsprof
import gc
import linecache
import os
import sys
import warnings
from collections import defaultdict
from functools import lru_cache
from importlib.util import decode_source
from types import AsyncGeneratorType, CodeType, CoroutineType, FrameType, FunctionType, GeneratorType
from typing import Any

# After these, code may run that our profiler does not see.
_BLINDING = {"sys.setprofile", "_thread.start_new_thread", "_thread.start_joinable_thread"}
_HEARD = {"open", "exec", *_BLINDING}
# These read a source for its line numbers, or to quote it.
_QUOTING = ("doctest", "warnings", "_py_warnings", "traceback")
_WAITING = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
# What others may have read from a function that they never called.
_OUTSIDE = ("co_name", "co_flags", "co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_freevars")
_INSIDE = ("co_code", "co_names", "co_varnames", "co_cellvars", "co_exceptiontable")
_HAS_VARARGS, _HAS_KEYWORDS = 4, 8
_real_path = lru_cache(maxsize=None)(os.path.realpath)


class Loaded:
    """The code that this process runs and defines, from now until `finish`."""

    def __init__(self, checkout: str) -> None:
        self.was_bypassed = False  # a swapped file was read or run from the disk
        self._checkout = checkout
        self._ran: dict[str, set[tuple[str, int]]] = defaultdict(set)
        self._functions: dict[str, list[FunctionType]] = defaultdict(list)
        self._read: set[str] = set()
        self._swapped: set[str] = set()
        self._originals: dict[str, CodeType | None] = {}
        self._is_blind = self._is_finished = False
        self._profiler: Any = _lsprof.Profiler(subcalls=False, builtins=False)  # type: ignore[call-arg,unused-ignore]
        self._profiler.enable()

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _HEARD:
                self._hear(event, arguments[0] if arguments else None)

        sys.addaudithook(audit)

    def _hear(self, event: str, subject: Any) -> None:
        file = getattr(subject, "co_filename", subject)
        if event in _BLINDING:
            self._is_blind = True
        elif isinstance(file, (str, os.PathLike)) and (name := str(os.fspath(file))).endswith(".py"):
            if self._is_finished:
                self.was_bypassed |= _real_path(os.path.abspath(name)) in self._swapped
            elif event == "open" and _may_use_text(sys._getframe(2)):
                self._read.add(_real_path(os.path.abspath(name)))

    def finish(self) -> bool:
        """Whether we have seen all that ran."""
        has_seen_all, self._is_finished = not self._is_blind, True
        self._profiler.disable()
        ran = [entry.code for entry in self._profiler.getstats() if isinstance(entry.code, CodeType)]
        self._profiler = None
        for thing in gc.get_objects():
            if type(thing) is FunctionType:
                self._functions[_real_path(thing.__code__.co_filename)].append(thing)
            elif type(type(thing)) is type and type(thing) in _WAITING:
                ran.append(getattr(thing, _WAITING[type(thing)]))
        for code in ran:
            self._ran[_real_path(code.co_filename)].add((code.co_name, code.co_firstlineno))
        return has_seen_all

    def prepare(self, path: str, source: bytes) -> None:
        """Compile before the fork, so that the next fork need not do it again."""
        file = os.path.join(self._checkout, path)
        if path not in self._originals:
            with open(file, "rb") as original:
                self._originals[path] = _compiled(original.read(), file)
        _compiled(source, file)

    def swap(self, path: str, source: bytes) -> bool:
        """False if the process is not what it would have been with `source` in that file from the start."""
        file = os.path.join(self._checkout, path)
        old, new = self._originals[path], _compiled(source, file)
        successors: dict[CodeType, CodeType] = {}
        if not (old and new and self._ran[file]) or file in self._read or not self._pair(old, new, successors):
            return False
        for function in self._functions[file]:
            # An import hook may have rewritten it.
            if not (successor := successors.get(function.__code__)):
                return False
            function.__code__ = successor
        linecache.cache[file] = (len(source), None, decode_source(source).splitlines(keepends=True), file)
        self._swapped.add(file)
        return True

    def _pair(self, old: CodeType, new: CodeType, successors: dict[CodeType, CodeType]) -> bool:
        successors[old] = new
        if _outside(old) != _outside(new):
            return False
        if (old.co_name, old.co_firstlineno) not in self._ran[old.co_filename]:
            return True
        nested = ([value for value in code.co_consts if isinstance(value, CodeType)] for code in (old, new))
        return _inside(old) == _inside(new) and all(self._pair(a, b, successors) for a, b in zip(*nested))  # noqa: B905


def _may_use_text(frame: FrameType | None) -> bool:
    """Whether whoever opens a source may build something from its text, as a decorator that compiles it does."""
    if frame and frame.f_code.co_filename.startswith("<frozen importlib"):
        return False
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        if frame.f_globals.get("__name__") in _QUOTING:
            return False
        frame = frame.f_back
    return True


@lru_cache(maxsize=16)
def _compiled(source: bytes, file: str) -> CodeType | None:
    """None also for a warning, which a project may have made an error."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            return compile(source, file, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, Warning):
            return None


def _outside(code: CodeType) -> list[object]:
    count = code.co_argcount + code.co_kwonlyargcount + bin(code.co_flags & (_HAS_VARARGS | _HAS_KEYWORDS)).count("1")
    docstring = [value for value in code.co_consts[:1] if isinstance(value, str)]
    return [*(getattr(code, field) for field in _OUTSIDE), code.co_varnames[:count], docstring]


def _inside(code: CodeType) -> list[object]:
    """All but its line numbers and nested code. `repr` tells 1 from 1.0 and True."""
    constants = [None if isinstance(value, CodeType) else repr(value) for value in code.co_consts]
    return [*(getattr(code, field, None) for field in _INSIDE), constants]
