"""Decides, for the references of one file, which of them a patch newly leaves unresolved."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from spike_hooks.gate.names.python import facts as model
from spike_hooks.gate.names.python import paths
from spike_hooks.gate.names.python.facts import Ref
from spike_hooks.gate.names.python.resolving import projects
from spike_hooks.gate.names.python.resolving.resolver import Resolver
from spike_hooks.gate.names.python.resolving.targets import Class, Missing, Module, Outcome, Standard, Vague, exists
from spike_hooks.gate.names.python.sides import Sides
from spike_hooks.gate.names.python.vocabulary import NEWER_BUILTINS, PYTHON_2_BUILTINS


class Fault(NamedTuple):
    path: str
    ref: Ref
    missing: Missing
    was_there: bool  # before the patch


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


def _check_standard(resolver: Resolver, ref: Ref, found: Standard) -> Outcome:
    absent = resolver.oracle.missing(found.parts, found.module_size)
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
        found = _check_standard(resolver, ref, found)
    return found if isinstance(found, Missing) and not _is_expected(ref, found) else None


class Judge:
    def __init__(self, sides: Sides, changed: Iterable[str], renames: Mapping[str, str]) -> None:
        self._sides = sides
        self._old, self._new = sides.old, sides.new
        self._changed = changed
        self._renames = renames

    def old_path(self, path: str) -> str:
        return self._renames.get(path, path)

    def faults(self, path: str, is_suspect: Callable[[Ref], bool]) -> Iterator[Fault]:
        """Looks at the references that the patch wrote, and at those older ones that are suspect."""
        old_path = self.old_path(path)
        before, after = self._old.tree.facts(old_path), self._new.tree.facts(path)
        old_keys = {ref.key for ref in before.refs} if old_path == path else set()
        for ref in after.refs:
            if ref.flags & model.SUPPRESSED:
                continue
            if ref.kind in ("self", "super"):
                fault = self._receiver_fault(path, ref) if is_suspect(ref) else None
            elif ref.key not in old_keys or is_suspect(ref) or (ref.kind == "global" and before is not after):
                fault = self._fault(path, ref, is_written=ref.key not in old_keys)
            else:
                continue
            if fault and not self._has_excuse(fault):
                yield fault

    def _has_excuse(self, fault: Fault) -> bool:
        from spike_hooks.gate.names.python.excuses import may_exist

        return may_exist(self._sides, fault.path, fault.ref, fault.missing)

    def _receiver_fault(self, path: str, ref: Ref) -> Fault | None:
        from spike_hooks.gate.names.python.receivers import lost_member

        missing = None if ref.flags & model.MAY_LACK_ATTRIBUTE else lost_member(self._sides, path, ref, self.old_path)
        return missing and Fault(path, ref, missing, True)

    def _fault(self, path: str, ref: Ref, is_written: bool) -> Fault | None:
        missing = unresolved(self._new, path, ref, asks_standard_library=is_written)
        if missing is None:
            return None
        before = self._before(path, ref, missing)
        if exists(before):
            return Fault(path, ref, missing, True)
        if missing.is_tentative or ref.flags & model.TENTATIVE or self._may_be_foreign_portion(path, ref, missing):
            return None
        if is_written:
            return None if self._is_old(path, ref, missing) else Fault(path, ref, missing, False)
        return Fault(path, ref, missing, True) if before is Vague.DYNAMIC and self._was_served(missing) else None

    def _was_served(self, missing: Missing) -> bool:
        served = self._old.tree.facts(missing.owner.source).served if isinstance(missing.owner, Module) else None
        return served is None or missing.name in served

    def _before(self, path: str, ref: Ref, missing: Missing) -> Outcome:
        """What the missing part of a reference led to before the patch."""
        old_path = self.old_path(path)
        facts = self._old.tree.facts(old_path)
        if ref.kind == "unbound" or facts.problem:
            return Vague.UNKNOWN
        if ref.kind == "global" and not missing.depth:
            scopes = (ref.scope.rsplit(".", cut)[0] for cut in range(ref.scope.count(".") + 1))
            if any(missing.name in facts.local_names.get(scope, "").split() for scope in scopes):
                return Vague.VALUE
        found = self._old.resolve(old_path, ref, missing.depth + 1)
        if isinstance(found, Standard) and missing.owner:  # it existed if a first-party module passed it on
            holder = self._old.resolve(old_path, ref, missing.depth) if missing.depth else missing.owner
            return Vague.VALUE if isinstance(holder, Module) else Vague.UNKNOWN
        if missing.owner is not None or not isinstance(found, Module):
            return found
        if found.is_namespace:  # a folder called `docker` is not what `import docker` meant, unless more of it fits
            return self._old.resolve(old_path, ref, 2) if len(ref.parts) > 1 else Vague.UNKNOWN
        # If the module is still there, only our idea of the import roots has changed.
        return Vague.UNKNOWN if found.source and self._new.tree.entry(found.source) and old_path == path else found

    def _may_be_foreign_portion(self, path: str, ref: Ref, missing: Missing) -> bool:
        """A folder without `__init__` merges with, or gives way to, an installed package of the same name."""
        owner = missing.owner
        if not (isinstance(owner, Module) and owner.is_namespace) or ref.module.startswith("."):
            return False
        tree = self._new.tree
        if any(projects.is_package(tree, around) for around in paths.ancestors(owner.folders[0])):
            return False
        if not any(name.endswith(".py") for folder in owner.folders for name in tree.folder(folder)):
            return True
        return missing.depth == 1 and not self._shows_first_party(path, ref, missing, owner)

    def _shows_first_party(self, path: str, ref: Ref, missing: Missing, package: Module) -> bool:
        from difflib import get_close_matches

        children = [paths.stem(name) for folder in package.folders for name in self._new.tree.folder(folder)]
        others = (*self._new.tree.facts(path).refs, *self._old.tree.facts(self.old_path(path)).refs)
        is_used = any(other.parts[:1] == ref.parts[:1] and set(other.parts[1:2]) & set(children) for other in others)
        return is_used or bool(get_close_matches(missing.name, children, cutoff=0.8))

    def _is_old(self, path: str, ref: Ref, missing: Missing) -> bool:
        """Whether the name was unresolved already: in this file, or in code that moved here."""
        old_path = self.old_path(path)
        if self._old.tree.facts(old_path).problem:
            return self._line(path, ref) in map(bytes.strip, self._old.tree.content(old_path).splitlines())
        for other in self._unresolved_before(old_path, missing):
            is_same_cause = other.kind == ref.kind or "unbound" not in (other.kind, ref.kind)
            if is_same_cause and (
                other.scope == ref.scope or not (other.flags & model.SUPPRESSED or ref.kind == "unbound")
            ):
                return True
        return any(
            self._line(path, ref) == self._old.tree.content(source).splitlines()[other.line - 1].strip()
            for source, keys in self._departed.items()
            for other in self._unresolved_before(source, missing)
            if (other.key, other.scope) in keys
        )

    def _line(self, path: str, ref: Ref) -> bytes:
        return b"".join(self._new.tree.content(path).splitlines()[ref.line - 1 : ref.line]).strip()

    def _unresolved_before(self, path: str, missing: Missing) -> Iterator[Ref]:
        for ref in self._old.tree.facts(path).refs:
            if missing.name in ref.parts and not ref.flags & model.TENTATIVE:
                found = unresolved(self._old, path, ref)
                if found and found.name == missing.name and not found.is_tentative:
                    yield ref

    @cached_property
    def _departed(self) -> dict[str, set[tuple[object, str]]]:
        """The references that the patch took out of each file."""

        def keys(resolver: Resolver, path: str) -> set[tuple[object, str]]:
            return {(ref.key, ref.scope) for ref in resolver.tree.facts(path).refs}

        return {path: keys(self._old, path) - keys(self._new, path) for path in self._changed}

    def new_blind_stars(self, path: str) -> Iterator[Ref]:
        """Star imports that the patch adds, or changes the source of, and that cannot be expanded."""
        old_path = self.old_path(path)
        old_stars = self._old.tree.facts(old_path).stars
        gone = [one for one in old_stars if one not in self._new.tree.facts(path).stars]
        # One that only follows its source to a new place is not new.
        allowance = sum(_is_first_party_blind(self._old, old_path, one) for one in gone)
        for ref in self._new.tree.facts(path).refs:
            if ref.kind != "star" or ref.module in old_stars or self._old.tree.facts(old_path).problem:
                continue
            source = self._new.link(path, (ref.module, ()))
            is_optional = ref.flags & model.MAY_LACK_MODULE
            if is_optional and not (isinstance(source, Missing) and source.owner is None):
                continue
            if _is_blind(self._new, source, set()):
                allowance -= isinstance(source, Module)
                if allowance < 0 or not isinstance(source, Module):
                    yield ref


def _is_first_party_blind(resolver: Resolver, path: str, module: str) -> bool:
    source = resolver.link(path, (module, ()))
    return isinstance(source, Module) and _is_blind(resolver, source, set())


def _is_blind(resolver: Resolver, source: Outcome, seen: set[Module]) -> bool:
    """Whether we cannot tell what `from source import *` brings."""
    if not isinstance(source, Module):
        return not isinstance(source, Standard | Class)
    facts = resolver.tree.facts(source.source)
    if source in seen or facts.problem or (facts.exports is not None and not facts.has_computed_exports):
        return False
    seen.add(source)
    if source.is_opaque or facts.dynamics & model.WRITES_GLOBALS:
        return True
    required = (ref for ref in facts.refs if ref.kind == "star" and not ref.flags & model.MAY_LACK_MODULE)
    return any(_is_blind(resolver, resolver.link(source.source, (ref.module, ())), seen) for ref in required)
