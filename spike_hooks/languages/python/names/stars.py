"""Star imports that cannot be expanded. They would hide every undefined name, so a new one kills."""

from collections.abc import Iterator

from spike_hooks.languages.python.names.facts import MAY_LACK_MODULE, WRITES_GLOBALS, Ref
from spike_hooks.languages.python.names.resolving.resolver import Resolver
from spike_hooks.languages.python.names.resolving.targets import Class, Missing, Module, Outcome, Standard
from spike_hooks.languages.python.names.sides import Sides


def _is_blind(resolver: Resolver, source: Outcome, seen: set[Module]) -> bool:
    """Whether we cannot tell what `from source import *` brings."""
    if not isinstance(source, Module):
        return not isinstance(source, Standard | Class)
    facts = resolver.tree.facts(source.source)
    if source in seen or facts.problem or (facts.exports is not None and not facts.has_computed_exports):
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


def new_blind_stars(sides: Sides, old_path: str, path: str) -> Iterator[Ref]:
    before, after = sides.old.tree.facts(old_path), sides.new.tree.facts(path)
    if before.problem:
        return
    dropped = (sides.old.link(old_path, (module, ())) for module in before.stars if module not in after.stars)
    # One that only follows its first-party source to a new place is not new.
    spare = sum(isinstance(source, Module) and _is_blind(sides.old, source, set()) for source in dropped)
    for ref in after.refs:
        if ref.kind != "star" or ref.module in before.stars:
            continue
        source = sides.new.link(path, (ref.module, ()))
        if _is_private_override(ref, source) or not _is_blind(sides.new, source, set()):
            continue
        if spare and isinstance(source, Module):
            spare -= 1
        else:
            yield ref
