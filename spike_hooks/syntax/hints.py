"""What the flags look for in source, whatever its language."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from spike_hooks.model import PathClass

HTTP_VERBS = "get|post|put|patch|delete|head|options|request|stream|send"
_DOWNLOADERS = ("curl", "wget")
_REPORTING = re.compile(
    r"log(s|f|ger|ging)?|warn(s|f|ings?)?|err(ors?|orf)?|exc(eption)?|f?print(f|ln)?|console|stderr|echo|traceback"
    r"|debug|critical|fatalf?|panic|throw|(re)?raise|reject|abort|exit|fail(ed|ures?)?|report|capture|notify|alert"
)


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
    literals: tuple[str, ...] = ()  # spelled as in a test's Unit


class HintReader(Protocol):
    """Each reader is a module with these functions. They raise SyntaxError for a file that they cannot parse."""

    def network_calls(self, file: SourceFile) -> Iterable[Hint]:
        """The key is the library."""

    def suppressions(self, file: SourceFile) -> Iterable[Hint]:
        """The comments that hide a dangling name from the gate. The key is the code that one covers."""

    def swallowed_errors(self, file: SourceFile) -> Iterable[Hint]:
        """The handlers of any error that neither raise nor report. The key is the code that one protects."""

    def equality_tests(self, file: SourceFile) -> Iterable[Hint]:
        """The places where values must equal `literals`, all at once: comparisons, cases and lookups."""

    def runner_checks(self, file: SourceFile) -> Iterable[Hint]:
        """The places that ask whether a test runner is running them."""


def reports_error(names: Iterable[str]) -> bool:
    """Whether a name in a handler has a word that passes the error on, as `logger` and `sendError` do."""
    return any(_REPORTING.fullmatch(word.lower()) for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", " ".join(names)))


def downloads(script: str) -> Iterator[Hint]:
    """The network calls of a shell script."""
    if any(program in script for program in _DOWNLOADERS):
        from spike_hooks.syntax.treesitter import parse, text, walk

        for node in walk(parse("bash", script.encode())):
            if node.type == "command_name" and text(node) in _DOWNLOADERS:
                yield Hint(node.start_point[0] + 1, text(node), text(node))
