"""What takes a syntax tree in a Go run: the file of each test, and the statements that ran."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from spike_hooks.record.outcome import Coverage
from spike_hooks.syntax.treesitter import parse, text
from spike_hooks.trials.runners.launch import Launch
from spike_hooks.trials.runners.watched import source_of, statement_coverage

_Point = tuple[int, int]


def test_names(launch: Launch, path: str) -> list[str]:
    names = _function_names(source_of(launch, path))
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


def _function_names(source: bytes) -> Iterator[str]:
    functions = (node for node in parse("go", source).children if node.type == "function_declaration")
    return (text(node.child_by_field_name("name")) for node in functions)
