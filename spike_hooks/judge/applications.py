"""The changed lines of an application that are listed however well tests pin them.

Tests migrate an empty database, and no test can show that a check is missing.
"""

import ast
from collections.abc import Callable, Collection, Iterable, Iterator

from spike_hooks.model import Region
from spike_hooks.project.frameworks import RoutePart, alembic, django, express, python_routes
from spike_hooks.syntax.languages import language_of
from spike_hooks.syntax.python.syntax import parse


def _within(changed: Collection[int], spans: Iterable[range]) -> tuple[int, ...]:
    return tuple(sorted({line for span in spans for line in span if line in changed}))


def _routes(path: str, source: bytes) -> dict[str, list[RoutePart]]:
    language = getattr(language_of(path), "name", "")
    parts = (
        python_routes.read(source)
        if language == "python"
        else express.read(path, source)
        if language == "javascript"
        else ()
    )
    routes: dict[str, list[RoutePart]] = {"": []}
    for part in parts:
        routes.setdefault(part.route, []).append(part)
    return routes


def route_lines(
    path: str, old: bytes, new: bytes, added: Collection[int], removed: Collection[int]
) -> Iterator[Region]:
    before = _routes(path, old)
    for route, parts in _routes(path, new).items():
        former = before.get(route)
        if former is None:
            lines = _within(added, (part.lines for part in parts if not part.is_guard)), tuple[int, ...]()
            detail = f"{route} is a new way in; check who may use it"
        elif [part.code for part in former] != [part.code for part in parts]:
            lines = _within(added, (part.lines for part in parts)), _within(removed, (part.lines for part in former))
            detail = f"this changes how {route or 'each route'} is reached or guarded; check who may use it"
        else:
            continue
        yield from [Region(path, *lines, "route", detail)] if any(lines) else ()


def migration_lines(
    path: str,
    old: bytes,
    new: bytes,
    added: Collection[int],
    removed: Collection[int],
    earlier: Callable[[], Iterable[bytes]],
) -> Iterator[Region]:
    framework = next((one for one in (django, alembic) if one.is_migration(path, new)), None)
    if framework is None:
        return
    before, after = parse(old), parse(new)
    if after is None or before is None:
        yield Region(path, tuple(added), tuple(removed), "migration", "this migration could not be read")
    elif not old:
        for lines, risk in framework.risks(after, earlier):
            yield Region(path, _within(added, [lines]), (), "migration", f"this {risk}, and tests migrate no rows")
    elif ast.dump(before) != ast.dump(after):
        detail = "a database that has run this migration will not run it again"
        yield Region(path, tuple(added), tuple(removed), "migration", detail)
