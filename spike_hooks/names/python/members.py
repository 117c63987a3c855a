"""`self.x`, `cls.x` and `super().x`. They are faulted only where the patch removed `x` from a hierarchy seen whole."""

from spike_hooks.names.python.facts import Ref
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.resolving import Class, Missing, Outcome, Standard, exists
from spike_hooks.names.python.resolving.resolver import Resolver


def descendants(pair: TreePair, ancestor: Class) -> list[Class]:
    names = pair.words.routes_to_class(ancestor.short_name)
    files = sorted(pair.words.defining(names))
    classes = (
        Class(path, name)
        for path in files
        for name in pair.new.tree.facts(path).classes
        if name.rpartition(".")[2] in names
    )
    return [one for one in classes if ancestor in pair.new.lineage(one)[1:]]


def _is_instantiated(pair: TreePair, one: Class) -> bool:
    files = sorted(pair.words.mentioning(one.short_name))
    return any(pair.new.link(path, link) == one for path in files for link in pair.new.tree.facts(path).called)


def _hosts(pair: TreePair, home: Class) -> list[Class]:
    """The classes that `self` may be an instance of. One that is only ever subclassed may rely on its subclasses."""
    family = [home, *descendants(pair, home)]
    parents = {base for one in family for base in pair.new.lineage(one)[1:]}
    return [one for one in family if one not in parents or _is_instantiated(pair, one)]


def _lookup(resolver: Resolver, host: Class, home: Class, ref: Ref) -> Outcome:
    # super() passes over the class that calls it, and over everything derived from that.
    return resolver.member(host, ref.attrs[0], ref.flags, beyond=home if ref.kind == "super" else None)


def _is_idle_hook(pair: TreePair, host: Class, home: Class, ref: Ref) -> bool:
    """A mixin's `setUp` calls `super().setUp()`, but nothing calls it on a host that has stopped being a TestCase."""
    if ref.kind != "super" or host == home or ref.scope != f"{ref.module}.{ref.attrs[0]}":
        return False
    dropped = set(pair.old.lineage(pair.old_class(host))).difference(pair.new.lineage(host))
    return any(isinstance(base, Standard) and base.parts[0] == "unittest" for base in dropped)


def lost_member(pair: TreePair, path: str, ref: Ref) -> Missing | None:
    home = Class(path, ref.module)

    def had(host: Class) -> bool:
        bases = (pair.old_class(base) for base in pair.new.lineage(host) if isinstance(base, Class))
        return any(exists(_lookup(pair.old, base, pair.old_class(home), ref)) for base in bases)

    if not isinstance(_lookup(pair.new, home, home, ref), Missing):
        return None
    for host in _hosts(pair, home):
        found = _lookup(pair.new, host, home, ref)
        if isinstance(found, Missing) and had(host) and not _is_idle_hook(pair, host, home, ref):
            return found
    return None
