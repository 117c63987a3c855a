"""Reasons why a name that no source defines may exist all the same. They cost searches, so they are asked last."""

import re
from collections.abc import Iterable, Iterator

from spike_hooks.languages.python.names import paths
from spike_hooks.languages.python.names.facts import Link
from spike_hooks.languages.python.names.portions import may_be_installed_portion
from spike_hooks.languages.python.names.resolving import projects
from spike_hooks.languages.python.names.resolving.targets import Class, Fault, Missing, Module, Standard
from spike_hooks.languages.python.names.sides import Sides
from spike_hooks.languages.python.names.vocabulary import GETTEXT_BUILTINS


def may_exist(sides: Sides, fault: Fault) -> bool:
    ref, missing = fault.ref, fault.missing
    if ref.kind == "unbound":
        return False
    if ref.kind == "global" and not missing.depth:
        is_from_sphinx = (paths.base_name(fault.path), missing.name) == ("conf.py", "tags")
        return is_from_sphinx or _is_injected_builtin(sides, missing.name) or _is_set_from_outside(sides, fault)
    if isinstance(missing.owner, Class | Standard):
        return _is_set_from_outside(sides, fault) or _may_be_instrumented(sides, fault)
    return (
        may_be_installed_portion(sides, fault)
        or _is_registered(sides, fault)
        or _is_generated(sides, fault)
        or _is_third_party(sides, fault)
        or (not missing.is_module and _is_set_from_outside(sides, fault))
    )


def _files_with(sides: Sides, word: str, others: set[str] | None, pattern: str) -> Iterator[str]:
    """The pattern spares parsing most of the files that have the words."""
    tree = sides.new.tree
    files = sorted(sides.words.mentioning(word, others))
    return (path for path in files if tree.has_read(path) or re.search(pattern, tree.text(path)))


def _able_to_supply(files: Iterable[str], fault: Fault) -> list[str]:
    """What a test sets up is of no help to the code that ships."""
    return sorted(path for path in files if paths.is_test(fault.path) or not paths.is_test(path))


def _is_builtins(owner: Link | None) -> bool:
    return owner is not None and ".".join((owner[0], *owner[1])).rpartition(".")[2].strip("_") in (
        "builtins",
        "builtin",
    )


def _is_injected_builtin(sides: Sides, name: str) -> bool:
    facts = sides.new.tree.facts
    installers = _files_with(sides, "install", {"gettext"}, r"\.install\(") if name in GETTEXT_BUILTINS else ()
    if any("gettext.install" in facts(path).registers for path in installers):
        return True
    files = _files_with(sides, name, {"builtins", "__builtins__", "__builtin__"}, _store_pattern(name))
    return any(stored == name and _is_builtins(owner) for path in files for owner, stored in facts(path).stores)


def _store_pattern(name: str) -> str:
    return rf"""\.{name}\b[^\n(]*(?<![=!<>])=(?!=)|["']{name}["']|(?:as|for) [\w.]+\.{name}\b"""


def _routes(sides: Sides, owner: Module | Class | Standard | None) -> set[str]:
    """The words by which another file may get hold of an owner."""
    if isinstance(owner, Class):
        family = (one.short_name for one in sides.new.lineage(owner) if isinstance(one, Class))
        return sides.words.routes_to_class(owner.short_name).union(family)
    if isinstance(owner, Module):
        return sides.words.routes_to_module(owner.short_name)
    return {owner.parts[-1]} if owner else set()


def _is_set_from_outside(sides: Sides, fault: Fault) -> bool:
    missing = fault.missing
    routes = _routes(sides, missing.owner)
    files = sides.words.setting_attributes_of(routes)
    files.update(_files_with(sides, missing.name, routes, _store_pattern(missing.name)))
    return any(
        _may_be_owner(sides, path, link, missing, is_any=stored == "*")
        for path in _able_to_supply(files, fault)
        for link, stored in sides.new.tree.facts(path).stores
        if stored in (missing.name, "*")
    )


def _may_be_owner(sides: Sides, path: str, link: Link | None, missing: Missing, is_any: bool) -> bool:
    owner = missing.owner
    if link is None:  # some object, which may be an instance if the file makes any
        if is_any or not isinstance(owner, Class):
            return False
        return any(_may_be_owner(sides, path, made, missing, False) for made in sides.new.tree.facts(path).called)
    target = sides.new.link(path, link)
    if isinstance(owner, Class):
        return isinstance(target, Class) and (target in sides.new.lineage(owner) or owner in sides.new.lineage(target))
    if isinstance(owner, Module):
        return isinstance(target, Module) and target.source == owner.source
    return isinstance(target, Standard) and owner is not None and target.parts == owner.parts


def _may_be_instrumented(sides: Sides, fault: Fault) -> bool:
    """Whether some file hands the class to a function, which may add a member that no source ever showed."""
    owner = fault.missing.owner
    if fault.was_there or not isinstance(owner, Class):
        return False
    files = (
        path for word in _routes(sides, owner) for path in _files_with(sides, word, None, rf"\(\s*[\w.]*{word}\s*[,)]")
    )
    return any(
        _may_be_owner(sides, path, link, fault.missing, is_any=True)
        for path in _able_to_supply(files, fault)
        for link in sides.new.tree.facts(path).handed
    )


def _is_registered(sides: Sides, fault: Fault) -> bool:
    """Whether some file puts it in sys.modules, or names a task after it."""
    ref, missing = fault.ref, fault.missing
    spelt = ".".join(ref.parts[: missing.depth + 1])
    words = {"modules", "task", "shared_task"} if ref.kind == "dotted" else {"modules"}
    files = _able_to_supply(_files_with(sides, missing.name, words, rf"""{re.escape(spelt)}["']"""), fault)
    return any(f".{name}".endswith(f".{spelt}") for path in files for name in sides.new.tree.facts(path).registers)


def _is_generated(sides: Sides, fault: Fault) -> bool:
    tree, owner = sides.new.tree, fault.missing.owner
    for folder in owner.folders if isinstance(owner, Module) else paths.ancestors(fault.path):
        location, marker = paths.join(folder, fault.missing.name), paths.join(folder, "__init__")
        # A pattern such as `build/` says nothing about a package that is committed in spite of it.
        is_committed = fault.was_there and tree.entry(f"{marker}.py") and projects.ignores(tree, marker)
        if projects.builds(tree, location) or (projects.ignores(tree, location) and not is_committed):
            return True
    return False


def _is_third_party(sides: Sides, fault: Fault) -> bool:
    """A vendored copy gave way to the real package, or a local module only shares that package's name."""
    path, ref = fault.path, fault.ref
    if not ref.module or ref.module.startswith("."):
        return False
    name = ref.parts[0]
    top = sides.new.layout.top(name, path)
    if isinstance(top, Module) and (fault.missing.depth > 1 or sides.new.layout.is_main_package(top)):
        return False
    local = top or sides.old.layout.top(name, path)
    is_ours = isinstance(local, Module) and projects.publishes(sides.old.tree, local.source, name) and not top
    return not is_ours and projects.depends_on(sides.new.tree, path, name)
