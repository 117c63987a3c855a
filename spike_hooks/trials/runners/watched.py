"""What the JavaScript and Go runners read from the source of the files that a run watches."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from spike_hooks.record.ids import EVERY_TEST
from spike_hooks.syntax import units
from spike_hooks.syntax.languages import language_of
from spike_hooks.syntax.source import LARGEST_PARSED
from spike_hooks.syntax.tests import Unit
from spike_hooks.syntax.treesitter import Node, parse
from spike_hooks.trials.runners.launch import Launch

FUNCTIONS = (*units.FUNCTIONS, "method_definition", "method_declaration", "generator_function_declaration")
_STATEMENT = re.compile(r"(?!export|import|empty)\w+_statement|(lexical|variable|var|short_var)_declaration")
_READING_CALLS = {"readFileSync", "readFile", "ReadFile"}


def source_of(launch: Launch, path: str) -> bytes:
    """Empty for a file that is missing, or too large to parse."""
    with suppress(OSError):
        if (launch.checkout / path).stat().st_size <= LARGEST_PARSED:
            return (launch.checkout / path).read_bytes()
    return b""


def statement_coverage(
    launch: Launch, path: str, grammar: str, never_ran: Callable[[int, int], bool]
) -> dict[int, frozenset[str]]:
    """For the watched lines, and the first statement of each function around one.

    `never_ran` is asked about the line and column at which a statement starts. We cannot tell one test from another,
    so all else is credited to EVERY_TEST.
    """
    source = source_of(launch, path)
    root, lines = parse(grammar, source), source.split(b"\n")

    def tests_of(statement: Node | None) -> frozenset[str]:
        is_idle = (
            statement and not root.has_error and never_ran(statement.start_point[0] + 1, statement.start_point[1] + 1)
        )
        return frozenset(() if is_idle else [EVERY_TEST])

    found, entries = {}, {}
    for line in (launch.watch or {}).get(path, ()):
        content = b"".join(lines[line - 1 : line])
        start = (max(line - 1, 0), len(content) - len(content.lstrip()))
        around = list(_ancestors(root.descendant_for_point_range(start, (start[0], start[1] + 1))))
        found[line] = tests_of(next((node for node in around if _STATEMENT.fullmatch(node.type)), None))
        body = next((node.child_by_field_name("body") for node in around if node.type in FUNCTIONS), None)
        for first in units.items(body)[:1]:
            # On the line of its function's head, it cannot speak for the whole line.
            if body and first.start_point[0] > body.start_point[0]:
                entries[first.start_point[0] + 1] = tests_of(first if _STATEMENT.fullmatch(first.type) else None)
    return entries | found


def _ancestors(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


def text_readers(launch: Launch, paths: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """The tests that read a watched file as text, each with that file and its own. `paths` has each test's file."""
    watched = {PurePosixPath(path).name: path for path in launch.watch or ()}
    readers: dict[str, tuple[str, str]] = {}
    for path in set(paths.values()):
        source, language = source_of(launch, path).decode(errors="replace"), language_of(path)
        if not language or "eadFile" not in source or not any(name in source for name in watched):
            continue
        found = language.tests.read_units(path, source) or []
        # What loads a module names its file too.
        helpers = {unit.name: unit for unit in found if not unit.is_test and not {"require", "import"} & {*unit.calls}}
        for unit in found:
            if unit.is_test and (name := _file_read(unit, helpers, watched)):
                own = (test for test, file in paths.items() if file == path and _is_run_of(test, unit))
                readers |= dict.fromkeys(own, (watched[name], path))
    return readers


def _file_read(test: Unit, helpers: Mapping[str, Unit], names: Mapping[str, str]) -> str | None:
    parts = {"": test}
    for _ in range(3):  # a test, its helper, and the constant that holds the path
        parts |= {name: helpers[name] for part in parts.values() for name in part.names if name in helpers}
    if not any(_READING_CALLS & {*part.calls} for part in parts.values()):
        return None
    mentioned = (literal.strip('"').rpartition("/")[2] for part in parts.values() for literal in part.literals)
    return next((name for name in mentioned if name in names), None)


def _is_run_of(test: str, unit: Unit) -> bool:
    """A title's placeholders match anything. Go joins titles with a slash, and spells a space as an underscore."""
    words = re.findall(r"[^\W_]+", re.sub(r"%\w|\$\{.*?\}|\$\w+", " ", unit.title))
    is_template = bool(re.search(r"[%$]", unit.title))
    gap = ".*?" if is_template else r"[\W_]*"
    return bool(re.fullmatch(rf"{gap}{gap.join(words)}{gap}(/.*|\[\d+\])?", test.partition("::")[2]))
