"""The hunks that have to be reverted together, because one alone would only break a name or the syntax."""

import re
from collections.abc import Iterable

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from spike_hooks.guard.proof import only_fails_to_load
from spike_hooks.guard.runners import missing_name
from spike_hooks.guard.split import SplitPatch
from spike_hooks.guard.suite import SuiteRun
from spike_hooks.languages.python.syntax import parse as parse_python
from spike_hooks.languages.roles.additions import Additions
from spike_hooks.languages.roles.runner import Error, Failure
from spike_hooks.reading.pieces import Piece, Pieces, by_file

Group = frozenset[Piece]

_SYNTAX_ERROR = r"(?i)syntax ?error|IndentationError|unexpected (token|end)|parse (error|failure)|expected .*, found"
_LOST_LOCAL = r"(?:local|free) variable '(\w+)'|missing \d+ required .*argument.*'(\w+)'"


class _AnyName(Additions):
    """Counts every name that a group touches as new, whoever asks for it."""

    def __init__(self, split: SplitPatch, words: set[str]) -> None:
        super().__init__(split.patch.repo, split.patch.tree, split.source, lambda _path: "test")
        self._touched = words

    def has_name(self, name: str) -> bool:
        return name in self._touched


class Partners:
    def __init__(self, split: SplitPatch, pieces: Pieces) -> None:
        self._split = split
        self._pieces = pieces

    def by_reading(self, group: Group) -> Group:
        """`group`, grown until its Python files parse and define the names that they use."""
        while more := {piece for hunks in by_file(group).values() for piece in self._needed_in_file(hunks, group)}:
            group |= more
        return group

    def by_failures(self, group: Group, patched: SuiteRun, run: SuiteRun) -> Group:
        """`group`, with the hunks that use the names which `run` could not find."""
        words = {word for piece in group for word in piece.changed_words}
        errors = {error for failure in run.failures.values() for error in failure.errors}
        any_name = _AnyName(self._split, words)
        for error in sorted(errors):
            lost = [missing_name(Failure((error,)), any_name) or "", *sum(re.findall(_LOST_LOCAL, error.text), ())]
            names = {re.findall(r"[\w$]+", name.removesuffix(".py"))[-1] for name in lost if name}
            if more := self._using(names, group, error.path):
                return group | more
        if only_fails_to_load(patched, run):
            return group | self._for_load_errors(group, words, errors)
        return group

    def _for_load_errors(self, group: Group, words: set[str], errors: Iterable[Error]) -> set[Piece]:
        text = "\n".join(error.text for error in errors)
        if re.search(_SYNTAX_ERROR, text):
            return self._nearest(group, group)
        return self._using(words.intersection(re.findall(r"[\w$]+", text)), group, min(group).path)

    def _needed_in_file(self, hunks: list[Piece], group: Group) -> set[Piece]:
        path = hunks[0].path
        already = _undefined_names(self._pieces.content(path)) if path.endswith(".py") else None
        if already is None:
            return set()
        undefined = _undefined_names(self._pieces.content_without(hunks))
        if undefined is None:
            return self._nearest(hunks, group)
        return {piece for piece in self._using(undefined - already, group, path) if piece.path == path}

    def _using(self, names: set[str], group: Group, path: str) -> set[Piece]:
        """The other hunks that bring or drop one of `names`; only those in `path`, if it has any."""
        found = {piece for piece in self._pieces.all if piece not in group and names & piece.changed_words}
        return {piece for piece in found if piece.path == path} or found

    def _nearest(self, hunks: Iterable[Piece], group: Group) -> set[Piece]:
        others = [piece for piece in self._pieces.all if piece not in group]
        gaps = [(abs(other.line - hunk.line), other) for hunk in hunks for other in others if other.path == hunk.path]
        return {min(gaps)[1]} if gaps else set()


def _undefined_names(content: bytes) -> set[str] | None:
    """None if the file does not parse."""
    module = parse_python(content)
    if module is None:
        return None
    try:
        messages = Checker(module).messages
    except RecursionError:
        return set()
    return {message.message_args[0] for message in messages if isinstance(message, UndefinedName)}
