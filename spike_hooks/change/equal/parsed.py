"""A file as its syntax alone shows it: tokens, lines, functions, and what is inert."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple

from spike_hooks.change.equal.nodes import Node


class Inert(NamedTuple):
    """Text that does nothing, unless the program reads it back."""

    start: int
    end: int
    kind: Literal["types", "docstring", ""] = ""  # "": nothing can read it
    owner: Node | None = None  # the function, class or module that holds on to it


class Parsed(ABC):
    # The types of node, or their places, in each language's grammar.
    FUNCTIONS: ClassVar[tuple[str, ...]]
    CLASSES: ClassVar[tuple[str, ...]]
    BLOCKS: ClassVar[tuple[str, ...]]
    STRING: ClassVar[str]  # a run of characters inside a string
    ATTRIBUTE: ClassVar[str]
    CONSTANTS: ClassVar[frozenset[str]]  # what a value that nothing can change is made of
    EVALUATED_LAST: ClassVar[tuple[str, ...]]  # the places that are written before, but used after, a value

    def __init__(self, path: str, content: bytes, root: Node) -> None:
        self.path = path
        self.content = content
        self.root = root

    @abstractmethod
    def find_inert(self) -> Iterator[Inert]: ...

    def is_constant(self, node: Node) -> bool:
        return all(inner.type in self.CONSTANTS for inner in node.walk() if inner.is_named)

    @cached_property
    def tokens(self) -> list[Node]:
        return [node for node in self.root.walk() if not node.children or node.type == self.STRING]

    @cached_property
    def spelled(self) -> Mapping[str, list[Node]]:
        """By word: the names that are that word, and the strings that hold it."""
        found = defaultdict(list)
        for token in self.tokens:
            if token.type == self.STRING and not self.is_inert(token):
                for word in {*re.findall(r"\w+", token.text)}:
                    found[word].append(token)
            elif "identifier" in token.type:
                found[token.text].append(token)
        return dict(found)

    @cached_property
    def _code_tokens(self) -> list[Node]:
        return [token for token in self.tokens if not self.is_inert(token)]

    def beside(self, node: Node, count: int) -> tuple[list[Node], list[Node]]:
        """The tokens of code before a node, and those after it."""
        first, last = (bisect_left(self._code_tokens, it, key=lambda token: token.start) for it in node.range)
        return self._code_tokens[max(first - count, 0) : first], self._code_tokens[last : last + count]

    @property
    def stem(self) -> str:
        """The word by which other files import it."""
        return re.sub(r"(/__init__|/index)?\.\w+$", "", self.path).rpartition("/")[2]

    def attribute_of(self, token: Node) -> Node | None:
        """`a.b`, given its `b`."""
        return token.parent if token.parent.type == self.ATTRIBUTE and token.start > token.parent.start else None

    def strings_with(self, word: str) -> list[Node]:
        return [token for token in self.spelled.get(word, ()) if token.type == self.STRING]

    def at_load(self, statement: Node) -> Iterator[Node]:
        """The nodes that run with a statement, and not later when a function is called."""
        return statement.walk(lambda node: node.field == "body" and node.parent.type in self.FUNCTIONS)

    def around(self, node: Node, types: Collection[str]) -> Node | None:
        return next((outer for outer in node.parent.ancestors() if outer.type in types), None)

    def statement_of(self, node: Node) -> Node:
        return next(outer for outer in node.ancestors() if outer.parent.type in self.BLOCKS)

    def title(self, node: Node) -> str:
        """Of a function or class; "" if it has none."""
        name = node.get("name") if node.type in (*self.FUNCTIONS, *self.CLASSES) else None
        return name.text if name else ""

    def owner(self, node: Node) -> tuple[str, ...]:
        """The titles of what it is in, by which its counterpart in another version is found."""
        return tuple(filter(None, map(self.title, node.ancestors())))[::-1]

    @cached_property
    def by_owner(self) -> Mapping[tuple[str, ...], list[Node]]:
        found = defaultdict(list)
        pending: list[tuple[Node, tuple[str, ...]]] = [(self.root, ())]
        while pending:
            node, owner = pending.pop()
            owner = (*owner, title) if node.children and (title := self.title(node)) else owner
            found[owner].append(node)
            pending += [(child, owner) for child in reversed(node.named)]
        return found

    @cached_property
    def inert(self) -> list[Inert]:
        """In order, and none inside another."""
        found: list[Inert] = []
        for inert in sorted(self.find_inert(), key=lambda inert: (inert.start, -inert.end)):
            if not found or inert.start >= found[-1].end:
                found.append(inert)
        return found

    def inert_at(self, node: Node) -> Inert | None:
        index = bisect_right(self.inert, node.start, key=lambda inert: inert.start)
        return self.inert[index - 1] if index and node.end <= self.inert[index - 1].end else None

    def is_inert(self, node: Node) -> bool:
        return self.inert_at(node) is not None

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(b"\n", self.content))]

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def lines(self, start: int, end: int) -> range:
        return range(self.line(start), self.line(max(start, end - 1)) + 1)
