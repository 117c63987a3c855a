"""A folder without `__init__` merges with, or gives way to, an installed package of the same name."""

from spike_hooks.languages.python.names import paths
from spike_hooks.languages.python.names.resolving import projects
from spike_hooks.languages.python.names.resolving.targets import Fault, Module
from spike_hooks.languages.python.names.sides import Sides
from spike_hooks.languages.python.names.vocabulary import closest


def may_be_installed_portion(sides: Sides, fault: Fault) -> bool:
    owner, tree = fault.missing.owner, sides.new.tree
    if not (isinstance(owner, Module) and owner.is_namespace) or fault.ref.module.startswith("."):
        return False
    if any(projects.is_package(tree, around) for around in paths.ancestors(owner.folders[0])):
        return False
    if _is_required(sides, fault):
        return True
    return not fault.was_there and (_seems_foreign(sides, fault, owner) or _was_imported(sides, fault))


def _is_required(sides: Sides, fault: Fault) -> bool:
    """Whether a dependency is named after it, as `corp-core` is after `corp.core`, and was not built from this tree."""
    parts, size = fault.ref.parts, fault.missing.depth + 1
    before = sides.old.resolve(fault.path, fault.ref, size) if fault.was_there else None
    home = (before.source or paths.join(before.folders[0], "_")) if isinstance(before, Module) else ""
    return any(
        projects.depends_on(sides.new.tree, fault.path, name) and not projects.publishes(sides.old.tree, home, name)
        for name in ("_".join(parts[:end]) for end in range(size, len(parts) + 1))
    )


def _seems_foreign(sides: Sides, fault: Fault, owner: Module) -> bool:
    """Whether nothing suggests that the file means our folder."""
    tree = sides.new.tree
    files = [name for folder in owner.folders for name in tree.folder(folder)]
    if not any(name.endswith(".py") for name in files):
        return True
    if fault.missing.depth > 1:
        return False
    children = set(map(paths.stem, files))
    others = (*tree.facts(fault.path).refs, *sides.old.tree.facts(fault.path).refs)
    is_used = any(other.parts[:1] == fault.ref.parts[:1] and children & set(other.parts[1:2]) for other in others)
    return not is_used and not closest(fault.missing.name, children, 0.8)


def _was_imported(sides: Sides, fault: Fault) -> bool:
    """Whether the baseline imports it too, although it has no file there either."""
    spelt = fault.ref.parts[: fault.missing.depth + 1]
    files = sorted(sides.words.mentioning(fault.missing.name, {spelt[0]}))
    refs = (ref for path in files for ref in sides.old.tree.facts(path).refs)
    return any(ref.kind == "import" and ref.parts[: len(spelt)] == spelt for ref in refs)
