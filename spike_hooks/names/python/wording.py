"""Faults as findings: what is missing, and where it went."""

import sys
from collections.abc import Iterable
from functools import cached_property

from spike_hooks.model import Finding
from spike_hooks.names.python import paths
from spike_hooks.names.python.facts import IN_TABLE, LAUNCHED, RUN_AS_MAIN, closest
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.resolving import Class, Fault, Module, Standard

_MAX_CLOSE_MATCHES = 30  # each is a slow search, and nobody reads more


class Wording:
    def __init__(self, pair: TreePair) -> None:
        self._old, self._new = pair.old, pair.new
        self._pair = pair
        self._matches_left = _MAX_CLOSE_MATCHES

    def close_match(self, name: str, choices: Iterable[str]) -> str:
        self._matches_left -= 1
        match = closest(name, choices, 0.72) if self._matches_left >= 0 else None
        return f"; did you mean {match}?" if match else ""

    def finding(self, fault: Fault) -> Finding:
        missing, name, owner = fault.missing, fault.missing.name, self._owner_name(fault)
        if fault.ref.kind in ("global", "unbound") and not missing.depth:
            rule, message = "undefined-name", self._undefined(fault)
        elif isinstance(missing.owner, Module) and self._new.finder.child(missing.owner.folders, name):
            rule, message = "missing-name", f"nothing imports {owner}.{name} any more; import it here"
        elif self._is_about_module(fault):
            rule, name = "missing-module", f"{owner}.{name}".lstrip(".")
            message = f"module {name} {'no longer exists' if fault.was_there else 'does not exist'}"
            if fault.ref.kind == "import" and fault.ref.flags & (LAUNCHED | RUN_AS_MAIN) == LAUNCHED:
                message = f"the script {'/'.join(fault.ref.parts)}.py no longer exists"
            message += self._module_hint(fault)
        else:
            rule = "missing-attribute" if isinstance(missing.owner, Class) else "missing-name"
            message = f"{owner} {'no longer defines' if fault.was_there else 'does not define'} {name}"
            message += ", which its __all__ lists" if fault.ref.kind == "export" else ""
            message += self._new_home(fault) or self.close_match(name, self._neighbours(fault))
        if fault.path.endswith(".ipynb"):
            rule = "notebook"
        elif fault.ref.flags & (LAUNCHED | IN_TABLE):
            rule = "launch-target" if fault.ref.flags & LAUNCHED else "dotted-path"
        return Finding("names", rule, fault.path, fault.ref.line, name, message)

    def _undefined(self, fault: Fault) -> str:
        name, facts = fault.missing.name, self._new.tree.facts(fault.path)
        if fault.ref.kind == "unbound":
            if not fault.ref.module and name in facts.unexported:
                return f"{name} is defined only under TYPE_CHECKING, but used at run time"
            return f"{name} has no value here: it is not yet assigned, or already deleted"
        nearby = (*self._neighbours(fault), *facts.local_names.get(fault.ref.scope, "").split())
        hint = self._new_home(fault) or self._import_hint(fault) or self.close_match(name, nearby)
        return f"{name} is {'no longer' if fault.was_there else 'not'} defined{hint}"

    def _import_hint(self, fault: Fault) -> str:
        name = fault.missing.name
        if fault.was_there and isinstance(self._old.tree.facts(fault.path).names.get(name), tuple):
            return "; its import is gone"
        is_used_as_module = len(fault.ref.attrs) > 1
        return "; import it" if is_used_as_module and name in sys.stdlib_module_names else ""

    def _owner_name(self, fault: Fault) -> str:
        owner = fault.missing.owner
        if isinstance(owner, Module):
            return self._new.finder.dotted(owner.source or owner.folders[0])
        if isinstance(owner, Class):
            return f"{self._new.finder.dotted(owner.path)}.{owner.name}"
        return ".".join(owner.parts) if owner else ""

    def _is_about_module(self, fault: Fault) -> bool:
        owner = fault.missing.owner
        if fault.missing.is_module or not isinstance(owner, Module):
            return fault.missing.is_module
        return bool(
            self._old.finder.child(owner.folders, fault.missing.name) if fault.was_there else owner.is_namespace
        )

    @cached_property
    def _renamed_modules(self) -> dict[str, str]:
        renames = sorted(self._pair.renames.items(), reverse=True)
        return {paths.module_name(old): new for new, old in renames if old.endswith(".py")}

    def _module_hint(self, fault: Fault) -> str:
        if new_path := self._renamed_modules.get(fault.missing.name):
            return f"; now {self._new.finder.dotted(new_path)}"
        return self.close_match(fault.missing.name, self._neighbours(fault))

    @cached_property
    def _new_definitions(self) -> dict[str, list[str]]:
        """The files that newly define each name."""
        homes: dict[str, list[str]] = {}
        for path in self._pair.changed:
            for name, meaning in self._new.tree.facts(path).names.items():
                if not isinstance(meaning, tuple) and name not in self._old.tree.facts(path).names:
                    homes.setdefault(name, []).append(path)
        return homes

    def _new_home(self, fault: Fault) -> str:
        owner = fault.missing.owner
        if not fault.was_there or not isinstance(owner, Module):
            return ""
        homes = [path for path in self._new_definitions.get(fault.missing.name, ()) if path != owner.source]
        return f"; now in {self._new.finder.dotted(homes[0])}" if homes else ""

    def _neighbours(self, fault: Fault) -> Iterable[str]:
        """The names that the owner does have."""
        owner, tree = fault.missing.owner, self._new.tree
        if isinstance(owner, Module):
            files = (name for folder in owner.folders for name in tree.folder(folder))
            return (*tree.facts(owner.source).names, *map(paths.stem, files))
        if isinstance(owner, Class):
            return tree.facts(owner.path).classes[owner.name].members
        if isinstance(owner, Standard):
            return (
                self._new.stdlib.missing(fault.path, (*owner.parts, fault.missing.name), owner.module_size) or (0, [])
            )[1]
        return ()
