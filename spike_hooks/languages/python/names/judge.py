"""Decides, for the references of one file, which of them a patch newly leaves unresolved."""

import sys
from collections.abc import Callable, Iterator

from spike_hooks.languages.python.names.baseline import Baseline
from spike_hooks.languages.python.names.facts import (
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
from spike_hooks.languages.python.names.members import lost_member
from spike_hooks.languages.python.names.pair import Moves, TreePair
from spike_hooks.languages.python.names.providers import may_exist
from spike_hooks.languages.python.names.resolving import Class, Fault, Missing, Module, Outcome, Standard, Vague, exists
from spike_hooks.languages.python.names.resolving.resolver import Resolver, unresolved


class Judge:
    def __init__(self, pair: TreePair, moves: Moves) -> None:
        self._pair = pair
        self._moves = moves
        self._baseline = Baseline(pair, moves)

    def faults(self, path: str, is_suspect: Callable[[Ref], bool]) -> Iterator[Fault]:
        """Looks at the references that the patch wrote, and at those older ones that are suspect."""
        old_path = self._moves.old_path(path)
        before, after = self._pair.old.tree.facts(old_path), self._pair.new.tree.facts(path)
        old_keys = {ref.key for ref in before.refs} if old_path == path else set()
        for ref in after.refs:
            if ref.flags & SUPPRESSED:
                continue
            if ref.kind in ("self", "super"):
                fault = self._receiver_fault(path, ref) if is_suspect(ref) else None
            elif ref.key not in old_keys or is_suspect(ref) or (ref.kind == "global" and before is not after):
                fault = self._fault(path, ref, is_written=ref.key not in old_keys)
            else:
                continue
            if fault and not self._is_deferred_annotation(fault) and not may_exist(self._pair, fault):
                yield fault

    def _is_deferred_annotation(self, fault: Fault) -> bool:
        """From Python 3.14 on, an annotation needs its names only as a type checker sees them."""
        tree, ref = self._pair.new.tree, fault.ref
        if not ref.flags & EAGER_ANNOTATION or tree.interpreters.versions(tree, fault.path).oldest < 14:
            return False
        around = tree.facts(fault.path).classes.get(ref.scope)
        if ref.kind == "unbound" or (ref.kind == "global" and around and fault.missing.name in around.members):
            return True
        return not unresolved(self._pair.new, fault.path, ref._replace(flags=ref.flags | TYPING))

    def _receiver_fault(self, path: str, ref: Ref) -> Fault | None:
        missing = None if ref.flags & MAY_LACK_ATTRIBUTE else lost_member(self._pair, self._moves, path, ref)
        return missing and Fault(path, ref, missing, was_there=True)

    def _named_local_module(self, path: str, ref: Ref) -> bool:
        """Whether an old reference began with a module of ours, which may have hidden a standard one."""
        top = ref.module.partition(".")[0]
        return top in sys.stdlib_module_names and isinstance(self._pair.old.finder.top(top, path), Module)

    def _fault(self, path: str, ref: Ref, is_written: bool) -> Fault | None:
        missing = unresolved(self._pair.new, path, ref, is_written or self._named_local_module(path, ref))
        if missing is None:
            return _unloaded_submodule(self._pair, path, ref)
        before = self._baseline.before(path, ref, missing)
        if exists(before):
            return Fault(path, ref, missing, was_there=True)
        if missing.is_tentative or ref.flags & TENTATIVE:
            return None
        if is_written:
            return None if self._baseline.dangled(path, ref, missing) else Fault(path, ref, missing, was_there=False)
        was_served = before is Vague.DYNAMIC and self._baseline.was_served(missing)
        return Fault(path, ref, missing, was_there=True) if was_served else None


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
        if any(name in imported_words(old.facts(one)) for one in near) and not _is_imported_anywhere(pair, name):
            return Fault(path, ref, Missing(name, package, depth=depth), was_there=True)
    return None


def _is_imported_anywhere(pair: TreePair, name: str) -> bool:
    return any(name in imported_words(pair.new.tree.facts(path)) for path in sorted(pair.words.mentioning(name)))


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
