"""What may provide a name that no source defines. These checks cost searches, so they come last."""

import re
from collections.abc import Iterable, Iterator
from posixpath import basename, dirname, join

from spike_hooks.names.python import paths
from spike_hooks.names.python.facts import GETTEXT_BUILTINS, IN_TABLE, LAUNCHED, Link, closest
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.resolving import Class, Fault, Missing, Module, Standard, projects


def may_exist(pair: TreePair, fault: Fault) -> bool:
    ref, missing = fault.ref, fault.missing
    if ref.kind == "unbound":
        return False
    if ref.flags & IN_TABLE and {"migrations", "alembic"} & {*fault.path.split("/")}:
        return True  # a record of what was
    if ref.kind == "global" and not missing.depth:
        is_from_sphinx = (basename(fault.path), missing.name) == ("conf.py", "tags")
        return is_from_sphinx or _is_injected_builtin(pair, missing.name) or _is_set_from_outside(pair, fault)
    if isinstance(missing.owner, Class | Standard):
        return _is_set_from_outside(pair, fault) or _may_be_instrumented(pair, fault)
    return (
        _may_be_installed_namespace(pair, fault)
        or _runs_elsewhere(pair, fault)
        or _is_registered(pair, fault)
        or _is_generated(pair, fault)
        or _is_third_party(pair, fault)
        or (not missing.is_module and _is_set_from_outside(pair, fault))
    )


def _files_with(pair: TreePair, word: str, others: set[str] | None, pattern: str) -> Iterator[str]:
    """The pattern spares parsing most of the files that have the words."""
    tree = pair.new.tree
    files = sorted(pair.words.mentioning(word, others))
    return (path for path in files if tree.has_read(path) or re.search(pattern, tree.text(path)))


def _able_to_supply(pair: TreePair, files: Iterable[str], fault: Fault) -> list[str]:
    """What a test sets up is of no help to the code that ships."""
    return sorted(path for path in files if pair.is_test(fault.path) or not pair.is_test(path))


def _is_injected_builtin(pair: TreePair, name: str) -> bool:
    facts = pair.new.tree.facts
    installers = _files_with(pair, "install", {"gettext"}, r"\.install\(") if name in GETTEXT_BUILTINS else ()
    if any("gettext.install" in facts(path).registers for path in installers):
        return True
    files = _files_with(pair, name, {"builtins", "__builtins__", "__builtin__"}, _store_pattern(name))
    owners = (owner for path in files for owner, stored in facts(path).stores if owner and stored == name)
    return any((*module.split("."), *attrs)[-1].strip("_") in ("builtins", "builtin") for module, attrs in owners)


def is_assigned_anywhere(pair: TreePair, user: str, name: str, module: str = "") -> bool:
    """Whether some file sets an attribute of this name on another object. `module` narrows the search to its users."""
    routes = pair.words.routes_to_module(paths.module_name(module)) if module else None
    files = {*_files_with(pair, name, routes, _store_pattern(name)), user}
    facts = (pair.new.tree.facts(path) for path in files if pair.is_test(user) or not pair.is_test(path))
    return any(stored == name for one in facts for _, stored in one.stores)


def _store_pattern(name: str) -> str:
    return rf"""\.{name}\b[^\n(]*(?<![=!<>])=(?!=)|["']{name}["']|(?:as|for) [\w.]+\.{name}\b"""


def _routes(pair: TreePair, owner: Module | Class | Standard | None) -> set[str]:
    """The words by which another file may get hold of an owner."""
    if isinstance(owner, Class):
        family = (one.short_name for one in pair.new.lineage(owner) if isinstance(one, Class))
        return pair.words.routes_to_class(owner.short_name).union(family)
    if isinstance(owner, Module):
        return pair.words.routes_to_module(owner.short_name)
    return {owner.parts[-1]} if owner else set()


def _is_set_from_outside(pair: TreePair, fault: Fault) -> bool:
    missing = fault.missing
    routes = _routes(pair, missing.owner)
    files = pair.words.setting_attributes_of(routes)
    files.update(_files_with(pair, missing.name, routes, _store_pattern(missing.name)))
    return any(
        _may_be_owner(pair, path, link, missing, is_any=stored == "*")
        for path in _able_to_supply(pair, files, fault)
        for link, stored in pair.new.tree.facts(path).stores
        if stored == "*" or (stored == missing.name and not _only_overrides(pair, path, fault))
    )


def _only_overrides(pair: TreePair, setter: str, fault: Fault) -> bool:
    """A script that assigns to a name which its module lost does not supply it to the module's other users."""
    owner, name = fault.missing.owner, fault.missing.name
    if not fault.was_there or not isinstance(owner, Module) or setter == fault.path:
        return False
    if dirname(setter).partition("/")[0] == dirname(owner.source).partition("/")[0]:
        # It may be the program itself, which fills in a placeholder or has taken the value over.
        was_set = any(stored == name for _, stored in pair.old.tree.facts(pair.old_path(setter)).stores)
        if not was_set or name in pair.old.tree.facts(pair.old_path(owner.source)).placeholders:
            return False
    module = paths.module_name(setter)
    if paths.stem(setter) in ("__init__", "conftest", "sitecustomize"):
        return False
    importers = (path for path in sorted(pair.words.mentioning(module)) if path != setter and not pair.is_test(path))
    refs = (ref for path in importers for ref in pair.new.tree.facts(path).refs if not ref.flags & LAUNCHED)
    return not any(ref.kind in ("import", "dotted") and module in ref.parts for ref in refs)


def _runs_elsewhere(pair: TreePair, fault: Fault) -> bool:
    """A command may run in any folder, and an image may hold files under other paths."""
    parts, finder = fault.ref.parts[: fault.missing.depth + 1], pair.new.finder
    if not fault.ref.flags & LAUNCHED or fault.missing.name == "__main__":
        return False
    for folder in pair.words.holding(parts[0]):
        found = finder.child((folder,), parts[0])
        for part in parts[1:]:
            is_defined = found and part in pair.new.tree.facts(found.source).names
            found = found if is_defined else found and finder.child(found.folders, part)
        if found and (fault.path in pair.changed or pair.old.finder.child((folder,), parts[0])):
            return True
    return False


def _may_be_owner(pair: TreePair, path: str, link: Link | None, missing: Missing, is_any: bool) -> bool:
    owner = missing.owner
    if link is None:  # some object, which may be an instance if the file makes any
        if is_any or not isinstance(owner, Class):
            return False
        return any(_may_be_owner(pair, path, made, missing, False) for made in pair.new.tree.facts(path).called)
    target = pair.new.link(path, link)
    if isinstance(owner, Class):
        return isinstance(target, Class) and (target in pair.new.lineage(owner) or owner in pair.new.lineage(target))
    if isinstance(owner, Module):
        return isinstance(target, Module) and target.source == owner.source
    return isinstance(target, Standard) and owner is not None and target.parts == owner.parts


def _may_be_instrumented(pair: TreePair, fault: Fault) -> bool:
    """Whether some file hands the class to a function, which may add a member that no source ever showed."""
    owner = fault.missing.owner
    if fault.was_there or not isinstance(owner, Class):
        return False
    files = (
        path for word in _routes(pair, owner) for path in _files_with(pair, word, None, rf"\(\s*[\w.]*{word}\s*[,)]")
    )
    return any(
        _may_be_owner(pair, path, link, fault.missing, is_any=True)
        for path in _able_to_supply(pair, files, fault)
        for link in pair.new.tree.facts(path).handed
    )


def _is_registered(pair: TreePair, fault: Fault) -> bool:
    """Whether some file puts it in sys.modules, or names a task after it."""
    ref, missing = fault.ref, fault.missing
    spellings = {".".join(ref.parts[: missing.depth + 1]), ".".join(ref.parts)}
    words = {"modules", "task", "shared_task", "periodic_task"} if ref.kind == "dotted" else {"modules"}
    pattern = rf"""({"|".join(map(re.escape, spellings))})["']"""
    files = _able_to_supply(pair, _files_with(pair, missing.name, words, pattern), fault)
    names = (name for path in files for name in pair.new.tree.facts(path).registers)
    return any(f".{name}".endswith(f".{spelt}") for name in names for spelt in spellings)


def _is_generated(pair: TreePair, fault: Fault) -> bool:
    tree, owner = pair.new.tree, fault.missing.owner
    for folder in owner.folders if isinstance(owner, Module) else paths.ancestors(fault.path):
        location, marker = join(folder, fault.missing.name), join(folder, "__init__.py")
        # A pattern such as `build/` says nothing about a package that is committed in spite of it.
        is_committed = fault.was_there and tree.entry(marker) and projects.ignores(tree, marker)
        is_ignored = not is_committed and projects.ignores(tree, f"{location}.py", f"{location}/__init__.py")
        if is_ignored or projects.builds(tree, location):
            return True
    return False


def _is_third_party(pair: TreePair, fault: Fault) -> bool:
    """A vendored copy gave way to the real package, or a local module only shares that package's name."""
    path, ref = fault.path, fault.ref
    if not ref.module or ref.module.startswith("."):
        return False
    name = ref.parts[0]
    top = pair.new.finder.top(name, path)
    if isinstance(top, Module) and (fault.missing.depth > 1 or pair.new.finder.is_main_package(top)):
        return False
    local = top or pair.old.finder.top(name, path)
    is_ours = isinstance(local, Module) and projects.publishes(pair.old.tree, local.source, name) and not top
    return not is_ours and projects.depends_on(pair.new.tree, path, name)


def _may_be_installed_namespace(pair: TreePair, fault: Fault) -> bool:
    """A folder without `__init__` merges with, or gives way to, an installed package of the same name."""
    owner, tree = fault.missing.owner, pair.new.tree
    if not (isinstance(owner, Module) and owner.is_namespace) or fault.ref.module.startswith("."):
        return False
    if any(projects.is_package(tree, around) for around in paths.ancestors(owner.folders[0])):
        return False
    if _is_required(pair, fault):
        return True
    return not fault.was_there and (_seems_foreign(pair, fault, owner) or _was_imported(pair, fault))


def _is_required(pair: TreePair, fault: Fault) -> bool:
    """Whether a dependency is named after it, as `corp-core` is after `corp.core`, and was not built from this tree."""
    parts, size = fault.ref.parts, fault.missing.depth + 1
    before = pair.old.resolve(fault.path, fault.ref, size) if fault.was_there else None
    home = (before.source or join(before.folders[0], "_")) if isinstance(before, Module) else ""
    return any(
        projects.depends_on(pair.new.tree, fault.path, name) and not projects.publishes(pair.old.tree, home, name)
        for name in ("_".join(parts[:end]) for end in range(size, len(parts) + 1))
    )


def _seems_foreign(pair: TreePair, fault: Fault, owner: Module) -> bool:
    """Whether nothing suggests that the file means our folder."""
    tree = pair.new.tree
    files = [name for folder in owner.folders for name in tree.folder(folder)]
    if not any(name.endswith(".py") for name in files):
        return True
    if fault.missing.depth > 1:
        return False
    children = set(map(paths.stem, files))
    others = (*tree.facts(fault.path).refs, *pair.old.tree.facts(fault.path).refs)
    is_used = any(other.parts[:1] == fault.ref.parts[:1] and children & set(other.parts[1:2]) for other in others)
    return not is_used and not closest(fault.missing.name, children, 0.8)


def _was_imported(pair: TreePair, fault: Fault) -> bool:
    """Whether the baseline imports it too, although it has no file there either."""
    spelt = fault.ref.parts[: fault.missing.depth + 1]
    files = sorted(pair.words.mentioning(fault.missing.name, {spelt[0]}))
    refs = (ref for path in files for ref in pair.old.tree.facts(path).refs)
    return any(ref.kind == "import" and ref.parts[: len(spelt)] == spelt for ref in refs)
