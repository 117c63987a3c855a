"""A syntax tree less all that a formatter may change, in which a language's query file has tagged what matters.

The tags, which every language's `tags.scm` draws from:

- Shape. A `block` holds statements, as does what follows an `opener`, and a `body` may do so without braces. A `clause`
  such as `else` starts a statement of its own. What is `spliced` gives its children to its parent, and a `wrapper`
  stands for its only child.
- Text. A `string` counts by its value unless it has an `interpolation`, a `quote` by its prefix, and `text` letter for
  letter. White space counts in what is `verbatim`, and punctuation that is a `word`. What is `ignored` does nothing.
- Names. A statement has a `name` if it defines something, such as a `function`. It has a `subject` that it assigns or
  calls, or is a `result` or an `import`. It binds each `target` and `parameter`, which may be a `member` of something,
  but nothing in them that is `unbound`.
- Parts. An `item` of a list may be a `row`, a `keyword`, or `labelled` by its first word. An `operand`, `condition`,
  `boundary`, `number`, `truth`, `pattern`, `value` other than `nothing`, `decorator`, `handled` error, `context`,
  `jump` within a loop and string that is `output` can be varied. A `filter`, such as `strip()`, leaves most `input`
  as it is. What is `loose` needs brackets if it moves.
- No parts. The `message` of an error, or of a `call` to a `logger`. A `table` holds test cases, and an `index`
  only repeats names that are defined elsewhere.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from spike_hooks.syntax.treesitter import Node, captures, parse, text

Range = tuple[int, int]
_PUNCTUATION = ("(", ")", ",", ";", "\n")
_BLOCK = "block"


@dataclass(eq=False, slots=True)
class Term:
    type: str
    start: int
    end: int
    tags: set[str]
    children: list["Term"] = field(default_factory=list)
    word: str = ""  # of a leaf
    members: list["Term"] | None = None  # of a block, which is a leaf as far as the statement around it goes
    outer: Range = (0, 0)  # with the brackets around it
    key: int = 0  # equal for two terms only if they are the same code, their blocks aside

    def __post_init__(self) -> None:
        self.outer = self.start, self.end
        self.key = hash((self.type, self.word, *(child.key for child in self.children)))

    def walk(self) -> Iterator["Term"]:
        """Itself and all below it, in the order of the source, but nothing in a block."""
        pending = [self]
        while pending:
            yield (term := pending.pop())
            pending += reversed(term.children)

    def tagged(self, tag: str) -> Iterator["Term"]:
        return (term for term in self.walk() if tag in term.tags)

    @property
    def words(self) -> list[str]:
        return [term.word for term in self.walk() if term.word]


class Dialect(NamedTuple):
    """What a query cannot say of a language."""

    grammar: str
    queries: tuple[Path, ...]
    directive: str  # a pattern for the comments that change the program
    silencer: str  # and for those that switch a checker off
    hollow: Callable[[Node], tuple[Range, bytes] | None]  # what makes a function return at once
    literal: Callable[[str], str] = str  # the value of a string, in a form that no formatter changes
    bound_name: Callable[[str], str] = str  # the name that a `target` binds
    is_logger: Callable[[str, bytes], bool] = lambda _name, _content: False  # whether a name does nothing but log
    is_valid: Callable[[bytes], bool] = lambda _content: True  # beyond what the grammar can tell
    same_types: tuple[tuple[str, str], ...] = ()  # types of node that differ only in layout or in what is inert
    is_indented: bool = False
    true: bytes = b"true"
    false: bytes = b"false"
    nothing: bytes = b""  # the value that stands in for any other, if there is one


class TermReader:
    """`code` is `content` with all that is inert as spaces."""

    def __init__(self, dialect: Dialect, content: bytes, code: bytes) -> None:
        self._dialect = dialect
        self._content = content
        self._code = code
        self._same_types = dict(dialect.same_types)
        self.root = parse(dialect.grammar, content)
        self.captures = captures(dialect.grammar, dialect.queries, self.root)
        self.comments: list[Node] = []
        self.leaves: list[Range] = []
        self._tags: dict[int, set[str]] = defaultdict(set)
        for tag, nodes in self.captures.items():
            for node in nodes:
                self._tags[node.id].add(tag)

    def module(self) -> Term:
        return self._block(self.root.children, (0, len(self._content)))

    def _is_inert(self, node: Node) -> bool:
        start, end = node.byte_range
        is_blanked = self._code[start : start + 1] != self._content[start : start + 1]
        return is_blanked and self._code[start:end].isspace()

    def _block(self, nodes: list[Node], place: Range, *tags: str) -> Term:
        members = []
        for node in (inner for it in nodes for inner in (it.children if it.type == "statement_list" else [it])):
            if not node.is_named:
                self.leaves.append(node.byte_range)
            elif term := self._term(node, is_member=True):
                members.append(term)
            elif not node.is_extra:
                members.append(Term(node.type, *node.byte_range, {"ignored"}))
        return Term(_BLOCK, *place, set(tags), members=members)

    def _term(self, node: Node, is_member: bool = False) -> Term | None:
        tags = self._tags.get(node.id) or set()
        if node.is_extra:
            return self._comment(node)
        if ("ignored" in tags and "word" not in tags) or ("block" not in tags and self._is_inert(node)):
            return None
        if "block" in tags:
            # The line break and the indentation before a block go with it.
            before = node.prev_sibling if self._dialect.is_indented else None
            while before and before.is_extra:
                before = before.prev_sibling
            return self._block(node.children, (before.end_byte if before else node.start_byte, node.end_byte))
        if "body" in tags and "spliced" not in tags and not is_member:
            return self._block([node], node.byte_range, "bare")
        if (word := self._word(node, tags)) is not None:
            self.leaves.append(node.byte_range)
            return Term("string" if "string" in tags else node.type, *node.byte_range, tags, word=word)
        return self._branch(node, tags)

    def _comment(self, node: Node) -> Term | None:
        """Where a directive stands matters as much as what it says."""
        if node.type != "comment":
            return None
        self.comments.append(node)
        if self._dialect.is_indented or not re.search(self._dialect.directive, text(node)):
            return None
        self.leaves.append(node.byte_range)
        return Term(node.type, *node.byte_range, {"directive"}, word=text(node).strip())

    def _word(self, node: Node, tags: set[str]) -> str | None:
        """None for a node that is no leaf."""
        if node.child_count and tags.isdisjoint(("string", "text")):
            return None
        word = self._content[node.start_byte : node.end_byte].decode(errors="surrogateescape").replace("\r\n", "\n")
        if "string" in tags:
            inner = (it for child in node.children for it in (child, *child.children))
            is_constant = not any("interpolation" in self._tags.get(it.id, ()) for it in inner)
            return self._dialect.literal(word) if is_constant else None
        return word.rstrip("\"'").lower() if "quote" in tags else word

    def _branch(self, node: Node, tags: set[str]) -> Term:
        children = list(self._children(node, tags))
        has_lost = any(self._is_inert(child) for child in node.children)
        if len(children) == 1 and (has_lost or "wrapper" in tags) and "import" not in tags:
            children[0].tags, children[0].outer = children[0].tags | tags - {"labelled", "call"}, node.byte_range
            return children[0]
        return Term(self._same_types.get(node.type, node.type), *node.byte_range, tags, children)

    def _children(self, node: Node, tags: set[str]) -> Iterator[Term]:
        position, previous = node.start_byte, None
        for index, child in enumerate(nodes := node.children):
            # A grammar may leave text between two nodes.
            if (gap := self._content[position : child.start_byte]).strip(b" \t\r\n\f\\") or (
                gap and "verbatim" in tags
            ):
                yield Term("gap", position, child.start_byte, set(), word=gap.decode(errors="surrogateescape"))
            position, own = child.end_byte, self._tags.get(child.id, ())
            is_hole = child.type == "," and previous is not None and previous.type in (",", "[")
            if child.type in _PUNCTUATION and not child.is_named and "word" not in own and not is_hole:
                self.leaves.append(child.byte_range)
            elif term := self._term(child):
                yield from _spliced(term) if "spliced" in own else [term]
            if "opener" in own:
                yield self._block(nodes[index + 1 :], (child.end_byte, node.end_byte - (nodes[-1].type == "}")), "open")
                return
            previous = child


def _spliced(term: Term) -> list[Term]:
    """The first child keeps the tags that speak of the whole."""
    for first in term.children[:1]:
        first.tags = first.tags | (term.tags & {"function"})
    return term.children
