"""What a compiler says about one tree."""

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple

Rule = Literal["undefined-name", "missing-name", "missing-attribute", "missing-module", "syntax-error"]


class Unresolved(NamedTuple):
    """A name that the compiler cannot find, or a file that it cannot parse."""

    path: str
    line: int
    rule: Rule
    name: str
    message: str
    # Why the fault may be this machine's, not the tree's. Such a name kills only if the patch removes its definition.
    doubt: str = ""
    source: str = ""  # the text of its line
    external: bool = False  # it may be defined outside the tree, so not even a removal settles the doubt


class Survey(NamedTuple):
    unresolved: tuple[Unresolved, ...] = ()
    checked: frozenset[str] = frozenset()  # files whose every name the compiler looked up
    skipped: frozenset[str] = frozenset()  # files that it did not check, for a reason that `notices` gives
    notices: tuple[str, ...] = ()
    lasting: bool = True  # False if the answer can change in a way that the cache key would not show

    def encode(self) -> bytes:
        return json.dumps([self.unresolved, list(self.checked), list(self.skipped), self.notices]).encode()

    @classmethod
    def decode(cls, content: bytes) -> "Survey":
        unresolved, checked, skipped, notices = json.loads(content)
        names = tuple(Unresolved(*fields) for fields in unresolved)
        return cls(names, frozenset(checked), frozenset(skipped), tuple(notices))


def combine(surveys: Iterable[Survey]) -> Survey:
    """One survey from those of a tree's projects, which may overlap."""
    parts = list(surveys)
    once = {(found.path, found.line, found.name): found for part in parts for found in part.unresolved}
    return Survey(
        tuple(sorted(once.values())),
        frozenset().union(*(part.checked for part in parts)),
        frozenset().union(*(part.skipped for part in parts)),
        tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
        all(part.lasting for part in parts),
    )


def some(items: Iterable[str]) -> str:
    """The first few items of a list that may be too long for a notice."""
    listed = sorted(set(items))
    return ", ".join(listed[:3]) + (f" and {len(listed) - 3} more" if len(listed) > 3 else "")
