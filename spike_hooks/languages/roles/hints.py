"""What the flags look for in source, whatever its language."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from spike_hooks.model import PathClass

HTTP_VERBS = "get|post|put|patch|delete|head|options|request|stream|send"
_DOWNLOADERS = ("curl", "wget")


class SourceFile(NamedTuple):
    """One version of a changed file. One that is absent, binary or in no language that we read has no text."""

    path: str
    text: str
    path_class: PathClass
    is_added: bool = False


class Hint(NamedTuple):
    line: int
    label: str
    key: str  # what stays the same when the code moves or is reworded


class HintReader(Protocol):
    """Each reader is a module with these functions. They raise SyntaxError for a file that they cannot parse."""

    def network_calls(self, file: SourceFile) -> Iterable[Hint]:
        """The key is the library."""

    def suppressions(self, file: SourceFile) -> Iterable[Hint]:
        """The comments that hide a dangling name from the gate. The key is the code that one covers."""


def downloads(script: str) -> Iterator[Hint]:
    """The network calls of a shell script."""
    if any(program in script for program in _DOWNLOADERS):
        from spike_hooks.languages.treesitter import parse, text, walk

        for node in walk(parse("bash", script.encode())):
            if node.type == "command_name" and text(node) in _DOWNLOADERS:
                yield Hint(node.start_point[0] + 1, text(node), text(node))
