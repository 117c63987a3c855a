"""Follows a chain of attributes and calls through instances, as far as their classes are plain to see."""

from typing import NamedTuple

from spike_hooks.names.python import facts as model
from spike_hooks.names.python.facts import (
    CALL,
    CLS,
    DECLARED,
    SELF,
    SUPER,
    ClassFacts,
    Signature,
    signature_of,
)
from spike_hooks.names.python.resolving import Class, Missing, Module, Shaped, Standard, Target
from spike_hooks.names.python.resolving.resolver import Resolver

_MAX_DEPTH = 12
_ADD_NOTHING = ("object", "ABC", "Generic")
_OBJECT_INIT = Signature(("self",), 1, (), frozenset(), False, False, "method", False, None)


class Instance(NamedTuple):
    of: Class
    is_exact: bool  # it was built here; otherwise it may be of any subclass


class Receiver(NamedTuple):
    """`self`, `cls` or `super()` in a class."""

    of: Class
    kind: str


class Callee(NamedTuple):
    path: str
    name: str  # qualified
    signature: Signature
    is_bound: bool  # its first parameter is already given
    is_sure: bool = True  # no base that we cannot read may have wrapped it
    receiver: Instance | None = None


# None is anything that we cannot see.
Found = Module | Class | Instance | Receiver | Callee | Missing | None


def is_closed(resolver: Resolver, one: Class) -> bool:
    """Whether we can read all of a class and of its ancestors."""
    return all(
        isinstance(base, Class) or (isinstance(base, Standard) and base.parts[-1] in _ADD_NOTHING)
        for base in resolver.lineage(one)
    )


class Inference:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        # The members that were looked up on a class where the instance may be of a subclass.
        self.assumptions: list[tuple[Class, str]] = []

    def follow(self, path: str, module: str, steps: tuple[str, ...], depth: int = 0) -> Found:
        """Only an attribute of an instance is ever Missing. The references answer for modules and classes."""
        if depth > _MAX_DEPTH or not (module or steps):
            return None
        start = 0 if module else 1
        shape = None if module else self._resolver.tree.facts(path).shapes.get(steps[0])
        first = Shaped(path, steps[0], shape) if shape else self._resolver.link(path, (module, steps[:start]))
        found = self._open(first, depth)
        for position in range(start, len(steps)):
            found = self._step(found, steps[position], depth) if found else None
            if isinstance(found, Missing):
                return None if depth else found._replace(depth=position)
        return found

    def _open(self, target: Target | Missing, depth: int) -> Found:
        if not isinstance(target, Shaped):
            return target if isinstance(target, Module | Class) else None
        if signature := signature_of(target.shape):
            return Callee(target.path, target.name, signature, False)
        found = self.follow(target.path, target.shape[0], target.shape[1], depth + 1)
        return found if isinstance(found, Instance) else None

    def _step(self, found: Found, step: str, depth: int) -> Found:
        if step == CALL:
            return self._result(found, depth)
        if step in (DECLARED, SELF, CLS, SUPER):
            if not isinstance(found, Class):
                return None
            return Instance(found, False) if step == DECLARED else Receiver(found, step)
        if isinstance(found, Module):
            return self._open(self._resolver.attribute(found, step), depth)
        return self.member(found, step, depth) if isinstance(found, Class | Instance | Receiver) else None

    def _result(self, callee: Found, depth: int) -> Found:
        if isinstance(callee, Class):
            return Instance(callee, True) if self._is_built_plainly(callee) else None
        if not isinstance(callee, Callee) or not (returns := callee.signature.returns):
            return None
        return callee.receiver if returns[0] == SELF else self.follow(callee.path, *returns, depth + 1)

    def _classes(self, one: Class) -> dict[Class, ClassFacts]:
        lineage = (base for base in self._resolver.lineage(one) if isinstance(base, Class))
        unknown = ClassFacts((), {}, frozenset(), is_open=True)
        return {base: self._resolver.tree.facts(base.path).classes.get(base.name, unknown) for base in lineage}

    def _is_built_plainly(self, one: Class) -> bool:
        """Whether calling a class runs its `__init__`, and gives an instance of it."""
        standard = {
            base.parts[0] if base.parts != ("builtins", "type") else "type"
            for base in self._resolver.lineage(one)
            if isinstance(base, Standard)
        }
        is_unusual = any(facts.is_open or "__new__" in facts.members for facts in self._classes(one).values())
        return not is_unusual and standard.isdisjoint(("enum", "type"))

    def member(self, owner: Class | Instance | Receiver, name: str, depth: int = 0) -> Found:
        home = owner if isinstance(owner, Class) else owner.of
        kind = owner.kind if isinstance(owner, Receiver) else DECLARED if isinstance(owner, Instance) else ""
        if isinstance(owner, Receiver) or (isinstance(owner, Instance) and not owner.is_exact):
            self.assumptions.append((home, SUPER if kind == SUPER else name))
        holder = self._holder(home, name, skips_own=kind == SUPER)
        if holder is None:
            found = self._resolver.member(home, name, model.ON_INSTANCE) if kind == DECLARED else None
            return found if isinstance(found, Missing) else None
        facts = self._resolver.tree.facts(holder.path)
        qualified = f"{holder.name}.{name}"
        signature = signature_of(shape := facts.shapes.get(qualified))
        if signature is None:
            is_nested_class = facts.classes[holder.name].members[name] == qualified
            if is_nested_class or shape is None or kind in ("", CLS):
                return Class(holder.path, qualified) if is_nested_class else None
            value = self._open(Shaped(holder.path, qualified, shape), depth)
            if not isinstance(value, Instance) or any(
                "__get__" in one.members for one in self._classes(value.of).values()
            ):
                return None
            return value._replace(is_exact=False)
        if kind == CLS and signature.binding == "method":  # in a metaclass, that is bound
            return None
        is_bound = signature.binding == "class" or (signature.binding == "method" and bool(kind))
        receiver = owner if isinstance(owner, Instance) else None
        return Callee(holder.path, qualified, signature, is_bound, receiver=receiver)

    def _holder(self, home: Class, name: str, skips_own: bool = False) -> Class | None:
        """The class whose member Python finds first, if there is no doubt."""
        classes = self._classes(home)
        hides = (facts.is_open or "__init_subclass__" in facts.members for facts in classes.values())
        holders = [one for one, facts in classes.items() if name in facts.members and not (skips_own and one == home)]
        if not holders or any(hides):
            return None
        nearest = [one for one in holders if all(other in self._resolver.lineage(one) for other in holders)]
        # What an ancestor sets on the instance hides a method.
        if not nearest or any(name in classes[one].instance_only for one in holders if one != nearest[0]):
            return None
        first_bases: list[Target] = [home]
        for one in first_bases:
            if isinstance(one, Class) and one in classes and classes[one].bases:
                base = self._resolver.follow(one.path, classes[one].bases[0])
                first_bases += [] if base in first_bases else [base]
        return nearest[0] if nearest[0] in first_bases or is_closed(self._resolver, home) else None

    def callee(self, found: Found) -> Callee | None:
        """The function that runs when something is called."""
        is_own_class = isinstance(found, Receiver) and found.kind == CLS and is_closed(self._resolver, found.of)
        built = found.of if isinstance(found, Receiver) and is_own_class else found
        if not isinstance(built, Class):
            return found if isinstance(found, Callee) else None
        if not self._is_built_plainly(built):
            return None
        self.assumptions += [(built, "__init__")] if is_own_class else []
        init = self.member(Instance(built, True), "__init__")
        if isinstance(init, Callee):
            return init._replace(
                is_sure=all(isinstance(one, Class | Standard) for one in self._resolver.lineage(built))
            )
        has_init = any("__init__" in facts.members for facts in self._classes(built).values())
        if has_init or not is_closed(self._resolver, built):
            return None
        return Callee(built.path, f"{built.name}.__init__", _OBJECT_INIT, True)
