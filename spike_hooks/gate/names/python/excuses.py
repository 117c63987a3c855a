"""Reasons why a name that no source defines may exist all the same. They cost searches, so they are asked last."""

import re
from collections.abc import Iterator

from spike_hooks.gate.names.python import paths
from spike_hooks.gate.names.python.facts import Link, Ref
from spike_hooks.gate.names.python.resolving import projects
from spike_hooks.gate.names.python.resolving.targets import Class, Missing, Module, Standard
from spike_hooks.gate.names.python.sides import Sides
from spike_hooks.gate.names.python.vocabulary import GETTEXT_BUILTINS


def may_exist(sides: Sides, path: str, ref: Ref, missing: Missing) -> bool:
    owner = missing.owner
    if ref.kind == "unbound":
        return False
    if ref.kind == "global" and not missing.depth:
        return _is_injected_builtin(sides, missing.name) or _is_set_from_outside(sides, missing)
    if isinstance(owner, Class | Standard):
        return _is_set_from_outside(sides, missing)
    return (
        _is_registered(sides, ref, missing)
        or _is_generated(sides, path, missing)
        or _is_third_party(sides, path, ref, missing)
        or (not missing.is_module and _is_set_from_outside(sides, missing))
    )


def _files_with(sides: Sides, word: str, others: set[str], pattern: str) -> Iterator[str]:
    """The pattern spares parsing most of the files that have the words."""
    tree = sides.new.tree
    files = sorted(sides.words.mentioning(word, others))
    return (path for path in files if tree.has_read(path) or re.search(pattern, tree.text(path)))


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


def _is_set_from_outside(sides: Sides, missing: Missing) -> bool:
    routes = _routes(sides, missing.owner)
    files = sides.words.setting_attributes_of(routes)
    files.update(_files_with(sides, missing.name, routes, _store_pattern(missing.name)))
    return any(
        _may_be_owner(sides, path, link, missing, is_any=stored == "*")
        for path in sorted(files)
        for link, stored in sides.new.tree.facts(path).stores
        if stored in (missing.name, "*")
    )


def _may_be_owner(sides: Sides, path: str, link: Link | None, missing: Missing, is_any: bool) -> bool:
    owner = missing.owner
    if link is None:  # some object, which may be an instance of the class
        return isinstance(owner, Class) and not is_any
    target = sides.new.link(path, link)
    if isinstance(owner, Class):
        return isinstance(target, Class) and (target in sides.new.lineage(owner) or owner in sides.new.lineage(target))
    if isinstance(owner, Module):
        return isinstance(target, Module) and target.source == owner.source
    return isinstance(target, Standard) and owner is not None and target.parts == owner.parts


def _is_registered(sides: Sides, ref: Ref, missing: Missing) -> bool:
    """Whether some file puts it in sys.modules, or names a task after it."""
    spelt = ".".join(ref.parts[: missing.depth + 1])
    words = {"modules", "task", "shared_task"} if ref.kind == "dotted" else {"modules"}
    files = _files_with(sides, missing.name, words, rf"""{re.escape(spelt)}["']""")
    return any(f".{name}".endswith(f".{spelt}") for path in files for name in sides.new.tree.facts(path).registers)


def _is_generated(sides: Sides, path: str, missing: Missing) -> bool:
    name, tree = missing.name, sides.new.tree
    proto = re.sub(r"_pb2(_grpc)?$", "", name)
    if proto != name and any(f"{proto}.proto" in tree.folder(folder) for folder in sides.words.holding(proto)):
        return True
    folders = missing.owner.folders if isinstance(missing.owner, Module) else paths.ancestors(path)
    locations = [paths.join(folder, name) for folder in folders]
    return any(projects.builds(tree, location) or projects.ignores(tree, location) for location in locations)


def _is_third_party(sides: Sides, path: str, ref: Ref, missing: Missing) -> bool:
    """A vendored copy gave way to the real package, or a folder only shares that package's name."""
    if not ref.module or ref.module.startswith("."):
        return False
    top = sides.new.layout.top(ref.parts[0], path)
    is_doubtful = top is None or (
        isinstance(top, Module) and missing.depth == 1 and not sides.new.layout.is_main_package(top)
    )
    return is_doubtful and projects.depends_on(sides.new.tree, path, ref.parts[0])
