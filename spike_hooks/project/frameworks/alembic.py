"""Alembic's migrations: which operations put stored rows at risk, and how to ask whether one is missing."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from posixpath import basename, dirname

from spike_hooks.project.frameworks import Operation
from spike_hooks.project.steps import Command, join
from spike_hooks.syntax.python.nodes import assigned_name, keywords_of, last_name, lines_of, text_of

COLUMN = rb"\b(Column|mapped_column)\(|: Mapped\[|\btable=True"
MAKE = "alembic revision --autogenerate"

_LINKS = ("revision", "down_revision", "branch_labels", "depends_on")
_LEAVES_ROWS = r"create_table|drop_index|(create|drop)_table_comment"
_RISKS = {
    "execute": "runs its own SQL",
    "add_column": "adds a column that old rows must have a value for",
    "alter_column": "may narrow, convert or rename a column",
    "drop_column": "drops a column",
    "drop_constraint": "drops a constraint",
    "drop_table": "drops a table",
}


def is_migration(path: str, source: bytes) -> bool:
    return path.endswith(".py") and b"down_revision" in source and b"def upgrade" in source


def check(paths: Collection[str], _test: Sequence[Command]) -> Command | None:
    """The command that prints the operations which no migration has yet."""
    folders = sorted((dirname(path) for path in paths if basename(path) == "alembic.ini"), key=len)
    if not folders:
        return None
    # Flask-Migrate keeps that file beside the revisions, one folder down.
    folder = dirname(folders[0]) if join(folders[0], "script.py.mako") in paths else folders[0]
    return Command(folder, ["python", "-c", Path(__file__).with_name("spike_alembic.py").read_text(encoding="utf-8")])


def risks(module: ast.Module, _earlier: Callable[[], Iterable[bytes]]) -> Iterator[Operation]:
    """All that is not known to be harmless. A downgrade may take back what its upgrade added."""
    added: set[tuple[str, str]] = set()  # a table, and its column or ""
    for statement, table in _statements(module.body, None):
        call = getattr(statement, "value", None)
        if isinstance(statement, ast.Expr) and isinstance(call, ast.Call):
            if not _is_harmless(call, table, added):
                yield Operation(lines_of(statement), _RISKS.get(last_name(call), "may rewrite or refuse old rows"))
        elif not (
            isinstance(statement, ast.Import | ast.ImportFrom | ast.Pass)
            or assigned_name(statement) in _LINKS
            or (isinstance(statement, ast.Expr) and text_of(call) is not None)
        ):
            yield Operation(lines_of(statement), "runs its own code")


def _statements(body: list[ast.stmt], table: ast.expr | None) -> Iterator[tuple[ast.stmt, ast.expr | None]]:
    """Each with the table of the `batch_alter_table` around it."""
    for node in body:
        batch = node.items[0].context_expr if isinstance(node, ast.With) else None
        if isinstance(node, ast.FunctionDef) and node.name in ("upgrade", "downgrade"):
            yield from _statements(node.body, None)
        elif isinstance(batch, ast.Call) and last_name(batch) == "batch_alter_table" and batch.args:
            yield from _statements(getattr(node, "body", []), batch.args[0])
        else:
            yield node, table


def _is_harmless(call: ast.Call, batch_table: ast.expr | None, added: set[tuple[str, str]]) -> bool:
    name, options = last_name(call), _options(call)
    arguments = list(call.args)
    is_named = name.startswith("create_") and name != "create_table"  # its own name comes before its table's
    arguments[is_named:is_named] = [batch_table] if batch_table else []
    table, column, *_ = *arguments[is_named:], None, None
    place = text_of(table) or "?", text_of(next(iter(getattr(column, "args", ())), column)) or "?"
    if name in ("create_table", "add_column") and table and text_of(table):
        added.add((place[0], "") if name == "create_table" else place)
    is_new = (place[0], "") in added or (place in added and name == "drop_column")
    if is_new and name.startswith(("add_", "create_", "alter_", "drop_")):
        return True
    if name == "add_column" and isinstance(column, ast.Call):
        own = _options(column)
        return own.get("nullable", "True") == "True" and own.keys().isdisjoint(("primary_key", "server_default"))
    if name == "create_index":
        return options.get("unique", "False") == "False"
    if name == "create_foreign_key":
        return any((place[0], text_of(one)) in added for one in getattr(arguments[3:4] and arguments[3], "elts", ()))
    if name == "alter_column":
        changes = {key for key in options if not str(key).startswith("existing_")} - {"comment"}
        return changes <= {"nullable"} and options.get("nullable", "True") == "True" and len(arguments) == 2
    return bool(re.fullmatch(_LEAVES_ROWS, name))


def _options(call: ast.Call) -> dict[str | None, str]:
    return {name: ast.unparse(value) for name, value in keywords_of(call).items()}
