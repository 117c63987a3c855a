"""Runs inside the project's Python: the edges of a call's arguments, and a call as text."""

# This is copied beside a checkout, and the project's Python may be as old as 3.8.
from __future__ import annotations

import inspect
import re
import reprlib
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import islice
from types import FrameType
from typing import Any

_HAVE_AN_EMPTY = (str, bytes, list, tuple, dict, set, frozenset, int, float, Decimal, Fraction, timedelta)
_MOST_ITEMS = 5
_RECEIVERS = ("self", "cls", "mcs")
_short = reprlib.Repr()
vars(_short).update({name: 300 if name in ("maxstring", "maxother") else 20 for name in vars(_short) if "max" in name})
_short.maxlevel = 4


class _TrueZero(int):
    def __bool__(self) -> bool:
        return True


def _is_empty(value: Any) -> bool:
    return _has_an_empty(value) and not value


def _has_an_empty(value: Any) -> bool:
    return any(type(value) is kind for kind in _HAVE_AN_EMPTY)


def text_of(value: Any) -> str:
    """The same for equal values: sets are sorted, and addresses left out."""
    return re.sub(r" (object )?at 0x[\da-fA-F]+", "", _short.repr(value))


class Arguments:
    """Those of a frame that has just begun."""

    def __init__(self, frame: FrameType) -> None:
        names, rest, keywords, values = inspect.getargvalues(frame)
        self.code, self._globals = frame.f_code, frame.f_globals
        self._rest, self._keywords = rest, keywords
        self.values = {name: values[name] for name in (*names, rest, keywords) if name and name in values}
        self._positional = names[: self.code.co_argcount]
        self.has_receiver = bool(self._positional) and self._positional[0] in _RECEIVERS
        self.receiver = self.values.pop(self._positional.pop(0), None) if self.has_receiver else None

    def _items(self, name: str) -> list[tuple[Any, Any]]:
        value = self.values[name]
        if type(value) is dict:
            return [(key, item) for key, item in islice(value.items(), _MOST_ITEMS) if type(key) in (str, int)]
        is_sequence = type(value) is list or type(value) is tuple
        return list(enumerate(value[: 1 if type(value) is list else _MOST_ITEMS])) if is_sequence else []

    def edges(self) -> Iterator[tuple[tuple[str, str, str], Any]]:
        """Each parameter, place inside it and kind of edge, with the parameter's value there."""
        for name, value in self.values.items():
            for key, item in self._items(name):
                if _has_an_empty(item) and item:
                    changed = dict(value) if type(value) is dict else list(value)
                    changed[key] = type(item)()
                    yield (name, repr(key), "empty"), type(value)(changed)
            if name in (self._rest, self._keywords) or value is None:
                continue
            yield (name, "", "none"), None
            if _has_an_empty(value) and value:
                yield (name, "", "empty"), type(value)()
            if type(value) is float or (type(value) is int and value.bit_length() < 53):
                yield (name, "", "text"), str(value)
            if type(value) is int and value.bit_length() < 53:
                yield (name, "", "float"), float(value)
                yield (name, "", "true zero"), _TrueZero()

    def given(self) -> Iterator[tuple[str, str, str]]:
        """The edges that they are at already."""
        for name, value in self.values.items():
            yield from ((name, repr(key), "empty") for key, item in self._items(name) if _is_empty(item))
            kinds = {
                "none": value is None,
                "empty": _is_empty(value),
                "text": type(value) is str and bool(re.fullmatch(r"-?\d+(\.\d+)?", value)),
                "float": type(value) is float,
            }
            yield from ((name, "", kind) for kind in kinds if kinds[kind])
            if type(value) is list and any(map(_is_empty, value[:100])):
                yield name, "0", "empty"

    def as_call(self, made: dict[int, Arguments], depth: int = 2) -> str:
        """`made` has the constructor's arguments for some objects, by their id."""

        def code_for(value: Any) -> str:
            return made[id(value)].as_call(made, depth - 1) if id(value) in made and depth else text_of(value)

        pieces: list[str] = []
        defaults = self._defaults()
        has_rest = bool(self._rest and self.values.get(self._rest))
        for name, value in self.values.items():
            if name == self._rest:
                pieces[len(self._positional) : len(self._positional)] = map(code_for, value)
            elif name == self._keywords:
                pieces += [f"{key}={code_for(item)}" for key, item in value.items()]
            elif name in self._positional and (has_rest or name not in defaults):
                pieces.append(code_for(value))
            elif name not in defaults or defaults[name] is not value:
                pieces.append(f"{name}={code_for(value)}")
        member = inspect.getattr_static(type(self.receiver), self.code.co_name, None)
        is_property = self.has_receiver and isinstance(member, (property, cached_property))
        return self._callee(code_for) + ("" if is_property else f"({', '.join(pieces)})")

    def _callee(self, code_for: Any) -> str:
        name, receiver = self.code.co_name, self.receiver
        if not self.has_receiver:
            return getattr(self.code, "co_qualname", name).rpartition("<locals>.")[2]
        owner = receiver if isinstance(receiver, type) else type(receiver)
        if name in ("__init__", "__new__"):
            return owner.__name__
        text = owner.__name__ if owner is receiver else code_for(receiver)
        text = owner.__name__.lower() if text.startswith("<") else text
        return text if name == "__call__" else f"{text}.{name}"

    def _defaults(self) -> dict[str, Any]:
        owner = self.receiver if isinstance(self.receiver, type) else type(self.receiver)
        for namespace in (*map(vars, owner.__mro__), self._globals):
            function = namespace.get(self.code.co_name)
            function = inspect.unwrap(getattr(function, "__func__", function)) if function else None
            if function and getattr(function, "__code__", None) is self.code:
                parameters = inspect.signature(function).parameters.values()
                return {each.name: each.default for each in parameters if each.default is not each.empty}
        return {}
