"""The changed lines of an application that are listed however well tests pin them.

Tests migrate an empty database, and no test can show that a check is missing.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import partial
from posixpath import dirname

from spike_hooks.change.change import Change
from spike_hooks.change.files import ChangedFile, added_lines, removed_lines
from spike_hooks.judge.marks import Mark, Status
from spike_hooks.project.frameworks import RoutePart, alembic, django, express, other_migrations, python_routes
from spike_hooks.syntax.python.parsing import parse

WITH_MIGRATIONS = (django, alembic)
_WHOLE_FILE = [range(1, 2**31)]


def marked(file: ChangedFile, status: Status, new: Iterable[range], old: Iterable[range] = ()) -> Iterator[Mark]:
    """The file's changed lines that lie in some ranges of its new version, and of its old one."""
    new, old = list(new), list(old)
    for hunk in file.hunks:
        added = frozenset(line for line in added_lines(hunk) if any(line in lines for lines in new))
        removed = frozenset(line for line in removed_lines(hunk) if any(line in lines for lines in old))
        yield from [Mark(file, added, removed, status, hunk.line)] if added or removed else ()


def _routes_in(file: ChangedFile, source: bytes) -> dict[str, list[RoutePart]]:
    language = file.language.name if file.language and not file.is_generated else ""
    parts = python_routes.read(source) if language == "python" else ()
    routes: dict[str, list[RoutePart]] = {"": []}
    for part in express.read(file.path, source) if language == "javascript" else parts:
        routes.setdefault(part.route, []).append(part)
    return routes


def routes(change: Change) -> Iterator[Mark]:
    for file in change.code_files:
        before, after = (_routes_in(file, source) for source in file.contents)
        for route, parts in after.items():
            if route not in before:
                status = Status("route", f"{route} is a new way in; check who may use it")
                yield from marked(file, status, (part.lines for part in parts if not part.is_guard))
            elif [part.code for part in before[route]] != [part.code for part in parts]:
                status = Status("route", f"this changes how {route or 'each route'} is reached or guarded")
                yield from marked(file, status, (part.lines for part in parts), (part.lines for part in before[route]))


def migrations(change: Change) -> Iterator[Mark]:
    for file in change.code_files:
        operations = other_migrations.risks(file.path, file.contents[1])
        if framework := next((it for it in WITH_MIGRATIONS if it.is_migration(file.path, file.contents[1])), None):
            before, after = map(parse, file.contents)
            if after is None or before is None:
                yield from marked(file, Status("migration", "we cannot read this migration"), _WHOLE_FILE, _WHOLE_FILE)
            elif not file.old:
                operations = framework.risks(after, partial(_earlier, change, file.path))
            elif ast.dump(before) != ast.dump(after):
                status = Status("migration", "a database that has run this migration will not run it again")
                yield from marked(file, status, _WHOLE_FILE, _WHOLE_FILE)
        for lines, risk in operations:
            yield from marked(file, Status("migration", f"this {risk}, and tests migrate no rows"), [lines])


def _earlier(change: Change, migration: str) -> Iterator[bytes]:
    """Django numbers the migrations of a folder."""
    files = change.patch.repo.files(change.patch.tree)
    paths = (path for path in files if dirname(path) == dirname(migration) and path < migration)
    return (change.content(files[path]) for path in sorted(paths, reverse=True))
