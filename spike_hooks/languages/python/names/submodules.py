"""`package.module.name` works only once something has imported the module."""

from spike_hooks.languages.python.names.facts import MAKES_NAMES, MAY_LACK_ATTRIBUTE, TYPING, Facts, Ref
from spike_hooks.languages.python.names.resolving.targets import Fault, Missing, Module
from spike_hooks.languages.python.names.sides import Sides


def imported_words(facts: Facts) -> set[str]:
    return {part for ref in facts.refs if ref.kind in ("import", "dotted", "export") for part in ref.parts}


def unloaded_submodule(sides: Sides, path: str, ref: Ref) -> Fault | None:
    """The fault of a reference whose file or package used to import a submodule, which now no file imports."""
    if ref.kind != "attribute" or not ref.module or ref.flags & (TYPING | MAY_LACK_ATTRIBUTE):
        return None
    old, new = sides.old.tree, sides.new.tree
    for depth in range(max(len(ref.parts) - len(ref.attrs) + ref.imported, 1), len(ref.parts)):
        name, package = ref.parts[depth], sides.new.resolve(path, ref, depth)
        if not isinstance(package, Module) or not sides.new.layout.child(package.folders, name):
            return None
        facts = new.facts(package.source)
        if name in facts.names or facts.dynamics & MAKES_NAMES or facts.problem:
            continue
        near = (path, package.source)
        if any(name in imported_words(new.facts(one)) for one in near):
            continue
        if any(name in imported_words(old.facts(one)) for one in near) and not _is_imported_anywhere(sides, name):
            return Fault(path, ref, Missing(name, package, depth=depth), was_there=True)
    return None


def _is_imported_anywhere(sides: Sides, name: str) -> bool:
    return any(name in imported_words(sides.new.tree.facts(path)) for path in sorted(sides.words.mentioning(name)))
