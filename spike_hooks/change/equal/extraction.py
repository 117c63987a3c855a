"""Constants, locals and helpers of one expression are inlined or extracted, as in the patch."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from spike_hooks.change.equal.doubts import doubt, is_replaced, references, unseen_use
from spike_hooks.change.equal.inert import is_skipped
from spike_hooks.change.equal.inlining import Site, sites
from spike_hooks.change.equal.module import Definition, Module, Variable
from spike_hooks.change.equal.nodes import Node
from spike_hooks.change.equal.placement import as_in_patch, before
from spike_hooks.change.equal.rewrite import Replacement, Rewrite, Status, Text, without

_Label = tuple[tuple[str, ...], str]
_Step = Callable[[Rewrite, Module, Module, _Label], None]

_MOST_IN_A_FILE = 40  # it is parsed again after each
_SETTINGS = r"setting|conf"  # a framework reads the names of such a file


def _only_in(module: Module, other: Module) -> list[_Label]:
    theirs = other.by_label
    own = {
        label: module.sole_definition(it) for label, it in module.by_label.items() if label not in theirs and it.uses
    }
    return [label for label, definition in own.items() if definition and not definition.is_default_export]


def inline_and_extract(rewrite: Rewrite) -> None:
    for old, new in rewrite.pairs():
        # Of two locals in a row, only the second can be inlined at first, and only the first extracted.
        steps: list[tuple[_Step, _Label]] = [(_inline, label) for label in reversed(_only_in(old, new))]
        steps += [(_extract, label) for label in _only_in(new, old)]
        current, count = old, 0
        for step, label in steps:
            step(rewrite, current, new, label)
            latest = rewrite.base.module(old.path)
            count += latest is not current
            if not latest or count >= _MOST_IN_A_FILE:
                break
            current = latest


def _alike(module: Module, site: Site, owner: tuple[str, ...]) -> Iterator[Node]:
    """The expressions of the function `owner` that are what a site stands for."""
    value, key = _bare(site.value), site.key()
    return (
        it
        for it in module.by_owner.get(owner, ())
        if it.type == value.type and it.key() == key and not module.is_inert(it)
    )


def _bare(node: Node) -> Node:
    return _bare(node.named[0]) if node.type == "parenthesized_expression" and len(node.named) == 1 else node


def _place(node: Node) -> str:
    return _place(node.parent) if node.parent.type == "parenthesized_expression" else node.place


def _inline(rewrite: Rewrite, old: Module, new: Module, label: _Label) -> None:
    variable = old.by_label.get(label)
    found = sites(old, variable) if variable else []
    twins = [twin for site in found for twin in _alike(new, site, old.owner(site.node))]
    if not variable or not twins or doubt(old, variable.bindings[0]):
        return
    is_shared = variable.scope is old.root and any(references(old, variable.name))
    is_nested = any(a.node.holds(b.node) for a, b in pairwise(found))
    # Before Python 3.12, an f-string cannot hold its own kind of quote.
    is_quoted = any(
        old.around(site.node, ["interpolation"]) and re.search(rb"['\"\n\\]", site.text(old)) for site in found
    )
    if is_shared or is_nested or is_quoted or not (definition := old.sole_definition(variable)):
        return
    status: Status = ("equal", f"`{variable.name}` inlined")
    replacements = [Replacement(old.path, definition.statement.range, Text(b""), status)]
    for site in found:
        prefix = b"%s: " % site.node.source if site.node.type.startswith("shorthand") else b""
        replacements.append(Replacement(old.path, site.node.range, Text(prefix + site.text(old)), status))
    rewrite.explain(new, [twin.range for twin in twins], status)
    rewrite.apply(replacements)


def _extract(rewrite: Rewrite, old: Module, new: Module, label: _Label) -> None:
    variable = new.by_label[label]
    definition = new.sole_definition(variable)
    if not definition:
        return
    # What the patch does beside it, such as extract the next local too, is no obstacle yet.
    uses = [Site(use, definition.node, {}) for use in variable.uses]
    chosen = _counterparts(old, new, sites(new, variable) if definition.kind == "function" else uses)
    if not chosen or not _is_harmless(new, variable):
        return
    first = min(chosen, key=lambda node: node.start)
    scope = old.root if variable.scope is new.root else old.around(first, old.FUNCTIONS)
    if not scope or not old.is_free(variable.name, scope):
        return
    status: Status = ("equal", f"`{variable.name}` extracted")
    replacements = [_defining(rewrite, old, new, definition, first, status)]
    for node, site in chosen.items():
        is_shorthand = site.node.type.startswith("shorthand")
        replacements.append(
            Replacement(old.path, (node.parent if is_shorthand else node).range, Text(site.node.source), status)
        )
    # The proof: in the result, inlining it is safe and gives back what was there.
    result = rewrite.preview(old, replacements)
    extracted = result and result.by_label.get(label)
    keys = [node.key() for node in sorted(chosen, key=lambda node: node.start)]
    if result and extracted and [site.key() for site in sites(result, extracted)] == keys:
        rewrite.explain(new, [definition.statement.range, *(site.node.range for site in chosen.values())], status)
        rewrite.apply(replacements)


def _is_harmless(module: Module, variable: Variable) -> bool:
    """Whether nothing but its uses can find a new name."""
    name = variable.bindings[0]
    if variable.scope is not module.root:
        return not module.reflection(name)
    is_setting = not module.is_private(name) and re.search(_SETTINGS, module.path)
    return not (is_replaced(module, name.text) or is_setting or name.text.endswith("__") or unseen_use(module, name))


def _counterparts(old: Module, new: Module, found: list[Site]) -> dict[Node, Site]:
    """For each use in the patch, the expression of the base that it seems to stand for."""
    chosen: dict[Node, Site] = {}
    for site in found:
        is_shorthand = site.node.type.startswith("shorthand")
        options = [
            node
            for node in _alike(old, site, new.owner(site.node))
            if node not in chosen
            and (
                node.place == "pair.value" and node.parent.named[0].text == site.node.text
                if is_shorthand
                else _place(node) == _place(site.node)
            )
        ]
        if options:
            chosen[max(options, key=lambda node: _likeness(old.beside(node, 6), new.beside(site.node, 6)))] = site
    return chosen


def _likeness(first: tuple[list[Node], list[Node]], second: tuple[list[Node], list[Node]]) -> int:
    pairs = (*zip(first[0][::-1], second[0][::-1], strict=False), *zip(first[1], second[1], strict=False))
    return sum(one.text == other.text for one, other in pairs)


def _defining(
    rewrite: Rewrite, old: Module, new: Module, definition: Definition, first: Node, status: Status
) -> Replacement:
    # Its annotations may name what the base lacks.
    types = [(it.start, it.end) for it in new.inert if is_skipped(rewrite, new, it)]
    text = without(new, definition.statement, types)
    if definition.statement.parent is new.root:
        place = as_in_patch(old, new, definition.statement)
        place = place if old.around(first, old.FUNCTIONS) else min(place, ([*first.ancestors()][-1].start,) * 2)
        return Replacement(old.path, place, Text(b"\n%s\n" % text), status)
    return Replacement(old.path, *before(old.statement_of(first), text), status)
