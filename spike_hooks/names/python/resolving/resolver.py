"""Follows imports, re-exports and attributes to what they lead to."""

from collections.abc import Iterator

from spike_hooks.names.python import facts as model
from spike_hooks.names.python import paths
from spike_hooks.names.python.facts import (
    BUILTINS,
    MODULE_ATTRIBUTES,
    NEWER_BUILTINS,
    PYTHON_2_BUILTINS,
    Link,
    Meaning,
    Ref,
)
from spike_hooks.names.python.resolving import (
    Class,
    Missing,
    Module,
    Outcome,
    Shaped,
    Standard,
    Target,
    Vague,
)
from spike_hooks.names.python.resolving.finder import ModuleFinder
from spike_hooks.names.python.resolving.stdlib import StandardLibrary
from spike_hooks.names.python.tree import Tree

# Far beyond real chains of re-exports or base classes, and well within Python's own stack.
_MAX_DEPTH = 40


class _Cycle(Exception):
    """A name is defined in terms of itself."""


class Resolver:
    def __init__(self, tree: Tree, finder: ModuleFinder, stdlib: StandardLibrary) -> None:
        self.tree = tree
        self.finder = finder
        self.stdlib = stdlib
        self.circular: set[str] = set()  # the names met so far that are only imported round in a circle
        self._following: list[tuple[str, str]] = []
        self._lineages: dict[Class, list[Target]] = {}

    def resolve(self, path: str, ref: Ref, size: int | None = None) -> Outcome:
        """What the first `size` parts of a reference lead to; by default, all of them."""
        parts = ref.parts[:size]
        if ref.kind in ("global", "export") or (ref.kind == "attribute" and not ref.module):
            first = self._own_name(path, parts[0], ref)
            return first if isinstance(first, Missing) else self._descend(first, parts, 1, 0, ref.flags)
        found = self._absolute_or_relative(path, ref.module, parts, len(ref.parts) - len(ref.attrs), ref.flags)
        if ref.flags & model.RUN_AS_MAIN and parts == ref.parts and isinstance(found, Module) and found.folders:
            main = self._submodule(found, "__main__")
            return main._replace(depth=len(parts) - 1, is_tentative=True) if isinstance(main, Missing) else found
        return found

    def _own_name(self, path: str, name: str, ref: Ref) -> Outcome:
        module = self.finder.module_of(path)
        if ref.kind == "export":
            found = self.attribute(module, name, ref.flags)
            # Some projects list in __all__ what they define for type checkers alone.
            is_typing_only = isinstance(found, Missing) and name in self.tree.facts(path).unexported
            return Missing(name, module, is_tentative=True) if is_typing_only else found
        return self._bare_name(module, name)

    def _absolute_or_relative(self, path: str, module: str, parts: tuple[str, ...], size: int, flags: int) -> Outcome:
        """`size` of the parts must be modules."""
        level = len(module) - len(module.lstrip("."))
        if not level:
            top = self.finder.top(parts[0], path)
            if top is None:
                return Missing(parts[0], None, is_module=True, is_tentative=True)
            return self._descend(top, parts, 1, size, flags)
        folders = list(paths.ancestors(path))
        if level > len(folders):
            may_be_subpackage = not parts or "__init__.py" in self.tree.folder("")
            return Vague.UNKNOWN if may_be_subpackage else Missing(parts[0], None, is_module=True)
        return self._descend(self._package_around(folders[level - 1], path), parts, 0, size, flags)

    def _package_around(self, folder: str, path: str) -> Module:
        package = self.finder.package(folder)
        if not folder or not package.is_namespace:
            return package
        dotted = self.finder.dotted(folder).split(".")
        merged = self._absolute_or_relative(path, dotted[0], tuple(dotted), len(dotted), 0)
        return merged if isinstance(merged, Module) and folder in merged.folders else package

    def _descend(self, found: Target, parts: tuple[str, ...], start: int, module_size: int, flags: int) -> Outcome:
        is_guess = isinstance(found, Module) and found.is_guess
        for depth in range(start, len(parts)):
            if isinstance(found, Standard):
                return Standard(found.parts + parts[depth:], found.module_size + max(module_size - depth, 0))
            if isinstance(found, Vague | Shaped):
                return Vague.DYNAMIC if found is Vague.DYNAMIC else Vague.UNKNOWN
            if isinstance(found, Class):
                step = self.member(found, parts[depth])
            elif depth < module_size:
                step = self._submodule(found, parts[depth])
            else:
                step = self.attribute(found, parts[depth], flags)
            if isinstance(step, Missing):
                # A protobuf module may be generated from another repository's files.
                return step._replace(depth=depth, is_tentative=step.is_tentative or is_guess or "_pb2" in step.name)
            found = step
        return found

    def _submodule(self, package: Module, name: str) -> Outcome:
        if child := self.finder.child(package.folders, name):
            return child
        facts = self.tree.facts(package.source)
        if package.is_opaque or facts.dynamics & model.SERVES_MODULES or facts.error:
            return Vague.DYNAMIC
        return Missing(name, package, is_module=True)

    def attribute(self, module: Module, name: str, flags: int = 0) -> Outcome:
        """What `module.name` is, seen from outside."""
        facts = self.tree.facts(module.source)
        is_visible = name in facts.names and (flags & model.TYPING or name not in facts.unexported)
        found = self._defined(module, name) if is_visible else None
        found = found or self.finder.child(module.folders, name) or self._from_stars(module, name)
        if found:
            return found
        if name in MODULE_ATTRIBUTES or (flags & model.MOCKED and name in BUILTINS):
            return Vague.VALUE
        if flags & model.TYPING and name in self.tree.facts(f"{module.source}i").names:
            return Vague.VALUE
        if module.is_opaque or facts.error or facts.dynamics & (model.SERVES_ATTRIBUTES | model.WRITES_GLOBALS):
            return Vague.DYNAMIC
        if module.folders and facts.dynamics & model.SERVES_MODULES:
            return Vague.DYNAMIC
        # A stub for a compiled module may well be incomplete.
        return Missing(name, module, is_tentative=module.source.endswith(".pyi"))

    def _bare_name(self, module: Module, name: str) -> Outcome:
        """What `name` is inside a module."""
        facts = self.tree.facts(module.source)
        if name in facts.names:
            return self._defined(module, name) or Vague.UNKNOWN
        if name in facts.classes:
            return Class(module.source, name)
        if name in BUILTINS and not facts.stars:
            return Standard(("builtins", name), 1)
        if found := self._from_stars(module, name) or self._imported_submodule(module, name):
            return found
        if name in BUILTINS:
            return Standard(("builtins", name), 1)
        return Vague.DYNAMIC if facts.error or facts.dynamics & model.WRITES_GLOBALS else Missing(name, module)

    def _imported_submodule(self, package: Module, name: str) -> Module | None:
        """Importing from a submodule binds its name in the package."""
        refs = self.tree.facts(package.source).refs if package.folders else ()
        is_imported = any(ref.kind == "import" and name in ref.parts for ref in refs)
        return self.finder.child(package.folders, name) if is_imported else None

    def _defined(self, module: Module, name: str) -> Target | None:
        """What a name that a module binds stands for; None if it only imports it round in a circle."""
        if shape := self.tree.facts(module.source).shapes.get(name):
            return Shaped(module.source, name, shape)
        step = (module.source, name)
        if step in self._following:
            if self.finder.child(module.folders, name):
                return None  # `from . import name`
            self.circular.update(name for _, name in self._following[self._following.index(step) :])
            raise _Cycle(step)
        if len(self._following) > _MAX_DEPTH:
            return Vague.VALUE
        self._following.append(step)
        try:
            return self.follow(module.source, self.tree.facts(module.source).names[name])
        except _Cycle as cycle:
            if cycle.args[0] != step:
                raise
            return None
        finally:
            self._following.pop()

    def follow(self, path: str, meaning: Meaning) -> Target:
        """A link that leads nowhere is reported where it is written, so here it is just a value."""
        if meaning is None:
            return Vague.VALUE
        if isinstance(meaning, str):
            return Class(path, meaning)
        found = self.link(path, meaning)
        return Vague.VALUE if isinstance(found, Missing | Vague) else found

    def link(self, path: str, link: Link) -> Outcome:
        return self.resolve(path, Ref("attribute", link[0], link[1], 0, model.TYPING, 0, ""))

    def star_sources(self, module: Module) -> Iterator[Outcome]:
        return (self.link(module.source, (spelt, ())) for spelt in self.tree.facts(module.source).stars)

    def _from_stars(self, module: Module, name: str, seen: frozenset[str] = frozenset()) -> Target | None:
        if module.source in seen or len(seen) > _MAX_DEPTH or not self.tree.facts(module.source).stars:
            return None
        found = [
            target
            for source in self.star_sources(module)
            if (target := self.exported(source, name, seen | {module.source}))
        ]
        sure = [target for target in found if target is not Vague.DYNAMIC]
        # With several candidates, the last to run wins, and a branch may decide which that is.
        return (sure[0] if len(set(found)) == 1 else Vague.VALUE) if sure else next(iter(found), None)

    def exported(self, source: Outcome, name: str, seen: frozenset[str] = frozenset()) -> Target | None:
        """What `from source import *` binds to a name, if anything."""
        if isinstance(source, Standard):
            names = self.stdlib.exports(".".join(source.parts))
            return Vague.DYNAMIC if names is None else Vague.VALUE if name in names else None
        if not isinstance(source, Module):
            return Vague.DYNAMIC
        facts = self.tree.facts(source.source)
        is_listed = name in (facts.exports or ())
        if facts.exports is not None and not facts.has_computed_exports and not is_listed:
            return None
        if name.startswith("_") and not is_listed and not facts.has_computed_exports:
            return None
        if name in facts.names:
            return self._defined(source, name) or self.finder.child(source.folders, name)
        found = self._from_stars(source, name, seen) or self.finder.child(source.folders, name)
        is_dynamic = facts.dynamics & (model.WRITES_GLOBALS | (model.SERVES_ATTRIBUTES * facts.has_computed_exports))
        if found or is_listed:
            return found or Vague.VALUE  # an entry of __all__ that leads nowhere is reported there
        return Vague.DYNAMIC if is_dynamic or source.is_opaque or facts.error else None

    def lineage(self, start: Class) -> list[Target]:
        """A class and all its ancestors."""
        if start not in self._lineages:
            found: list[Target] = [start]
            for one in found:
                if isinstance(one, Class):
                    facts = self.tree.facts(one.path).classes.get(one.name)
                    bases = [self.follow(one.path, base) for base in facts.bases] if facts else [Vague.UNKNOWN]
                    found += [base for base in bases if base not in found]
            self._lineages[start] = found
        return self._lineages[start]

    def member(self, owner: Class, name: str, flags: int = 0, beyond: Class | None = None) -> Outcome:
        """What `owner.name` is. With `beyond`, that class and its subclasses do not count."""
        lineage = self.lineage(owner)
        if beyond:
            lineage = [one for one in lineage if not isinstance(one, Class) or beyond not in self.lineage(one)]
        classes = [(one, self.tree.facts(one.path).classes.get(one.name)) for one in lineage if isinstance(one, Class)]
        holders = [(one, facts) for one, facts in classes if facts and name in facts.members]
        if holders and (flags & model.ON_INSTANCE or any(name not in facts.instance_only for _, facts in holders)):
            meaning = holders[0][1].members[name]
            return Class(holders[0][0].path, meaning) if isinstance(meaning, str) and len(holders) == 1 else Vague.VALUE
        # A name that starts with two underscores is Python's own, and one that holds them may be mangled.
        is_special = name in ("mro", "register") or name.endswith("__") or "__" in name[1:]
        if is_special or any(not facts or facts.is_open for _, facts in classes):
            return Vague.UNKNOWN
        if any(self._may_supply(base, name) for base in lineage if not isinstance(base, Class)):
            return Vague.UNKNOWN
        return Missing(name, owner, is_tentative=bool(holders))

    def _may_supply(self, base: Target, name: str) -> bool:
        if not isinstance(base, Standard) or base.parts == ("builtins", "type"):
            return True
        if base.parts[-1] in ("object", "ABC", "Generic", "Protocol"):
            return False
        members = self.stdlib.members(base.parts)
        return members is None or name in members


def _is_expected(ref: Ref, missing: Missing) -> bool:
    """Whether the code is ready for this absence, or another reference answers for it."""
    flags, module_size = ref.flags, len(ref.parts) - len(ref.attrs)
    if ref.kind in ("global", "unbound") and not missing.depth:
        is_of_another_python = missing.name in PYTHON_2_BUILTINS | NEWER_BUILTINS and flags & model.CONDITIONAL
        return bool(flags & model.MAY_LACK_GLOBAL or is_of_another_python)
    if ref.kind == "import":
        return bool(flags & (model.MAY_LACK_MODULE if missing.depth < module_size else model.MAY_LACK_IMPORT))
    if ref.kind == "attribute" and missing.depth < module_size + ref.imported:
        return True
    return bool(flags & (model.MAY_LACK_ATTRIBUTE | (model.MAY_LACK_MODULE if ref.kind == "dotted" else 0)))


def _check_standard(resolver: Resolver, path: str, ref: Ref, found: Standard) -> Outcome:
    absent = resolver.stdlib.missing(path, found.parts, found.module_size)
    if absent is None:
        return found
    position = absent[0]
    owner = Standard(found.parts[:position], min(position, found.module_size))
    depth = len(ref.parts) - len(found.parts) + position
    # What a first-party module imports from the standard library is reported in that module.
    is_spelt_here = depth > 0 and ref.parts[depth] == found.parts[position]
    return Missing(found.parts[position], owner, position < found.module_size, False, depth) if is_spelt_here else found


def unresolved(resolver: Resolver, path: str, ref: Ref, asks_standard_library: bool = True) -> Missing | None:
    if ref.kind in ("self", "super", "star"):
        return None
    found = Missing(ref.attrs[0], None) if ref.kind == "unbound" else resolver.resolve(path, ref)
    if (
        isinstance(found, Standard)
        and asks_standard_library
        and not path.endswith(".pyi")
        and not ref.flags & model.CONDITIONAL
    ):
        found = _check_standard(resolver, path, ref, found)
    return found if isinstance(found, Missing) and not _is_expected(ref, found) else None
