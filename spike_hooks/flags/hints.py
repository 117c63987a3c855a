"""The flags that are raised when source has more of something than it had.

Hints are compared across the whole patch, so code that moves or is reworded stays quiet.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from difflib import get_close_matches

from spike_hooks.flags.edits import SHELL_SCRIPTS, ChangedFile, Edits, flags_by_path
from spike_hooks.languages.roles.hints import Hint, HintReader, SourceFile, downloads
from spike_hooks.languages.roles.syntax import LARGEST_PARSED
from spike_hooks.languages.table import language_of
from spike_hooks.model import Flag, PathClass

_MOST_COMPARED = 200
_LONGEST_KEY = 200

_Finder = Callable[[SourceFile], Iterable[Hint]]


def added_network_calls(edits: Edits) -> list[Flag]:
    def find(file: SourceFile) -> Iterable[Hint]:
        is_shell = file.path.endswith(SHELL_SCRIPTS)
        return downloads(file.text) if is_shell else _ask(lambda reader: reader.network_calls)(file)

    balance: Counter[str] = Counter()
    suspects = []
    for edit, old, new in _hints(edits, find, ["source"]):
        growth = Counter(call.key for call in new)
        growth.subtract(call.key for call in old)
        balance.update(growth)
        old_lines = {line.strip() for line in edit.old.text.split("\n")} if new else set()
        lines = edit.new.text.split("\n")
        grown = [call for call in new if growth[call.key] > 0]
        fresh = [call for call in grown if "".join(lines[call.line - 1 : call.line]).strip() not in old_lines]
        suspects += [(edit.new.path, call) for call in fresh or grown]
    return flags_by_path("network-call", [(path, _place(call)) for path, call in suspects if balance[call.key] > 0])


def added_suppressions(edits: Edits) -> list[Flag]:
    return flags_by_path("suppression-added", _added(edits, _ask(lambda it: it.suppressions), ["source", "test"]))


def _ask(method: Callable[[HintReader], _Finder]) -> _Finder:
    return lambda file: method(language.hints)(file) if (language := language_of(file.path)) else ()


def _hints(
    edits: Edits, find: _Finder, classes: Collection[PathClass]
) -> Iterator[tuple[ChangedFile, list[Hint], list[Hint]]]:
    """The hints before and after, for each file whose two versions can both be parsed."""
    for edit in edits.files:
        if max(len(edit.old.text), len(edit.new.text)) <= LARGEST_PARSED:
            try:
                old, new = (sorted(find(it)) if it.text and it.path_class in classes else [] for it in edit[:2])
            except (SyntaxError, RecursionError):
                continue
            yield edit, old, new


def _added(edits: Edits, find: _Finder, classes: Collection[PathClass]) -> list[tuple[str, str]]:
    """The path and place of each hint that no old one accounts for, be that moved or lightly edited."""
    removed: Counter[str] = Counter()
    added = []
    for edit, old, new in _hints(edits, find, classes):
        unmatched = Counter(map(_key, old))
        added += [(edit.new.path, hint) for hint in new if not _take(unmatched, _key(hint), 0)]
        removed += unmatched
    return [(path, _place(hint)) for path, hint in added if not _take(removed, _key(hint), _MOST_COMPARED)]


def _take(keys: Counter[str], key: str, most_compared: int) -> bool:
    matches = [key] if keys[key] else most_compared and get_close_matches(key, list(+keys)[:most_compared], 1, 0.7)
    keys.subtract(matches or ())
    return bool(matches)


def _key(hint: Hint) -> str:
    return "".join(hint.key.split())[:_LONGEST_KEY]


def _place(hint: Hint) -> str:
    return f"line {hint.line}: {hint.label}"
