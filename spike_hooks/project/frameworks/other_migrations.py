"""Migrations in SQL or in another tool's calls, such as Prisma's and Knex's. We know them only by their words."""

import re
from collections.abc import Iterator

from spike_hooks.project.frameworks import Operation

_PATH = r"(^|/)(migrations?|migrate|drizzle)/.*\.(sql|[cm]?[jt]s|rb)$"
_RISKY = re.compile(
    rb"(?i)\b(drop|truncate|rename|remove_?column|bulk(update|delete)|(alter|change|modify)[ _]?column)"
    rb"|(?<!\bon )\b(update|delete)\b|\.(raw|alter|del)\(|\badd\b.*\b(not null|unique|check)\b"
)


def risks(path: str, source: bytes) -> Iterator[Operation]:
    for number, line in enumerate(source.split(b"\n") if re.search(_PATH, path) else (), 1):
        if _RISKY.search(line) and not line.lstrip().startswith((b"--", b"//", b"#", b"*")):
            yield Operation(range(number, number + 1), "may drop, rewrite or refuse old rows")
