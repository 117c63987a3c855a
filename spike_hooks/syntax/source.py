"""Source as a tree of statements, which can be compared with another version and written out with some undone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

# How far a change goes. What is inert cannot change what the code does, but a test may still read it.
Depth = Literal["comments", "inert", "code"]
# Larger files are generated, and parsing one would take seconds and hundreds of megabytes.
LARGEST_PARSED = 500_000

# What a statement does in a test file. `shared` applies to every test in its scope, as a set-up does. A `definition`
# does nothing until it is used. An `effect` may outlast its own test, and is what we take the unfamiliar for.
TestRole = Literal["test", "suite", "shared", "definition", "assertion", "effect"]


class Binding(NamedTuple):
    scope: str
    name: str
    is_local: bool = False  # seen only inside its scope


class Comment(NamedTuple):
    """One that a tool obeys."""

    text: str
    silences: bool  # it switches a checker off, and leaves the program as it is


@dataclass(eq=False)
class Statement:
    kind: str
    key: str  # its own code without its blocks, less all that is inert; "" if that is nothing
    lines: frozenset[int]  # where its own code is
    node: Any  # the language's own form of it
    scope: str = ""  # the dotted names of the functions and classes around it
    in_function: bool = False
    subject: str = ""  # what it assigns, calls or defines; a statement with the same one may be its next version
    name: str = ""  # of the function, class or test that it defines
    binds: frozenset[Binding] = frozenset()
    uses: frozenset[str] = frozenset()
    is_import: bool = False
    operands: tuple[str, ...] = ()  # of each `and`, `or` and conditional expression
    blocks: list[list["Statement"]] = field(default_factory=list)

    @cached_property
    def code(self) -> str:
        """Equal for two statements only if they do the same."""
        return self.key and f"{self.key!r}{''.join(f'({code_of(block)})' for block in self.blocks)}"

    def walk(self) -> Iterator["Statement"]:
        yield self
        for block in self.blocks:
            for statement in block:
                yield from statement.walk()


def code_of(block: Iterable[Statement]) -> str:
    return ";".join(statement.code for statement in block if statement.key)


class Source(NamedTuple):
    statements: list[Statement]
    comments: Mapping[int, Comment]  # by line
    tokens: str  # equal for two files only if they differ in nothing but layout and comments

    def walk(self) -> Iterator[Statement]:
        return (inner for statement in self.statements for inner in statement.walk())


class Draft(NamedTuple):
    """A statement to write."""

    statement: Statement
    blocks: Mapping[int, Sequence["Draft"]]  # those that are not the statement's own
    # One operand to leave out or, if the statement that this one replaced is given, to take from that one.
    undone_operand: tuple[int, Statement | None] | None = None

    def block(self, index: int) -> Sequence["Draft"]:
        return self.blocks[index] if index in self.blocks else [Draft(it, {}) for it in self.statement.blocks[index]]


class SyntaxReader(Protocol):
    def read(self, path: str, old: bytes, new: bytes) -> tuple[Source, Source] | None:
        """Two versions of a file, read together so that a renamed local is the same in both. None if we cannot."""

    def write(self, path: str, drafts: Sequence[Draft]) -> bytes | None:
        """A file of these statements; None if it would not be valid."""

    def role_in_tests(self, statement: Statement, source: Source) -> TestRole: ...

    def only_adds_cases(self, old: Statement, new: Statement, source: Source) -> bool:
        """Whether a statement differs from its old version only by more rows in a table of test cases."""
