"""Whether one reference is unresolved in one tree."""

from spike_hooks.languages.python.names import facts as model
from spike_hooks.languages.python.names.facts import Ref
from spike_hooks.languages.python.names.resolving.resolver import Resolver
from spike_hooks.languages.python.names.resolving.targets import Missing, Outcome, Standard
from spike_hooks.languages.python.names.vocabulary import NEWER_BUILTINS, PYTHON_2_BUILTINS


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
