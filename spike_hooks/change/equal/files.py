"""A source file that git sees as renamed goes to its new path, and the imports of it follow."""

from collections.abc import Iterator, Mapping

from spike_hooks.change.equal.doubts import loader_of
from spike_hooks.change.equal.imports import spelled
from spike_hooks.change.equal.module import Import, Meaning, Module
from spike_hooks.change.equal.placement import before
from spike_hooks.change.equal.rewrite import Impossible, Replacement, Rewrite, Status, Text

_FOLLOWS: Status = ("equal", "follows a file that is moved")


def move_files(rewrite: Rewrite) -> None:
    sources = ((old, new) for old, new in rewrite.pairs() if rewrite.base.class_of(old.path) == "source")
    moved = {old.path: new for old, new in sources if old.path != new.path and new.tree.class_of(new.path) == "source"}
    olds = [old for old in map(rewrite.base.module, moved) if old]
    users = {*olds, *rewrite.base.modules_using(*(old.stem for old in olds))}
    try:
        replacements = [it for module in users for it in _follow(rewrite, module, moved)]
    except Impossible:
        return
    for old in olds:
        if why := _doubt(old, moved[old.path]):
            rewrite.must_read(moved[old.path], moved[old.path].root, f"moved from {old.path}, and {why}")
    rewrite.apply(replacements)
    for path, new in moved.items():
        rewrite.move(path, new.path)


def _follow(rewrite: Rewrite, module: Module, moved: Mapping[str, Module]) -> Iterator[Replacement]:
    def later(meaning: Meaning) -> Meaning:
        return meaning._replace(path=moved[meaning.path].path) if meaning.path in moved else meaning

    targets = {item: module.target(item, module.tree) for item in module.imports}
    affected = [it for it in targets if targets[it].path in moved or (module.path in moved and it.source[:1] == ".")]
    patched = rewrite.counterpart(module.path)
    twins = {(patched.target(it, patched.tree), _bound(it)): it for it in patched.imports} if patched else {}
    dropped = []
    for item in affected:
        target, name = targets[item], _bound(item)
        stem = moved[target.path].stem if target.path in moved else name
        twin = twins.get((later(target), name)) or (None if target.name else twins.get((later(target), stem)))
        if not patched or not twin:
            raise Impossible
        if spelled(patched, [twin]) == spelled(module, [item]):
            continue
        dropped.append(item)
        yield Replacement(module.path, *before(item.statement, spelled(patched, [twin])), _FOLLOWS)
        rewrite.explain(patched, [twin.statement.range], _FOLLOWS)
        yield from _uses(rewrite, module, item, patched, twin)
    for place in module.without_imports(dropped):
        yield Replacement(module.path, place, Text(b""), _FOLLOWS)


def _bound(item: Import) -> str:
    return item.bound.text if item.bound else ""


def _uses(rewrite: Rewrite, module: Module, item: Import, patched: Module, twin: Import) -> Iterator[Replacement]:
    """Those of a module that is imported as a whole, and without an alias."""
    old, new = (
        it.node.text if it.bound and it.node.text.startswith(_bound(it) + ".") else _bound(it) for it in (item, twin)
    )
    if old == new or not item.bound:
        return
    if _bound(item) != _bound(twin) and not module.is_free(_bound(twin), module.root):
        raise Impossible
    for use in module.variable_of[item.bound].uses:
        if node := next((outer for outer in use.ancestors() if outer.text == old), None):
            yield Replacement(module.path, node.range, Text(new.encode()), _FOLLOWS)
    rewrite.explain(patched, [token.range for token in patched.spelled.get(new.rpartition(".")[2], ())], _FOLLOWS)


def _doubt(old: Module, new: Module) -> str:
    if not old.is_private_file:
        return "users whom we cannot see may import it"
    if any(not it.bindings and old.unbound(it.name).path for it in old.top.values()) or b"import.meta" in old.content:
        return "it may depend on where it is"
    if path := loader_of(old) or loader_of(new):
        return f"{path} may name it"
    names = (it.bindings[0] for it in old.top.values() if it.bindings and it.bindings[0] not in old.import_of)
    return next(filter(None, (old.reflection(it) or old.introspection(it, is_moved=True) for it in names)), "")
