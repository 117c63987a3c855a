"""Decides, for the references of one file, which of them a patch newly leaves unresolved."""

import sys
from collections.abc import Callable, Iterator

from spike_hooks.languages.python.names.baseline import Baseline
from spike_hooks.languages.python.names.excuses import may_exist
from spike_hooks.languages.python.names.facts import MAY_LACK_ATTRIBUTE, SUPPRESSED, TENTATIVE, Ref
from spike_hooks.languages.python.names.moves import Moves
from spike_hooks.languages.python.names.receivers import lost_member
from spike_hooks.languages.python.names.resolving.references import unresolved
from spike_hooks.languages.python.names.resolving.targets import Fault, Module, Vague, exists
from spike_hooks.languages.python.names.sides import Sides
from spike_hooks.languages.python.names.submodules import unloaded_submodule


class Judge:
    def __init__(self, sides: Sides, moves: Moves) -> None:
        self._sides = sides
        self._moves = moves
        self._baseline = Baseline(sides, moves)

    def faults(self, path: str, is_suspect: Callable[[Ref], bool]) -> Iterator[Fault]:
        """Looks at the references that the patch wrote, and at those older ones that are suspect."""
        old_path = self._moves.old_path(path)
        before, after = self._sides.old.tree.facts(old_path), self._sides.new.tree.facts(path)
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
            if fault and not may_exist(self._sides, fault):
                yield fault

    def _receiver_fault(self, path: str, ref: Ref) -> Fault | None:
        missing = None if ref.flags & MAY_LACK_ATTRIBUTE else lost_member(self._sides, self._moves, path, ref)
        return missing and Fault(path, ref, missing, was_there=True)

    def _named_local_module(self, path: str, ref: Ref) -> bool:
        """Whether an old reference began with a module of ours, which may have hidden a standard one."""
        top = ref.module.partition(".")[0]
        return top in sys.stdlib_module_names and isinstance(self._sides.old.layout.top(top, path), Module)

    def _fault(self, path: str, ref: Ref, is_written: bool) -> Fault | None:
        missing = unresolved(self._sides.new, path, ref, is_written or self._named_local_module(path, ref))
        if missing is None:
            return unloaded_submodule(self._sides, path, ref)
        before = self._baseline.before(path, ref, missing)
        if exists(before):
            return Fault(path, ref, missing, was_there=True)
        if missing.is_tentative or ref.flags & TENTATIVE:
            return None
        if is_written:
            return None if self._baseline.dangled(path, ref, missing) else Fault(path, ref, missing, was_there=False)
        was_served = before is Vague.DYNAMIC and self._baseline.was_served(missing)
        return Fault(path, ref, missing, was_there=True) if was_served else None
