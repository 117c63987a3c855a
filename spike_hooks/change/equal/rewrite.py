"""The base while steps rewrite it, and what each step has to say."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from spike_hooks.change.equal.module import Module
from spike_hooks.change.equal.nodes import Node, Range
from spike_hooks.change.equal.tree import Tree

Place = tuple[str, int]
Subject = tuple[str, tuple[str, ...]]  # a kind of inert text, and the titles of its owner
Status = tuple[Literal["inert", "equal"], str]


class Text(NamedTuple):
    content: bytes
    origins: Sequence[Place | None] = ()  # of its lines, if it comes from the base


class Replacement(NamedTuple):
    path: str
    range: Range
    text: Text
    status: Status


class Impossible(Exception):
    """The base would not run after this step. The text, if any, says what a reader must know."""


class Rewrite:
    def __init__(self, base: Tree, patch: Tree, pairs: dict[str, str]) -> None:
        self.base = base
        self.patch = patch
        self.new_path = pairs  # of each changed file, by its path in the base
        self.listed: list[tuple[str, int, str]] = []
        self.added: dict[Place, Status] = {}
        self.removed: dict[Place, Status] = {}
        self.hidden: defaultdict[Module, list[Range]] = defaultdict(list)  # what is left out of the comparison
        self.read: set[tuple[str, Subject]] = set()  # what only looks inert, with its path
        self._origins: dict[str, list[Place | None]] = {}

    def counterpart(self, path: str) -> Module | None:
        """The patch's version of a file of the base, if the patch changes it."""
        return self.patch.module(self.new_path[path]) if path in self.new_path else None

    def files(self) -> Iterator[tuple[Module | None, Module | None]]:
        """Both versions of each changed file that we can read. A file that is new or deleted has None for one."""
        for old_path, new_path in self.new_path.items():
            old, new = self.base.module(old_path), self.patch.module(new_path)
            if (old or old_path not in self.base) and (new or new_path not in self.patch):
                yield old, new

    def pairs(self) -> Iterator[tuple[Module, Module]]:
        return ((old, new) for old, new in self.files() if old and new)

    def origin(self, path: str, line: int) -> Place | None:
        if path not in self._origins:
            return (path, line) if path in self.base else None
        return self._origins[path][line - 1] if 0 < line <= len(self._origins[path]) else None

    def text(self, module: Module, start: int, end: int) -> Text:
        """A piece of the base."""
        lines = range(module.line(start), module.line(end) + 1)
        return Text(module.content[start:end], [self.origin(module.path, line) for line in lines])

    def explain(self, module: Module, ranges: Iterable[Range], status: Status) -> None:
        """Say why these lines, of either side, need no reader."""
        for line in (line for start, end in ranges for line in module.lines(start, end)):
            if module.tree is self.patch:
                self.added[module.path, line] = status
            elif origin := self.origin(module.path, line):
                self.removed[origin] = status

    def hide(self, module: Module, ranges: Sequence[Range], status: Status) -> None:
        self.hidden[module] += ranges
        self.explain(module, ranges, status)

    def must_read(self, module: Module, node: Node, detail: str) -> None:
        """List a line of the patch."""
        self.listed.append((module.path, module.line(node.start), detail))

    def module_or_empty(self, path: str) -> Module | None:
        """A file that the base lacks starts with no more than the patch's `__future__` imports."""
        if path in self.base:
            return self.base.module(path)
        patched = self.counterpart(path)
        futures = {it.statement.source for it in patched.imports if it.source == "__future__"} if patched else ()
        return self.base.read(path, b"\n".join(sorted(futures)))

    def apply(self, replacements: Iterable[Replacement]) -> None:
        """Insertions at one place keep their order."""
        by_path = defaultdict(list)
        for replacement in replacements:
            by_path[replacement.path].append(replacement)
        for path, own in by_path.items():
            if module := self.module_or_empty(path):
                for _, (start, end), _, status in own:
                    self.explain(module, [(start, end)] if start < end else [], status)
                self.write(path, self._pieces(module, own))

    def move(self, path: str, new_path: str) -> None:
        if module := self.base.module(path):
            self.write(new_path, [self.text(module, 0, len(module.content))])
            self.base.delete(path, new_path)
            self.new_path[new_path] = self.new_path.pop(path)

    def preview(self, module: Module, replacements: Iterable[Replacement]) -> Module | None:
        return self.base.read(module.path, b"".join(piece.content for piece in self._pieces(module, replacements)))

    def _pieces(self, module: Module, replacements: Iterable[Replacement]) -> list[Text]:
        pieces, position = [], 0
        for _, (start, end), text, _ in sorted(replacements, key=lambda replacement: replacement.range):
            replaced = self.text(module, start, end).origins if start < end else [None]
            pieces += [self.text(module, position, start), Text(text.content, text.origins or replaced)]
            position = max(position, end)
        return [*pieces, self.text(module, position, len(module.content))]

    def write(self, path: str, pieces: Sequence[Text]) -> None:
        origins: list[Place | None] = [None]
        for content, sources in pieces:
            for index, line in enumerate(re.findall(rb"[^\n]*\n|[^\n]+", content)):
                if origins[-1] is None and line.strip(b" \t"):
                    origins[-1] = sources[min(index, len(sources) - 1)]
                origins += [None] * line.endswith(b"\n")
        self._origins[path] = origins
        self.base.write(path, b"".join(piece.content for piece in pieces))


def without(module: Module, node: Node, ranges: Iterable[Range]) -> bytes:
    """A node's text, less some ranges."""
    pieces, position = [], node.start
    for start, end in sorted(it for it in ranges if node.start <= it[0] < node.end):
        pieces.append(module.content[position:start])
        position = max(position, end)
    return b"".join((*pieces, module.content[position : node.end]))
