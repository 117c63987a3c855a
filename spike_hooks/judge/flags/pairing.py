"""Finds what became of each old test: kept, moved, renamed, or folded into another."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from spike_hooks.syntax.tests import Unit

# Past this many comparisons, a test that nothing else explains counts as deleted.
_MOST_COMPARISONS = 100_000
_DEEPEST_HELPER = 3


class Located(NamedTuple):
    path: str  # for an old unit, where the file is now
    unit: Unit


class UnitIndex:
    """The units of the changed test files, before or after the patch."""

    def __init__(self, units: list[Located]) -> None:
        self.units = units
        self.helpers_by_name: dict[str, list[Located]] = {}
        for found in units:
            if not found.unit.is_test:
                self.helpers_by_name.setdefault(found.unit.name, []).append(found)

    def helpers(self, path: str, names: Iterable[str]) -> list[Unit]:
        """The helpers with these names, and those that they use. One in the same file comes first."""
        found: dict[str, Unit] = {}
        for _ in range(_DEEPEST_HELPER):
            known = [name for name in names if name in self.helpers_by_name and name not in found]
            found |= {name: max(self.helpers_by_name[name], key=lambda it: it.path == path).unit for name in known}
            names = {name for helper in known for name in (*found[helper].names, *found[helper].calls)}
        return list(found.values())

    def flattened(self, test: Located) -> Unit:
        """A test with the literals and names of its helpers."""
        parts = [test.unit, *self.helpers(test.path, [*test.unit.names, *test.unit.calls])]
        literals = sum((part.literals for part in parts), Counter[str]())
        return test.unit._replace(literals=literals, names=frozenset().union(*(part.names for part in parts)))


class Pairing(NamedTuple):
    pairs: list[tuple[Located, Located]]
    gone: list[Located]
    fresh: list[Located]


def pair_units(old: UnitIndex, new: UnitIndex) -> Pairing:
    pairing = Pairing([], old.units, new.units)
    for key in _KEYS:
        pairing = _pair_by(key, pairing)
    gone = [found for found in pairing.gone if found.unit.is_test]
    successors = _successors(pairing, old, new) if gone else []
    pairs, unexplained = pairing.pairs, []
    for count, test in enumerate(gone):
        candidates = successors if count * len(successors) < _MOST_COMPARISONS else []
        scores = ((_likeness(test.unit, flat), at) for at, (_, flat) in enumerate(candidates))
        score, successor = max(scores, default=(0, 0))
        if score:
            pairs.append((test, successors[successor][0]))
        elif not _is_split(test.unit, [flat for _, flat in candidates]):
            unexplained.append(test)
    return Pairing(pairs, unexplained, pairing.fresh)


def _content(unit: Unit) -> Hashable:
    return frozenset(unit.literals.items()), unit.names, unit.checks


# From the surest sign that two units are the same one to the least sure.
_KEYS: tuple[Callable[[Located], Hashable], ...] = (
    lambda found: (found.path, found.unit.title, _content(found.unit)),
    lambda found: (found.path, found.unit.title),
    lambda found: (found.unit.name, _content(found.unit)),
    lambda found: _content(found.unit) if found.unit.names else found.unit.title,
    lambda found: found.unit.title,
    lambda found: (found.path, found.unit.name),
)


def _pair_by(key: Callable[[Located], Hashable], pairing: Pairing) -> Pairing:
    waiting: dict[Hashable, list[Located]] = {}
    for found in reversed(pairing.fresh):
        waiting.setdefault((found.unit.is_test, key(found)), []).append(found)
    pairs, gone = list(pairing.pairs), []
    for found in pairing.gone:
        if matches := waiting.get((found.unit.is_test, key(found))):
            pairs.append((found, matches.pop()))
        else:
            gone.append(found)
    return Pairing(pairs, gone, [found for matches in waiting.values() for found in matches])


def _successors(pairing: Pairing, old: UnitIndex, new: UnitIndex) -> list[tuple[Located, Unit]]:
    """The tests that could have taken in an old one, each with what is new in it."""
    successors = [(found, new.flattened(found)) for found in pairing.fresh if found.unit.is_test]
    for before, after in pairing.pairs:
        if after.unit.is_test and (before.unit != after.unit):
            flat = new.flattened(after)
            gained = flat.literals - old.flattened(before).literals
            if gained:
                # A test that took in a row shares its other literals with the newcomer.
                has_new_row = len(flat.rows) > len(before.unit.rows)
                successors.append((after, flat if has_new_row else flat._replace(literals=gained)))
    return successors


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", name)} - {"test"}


def _likeness(old: Unit, new: Unit) -> float:
    """Above zero if `new` can be `old` under another name. Tests of one function differ mostly in their literals."""
    literals = (old.literals & new.literals).total() / old.literals.total() if old.literals else 1
    names = len(old.names & new.names) / len(old.names) if old.names else 0
    is_certain = old.name == new.name or (len(old.literals) > 2 and old.literals == new.literals)
    if names < 0.4 and not is_certain:
        return 0
    old_words, new_words = _words(old.name), _words(new.name)
    title = len(old_words & new_words) / (len(old_words | new_words) or 1)
    is_alike = (literals >= 0.75 and (old.literals.total() > 1 or names >= 0.8)) or (title >= 0.6 and literals >= 0.5)
    has_same_inputs = bool(_inputs(old)) and _inputs(old) == _inputs(new)
    return literals + names + title if is_certain or is_alike or has_same_inputs else 0


def _inputs(unit: Unit) -> set[str]:
    """The calls whose results a test pins, if their arguments are written out."""
    subjects = (re.split(r" == |\)\.to", check.text)[0] for check in unit.checks if check.strength == "exact")
    return {subject for subject in subjects if re.search(r"""[\w\]]\(-?[\d"'\[]""", subject)}


def _is_split(old: Unit, fresh: list[Unit]) -> bool:
    """Whether each of a test's assertions, and each of its values, now stands in some new test."""
    checks = set(old.checks)
    parts = [unit for unit in fresh if not checks.isdisjoint(unit.checks)]
    has_checks = bool(parts) and checks <= {check for unit in parts for check in unit.checks}
    return has_checks and old.literals <= sum((unit.literals for unit in parts), Counter[str]())
