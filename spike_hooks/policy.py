"""The settings in `.spike.toml`."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from spike_hooks.errors import PolicyError

POLICY_FILE = ".spike.toml"
CHECKERS = ("python", "javascript", "tsc", "go")
_YEAR = 365 * 24 * 3600


class NamesPolicy(NamedTuple):
    exclude: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    disable: tuple[str, ...] = ()  # rules that never kill
    checkers: tuple[str, ...] | None = None  # None: those that the tree calls for


class Policy(NamedTuple):
    test: str | None = None  # None: detect it; "": the gate alone
    timeout: float = 600
    wait: float = 10
    tests: tuple[str, ...] = ()
    docs: tuple[str, ...] = ()
    harness: tuple[str, ...] = ()
    always_read: tuple[str, ...] = ()
    copy: tuple[str, ...] = ()
    setup: str = ""  # builds what the tests need, in the checkout
    database: str | None = None  # None: one for each run if the command migrates; "": never
    results: tuple[str, ...] = ()  # patterns for the JUnit XML files that `test` writes
    names: NamesPolicy = NamesPolicy()


@cache
def path_matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A test for paths, from a list in gitignore syntax."""
    if not patterns:
        return lambda _path: False
    import pathspec

    return pathspec.GitIgnoreSpec.from_lines(patterns).match_file


def _is_seconds(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value <= _YEAR


def _is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_patterns(value: Any) -> bool:
    if not _is_strings(value):
        return False
    try:
        path_matcher(tuple(value))
    except ValueError:
        return False
    return True


def _is_globs(value: Any) -> bool:
    if not _is_strings(value):
        return False
    parts = [part for pattern in value for part in pattern.removeprefix("./").split("/")]
    return not any(part in ("", ".", "..") or "\0" in part or ("**" in part and part != "**") for part in parts)


_Rule = tuple[Callable[[Any], bool], str]
_STRINGS: _Rule = (_is_strings, "a list of strings")
_PATTERNS: _Rule = (_is_patterns, "a list of paths in gitignore syntax")
_COMMAND: _Rule = (lambda value: isinstance(value, str) and "\0" not in value, "a shell command in a string")
_TOP_RULES: dict[str, _Rule] = {
    "test": _COMMAND,
    "setup": _COMMAND,
    "timeout": (lambda value: _is_seconds(value) and value > 0, "a number of seconds, above 0 and at most a year"),
    "wait": (_is_seconds, "a number of seconds, from 0 to a year"),
    "tests": _PATTERNS,
    "docs": _PATTERNS,
    "harness": _PATTERNS,
    "always_read": _PATTERNS,
    "copy": _PATTERNS,
    "database": (lambda value: value in ("postgresql", ""), '"postgresql" or ""'),
    "results": (_is_globs, 'a glob inside the repository, such as "**/reports/*.xml", or a list of them'),
    "names": (lambda value: isinstance(value, dict), "a table"),
}
_NAMES_RULES: dict[str, _Rule] = {
    "exclude": _PATTERNS,
    "roots": _STRINGS,
    "ignore": _STRINGS,
    "disable": _STRINGS,
    "checkers": (
        lambda value: _is_strings(value) and set(value) <= set(CHECKERS),
        f"a list drawn from {', '.join(CHECKERS)}",
    ),
}


def _problems(table: dict[str, Any], rules: dict[str, _Rule], prefix: str) -> list[str]:
    problems = []
    for key, value in table.items():
        if key not in rules:
            problems.append(f"unknown key '{prefix}{key}' (known: {', '.join(rules)})")
        elif not rules[key][0](value):
            problems.append(f"'{prefix}{key}' must be {rules[key][1]}")
    return problems


def _frozen(table: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


def parse_policy(content: bytes | None, origin: str = POLICY_FILE) -> Policy:
    """Read a `.spike.toml`; `origin` names it in errors. No content gives the defaults."""
    if not content:
        return Policy()
    import tomllib

    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise PolicyError(f"{origin} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PolicyError(f"{origin} is not valid TOML: {error}") from None
    if isinstance(results := table.get("results"), str):
        table["results"] = [results] if results else []
    problems = _problems(table, _TOP_RULES, "")
    names = table.pop("names", {})
    if isinstance(names, dict):
        problems += _problems(names, _NAMES_RULES, "names.")
    if problems:
        raise PolicyError(f"{origin}: {'; '.join(problems)}")
    return Policy(**_frozen(table), names=NamesPolicy(**_frozen(names)))
