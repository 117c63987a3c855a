"""What we know of web frameworks: where a file registers a route, and what a migration does to stored rows.

The readers take a file's text and run nothing.
"""

from typing import NamedTuple

# Found in a command, a script or a fixture that migrates a database.
MIGRATES = (
    r"\balembic\b.* upgrade\b|\bcommand\.upgrade\(|\bflask\b.* db upgrade\b|(manage\.py|django(-admin)?) migrate\b"
    r"|\b(prisma|drizzle-kit) (migrate|(db )?push)\b|\bmigrate:latest\b|\bdb:migrate\b|\bmigration:run\b"
)
# An operation that no migration has yet, as a framework's check prints it.
PENDING = r"(?m)^    [-+~] (.+)|^(Field '.+) not migrated"
WHOLE_TABLE = r"(?:(?:add|remove) table|(?:create|delete) model) (\w+)"  # such an operation, in lower case
# In a model, these say only how a column is stored or shown.
STORAGE_DETAIL = (
    rb"(null|nullable|blank|max_length|max_digits|decimal_places|db_index|index|help_text|verbose_name)="
    rb"|(\w+\.)?(String|Unicode|Numeric)\([\d, ]+\)$"
)


class RoutePart(NamedTuple):
    """The code that registers a route, or one of the guards on it."""

    route: str  # as `GET /orders`, or a view's name; "" for all routes
    code: str  # without layout, and without what only documents it
    lines: range
    is_guard: bool


class Operation(NamedTuple):
    """A piece of a migration that may lose rows, or fail on them."""

    lines: range
    risk: str
