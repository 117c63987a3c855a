"""Decides, for the references of one file, which of them a patch newly leaves unresolved."""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from spike_hooks.names.python.facts import (
    EAGER_ANNOTATION,
    MAKES_NAMES,
    MAY_LACK_ATTRIBUTE,
    MAY_LACK_MODULE,
    SUPPRESSED,
    TENTATIVE,
    TYPING,
    WRITES_GLOBALS,
    Ref,
    imported_words,
)
from spike_hooks.names.python.members import lost_member
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.providers import may_exist
from spike_hooks.names.python.resolving import Class, Fault, Missing, Module, Outcome, Standard, Vague, exists
from spike_hooks.names.python.resolving.resolver import Resolver, unresolved
from spike_hooks.names.python.tree import Tree


def _line(tree: Tree, path: str, ref: Ref) -> bytes:
    return b"".join(tree.content(path).splitlines()[ref.line - 1 : ref.line]).strip()


def _places(tree: Tree, path: str) -> set[tuple[object, str]]:
    return {(ref.key, ref.scope) for ref in tree.facts(path).refs}


class Judge:
    def __init__(self, pair: TreePair) -> None:
        self._pair, self._old, self._new = pair, pair.old, pair.new

    def faults(self, path: str, is_suspect: Callable[[Sequence[str]], bool]) -> Iterator[Fault]:
        """Looks at the references that the patch wrote, and at those older ones that are suspect."""
        old_path = self._pair.old_path(path)
        before, after = self._old.tree.facts(old_path), self._new.tree.facts(path)
        old_keys = {ref.key for ref in before.refs} if old_path == path else set()
        for ref in after.refs:
            if ref.flags & SUPPRESSED:
                continue
            if ref.kind in ("self", "super"):
                fault = self._receiver_fault(path, ref) if is_suspect(ref.parts) else None
            elif ref.key not in old_keys or is_suspect(ref.parts) or (ref.kind == "global" and before is not after):
                fault = self._fault(path, ref, is_written=ref.key not in old_keys)
            else:
                continue
            if fault and not self._is_deferred_annotation(fault) and not may_exist(self._pair, fault):
                yield fault

    def _is_deferred_annotation(self, fault: Fault) -> bool:
        """From Python 3.14 on, an annotation needs its names only as a type checker sees them."""
        tree, ref = self._new.tree, fault.ref
        if not ref.flags & EAGER_ANNOTATION:
            return False
        versions = tree.interpreters.versions(tree, fault.path)
        # A test may be meant for the newest Python alone, and its run shows if it is not.
        if (versions.newest if self._pair.is_test(fault.path) else versions.oldest) < 14:
            return False
        around = tree.facts(fault.path).classes.get(ref.scope)
        if ref.kind == "unbound" or (ref.kind == "global" and around and fault.missing.name in around.members):
            return True
        return not unresolved(self._new, fault.path, ref._replace(flags=ref.flags | TYPING))

    def _receiver_fault(self, path: str, ref: Ref) -> Fault | None:
        missing = None if ref.flags & MAY_LACK_ATTRIBUTE else lost_member(self._pair, path, ref)
        return missing and Fault(path, ref, missing, was_there=True)

    def _named_local_module(self, path: str, ref: Ref) -> bool:
        """Whether an old reference began with a module of ours, which may have hidden a standard one."""
        top = ref.module.partition(".")[0]
        return top in sys.stdlib_module_names and isinstance(self._old.finder.top(top, path), Module)

    def _fault(self, path: str, ref: Ref, is_written: bool) -> Fault | None:
        missing = unresolved(self._new, path, ref, is_written or self._named_local_module(path, ref))
        if missing is None:
            return _unloaded_submodule(self._pair, path, ref)
        before = self._before(path, ref, missing)
        if exists(before):
            return Fault(path, ref, missing, was_there=True)
        if missing.is_tentative or ref.flags & TENTATIVE:
            return None
        if is_written:
            return None if self._dangled(path, ref, missing) else Fault(path, ref, missing, was_there=False)
        was_served = before is Vague.DYNAMIC and self._was_served(missing)
        return Fault(path, ref, missing, was_there=True) if was_served else None

    def _before(self, path: str, ref: Ref, missing: Missing) -> Outcome:
        """What the missing part of a reference led to."""
        old_path = self._pair.old_path(path)
        facts = self._old.tree.facts(old_path)
        if ref.kind == "unbound" or facts.error:
            return Vague.UNKNOWN
        if ref.kind == "global" and not missing.depth:
            scopes = (ref.scope.rsplit(".", cut)[0] for cut in range(ref.scope.count(".") + 1))
            if any(missing.name in facts.local_names.get(scope, "").split() for scope in scopes):
                return Vague.VALUE
        found = self._old.resolve(old_path, ref, missing.depth + 1)
        if isinstance(found, Standard) and missing.owner:  # it existed if first-party code passed it on
            holder = self._old.resolve(old_path, ref, missing.depth) if missing.depth else missing.owner
            return Vague.VALUE if isinstance(holder, Module) else Vague.UNKNOWN
        if missing.owner is not None or not isinstance(found, Module):
            return found
        if found.is_namespace:  # a folder called `docker` is not what `import docker` meant, unless more of it fits
            return self._old.resolve(old_path, ref, 2) if len(ref.parts) > 1 else Vague.UNKNOWN
        # If the module is still there, only our idea of the import roots has changed.
        return Vague.UNKNOWN if found.source and self._new.tree.entry(found.source) and old_path == path else found

    def _was_served(self, missing: Missing) -> bool:
        """Whether a module that was dynamic may have answered to the name."""
        if not isinstance(missing.owner, Module):
            return True
        served = self._old.tree.facts(missing.owner.source).served
        return (served is None or missing.name in served) and not self._star_source_arrived(missing.owner)

    def _star_source_arrived(self, module: Module) -> bool:
        """Whether the patch adds a module that was star-imported in vain, and so only seemed to have any name."""
        modules = [module]
        for path in (one.source for one in modules):
            for spelt in self._old.tree.facts(path).stars:
                source = self._old.link(path, (spelt, ()))
                if not isinstance(source, Module) and isinstance(self._new.link(path, (spelt, ())), Module):
                    return True
                modules += [source] if isinstance(source, Module) and source not in modules else []
        return False

    def _dangled(self, path: str, ref: Ref, missing: Missing) -> bool:
        """Whether the name was unresolved already: in this file, or in code that moved here."""
        old, old_path = self._old.tree, self._pair.old_path(path)
        if error := old.facts(old_path).error:  # all that we can compare is text, if even that
            lines = map(bytes.strip, old.content(old_path).splitlines())
            return not error.is_syntax or _line(self._new.tree, path, ref) in lines
        for other in self._dangling(old_path, missing.name):
            is_local = other.flags & SUPPRESSED or "unbound" in (other.kind, ref.kind)
            if other.scope == ref.scope or not is_local:
                return True
        return any(
            _line(self._new.tree, path, ref) == _line(old, source, other)
            for source in self._pair.changed
            for other in self._dangling(source, missing.name)
            if (other.key, other.scope) in self._departed[source]
        )

    def _dangling(self, path: str, name: str) -> Iterator[Ref]:
        for ref in self._old.tree.facts(path).refs:
            if (name in ref.attrs or name in ref.module) and not ref.flags & TENTATIVE:
                found = unresolved(self._old, path, ref)
                if found and found.name == name and not found.is_tentative:
                    yield ref

    @cached_property
    def _departed(self) -> dict[str, set[tuple[object, str]]]:
        """The references that the patch took out of each file."""
        return {path: _places(self._old.tree, path) - _places(self._new.tree, path) for path in self._pair.changed}


def _unloaded_submodule(pair: TreePair, path: str, ref: Ref) -> Fault | None:
    """The fault of a reference whose file or package used to import a submodule, which now no file imports."""
    if ref.kind != "attribute" or not ref.module or ref.flags & (TYPING | MAY_LACK_ATTRIBUTE):
        return None
    old, new = pair.old.tree, pair.new.tree
    for depth in range(max(len(ref.parts) - len(ref.attrs) + ref.imported, 1), len(ref.parts)):
        name, package = ref.parts[depth], pair.new.resolve(path, ref, depth)
        if not isinstance(package, Module) or not pair.new.finder.child(package.folders, name):
            return None
        facts = new.facts(package.source)
        if name in facts.names or facts.dynamics & MAKES_NAMES or facts.error:
            continue
        near = (path, package.source)
        if any(name in imported_words(new.facts(one)) for one in near):
            continue
        was_imported = any(name in imported_words(old.facts(one)) for one in near)
        if was_imported and not any(name in imported_words(new.facts(one)) for one in pair.words.mentioning(name)):
            return Fault(path, ref, Missing(name, package, depth=depth), was_there=True)
    return None


def _is_blind(resolver: Resolver, source: Outcome, seen: set[Module]) -> bool:
    """Whether we cannot tell what `from source import *` brings."""
    if not isinstance(source, Module):
        return not isinstance(source, Standard | Class)
    facts = resolver.tree.facts(source.source)
    if source in seen or facts.error or (facts.exports is not None and not facts.has_computed_exports):
        return False
    seen.add(source)
    if source.is_opaque or facts.dynamics & WRITES_GLOBALS:
        return True
    required = (ref for ref in facts.refs if ref.kind == "star" and not ref.flags & MAY_LACK_MODULE)
    return any(_is_blind(resolver, resolver.link(source.source, (ref.module, ())), seen) for ref in required)


def _is_private_override(ref: Ref, source: Outcome) -> bool:
    """Whether it is an optional import of first-party code, as of local settings that nobody commits."""
    is_third_party = isinstance(source, Missing) and source.owner is None
    return bool(ref.flags & MAY_LACK_MODULE) and (
        not is_third_party or "local" in ref.module or "settings" in ref.module
    )


def new_blind_stars(pair: TreePair, old_path: str, path: str) -> Iterator[Ref]:
    """A star import that cannot be expanded would hide every undefined name, so a new one kills."""
    before, after = pair.old.tree.facts(old_path), pair.new.tree.facts(path)
    if before.error:
        return
    dropped = (pair.old.link(old_path, (module, ())) for module in before.stars if module not in after.stars)
    # One that only follows its first-party source to a new place is not new.
    spare = sum(isinstance(source, Module) and _is_blind(pair.old, source, set()) for source in dropped)
    for ref in after.refs:
        if ref.kind != "star" or ref.module in before.stars:
            continue
        source = pair.new.link(path, (ref.module, ()))
        if _is_private_override(ref, source) or not _is_blind(pair.new, source, set()):
            continue
        if spare and isinstance(source, Module):
            spare -= 1
        else:
            yield ref
