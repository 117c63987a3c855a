"""The edits of pytest's and tox's settings that can neither hide a test nor turn its failure into a pass."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from spike_hooks.project.python.harness.settings import EMPTY, pytest_settings
from spike_hooks.project.steps import Version, differs_only_by
from spike_hooks.syntax.formats import UNREADABLE
from spike_hooks.syntax.python import SETTINGS_FILES

_PYTEST_LABEL = r"(tool[.:])?pytest\."
_NO_BEARING = r"markers|minversion|required_plugins|console_output_style|log_(cli|file)\w*|junit_\w+|verbosity_\w+"
_NEUTRAL_OPTIONS = (
    r"-([vq]+|r[a-zA-Z]+|n=?(auto|\d+))$|--(verbose|quiet|showlocals)$|--(tb|color|durations|cov-report)="
)
_STRICT_OPTIONS = r"--strict(-markers|-config)?$|-W=?error|--doctest-(modules$|glob=)"
_LENIENT_OPTIONS = r"--(deselect|ignore|ignore-glob|reruns)=|-[km]=|-W=?ignore|--continue-on-collection-errors$"
_VALUE_OPTIONS = r"-[kmnW]|--(deselect|ignore|ignore-glob|reruns|tb|color|durations|cov-report|cov-fail-under)"
_IGNORES_MORE = r"(.* -> )?collect_ignore\w*(\.append\(|\.extend\(| \+= )|from \S+ import "
_COVERAGE_FLOOR = "--cov-fail-under="


def tightened(path: str, before: Version, after: Version) -> Iterator[str]:
    had, has = (any(label == EMPTY or re.match(_PYTEST_LABEL, label) for label in x.settings) for x in (before, after))
    # A file that starts or stops holding pytest's settings takes over from another, or hands over to it.
    keeps_its_place = had == has or ("/" not in path and not _has_rival(path, before))
    for label in {*before.settings, *after.settings}:
        old, new = before.settings.get(label), after.settings.get(label)
        is_stricter = had and has if label == EMPTY else False
        with suppress(*UNREADABLE):
            if re.match(_PYTEST_LABEL, label):
                key = label.rpartition(".")[2]
                old, new = _in_any_table(key, before), _in_any_table(key, after)
                is_stricter = keeps_its_place and (old == new or _is_stricter(key, old or [], new or []))
            elif label == "tox.envlist":
                is_stricter = bool(old and set(old) <= set(new or ()))
            elif label in ("collect_ignore", "collect_ignore_glob"):
                is_stricter = (
                    not new or differs_only_by(old or [], new, removed=_IGNORES_MORE) or _ignored(new) <= _ignored(old)
                )
        if is_stricter:
            yield label


def _in_any_table(key: str, version: Version) -> Any:
    """A key may move between the spellings of pytest's table. Raises if the file uses two of them."""
    values = {label: value for label, value in version.settings.items() if re.match(_PYTEST_LABEL, label)}
    (table,) = {label.rpartition(".")[0] for label in values} or {""}
    return values.get(f"{table}.{key}")


def _has_rival(path: str, version: Version) -> bool:
    try:
        return any(pytest_settings(x, version.files.text(x)) for x in version.files.find(SETTINGS_FILES) if x != path)
    except UNREADABLE:
        return True


def _ignored(statements: Any) -> set[str]:
    """Raises for anything but one assignment of a plain list."""
    (statement,) = statements
    return set(ast.literal_eval(statement.split(" = ")[1] if re.match(r"\w+ = ", statement) else "?"))


def _is_stricter(key: str, old: list[str], new: list[str]) -> bool:
    if key == "addopts":
        return _has_stricter_options(_joined(old), _joined(new))
    if key == "filterwarnings":
        return differs_only_by(old, new, added=r"error\b", removed=r"(ignore|default|always|once|module)\b")
    if key in ("testpaths", "python_files", "python_classes", "python_functions"):
        return bool(old) and set(old) <= set(new)  # a first list replaces the default
    if key == "norecursedirs":
        return bool(new) and set(new) <= set(old)
    if key == "timeout":
        return 0 < float(*new) <= (float(*old) or float("inf"))
    if key == "empty_parameter_set_mark":
        return new == ["fail_at_collect"]
    if key == "xfail_strict" or key.partition("_")[0] == "strict":
        return new in (["true"], ["1"])
    return bool(re.fullmatch(_NO_BEARING, key))


def _joined(words: list[str]) -> list[str]:
    """Each option in one word with its value."""
    options: list[str] = []
    for word in words:
        options.append(f"{options.pop()}={word}" if options and re.fullmatch(_VALUE_OPTIONS, options[-1]) else word)
    return options


def _has_stricter_options(old: list[str], new: list[str]) -> bool:
    floors = [
        [0.0, *(float(x.partition("=")[2]) for x in each if x.startswith(_COVERAGE_FLOOR))] for each in (old, new)
    ]
    # Of several -k or -m the last one holds, so one that goes may uncover another.
    uncovers = any(sum(option.startswith(name) for option in old) > 1 for name in ("-k", "-m"))
    free = f"{_NEUTRAL_OPTIONS}|{_COVERAGE_FLOOR}"
    added, removed = f"{free}|{_STRICT_OPTIONS}", free if uncovers else f"{free}|{_LENIENT_OPTIONS}"
    return floors[0][-1] <= floors[1][-1] and differs_only_by(old, new, added, removed)
