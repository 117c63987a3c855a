"""What a patch takes away, and so which references elsewhere are worth a second look."""

import re
from collections.abc import Iterable, Iterator
from posixpath import basename, dirname, join
from typing import NamedTuple

from spike_hooks.names.python import facts as model
from spike_hooks.names.python import paths
from spike_hooks.names.python.facts import Facts, Shape, imported_words, signature_of
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.resolving import Class, Missing, Module, Outcome, Standard, Vague
from spike_hooks.names.python.resolving.resolver import Resolver
from spike_hooks.names.python.search import WordIndex

# No source can define these, so they stand for every name that only a dynamic module may have.
_ANY_NAMES = ("<public>", "_<private>")
_DASH_M = "m"  # as an owner, it narrows a search to the files with `-m`
# If no more files than this mention a name, all are read, whether or not they show how they came by its owner.
_FEW_FILES = 25


class RemovedName(NamedTuple):
    name: str | None  # None: a module that could have any name no longer can
    owner: str  # the last part of its module's or class's name; "" if any file may refer to it
    is_member: bool = False


def _names(resolver: Resolver, owner: Module | Class) -> set[str]:
    """Every name that a module or class is known to offer, and perhaps more."""
    names: set[str] = set()
    if isinstance(owner, Class):
        for one in resolver.lineage(owner):
            facts = resolver.tree.facts(one.path).classes.get(one.name) if isinstance(one, Class) else None
            names.update(facts.members if facts else ())
        return names
    sources: list[Outcome] = [owner]
    for source in sources:
        if isinstance(source, Module):
            module = resolver.tree.facts(source.source)
            names.update(module.names, module.exports or (), resolver.tree.facts(f"{source.source}i").names)
            names.update(paths.stem(name) for folder in source.folders for name in resolver.tree.folder(folder))
            sources += [one for one in resolver.star_sources(source) if one not in sources]
        elif isinstance(source, Standard):
            names.update(resolver.stdlib.exports(".".join(source.parts)) or ())
    return names


def _export_rules(facts: Facts) -> tuple[object, ...]:
    """What decides, besides its own bindings, which names a module offers."""
    return facts.stars, facts.exports, facts.has_computed_exports, facts.dynamics, facts.error


def _has_gone(was: Outcome | None, now: Outcome | None) -> bool:
    # A module's own code sees less than its importers do, so a name that is now dynamic is lost to it.
    return not isinstance(was, Missing | None) and (isinstance(now, Missing | None) or now is Vague.DYNAMIC)


def _views(resolver: Resolver, owner: Module | Class, name: str) -> list[Outcome | None]:
    """What a name is to each kind of user."""
    if isinstance(owner, Class):
        return [resolver.member(owner, name, flags) for flags in (0, model.ON_INSTANCE)]
    return [*(resolver.attribute(owner, name, flags) for flags in (0, model.TYPING)), resolver.exported(owner, name)]


def _accepts_as_much(old: Shape | None, new: Shape | None) -> bool:
    """Whether a function has only gained optional parameters, so that no caller needs a look."""
    before, after = signature_of(old), signature_of(new)
    if before is None or after is None:
        return False
    return (
        after.positional[: len(before.positional)] == before.positional
        and (not before.has_star or after.positional == before.positional)
        and after.positional_only <= before.positional_only
        and {*before.keyword_only} <= {*after.keyword_only}
        and after.required <= before.required
        and after.has_star >= before.has_star
        and after.has_double_star >= before.has_double_star
        and after.binding == before.binding
    )


class RemovalFinder:
    def __init__(self, old: Resolver, new: Resolver) -> None:
        self._old = old
        self._new = new
        self._compared: set[tuple[Outcome | None, Outcome | None]] = set()
        self.removals: set[RemovedName] = set()
        self.reshaped: set[tuple[str, str]] = set()  # the path and qualified name of what may not fit its callers

    def file_changed(self, old_path: str, new_path: str) -> None:
        before, after = self._old.tree.facts(old_path), self._new.tree.facts(new_path)
        old_module, new_module = self._old.finder.module_of(old_path), self._new.finder.module_of(new_path)
        owner = paths.module_name(old_path)
        if _export_rules(before) != _export_rules(after) or old_path != new_path:
            self.compare(old_module, new_module)
        else:
            changed = {name for name, _ in before.names.items() ^ after.names.items()}
            self._compare_names(old_module, new_module, changed | (after.unexported ^ before.unexported))
        if before.dynamics & ~after.dynamics & model.SERVES_MODULES:
            self.removals.add(RemovedName(None, owner))
        self.removals.update(RemovedName(name, owner) for name in self._unloaded(before, after, new_module))
        for name, found in before.classes.items():
            if name in after.classes and after.classes[name] != found:
                self.compare(Class(old_path, name), Class(new_path, name))
        for name in {name for name, _ in before.shapes.items() ^ after.shapes.items()}:
            holder, _, member = name.rpartition(".")
            if holder in before.classes:
                existed = not isinstance(self._old.member(Class(old_path, holder), member, model.ON_INSTANCE), Missing)
            else:
                existed = name in after.names and name in before.names if not holder else name in before.shapes
            if existed and not _accepts_as_much(before.shapes.get(name), after.shapes.get(name)):
                self.reshaped.add((new_path, name))

    def _unloaded(self, before: Facts, after: Facts, module: Module) -> set[str]:
        """The submodules that a package no longer imports."""
        dropped = imported_words(before) - imported_words(after) if module.folders else ()
        return {name for name in dropped if self._new.finder.child(module.folders, name)}

    def file_added_or_deleted(self, path: str) -> None:
        """A file can make or unmake its own module, and each package around it."""
        name = paths.stem(path)
        names = [f"{name}_pb2", f"{name}_pb2_grpc"] if path.endswith(".proto") else [name]
        for folder in paths.ancestors(path):
            for name in names:
                before, after = self._old.finder.child((folder,), name), self._new.finder.child((folder,), name)
                if before != after:
                    self._module_changed(folder, name, before, after)
            names = [basename(folder)]

    def _module_changed(self, folder: str, name: str, before: Module | None, after: Module | None) -> None:
        importer = join(folder, "<any>.py")
        if after is None:
            self.removals.add(RemovedName(name, ""))
            self.compare(before, self._new.finder.top(name, importer))
        elif before is None:  # it may shadow a module that is further away
            self.compare(self._old.finder.top(name, importer), self._new.finder.top(name, importer))
        else:
            self.compare(before, after)
        was_script = before and after and after.folders and not before.folders
        if was_script or (name == "__main__" and not after):  # `python -m` needs a package's __main__
            self.removals.add(RemovedName(name if was_script else basename(folder), _DASH_M))

    def compare(self, before: Outcome | None, after: Outcome | None) -> None:
        """Two things that go by the same name."""
        if not isinstance(before, Module | Class) or not isinstance(after, Module | Class | Standard):
            return
        if (before, after) in self._compared:
            return
        self._compared.add((before, after))
        names = _names(self._old, before)
        if isinstance(after, Standard):
            self.removals.update(RemovedName(name, before.short_name, isinstance(before, Class)) for name in names)
        else:
            names.update(_ANY_NAMES if isinstance(before, Module) else ())
            self._compare_names(before, after, names | _names(self._new, after))
        if isinstance(before, Class) and isinstance(after, Class):
            self._bases_dropped(before, after)

    def _bases_dropped(self, before: Class, after: Class) -> None:
        """The class may still have a member of a dropped base, from a mixin whose super() call needed that base."""
        kept = {base.name for base in self._new.lineage(after) if isinstance(base, Class)}
        for base in self._old.lineage(before)[1:]:
            if isinstance(base, Class) and base.name not in kept:
                self.removals.update(RemovedName(name, before.short_name, True) for name in _names(self._old, base))

    def _compare_names(self, before: Module | Class, after: Module | Class, names: Iterable[str]) -> None:
        for name in names:
            for was, now in zip(_views(self._old, before, name), _views(self._new, after, name), strict=False):
                if _has_gone(was, now) and was != now:
                    self.removals.add(
                        RemovedName(None if name in _ANY_NAMES else name, before.short_name, isinstance(before, Class))
                    )
                elif was != now:
                    self.compare(was, now)
        self.removals.update(RemovedName(name, "") for name in self._new.circular)


def suspects(removals: Iterable[RemovedName], index: WordIndex) -> Iterator[tuple[str, str | None]]:
    """Each file that may refer to a lost name, with that name; None if any of its references may."""
    by_owner: dict[tuple[str, bool], list[str | None]] = {}
    for removal in removals:
        by_owner.setdefault((removal.owner, removal.is_member), []).append(removal.name)
    for (owner, is_member), names in by_owner.items():
        routes = index.routes_to_class(owner) if is_member else index.routes_to_module(owner)
        # A base class or a mixin can rely on a member of its subclass without naming it.
        relatives = index.defining(index.origins(routes)) if is_member else ()
        for name in names:
            # `from . import name` mentions no module.
            mentions = index.spelling(name or "import")
            found = {
                path for path in mentions if not owner or path in relatives or not routes.isdisjoint(path.split("/"))
            }
            if name is None:
                found.update(*map(index.mentioning, routes))
            elif owner:
                found |= index.mentioning(name, and_any_of=routes)
            yield from ((path, name) for path in found)


def callers(finder: RemovalFinder, pair: TreePair) -> Iterator[tuple[str, str]]:
    """Each file that may call what changed its shape, or use a removed member of an instance, with the name."""
    index, tree = pair.words, pair.new.tree
    members = {(one.owner, one.name) for one in finder.removals if one.is_member and one.name}
    searches = [(name, index.routes_to_class(owner), rf"\.{name}\b") for owner, name in members]
    for path, qualified in finder.reshaped:
        *owners, name = qualified.split(".")
        is_member = ".".join(owners) in tree.facts(path).classes
        if is_member and name == "__init__":
            searches += [(one, set(), rf"\b{one}( *\(| as |:)|\({one}\b") for one in index.routes_to_class(owners[-1])]
        elif is_member:
            searches.append((name, index.routes_to_class(owners[-1]), rf"\.{name}\b"))
        elif not owners:  # a package may pass it on, under any name
            routes = index.routes_to_module(paths.module_name(path)) | {basename(dirname(path))}
            searches += [(one, routes, rf"\b{one}( *\(|\.| as )") for one in index.routes_to_module(name)]
    held: dict[str, set[str]] = {}  # the names under which the changed files keep instances of each class
    for path in pair.changed if searches else ():
        for holder, shape in tree.facts(path).shapes.items():
            link = signature.returns if (signature := signature_of(shape)) else shape
            held.setdefault("".join(link[1][-2:-1]) if link else "", set()).add(holder.rpartition(".")[2])
    for name, routes, pattern in searches:
        files = index.mentioning(name)
        if routes and len(files) > _FEW_FILES:
            files = index.mentioning(name, and_any_of=routes.union(*(held.get(route, ()) for route in routes if route)))
        for path in files:
            if path in pair.changed or tree.has_read(path) or re.search(pattern, tree.text(path)):
                yield path, name
