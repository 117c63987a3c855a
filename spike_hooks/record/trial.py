"""The one question that we ask: how do these tests end on this variant of a tree?"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from spike_hooks.record.edges import Edges


class Edit(NamedTuple):
    """A byte range of a file, and what replaces it."""

    path: str
    start: int
    end: int
    text: bytes


class Variant(NamedTuple):
    """A tree plus edits, which do not overlap."""

    tree: str
    edits: tuple[Edit, ...] = ()


def edited(content: bytes, edits: Iterable[Edit]) -> bytes:
    """Insertions at one place keep their order."""
    pieces, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [content[position : edit.start], edit.text]
        position = edit.end
    return b"".join((*pieces, content[position:]))


class Selection(NamedTuple):
    """The tests that matter in a run: these ids, and all in these files of the repository."""

    tests: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    stop_at_failure: bool = False  # and run `tests` in the order given, where the runner can


@dataclass(frozen=True)
class Trial:
    variant: Variant
    only: Selection | None = None  # None: the whole suite
    repeat: int = 0
    # It is a real commit, run as its author would run it. All else we made up, or run to compare with what we made up.
    is_real: bool = False
    is_watched: bool = False  # the outcome says which changed lines each test ran
    may_be_stored: bool = False  # an earlier receipt's outcome will do
    may_only_list: bool = False  # a runner that can list its tests need not run them
    is_optional: bool = False  # it is made only while the budget lasts
    command: str = ""  # a question to the project's framework, which runs in place of the tests
    edges: Edges | None = None  # the tests only serve to make calls, which are tried at their edges
    step: str = field(default="", compare=False)  # completes "running the tests ..."
    timeout: float = field(default=inf, compare=False)
