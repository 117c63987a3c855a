"""JavaScript's errors: telling a name that is merely new from a real failure."""

import re

from spike_hooks.change.additions import Additions
from spike_hooks.record.outcome import IMPORTED, Error

# Each of these stops a file from loading, so none of its tests ran.
_NOT_LOADED = (
    r"Cannot find (?:module|package) '([^']+)'|Failed to (?:resolve import \"|load url )([^\s\"]+)"
    r"|Could not locate module (\S+)|does not provide an export named '([^']+)'|Named export '([^']+)' not found"
    r"|Package subpath '([^']+)' is not defined"
    r"|(?:error TS\d+|TypeCheckError): (?:.*?(?:member|named|name|Property) '([^']+)')?"
)
_NOT_CALLABLE = (
    r"([\w$]+)(?:\(\.\.\.\)|\))? is not (?:a function|a constructor|iterable|defined)"
    r"|[Pp]roperty [`\"']([\w$]+)[`\"'] (?:does not exist|is not defined)|Cannot spy (?:on )?the `?([\w$]+)"
    r"|(?m:^Error: ([\w$]+) does not exist)"
)
_ABSENT_VALUE = r"\b(undefined|NaN)\b|to have property|toHaveProperty"
_EXPORT = r"\bexport\b[^\n=({]*NAME|\bexports\.NAME|\bexport(?:s\s*=)?\s*\{[^}]*NAME"
_MEMBER = r"(?:(?<![.\w$])|\b(?:this|prototype|exports|global|globalThis|window)\.)NAME\s*[(<:=,}]"


def missing_name(error: Error, additions: Additions) -> str | None:
    text, is_javascript, imports = error.text.partition(IMPORTED)
    # Every runner sees every error; a whole command's output has to show that it is JavaScript's.
    if not is_javascript and not re.search(r"\.[cm]?[jt]sx?[:(]\d+|node:internal|is not a function", text):
        return None
    if found := re.search(_NOT_LOADED, text):
        return "".join(filter(None, found.groups())) or "a declaration that lets the tests compile"
    imported = imports.split()
    for name in ("".join(groups) for groups in re.findall(_NOT_CALLABLE, text)):
        # Old code that calls for a name by itself has a bug.
        is_old_bug = additions.is_source(error.path) and name in error.statement
        if not is_old_bug and (name in (*imported, "default") or _gains(additions, name, _EXPORT, _MEMBER)):
            return name
    if not re.search(_ABSENT_VALUE, text):
        return None
    # A missing export or member is no error in JavaScript, only `undefined`.
    statement = "" if additions.is_source(error.path) else error.statement or ("" if is_javascript else text)
    members = re.findall(r"[.'\"]([\w$]+)(?![\w$(])", statement)
    new = [name for name in imported if _gains(additions, name, _EXPORT)]
    return next(iter(new + [name for name in members if _gains(additions, name, _EXPORT, _MEMBER)]), None)


def _gains(additions: Additions, name: str, *patterns: str) -> bool:
    word = rf"(?<![\w$]){re.escape(name)}(?![\w$])"
    return additions.has_name(name) and any(additions.gains(pattern.replace("NAME", word)) for pattern in patterns)
