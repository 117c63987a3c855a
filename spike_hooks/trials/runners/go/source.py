"""What takes a syntax tree in a Go run: the file of each test, the statements that ran, and hollow functions."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from spike_hooks.record.outcome import Coverage
from spike_hooks.syntax.treesitter import Node, parse, text
from spike_hooks.syntax.units import items, names_in
from spike_hooks.trials.runners.launch import Hollowed, Launch
from spike_hooks.trials.runners.watched import source_of, statement_coverage, with_edits

_Point = tuple[int, int]


def test_names(launch: Launch, path: str) -> list[str]:
    names = (names[0] for names, _ in _functions(source_of(launch, path)) if len(names) == 1)
    return [name for name in names if name.startswith(("Test", "Example", "Fuzz"))]


def test_paths(launch: Launch, tests: Iterable[str], modules: Mapping[str, str]) -> dict[str, str]:
    @cache
    def files_in(package: str) -> dict[str, str]:
        folder = _path_of(package, modules, launch)
        files = (launch.checkout / folder).glob("*_test.go") if folder else ()
        paths = (file.relative_to(launch.checkout).as_posix() for file in files)
        return {name: path for path in paths for name in test_names(launch, path)}

    found = {test: files_in(test.partition("::")[0]).get(test.partition("::")[2].partition("/")[0]) for test in tests}
    return {test: path for test, path in found.items() if path}


def _path_of(import_path: str, modules: Mapping[str, str], launch: Launch) -> str | None:
    module = max((name for name in modules if f"{import_path}/".startswith(f"{name}/")), key=len, default=None)
    path = Path(modules[module] + import_path.removeprefix(module)) if module else None
    return path.relative_to(launch.checkout).as_posix() if path and path.is_relative_to(launch.checkout) else None


def coverage(launch: Launch, profiles: Iterable[str], modules: Mapping[str, str]) -> Coverage:
    blocks: dict[str | None, dict[tuple[_Point, _Point], bool]] = {}
    for name, *numbers in re.findall(r"(?m)^(.+):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)$", "\n".join(profiles)):
        line, column, end_line, end_column, count = map(int, numbers)
        ran = blocks.setdefault(_path_of(name, modules, launch), {})
        span = (line, column), (end_line, end_column)
        ran[span] = ran.get(span, False) or count > 0

    def never_ran(path: str, *start: int) -> bool:
        return {ran for (first, last), ran in blocks[path].items() if first <= start < last} == {False}

    watched = (path for path in launch.watch or () if path in blocks and b"//line " not in source_of(launch, path))
    return Coverage({path: statement_coverage(launch, path, "go", partial(never_ran, path)) for path in watched})


def hollow_new_functions(old: bytes, new: bytes) -> Hollowed | None:
    known = {("init",), ("main",), *(names for names, _ in _functions(old))}
    added = {names: function for names, function in _functions(new) if names not in known}
    # The old body stays, since an import that is not used would not compile. The `if` keeps `go vet` quiet.
    edits = [
        (items(function)[-1].start_byte + 1, f" if true {{ return {_zeros(function)} }};".encode())
        for function in added.values()
    ]
    return Hollowed(with_edits(new, edits), frozenset(name for names in added for name in names)) if added else None


def _functions(source: bytes) -> Iterator[tuple[tuple[str, ...], Node]]:
    """Each function with a body, after its name and that of its receiver's type."""
    for node in parse("go", source).children:
        if node.type in ("function_declaration", "method_declaration") and node.child_by_field_name("body"):
            receivers = items(node.child_by_field_name("receiver"))
            owner = [name for receiver in receivers for name in names_in(receiver.child_by_field_name("type"))[:1]]
            yield (text(node.child_by_field_name("name")), *owner), node


def _zeros(function: Node) -> str:
    result = function.child_by_field_name("result")
    results = items(result) if result and result.type == "parameter_list" else [result] if result else []
    if any(part.type == "parameter_declaration" and part.child_by_field_name("name") for part in results):
        return ""
    return ", ".join(f"*new({text(part)})" for part in results)
