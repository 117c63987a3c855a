"""Django's migrations: which operations put stored rows at risk, and how to ask whether one is missing."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import combinations
from posixpath import basename, dirname

from spike_hooks.project.frameworks import Operation
from spike_hooks.project.steps import Command, join
from spike_hooks.syntax.python.nodes import assigned_name, keywords_of, last_name, lines_of, text_of
from spike_hooks.syntax.python.parsing import parse

COLUMN = rb"\bmodels\.(\w+Field|ForeignKey)\("
MAKE = "manage.py makemigrations"

_LINKS = ("dependencies", "run_before", "initial", "atomic")
_LEAVES_ROWS = (
    r"CreateModel|AlterModel(Options|Managers|TableComment)|(Add|Remove|Rename)Index(Concurrently)?"
    r"|AlterIndexTogether|RemoveConstraint"
)
_RISKS = {
    "RunSQL": "runs its own SQL",
    "RunPython": "runs its own code",
    "AddField": "adds a column that old rows must have a value for",
    "AlterField": "may narrow or convert a column",
    "RemoveField": "drops a column",
    "DeleteModel": "drops a table",
}
# These options of a field never reach its stored values.
_NOT_STORED = (
    *("auto_now", "auto_now_add", "blank", "choices", "db_comment", "db_default", "db_index", "default", "editable"),
    *("error_messages", "help_text", "limit_choices_to", "on_delete", "related_name", "related_query_name"),
    *("serialize", "storage", "upload_to", "validators", "verbose_name"),
)
# Each holds every value of those before it.
_WIDER = (
    ("CharField", "TextField"),
    ("SmallIntegerField", "IntegerField", "BigIntegerField"),
    ("AutoField", "BigAutoField"),
)


def is_migration(path: str, source: bytes) -> bool:
    return basename(dirname(path)) == "migrations" and path.endswith(".py") and b"class Migration" in source


def check(paths: Collection[str], test: Sequence[Command]) -> Command | None:
    """The command that prints the operations which no migration has yet, with the settings that the tests use."""
    programs = sorted((path for path in paths if basename(path) == "manage.py"), key=len)
    if not programs or not any("/migrations/" in path for path in paths):
        return None
    used = [path for path in programs if any(join(folder, "manage.py") == path for folder, _ in test)]
    settings = [f"--settings={name}" for command in test for name in command.values("--settings", "--ds")]
    words = ["python", "manage.py", "makemigrations", "--check", "--dry-run", "--noinput", "--no-color", *settings[:1]]
    return Command(dirname((used or programs)[0]), words)


def risks(module: ast.Module, earlier: Callable[[], Iterable[bytes]]) -> Iterator[Operation]:
    """All that is not known to be harmless. `earlier` gives the app's former migrations, the latest first."""
    for statement in module.body:
        is_migration_class = isinstance(statement, ast.ClassDef) and statement.name == "Migration"
        for node in getattr(statement, "body", ()) if is_migration_class else [statement]:
            is_plain = isinstance(node, ast.Import | ast.ImportFrom | ast.Pass) or assigned_name(node) in _LINKS
            if _listed_operations(node) is None and not is_plain and text_of(getattr(node, "value", None)) is None:
                yield Operation(lines_of(node), "runs its own code")
    new_models: set[str] = set()
    for operation in _operations(module):
        name = last_name(operation)
        model = _text(operation, "model_name", 0) or _text(operation, "name", 0)
        new_models.update([model] if name == "CreateModel" else ())
        is_harmless = (
            re.fullmatch(_LEAVES_ROWS, name)
            or (model in new_models and name.startswith(("Add", "Alter")))
            or (name == "AddField" and _fills_old_rows(operation))
            or (name == "AlterField" and _only_widens(_former_field(operation, earlier()), _field(operation)))
        )
        if not is_harmless:
            yield Operation(lines_of(operation), _RISKS.get(name, f"{name} may rewrite or refuse old rows"))


def _listed_operations(node: ast.AST) -> list[ast.expr] | None:
    value = getattr(node, "value", None)
    return value.elts if assigned_name(node) == "operations" and isinstance(value, ast.List | ast.Tuple) else None


def _operations(module: ast.Module) -> list[ast.expr]:
    members = (one for node in module.body if isinstance(node, ast.ClassDef) for one in node.body)
    return [operation for member in members for operation in _listed_operations(member) or ()]


def _argument(call: ast.expr, name: str, position: int) -> ast.expr | None:
    return keywords_of(call).get(name) or next(iter(call.args[position:]), None) if isinstance(call, ast.Call) else None


def _text(call: ast.expr, name: str, position: int) -> str:
    return (text_of(_argument(call, name, position)) or "").lower()


def _field(operation: ast.expr) -> ast.expr | None:
    return _argument(operation, "field", 2)


def _options(field: ast.expr | None) -> dict[str | None, str]:
    return (
        {name: ast.unparse(value) for name, value in keywords_of(field).items()} if isinstance(field, ast.Call) else {}
    )


def _fills_old_rows(operation: ast.expr) -> bool:
    """With nothing, or with the model's own default. A default for this migration alone is one that no test sees."""
    options = _options(_field(operation))
    has_default = not {"default", "db_default"}.isdisjoint(options)
    if _options(operation).get("preserve_default") == "False" or (has_default and options.get("unique") == "True"):
        return False
    may_be_empty = "True" in (options.get("null"), options.get("blank"))
    return has_default or may_be_empty or last_name(_field(operation)) == "ManyToManyField"


def _former_field(altering: ast.expr, earlier: Iterable[bytes]) -> ast.expr | None:
    model, name = _text(altering, "model_name", 0), _text(altering, "name", 1)
    modules = filter(None, (parse(source) for source in earlier if name.encode() in source.lower()))
    for operation in (one for module in modules for one in reversed(_operations(module))):
        if last_name(operation) == "CreateModel" and _text(operation, "name", 0) == model:
            pairs = (getattr(one, "elts", ()) for one in getattr(_argument(operation, "fields", 1), "elts", ()))
            return next((pair[-1] for pair in pairs if pair and text_of(pair[0]) == name), None)
        names = _text(operation, "name", 1), _text(operation, "new_name", 2)
        if _text(operation, "model_name", 0) == model and name in names:
            return _field(operation)
    return None


def _only_widens(old: ast.expr | None, new: ast.expr | None) -> bool:
    before, after = _options(old), _options(new)

    def is_looser(option: str | None) -> bool:
        was, now = before.get(option, ""), after.get(option, "")
        if option == "max_length":
            return kinds[1] == "TextField" or (was.isdigit() and now.isdigit() and int(now) >= int(was))
        return was == now or option in _NOT_STORED or (option, now) in (("null", "True"), ("unique", ""))

    kinds = last_name(old), last_name(new)
    is_wider = kinds[0] == kinds[1] or any(kinds in combinations(family, 2) for family in _WIDER)
    changed = (option for option in {*before, *after} if before.get(option) != after.get(option))
    return isinstance(old, ast.Call) and is_wider and all(map(is_looser, changed))
