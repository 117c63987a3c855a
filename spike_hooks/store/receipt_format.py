"""Reading one line of a ledger, which may come from another tool, another machine or a text editor."""

import json
import math
from typing import Any

from spike_hooks.model import Json

# A shape is a tuple of types, a list of one shape, or a dict of required fields.
_NUMBER = (int, float)
_TEXT = (str,)
_NULL = type(None)
_TEN_FIELDS = {
    "run": (str, int),
    "label": _TEXT,
    "base": (str, _NULL),
    "diff_lines": _NUMBER,
    "files": (*_NUMBER, list),
    "test_rc": (int, _NULL),
    "guard_rc": (int, _NULL),
    "tokens": (*_NUMBER, _NULL),
    "seconds": _NUMBER,
    "accepted": (bool,),
}
_OUR_FIELDS = {
    "findings": [{"check": _TEXT, "rule": _TEXT, "path": _TEXT, "line": (int,), "name": _TEXT, "message": _TEXT}],
    "notices": [_TEXT],
    "fail_to_pass": [_TEXT],
    "flags": [{"kind": _TEXT, "path": (str, _NULL), "detail": _TEXT}],
    "hunks": [{"path": _TEXT, "line": (int,), "status": _TEXT}],
    "known_failures": [_TEXT],
    "flaky": [_TEXT],
    "read": [{"path": _TEXT, "line": (int,), "lines": (int,), "kind": _TEXT, "detail": _TEXT}],
    "versions": {},
    "attempt": {
        **dict.fromkeys(("spike", "label", "judge", "hypothesis", "task"), _TEXT),
        **dict.fromkeys(("number", "budget"), (int,)),
        "counted": (bool,),
        "why_not": (str, _NULL),
        "replaces": [_TEXT],
    },
}


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, tuple):
        return type(value) in shape and (type(value) is not float or math.isfinite(value))
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    return isinstance(value, dict) and all(name in value and _fits(value[name], part) for name, part in shape.items())


def parse_receipt(line: bytes) -> tuple[Json | None, str]:
    """The receipt, or None and what is wrong."""
    try:
        receipt = json.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return None, "not UTF-8 text"
    except (ValueError, RecursionError):
        return None, "not valid JSON"
    if not isinstance(receipt, dict):
        return None, "not a JSON object"
    if missing := [name for name in _TEN_FIELDS if name not in receipt]:
        return None, f"no field '{missing[0]}'"
    present = {name: shape for name, shape in _OUR_FIELDS.items() if name in receipt}
    if receipt.get("attempt") is None:
        present.pop("attempt", None)
    for name, shape in (*_TEN_FIELDS.items(), *present.items()):
        if not _fits(receipt[name], shape):
            return None, f"field '{name}' has the wrong type"
    return receipt, ""
