"""`self.x`, `cls.x` and `super().x`. They are faulted only where the patch removed `x` from a hierarchy seen whole."""

from spike_hooks.languages.python.names.facts import Ref
from spike_hooks.languages.python.names.moves import Moves
from spike_hooks.languages.python.names.resolving.resolver import Resolver
from spike_hooks.languages.python.names.resolving.targets import Class, Missing, Outcome, Standard, exists
from spike_hooks.languages.python.names.sides import Sides


def _descendants(sides: Sides, ancestor: Class) -> list[Class]:
    names = sides.words.routes_to_class(ancestor.short_name)
    files = sorted(sides.words.defining(names))
    classes = (
        Class(path, name)
        for path in files
        for name in sides.new.tree.facts(path).classes
        if name.rpartition(".")[2] in names
    )
    return [one for one in classes if ancestor in sides.new.lineage(one)[1:]]


def _is_instantiated(sides: Sides, one: Class) -> bool:
    files = sorted(sides.words.mentioning(one.short_name))
    return any(sides.new.link(path, link) == one for path in files for link in sides.new.tree.facts(path).called)


def _hosts(sides: Sides, home: Class) -> list[Class]:
    """The classes that `self` may be an instance of. One that is only ever subclassed may rely on its subclasses."""
    family = [home, *_descendants(sides, home)]
    parents = {base for one in family for base in sides.new.lineage(one)[1:]}
    return [one for one in family if one not in parents or _is_instantiated(sides, one)]


def _lookup(resolver: Resolver, host: Class, home: Class, ref: Ref) -> Outcome:
    # super() passes over the class that calls it, and over everything derived from that.
    return resolver.member(host, ref.attrs[0], ref.flags, beyond=home if ref.kind == "super" else None)


def _is_idle_hook(sides: Sides, moves: Moves, host: Class, home: Class, ref: Ref) -> bool:
    """A mixin's `setUp` calls `super().setUp()`, but nothing calls it on a host that has stopped being a TestCase."""
    if ref.kind != "super" or host == home or ref.scope != f"{ref.module}.{ref.attrs[0]}":
        return False
    dropped = set(sides.old.lineage(moves.old_class(host))).difference(sides.new.lineage(host))
    return any(isinstance(base, Standard) and base.parts[0] == "unittest" for base in dropped)


def lost_member(sides: Sides, moves: Moves, path: str, ref: Ref) -> Missing | None:
    home = Class(path, ref.module)

    def had(host: Class) -> bool:
        bases = (moves.old_class(base) for base in sides.new.lineage(host) if isinstance(base, Class))
        return any(exists(_lookup(sides.old, base, moves.old_class(home), ref)) for base in bases)

    if not isinstance(_lookup(sides.new, home, home, ref), Missing):
        return None
    for host in _hosts(sides, home):
        found = _lookup(sides.new, host, home, ref)
        if isinstance(found, Missing) and had(host) and not _is_idle_hook(sides, moves, host, home, ref):
            return found
    return None
