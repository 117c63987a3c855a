"""Definitions take the order that the patch gives them, where none of them can tell."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from spike_hooks.change.equal.module import Module, Variable
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.rewrite import Replacement, Rewrite, Status

_REORDERED: Status = ("equal", "definitions are reordered, unchanged")
_MOST_SHUFFLED = 1000  # each pair of them is checked


class _Facts(NamedTuple):
    """Of a statement."""

    binds: set[Variable]
    loads: set[Variable]  # as it runs, and not later
    is_quiet: bool  # it does nothing, and gives the same whenever it runs
    reach: set[Variable] | None  # all that it may use if it is not quiet; None: anything


def reorder_methods(rewrite: Rewrite) -> None:
    for old, new in rewrite.pairs():
        before, after = (
            {
                module.owner(body): body
                for token in module.tokens
                if token.type == "class" and (body := token.parent.get("body"))
            }
            for module in (old, new)
        )
        top = (owner for owner in before.keys() & after.keys() if len(owner) == 1)
        rewrite.apply([it for owner in top for it in _reordered(rewrite, old, before[owner], new, after[owner])])


def reorder_definitions(rewrite: Rewrite) -> None:
    for old, new in rewrite.pairs():
        rewrite.apply([*_reordered(rewrite, old, old.root, new, new.root)])


def _names(module: Module, block: Node) -> dict[Node, Node]:
    """The name that each of a block's definitions binds."""
    names = (it for statement in block.named for it in module.at_load(statement) if it.field in ("name", "left"))
    return {found.statement: name for name in names if not name.children and (found := module.definition(name))}


def _labelled(module: Module, block: Node) -> dict[tuple[str, int], Node]:
    names, counts, found = _names(module, block), dict[str, int](), {}
    for statement in block.named:
        if not module.is_inert(statement):
            label = names[statement].text if statement in names else statement.key()
            counts[label] = counts.get(label, 0) + 1
            found[label, counts[label]] = statement
    return found


def _reordered(rewrite: Rewrite, old: Module, before: Node, new: Module, after: Node) -> Iterator[Replacement]:
    theirs = _labelled(new, after)
    twins = {statement: theirs[label] for label, statement in _labelled(old, before).items() if label in theirs}
    # A statement that the patch lacks stays behind the one before it.
    places, place = {}, -1
    for statement in before.named:
        place = places[statement] = twins[statement].start if statement in twins else place
    for window, order in _shuffled(before.named, sorted(before.named, key=places.__getitem__)):
        if _can_reorder(old, window, order):
            for slot, statement in zip(window, order, strict=True):
                yield Replacement(old.path, slot.range, rewrite.text(old, *statement.range), _REORDERED)
            rewrite.explain(new, [twins[statement].range for statement in window if statement in twins], _REORDERED)


def _shuffled(before: list[Node], after: list[Node]) -> Iterator[tuple[list[Node], list[Node]]]:
    """The shortest stretches that hold the same statements in another order."""
    start, pending = 0, set[Node]()
    for end, pair in enumerate(zip(before, after, strict=True), 1):
        for statement in pair:
            pending ^= {statement}
        if not pending:
            if end - start > 1:
                yield before[start:end], after[start:end]
            start = end


def _can_reorder(module: Module, window: list[Node], order: list[Node]) -> bool:
    if len(window) > _MOST_SHUFFLED or any(it.indent.strip() or it.type == "decorator" for it in window):
        return False
    names = _names(module, window[0].parent)
    some_name = next((names[statement] for statement in window if statement in names), None)
    if not some_name or module.lists_names(some_name):
        return False
    facts = {statement: _facts(module, statement, names.get(statement)) for statement in window}
    places = {statement: place for place, statement in enumerate(order)}
    swapped = ((first, second) for first, second in combinations(window, 2) if places[first] > places[second])
    return all(
        _can_pass(facts[first], facts[second]) or _can_pass(facts[second], facts[first]) for first, second in swapped
    )


def _facts(module: Module, statement: Node, name: Node | None) -> _Facts:
    tokens = [node for node in module.at_load(statement) if node in module.variable_of]
    scope = statement.parent if statement.parent is module.root else statement.parent.parent
    seen = [(token, it) for token in tokens if (it := module.variable_of[token]).scope in (scope, module.root)]
    binds = {it for token, it in seen if token in it.bindings}
    loads = {
        it for token, it in seen if token not in it.bindings and (module.evaluates_types or not module.is_inert(token))
    }
    definition = name and module.definition(name)
    is_field = scope is not module.root and not (definition and definition.kind == "function")
    reads_state = any(_may_change(module, variable) for variable in loads)
    is_quiet = module.is_inert(statement) or bool(definition and not is_field and module.is_quiet(statement))
    imports_own = any(module.target(it, module.tree).path for it in module.imports if it.statement is statement)
    if is_quiet and not reads_state:
        return _Facts(binds, loads, True, set())
    return _Facts(binds, loads, False, None if imports_own else module.reach(statement.walk()))


def _may_change(module: Module, variable: Variable) -> bool:
    found = module.defined(module.meaning(variable.occurrences[0]))
    if found:
        return found[1].kind == "value" and not found[0].is_constant(found[1].node)
    return not module.outside(variable.occurrences[0]) and variable.scope is module.root


def _can_pass(quiet: _Facts, other: _Facts) -> bool:
    if not quiet.is_quiet or other.reach is None or quiet.loads & other.binds:
        return False
    return not (quiet.binds & other.binds or quiet.binds & other.loads or quiet.binds & other.reach)
