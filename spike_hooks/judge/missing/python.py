"""Python's errors: telling a name that is merely new from a real failure."""

import re

from spike_hooks.change.additions import Additions
from spike_hooks.record.outcome import Error

_MISSING_NAME = (
    r"No module named '?(?P<name>[\w.]+)",
    r"cannot import name '(?P<name>\w+)'",
    r"(?:has no attribute|does not have the attribute) \\?'(?P<name>\w+)",
    r"^AttributeError: (?P<name>\w+)$",
    r"name '(?P<name>\w+)' is not defined",
    r"fixture '(?P<name>\w+)' not found",
    r"unexpected keyword argument \\?'(?P<name>\w+)",
)
_MISSING_PARAMETER = r"TypeError: ([\w.<>]+)\(\) takes (?:no arguments|.* positional arguments? but \d+ .*given)"
_NOT_THE_PROJECTS = r"'(NoneType|bool|int|float|str|bytes|list|tuple|dict|set|generator)' object has no attribute"
_CERTAINLY_MISSING = r"(ModuleNotFound|Import|Name)Error|AttributeError: (partially initialized )?(module|type object)"
_ASKS_FOR_NAME = r"\b(hasattr|getattr|dir|vars|signature|find_spec)\(|\b__(all|dict|members)__\b"
_OPTIONAL_NAME = (
    r"""(?P<variable>\w+) = (?:get|has)attr\([^,]+, ['"](?P<name>\w+)['"]""",
    r"import (?P<name>[\w.]+).*\n(?:.*\n){0,2}?\s*except \(?(?:Import|ModuleNotFound)Error.*\n\s*(?P<variable>\w+) = ",
)
_ASKS_FOR_FILE = r"\b(exists|is_?file|is_?dir|access|listdir|find_spec)\("


def missing_name(error: Error, additions: Additions) -> str | None:
    for pattern in _MISSING_NAME:
        found = re.search(pattern, error.text, re.MULTILINE)
        if found and _is_merely_new(found["name"], error, additions):
            return found["name"]
    in_source = additions.is_source(error.path)
    call = re.match(_MISSING_PARAMETER, error.text)
    if call and (not in_source or "*" in error.statement):
        return f"the new parameter of {call[1]}"
    if error.text.startswith("Command "):
        return additions.module_named_in(error.text)
    return None if in_source else _asserted_to_exist(error, additions) or _replaced_by_default(error, additions)


def _is_merely_new(dotted: str, error: Error, additions: Additions) -> bool:
    name = dotted.rpartition(".")[2]
    if re.search(_NOT_THE_PROJECTS, error.text):
        return False
    if additions.is_source(error.path):
        # Old code that asks for a name by itself has a bug. It may also just pass on what a test asked for.
        is_spelled_out = re.search(rf"\b{re.escape(name)}\b", error.statement)
        return not is_spelled_out and additions.has_name(name) and additions.tests_mention(name)
    if error.path and re.match(_CERTAINLY_MISSING, error.text):
        return True
    # A class can gain a name without spelling it, from a new base or decorator.
    owner = re.search(r"'(\w+)' object has no attribute|(\w+)\.__init__\(\)", error.text)
    return additions.has_name(name) or bool(owner and additions.redefines_class(owner[1] or owner[2]))


def _asserted_to_exist(error: Error, additions: Additions) -> str | None:
    """As in `assert hasattr(pricing, "with_tax")`."""
    evidence = f"{error.statement}\n{error.text}"
    if not re.match(r"AssertionError|assert ", error.text) or re.search(r"assert not |assertFalse|NotIn", evidence):
        return None
    if re.search(_ASKS_FOR_FILE, evidence) and (file := additions.file_named_in(evidence)):
        return file
    if not re.search(_ASKS_FOR_NAME, evidence):
        return None
    asked = re.findall(r"""['"](?:[\w.]+\.)?(\w+)['"](?:\)|, None\)| in |, (?:dir|vars)\(|, [\w.]+__\))""", evidence)
    return next(filter(additions.has_name, asked), None)


def _replaced_by_default(error: Error, additions: Additions) -> str | None:
    """As in `with_tax = getattr(pricing, "with_tax", None)`, or its `except ImportError` form, and then a check."""
    if not error.path or not re.search(r"\b(None|False)", error.text):
        return None
    source, used = additions.text_of(error.path), re.findall(r"\w+", error.statement)
    lookups = (found for pattern in _OPTIONAL_NAME for found in re.finditer(pattern, source))
    names = (found["name"].rpartition(".")[2] for found in lookups if found["variable"] in used)
    return next(filter(additions.has_name, names), None)
