"""Which name became which. A wrong guess costs nothing but precision, since each step checks itself."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from spike_hooks.change.equal.module import Module
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.rewrite import Rewrite

_MOST_COMPARISONS = 40_000
_LEAST_LIKENESS = 0.4


class Candidate(NamedTuple):
    module: Module
    name: Node  # where it is bound
    occurrences: Sequence[Node]


def gone_and_come(rewrite: Rewrite) -> list[tuple[list[Candidate], list[Candidate]]]:
    """For each changed file, the top-level names that only the base defines, and those that only the patch does."""
    found = []
    for old, new in rewrite.files():
        before, after = _defined(old), _defined(new)
        found.append(
            (
                [it for name, it in before.items() if name not in after],
                [it for name, it in after.items() if name not in before],
            )
        )
    return found


def _defined(module: Module | None) -> dict[str, Candidate]:
    if module is None:
        return {}
    own = (
        it for it in module.top.values() if it.bindings and not any(name in module.import_of for name in it.bindings)
    )
    return {
        it.name: Candidate(module, it.bindings[-1], it.occurrences)
        for it in own
        if not module.is_inert(it.bindings[-1])
    }


def matches(
    gone: Sequence[Candidate], come: Sequence[Candidate], least: float = _LEAST_LIKENESS
) -> list[tuple[Candidate, Candidate]]:
    """Each that went with the one that came in the most alike surroundings."""
    if not gone or not come or len(gone) * len(come) > _MOST_COMPARISONS:
        return []
    names = {candidate.name.text for candidate in (*gone, *come)}
    before, after = ([_surroundings(candidate, names) for candidate in side] for side in (gone, come))
    scores = [
        (likeness + (old.name.text == new.name.text) / 100, -abs(i - j), i, j)
        for i, old in enumerate(gone)
        for j, new in enumerate(come)
        if old.name.place == new.name.place or old.name.field != "name"
        if (likeness := 2 * (before[i] & after[j]).total() / (before[i].total() + after[j].total())) >= least
    ]
    found: dict[int, int] = {}
    taken = set()
    for _, _, i, j in sorted(scores, reverse=True):
        if i not in found and j not in taken:
            found[i] = j
            taken.add(j)
    return [(gone[i], come[j]) for i, j in found.items()]


def _surroundings(candidate: Candidate, blurred: Collection[str]) -> Counter[tuple[str, ...]]:
    module = candidate.module

    def is_local(token: Node) -> bool:
        return candidate.name.field == "name" and token in module.variable_of and token.text not in module.top

    def words(tokens: Iterable[Node]) -> tuple[str, ...]:
        return tuple(
            "" if token.text in blurred or is_local(token) else token.text.replace("'", '"') for token in tokens
        )

    found: Counter[tuple[str, ...]] = Counter()
    for token in candidate.occurrences:
        before, after = module.beside(token, 4)
        found.update(
            [("<", *words(before[-1:])), ("<", *words(before)), (">", *words(after[:1])), (">", *words(after))]
        )
    if definition := module.definition(candidate.name):
        inside = words(node for node in definition.node.walk(module.is_inert) if not node.children)
        found.update(pairwise(inside))
    return found
