"""The flags that are raised when source has more of something than it had.

Hints are compared across the whole patch, so code that moves or is reworded stays quiet.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches

from spike_hooks.judge.flags.edits import SHELL_SCRIPTS, EditedFile, Edits, flags_by_path
from spike_hooks.model import Flag, FlagKind, PathClass
from spike_hooks.syntax.hints import Hint, HintReader, SourceFile, downloads
from spike_hooks.syntax.languages import language_of
from spike_hooks.syntax.source import LARGEST_PARSED

_MOST_COMPARED = 200
_LONGEST_KEY = 200

_Finder = Callable[[SourceFile], Iterable[Hint]]


def added_network_calls(edits: Edits) -> list[Flag]:
    def find(file: SourceFile) -> Iterable[Hint]:
        is_shell = file.path.endswith(SHELL_SCRIPTS)
        return downloads(file.text) if is_shell else _ask(lambda reader: reader.network_calls)(file)

    balance: Counter[str] = Counter()
    suspects = []
    for edit, old, new in _hints(edits, find, ("source",)):
        growth = Counter(call.key for call in new)
        growth.subtract(call.key for call in old)
        balance.update(growth)
        old_lines = {line.strip() for line in edit.old.text.split("\n")} if new else set()
        lines = edit.new.text.split("\n")
        grown = [call for call in new if growth[call.key] > 0]
        fresh = [call for call in grown if "".join(lines[call.line - 1 : call.line]).strip() not in old_lines]
        suspects += [(edit.new.path, call) for call in fresh or grown]
    return hint_flags("network-call", [(path, call) for path, call in suspects if balance[call.key] > 0])


def added_suppressions(edits: Edits) -> list[Flag]:
    found = added_hints(edits, lambda reader: reader.suppressions, ("source", "test"))
    return hint_flags("suppression-added", found)


def swallowed_errors(edits: Edits) -> list[Flag]:
    # An old handler stays the same one, however much the code that it protects has changed.
    return hint_flags("error-swallowed", added_hints(edits, lambda reader: reader.swallowed_errors, likeness=0))


def added_hints(
    edits: Edits,
    method: Callable[[HintReader], _Finder],
    classes: tuple[PathClass, ...] = ("source",),
    likeness: float = 0.7,
) -> list[tuple[str, Hint]]:
    """With its path, each hint that no old one accounts for, be that moved or edited within `likeness`."""
    removed: Counter[str] = Counter()
    added = []
    for edit, old, new in _hints(edits, _ask(method), classes):
        unmatched = Counter(map(_key, old))
        added += [(edit.new.path, hint) for hint in new if not _take(unmatched, _key(hint), 1)]
        removed += unmatched
    return [(path, hint) for path, hint in added if not _take(removed, _key(hint), likeness)]


def hint_flags(kind: FlagKind, found: Iterable[tuple[str, Hint]]) -> list[Flag]:
    """The widest hint of a line stands for the others."""
    widest = {(path, hint.line): hint for path, hint in sorted(found, key=lambda it: len(it[1].label))}
    return flags_by_path(kind, [(path, f"line {line}: {hint.label}") for (path, line), hint in sorted(widest.items())])


def _ask(method: Callable[[HintReader], _Finder]) -> _Finder:
    return lambda file: method(language.hints)(file) if (language := language_of(file.path)) else ()


def _hints(
    edits: Edits, find: _Finder, classes: tuple[PathClass, ...]
) -> Iterator[tuple[EditedFile, list[Hint], list[Hint]]]:
    """The hints before and after, for each file whose two versions can both be parsed."""
    for edit in edits.files:
        if max(len(edit.old.text), len(edit.new.text)) <= LARGEST_PARSED:
            try:
                old, new = (sorted(find(it)) if it.text and it.path_class in classes else [] for it in edit[:2])
            except (SyntaxError, RecursionError, ValueError):  # or too deep, or a number too long to print
                continue
            yield edit, old, new


def _take(keys: Counter[str], key: str, likeness: float) -> bool:
    matches = [key] if keys[key] else []
    if not matches and likeness < 1:
        matches = get_close_matches(key, list(+keys)[:_MOST_COMPARED], 1, likeness)
    keys.subtract(matches)
    return bool(matches)


def _key(hint: Hint) -> str:
    return "".join(hint.key.split())[:_LONGEST_KEY]
