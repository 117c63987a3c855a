"""An edge trial runs tests up to their calls into the project, and makes those calls with one argument at an edge."""

from collections.abc import Mapping
from typing import Literal, NamedTuple


class Argument(NamedTuple):
    """A kind of value, given to one parameter."""

    function: str  # its qualified name
    parameter: str
    inside: str  # the index or key of one item of a container, as Python writes it; "" for the whole
    # Zero is empty, and text is a number's. A true zero is 0 in all but a truth test.
    kind: Literal["empty", "none", "text", "float", "true zero"]


class Call(NamedTuple):
    """One of the calls that a test makes into the project."""

    function: str
    number: int  # how many of that function came before it


class Edge(NamedTuple):
    test: str
    path: str  # of the function
    argument: Argument
    call: Call  # the one that gets the argument,
    until: Call  # and the one that is watched: the same, or one that uses what a constructor made


class Edges(NamedTuple):
    """What a trial is to do. With nothing to try, it says which edges there are."""

    test_files: tuple[str, ...]
    changed_lines: tuple[tuple[str, int], ...] = ()
    tried: tuple[Edge, ...] = ()


class Effect(NamedTuple):
    """What a call did at an edge."""

    call: str  # as Python code
    ending: Literal["returned", "refused", "crashed"]  # a crash is an error that nobody raised on purpose
    value: str  # or the error
    ran: tuple[tuple[str, int], ...]  # the changed lines; last, the one that an error came through
    type_name: str = ""  # of the argument at its edge
    is_in_changed_line: bool = False  # the error arose there, not in other code of the project that it called


class EdgeReport(NamedTuple):
    possible: tuple[Edge, ...]  # those whose call reaches a changed line, in a test that stays within its folders
    given: frozenset[Argument]  # what the tests pass of their own accord
    effects: Mapping[Edge, Effect]
