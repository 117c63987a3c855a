"""What the readers make of a test file, whatever its language."""

from collections import Counter
from typing import Literal, NamedTuple, Protocol

# The skip that has no condition. Any other is known by the text of its condition.
ALWAYS = "always"
# The unit that carries the skips of a file which, like a conftest, governs the tests of its folder.
WHOLE_FOLDER = "every test in its folder"

# exact: pins a value. loose: holds for nearly any value. vacuous: cannot fail.
Strength = Literal["exact", "plain", "loose", "vacuous"]


class Check(NamedTuple):
    text: str
    strength: Strength = "plain"


class Row(NamedTuple):
    """One case of a parametrized or table-driven test."""

    text: str
    literals: tuple[str, ...]
    is_skipped: bool = False


# Stands for the rows of a table that is computed or imported.
UNKNOWN_ROWS = Row("...", ())


class Unit(NamedTuple):
    """A test, or a helper, fixture or constant that tests use."""

    scope: str  # the classes or suites around it
    name: str
    is_test: bool
    literals: Counter[str]  # without messages and titles
    names: frozenset[str]
    calls: Counter[str]
    checks: tuple[Check, ...] = ()
    skips: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.scope} > {self.name}" if self.scope else self.name


class TestReader(Protocol):
    """Each reader is a module with these members."""

    COLLECTED_FOLDERS: frozenset[str]  # the names of folders in which a runner takes a file of any name for tests

    def read_units(self, path: str, source: str, /) -> list[Unit] | None:
        """None if `source` cannot be parsed."""
