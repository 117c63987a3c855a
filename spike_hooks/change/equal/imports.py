"""Imports take the patch's order, grouping and spelling, where that cannot matter."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from spike_hooks.change.equal.module import Import, Meaning, Module
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.rewrite import Replacement, Rewrite, Status, Text, without

_REORDERED: Status = ("inert", "imports that do nothing as they load are reordered or respelled")


def identity(module: Module, item: Import, base: Module) -> tuple[str, Meaning]:
    """The name that it binds, and what it would bind it to in the base."""
    return (item.bound or item.node).text, base.followed(module.target(item, base.tree))


def spelled(module: Module, items: Sequence[Import]) -> bytes:
    """The statement that holds these imports, without its others."""
    others = [item for item in module.imports if item.statement is items[0].statement and item not in items]
    return without(module, items[0].statement, module.without_imports(others))


def _runs(module: Module) -> Iterator[list[Import]]:
    """The imports at the top level that no other code separates."""
    by_statement = {statement: [*items] for statement, items in groupby(module.imports, lambda item: item.statement)}
    statements = (it for it in module.root.named if not module.is_inert(it) and it.type != "future_import_statement")
    for is_import, run in groupby(statements, lambda statement: statement in by_statement and not statement.indent):
        if is_import:
            yield [item for statement in run for item in by_statement[statement]]


def arrange_imports(rewrite: Rewrite) -> None:
    for old, new in rewrite.pairs():
        if _layout(old.imports) == _layout(new.imports):
            continue
        new_runs = [{identity(new, item, old): item for item in run} for run in _runs(new)]
        replacements: list[Replacement] = []
        for run in _runs(old):
            keys = [identity(old, item, old) for item in run]
            counterpart = max(new_runs, key=lambda other: len(other.keys() & keys), default={})
            common = {item: counterpart[key] for item, key in zip(run, keys, strict=True) if key in counterpart}
            common = {item: other for item, other in common.items() if _loads_the_same(old, item, new, other)}
            if len({*keys}) == len(keys) and _layout(common) != _layout(sorted(common.values(), key=_position)):
                replacements += _arranged(rewrite, old, new, run, common)
        rewrite.apply(replacements)


def _position(item: Import) -> int:
    return item.node.start


def _layout(items: Sequence[Import] | dict[Import, Import]) -> list[tuple[str, list[str]]]:
    groups = [[*group] for _, group in groupby(items, lambda item: item.statement)]
    return [(group[0].source, [item.node.text for item in group]) for group in groups]


def _loads_the_same(old: Module, item: Import, new: Module, other: Import) -> bool:
    before, after = old.target(item, old.tree), new.target(other, old.tree)
    return before == after or not (old.import_acts(item) or new.import_acts(other))


def _arranged(
    rewrite: Rewrite, old: Module, new: Module, run: list[Import], common: dict[Import, Import]
) -> Iterator[Replacement]:
    # An import that the patch drops stays behind the statement before it.
    places, end = {}, -1
    for item in run:
        end = common[item].statement.end if item in common else end
        places[item] = _position(common[item]) if item in common else end
    order = sorted(run, key=places.__getitem__)
    if obstacle := _obstacle(old, run, order):
        if obstacle in common:
            rewrite.must_read(new, common[obstacle].node, "imports are reordered, and this one may depend on the order")
        return
    lines = []
    for _, group in groupby(order, lambda item: (common.get(item) or item).statement):
        items = [*group]
        text = spelled(new, [common[item] for item in items]) if items[0] in common else spelled(old, items)
        lines.append(Text(text + b"\n", [rewrite.origin(old.path, old.line(items[0].node.start))]))
    statements: list[Node] = [*dict.fromkeys(item.statement for item in run)]
    yield from (Replacement(old.path, (statements[0].start, statements[0].start), it, _REORDERED) for it in lines)
    yield from (Replacement(old.path, statement.range, Text(b""), _REORDERED) for statement in statements)
    rewrite.explain(new, [item.statement.range for item in common.values()], _REORDERED)


def _obstacle(module: Module, before: list[Import], after: list[Import]) -> Import | None:
    """One that another may not pass."""
    # Nothing can change what `import os` gives. But `from time import sleep` may come before or after a patch of it.
    before, after = ([it for it in side if not _is_fixed(module, it)] for side in (before, after))
    places = {item: place for place, item in enumerate(after)}
    furthest = -1
    for place, item in enumerate(before):
        has_crossed = places[item] != place or furthest > place
        furthest = max(furthest, places[item])
        if has_crossed and (_clashes(module, item) or module.import_acts(item)):
            passed = [
                other for other in before if (other.node.start < item.node.start) != (places[other] < places[item])
            ]
            if _clashes(module, item) or any(module.loaded_by(other) != module.loaded_by(item) for other in passed):
                return item
    return None


def _is_fixed(module: Module, item: Import) -> bool:
    is_standard = module.is_standard(module.target(item, module.tree)) and not module.import_acts(item)
    return is_standard and not item.name and not _clashes(module, item)


def _clashes(module: Module, item: Import) -> bool:
    """Whether another import may bind the same name to something else."""
    bindings = module.variable_of[item.bound].bindings if item.bound else []
    meanings = {module.bound_by(module.import_of[name]) for name in bindings if name in module.import_of}
    return len(meanings) > 1 or (item.node.type == "wildcard_import")
