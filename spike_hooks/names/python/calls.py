"""Calls that no longer fit what they call, and attributes that an instance no longer has."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from spike_hooks.model import Finding
from spike_hooks.names.python import facts as model
from spike_hooks.names.python.facts import Access, Arguments, Ref, Signature
from spike_hooks.names.python.members import descendants
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.providers import is_assigned_anywhere, may_exist
from spike_hooks.names.python.resolving import Class, Fault, Missing, Module, Standard, exists
from spike_hooks.names.python.resolving.instances import Callee, Inference, Instance, is_closed

_EXPECTS_ERROR = model.EXPECTS_ERROR | model.MAY_LACK_ATTRIBUTE
# Under a catch-all or a test of the version, a call that never fitted may be meant.
_UNSURE = model.TENTATIVE | model.MAY_LACK_IMPORT | model.CONDITIONAL


def mismatch(signature: Signature, is_bound: bool, given: Arguments) -> tuple[str, str] | None:
    """The parameter, if there is one, and what is wrong: the TypeError that a call is sure to raise."""
    positional = signature.positional[is_bound:]
    by_keyword = {*signature.positional[max(signature.positional_only, is_bound) :], *signature.keyword_only}
    for keyword in given.keywords:
        if keyword not in by_keyword and not signature.has_double_star:
            return keyword, "keyword"
    if given.positional + is_bound > len(signature.positional) and not signature.has_star:
        return "", "count"
    for name in positional[: given.positional]:
        if name in given.keywords and name in by_keyword:
            return name, "twice"
    unfilled = (*(() if given.has_star else positional[given.positional :]), *signature.keyword_only)
    absent = (name for name in unfilled if name in signature.required and name not in given.keywords)
    return None if given.has_double_star else next(((name, "required") for name in absent), None)


class CallCheck:
    def __init__(self, pair: TreePair, hint: Callable[[str, Sequence[str]], str]) -> None:
        self._pair = pair
        self._hint = hint

    def findings(self, path: str, is_suspect: Callable[[Sequence[str]], bool]) -> Iterator[Finding]:
        before, after = self._pair.old.tree.facts(self._pair.old_path(path)), self._pair.new.tree.facts(path)
        old_keys = {one[:4] for one in before.accesses}
        accesses = [
            Access._make(one)
            for one in after.accesses
            if one[:4] not in old_keys or is_suspect((*one[1], *"".join(one[1][:1]).split(".")))
        ]
        # A reference may lead through a module to an instance that it holds.
        chains = (ref for ref in after.refs if ref.kind == "attribute" and len(ref.parts) > 2 and is_suspect(ref.parts))
        accesses += [Access(ref.module, ref.attrs, None, ref.flags, ref.line) for ref in chains]
        for access in accesses:
            if not access.flags & (_EXPECTS_ERROR | model.TYPING) and (finding := self._judge(path, access)):
                yield finding

    def _judge(self, path: str, access: Access) -> Finding | None:
        now = Inference(self._pair.new)
        found = now.follow(path, access.module, access.steps)
        if isinstance(found, Missing):
            return self._missing_attribute(path, access, now, found)
        callee = now.callee(found) if access.arguments else None
        wrong = (
            callee and access.arguments and mismatch(callee.signature, callee.is_bound, Arguments(*access.arguments))
        )
        return self._wrong_arguments(path, access, now, callee, wrong) if callee and wrong else None

    def _missing_attribute(self, path: str, access: Access, now: Inference, missing: Missing) -> Finding | None:
        pair, owner, name = self._pair, missing.owner, missing.name
        assert isinstance(owner, Class)
        old_owner = pair.old_class(owner)
        had_class = old_owner.name in pair.old.tree.facts(old_owner.path).classes
        was_there = had_class and exists(pair.old.member(old_owner, name, model.ON_INSTANCE))
        if not was_there and not self._is_invented_method(path, access, now, missing):
            return None
        fault = Fault(path, Ref("attribute", access.module, access.steps, 0, 0, access.line, ""), missing, was_there)
        if self._may_be_other_class(now) or is_assigned_anywhere(pair, path, name) or may_exist(pair, fault):
            return None
        lacks = "no longer defines" if was_there else "does not define"
        message = f"{pair.new.finder.dotted(owner.path)}.{owner.name} {lacks} {name}"
        hint = self._hint(name, list(pair.new.tree.facts(owner.path).classes[owner.name].members))
        return Finding("names", "instance-attribute", path, access.line, name, message + hint)

    def _is_invented_method(self, path: str, access: Access, now: Inference, missing: Missing) -> bool:
        """Anything may set an attribute on an instance, so one that never existed counts only if it is called."""
        is_called = (*access.steps, model.CALL if access.arguments else "")[missing.depth + 1 :][:1] == (model.CALL,)
        assert isinstance(missing.owner, Class)
        if not is_called or now.assumptions or not is_closed(self._pair.new, missing.owner):
            return False
        before = Inference(self._pair.old).follow(self._pair.old_path(path), access.module, access.steps)
        is_new = self._is_written(path, access) or (before is not None and not isinstance(before, Missing))
        return is_new and self._is_sure(path, access)

    def _wrong_arguments(
        self, path: str, access: Access, now: Inference, callee: Callee, wrong: tuple[str, str]
    ) -> Finding | None:
        pair, given = self._pair, Arguments(*access.arguments or ())
        then = Inference(pair.old)
        was = then.callee(then.follow(pair.old_path(path), access.module, access.steps))
        fitted = was is not None and not mismatch(was.signature, was.is_bound, given)
        if not fitted:
            # Else the patch wrote the call, or took away what wrapped the function and filled the gap.
            is_new = self._is_written(path, access) or (was is None and self._was_wrapped(callee))
            if not (is_new and callee.is_sure and not callee.signature.is_abstract and self._is_sure(path, access)):
                return None
        if self._may_be_other_class(now) or self._may_be_replaced(path, callee):
            return None
        name, function = wrong[0], callee.name.removesuffix(".__init__")
        limit = len(callee.signature.positional) - callee.is_bound
        problem = {
            "keyword": f"{'no longer takes' if fitted else 'does not take'} the keyword {name}",
            "count": f"{'now ' * fitted}takes at most {limit} by position, and this call passes {given.positional}",
            "twice": f"{'now ' * fitted}gets {name} both by position and by keyword",
            "required": f"{'now ' * fitted}requires {name}, which this call does not pass",
        }[wrong[1]]
        parameters = [
            one for one in (*callee.signature.positional, *callee.signature.keyword_only) if one not in given.keywords
        ]
        hint = self._hint(name, parameters) if wrong[1] == "keyword" else ""
        message = f"{pair.new.finder.dotted(callee.path)}.{function}() {problem}{hint}"
        return Finding("names", "call-arguments", path, access.line, name or function.rpartition(".")[2], message)

    def _was_wrapped(self, callee: Callee) -> bool:
        before = self._pair.old.tree.facts(self._pair.old_path(callee.path))
        owner, _, name = callee.name.rpartition(".")
        siblings = before.classes[owner].members if owner in before.classes else before.names
        return name in siblings and callee.name not in before.shapes

    @cached_property
    def _old_accesses(self) -> set[tuple[object, ...]]:
        facts = map(self._pair.old.tree.facts, self._pair.changed)
        return {(one[1][-1:], one[2]) for old in facts for one in old.accesses}

    def _is_written(self, path: str, access: Access) -> bool:
        """Whether the patch wrote it, as against moving it, or only showing what it calls."""
        pair, old_path = self._pair, self._pair.old_path(path)
        before = pair.old.tree.facts(old_path)
        if path not in pair.changed or before.error or (access.steps[-1:], access.arguments) in self._old_accesses:
            return False
        if any(one[1][-1:] == access.steps[-1:] for one in before.accesses):
            return True
        line = pair.new.tree.text(path).split("\n")[access.line - 1 : access.line]
        return "".join(line).strip() not in map(str.strip, pair.old.tree.text(old_path).split("\n"))

    def _is_sure(self, path: str, access: Access) -> bool:
        top = self._pair.new.finder.top(access.module.partition(".")[0], path) if access.module[:1].strip(".") else None
        # A stub may promise what its module lacks, to code that is only ever type-checked.
        is_doubtful = isinstance(top, Module) and (top.is_guess or self._pair.new.tree.entry(f"{top.source}i"))
        return not access.flags & _UNSURE and not is_doubtful

    def _may_be_other_class(self, evaluation: Inference) -> bool:
        """Whether an instance that was only declared may be of a class that has its own idea of a member."""
        resolver = self._pair.new
        for owner, name in evaluation.assumptions:
            lineage = resolver.lineage(owner)
            bases = resolver.tree.facts(owner.path).classes[owner.name].bases
            direct = (resolver.follow(owner.path, base) for base in bases)
            if any(isinstance(base, Standard) and base.parts[-1] == "Protocol" for base in direct):
                return True
            own = Inference(resolver).member(Instance(owner, True), name)
            for child in descendants(self._pair, owner):
                added = [one for one in resolver.lineage(child) if one not in lineage]
                theirs = Inference(resolver).member(Instance(child, True), name)
                if name == model.SUPER:
                    facts = (
                        resolver.tree.facts(one.path).classes.get(one.name) for one in added if isinstance(one, Class)
                    )
                    if any(one and len(one.bases) > 1 for one in facts):
                        return True
                elif not _is_alike(own, theirs):
                    return True
        return False

    def _may_be_replaced(self, path: str, callee: Callee) -> bool:
        name = callee.name.removesuffix(".__init__").rpartition(".")[2]
        is_patched = re.search(rf"""(patch|setattr)\b[^)]*[."']{name}["']""", self._pair.new.tree.text(path))
        return bool(is_patched) or is_assigned_anywhere(self._pair, path, name, callee.path)


def _is_alike(own: object, theirs: object) -> bool:
    """Whether a subclass has the same member, or lacks it too, or overrides it with the same parameters."""
    if isinstance(own, Callee) and isinstance(theirs, Callee):
        return own.signature[:7] == theirs.signature[:7]
    if isinstance(own, Missing):
        return isinstance(theirs, Missing)
    return own is not None and own == theirs
