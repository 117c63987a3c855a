"""A file as statements, and what a language must say for us to read one."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from spike_hooks.record.trial import Edit

if TYPE_CHECKING:
    from spike_hooks.syntax.terms import Dialect, Range, Term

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


class Block(NamedTuple):
    term: "Term"
    statements: list["Statement"]


@dataclass(eq=False)
class Statement:
    """Each clause, such as an `else` or an `except`, is one of its own."""

    source: "Source"
    term: "Term"
    scope: str = ""  # the dotted names of the functions and classes around it
    in_function: bool = False
    subject: str = ""  # what it assigns, calls or defines; a statement with the same one may be its next version
    name: str = ""  # of the function, class or test that it defines
    binds: frozenset[Binding] = frozenset()
    uses: frozenset[str] = frozenset()
    blocks: list[Block] = field(default_factory=list)
    chain: Sequence["Statement"] = ()  # the clauses that it belongs with, itself among them
    following: "Statement | None" = None  # in its block

    @property
    def is_code(self) -> bool:
        return "ignored" not in self.term.tags

    @property
    def is_import(self) -> bool:
        return "import" in self.term.tags

    @property
    def text(self) -> bytes:
        return self.source.text(self.term)

    @cached_property
    def code(self) -> int:
        """Equal for two statements only if they do the same, their blocks included."""
        inner = (tuple(it.code for it in block.statements if it.is_code) for block in self.blocks)
        return hash((self.term.key, *inner))

    @cached_property
    def words(self) -> Counter[str]:
        """Its own, without those of its blocks."""
        return Counter(self.term.words)

    @cached_property
    def all_words(self) -> Counter[str]:
        return Counter(word for statement in self.walk() for word in statement.words.elements())

    @cached_property
    def segments(self) -> list["Range"]:
        """Its own text: before, between and after its blocks."""
        edges = [self.term.start, *(edge for block in self.blocks for edge in block.term.outer), self.term.end]
        return list(zip(edges[::2], edges[1::2], strict=True))

    @cached_property
    def lines(self) -> frozenset[int]:
        return frozenset().union(*(self.source.lines(start, end) for start, end in self.segments if start < end))

    def walk(self) -> Iterator["Statement"]:
        yield self
        for block in self.blocks:
            for statement in block.statements:
                yield from statement.walk()


class Source:
    """A file's text. The rest is filled in for one whose statements we can tell apart."""

    dialect: "Dialect"
    module: Block

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        self.comments: dict[int, Comment] = {}  # by line
        self.code_lines: set[int] | None = None
        self.string_lines: set[int] = set()  # those that start inside a string
        self.line_starts = [0]
        for line in content.split(b"\n")[:-1]:
            self.line_starts.append(self.line_starts[-1] + len(line) + 1)

    def edit(self, start: int, end: int, text: bytes) -> Edit:
        return Edit(self.path, start, end, text)

    def text(self, term: "Term") -> bytes:
        return self.content[term.start : term.end]

    def line_of(self, position: int) -> int:
        return bisect_right(self.line_starts, position)

    def range_of(self, first: int, stop: int) -> "Range":
        """The bytes of the lines from `first` up to `stop`."""
        start, end = (
            self.line_starts[it - 1] if it <= len(self.line_starts) else len(self.content) for it in (first, stop)
        )
        return start, end

    def line(self, number: int) -> bytes:
        return self.content[slice(*self.range_of(number, number + 1))]

    def lines(self, start: int, end: int) -> frozenset[int]:
        """Those of a range that hold code."""
        numbers = range(self.line_of(start), self.line_of(max(end - 1, start)) + 1)
        return frozenset(numbers if self.code_lines is None else self.code_lines.intersection(numbers))

    def indent_of(self, position: int) -> bytes | None:
        """None if something else comes before it on its line."""
        before = self.content[self.line_starts[self.line_of(position) - 1] : position].removeprefix(b"\xef\xbb\xbf")
        return None if before.strip() else before

    @cached_property
    def imported(self) -> set[str]:
        return {binding.name for statement in self.walk() if statement.is_import for binding in statement.binds}

    def walk(self) -> Iterator[Statement]:
        return (inner for statement in self.module.statements for inner in statement.walk())


class SyntaxReader(Protocol):
    """Each language's `dialect` module has these functions."""

    def dialect_of(self, path: str, content: bytes) -> "Dialect": ...

    def role_in_tests(self, statement: Statement) -> TestRole: ...

    def only_adds_cases(self, old: Statement, new: Statement) -> bool:
        """Whether a statement differs from its old version only by more rows in a table of test cases."""
