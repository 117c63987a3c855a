"""What a reference led to before the patch, and whether it dangled already."""

from collections.abc import Iterator
from functools import cached_property

from spike_hooks.languages.python.names.facts import SUPPRESSED, TENTATIVE, Ref
from spike_hooks.languages.python.names.pair import Moves, TreePair
from spike_hooks.languages.python.names.resolving import Missing, Module, Outcome, Standard, Vague
from spike_hooks.languages.python.names.resolving.resolver import unresolved
from spike_hooks.languages.python.names.tree import Tree


def _line(tree: Tree, path: str, ref: Ref) -> bytes:
    return b"".join(tree.content(path).splitlines()[ref.line - 1 : ref.line]).strip()


def _places(tree: Tree, path: str) -> set[tuple[object, str]]:
    return {(ref.key, ref.scope) for ref in tree.facts(path).refs}


class Baseline:
    def __init__(self, pair: TreePair, moves: Moves) -> None:
        self._old, self._new = pair.old, pair.new
        self._moves = moves

    def before(self, path: str, ref: Ref, missing: Missing) -> Outcome:
        """What the missing part of a reference led to."""
        old_path = self._moves.old_path(path)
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

    def was_served(self, missing: Missing) -> bool:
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

    def dangled(self, path: str, ref: Ref, missing: Missing) -> bool:
        """Whether the name was unresolved already: in this file, or in code that moved here."""
        old, old_path = self._old.tree, self._moves.old_path(path)
        if error := old.facts(old_path).error:  # all that we can compare is text, if even that
            lines = map(bytes.strip, old.content(old_path).splitlines())
            return not error.is_syntax or _line(self._new.tree, path, ref) in lines
        for other in self._dangling(old_path, missing.name):
            is_local = other.flags & SUPPRESSED or "unbound" in (other.kind, ref.kind)
            if other.scope == ref.scope or not is_local:
                return True
        return any(
            _line(self._new.tree, path, ref) == _line(old, source, other)
            for source in self._moves.changed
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
        return {path: _places(self._old.tree, path) - _places(self._new.tree, path) for path in self._moves.changed}
