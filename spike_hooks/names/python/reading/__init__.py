"""From the bytes of one Python file to its facts."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import Any

from spike_hooks.names.python import facts as model
from spike_hooks.names.python.facts import (
    BUILTINS,
    CLASS_NAMES,
    HOST_NAMES,
    SELF,
    Access,
    ClassFacts,
    Declared,
    Facts,
    Kind,
    Link,
    LoadStep,
    Meaning,
    ReadError,
    Ref,
)
from spike_hooks.names.python.reading.notes import (
    RECEIVERS,
    TOP_LEVEL,
    ClassDraft,
    NameUse,
    Notes,
    Scope,
)
from spike_hooks.names.python.reading.statements import StatementWalker
from spike_hooks.names.python.reading.values import ValueLinker

_TOO_DEEP = Facts(error=ReadError(False, 1, "is nested too deeply to parse"))
_PARSER_LIMITS = ("too many nested", "too many levels", "too complex")
_NOQA = re.compile(rb"#\s*noqa(?:\s*:\s*([A-Z]+\d+(?:[,\s]+[A-Z]+\d+)*)|(?!\s*:))", re.IGNORECASE)
_NOQA_CODES = {"global": b"F821", "unbound": b"F821", "export": b"F822"}
_ANY_ABSENCE = model.MAY_LACK_MODULE | model.MAY_LACK_IMPORT | model.MAY_LACK_ATTRIBUTE | model.MAY_LACK_GLOBAL
_SILENCED = re.compile(rb"#\s*(?:(?:type|pyright|ty):\s*ignore|pylint:\s*disable)")

# Not catch_warnings, which is unsafe in threads.
warnings.filterwarnings("ignore", module="<judged>")


def serve() -> None:
    """Reads sources for a gate that runs on an older Python. Each line is 1 for a stub or 0, then the bytes in hex."""
    for line in sys.stdin:
        print(model.dump(read_source(bytes.fromhex(line[1:]), line[0] == "1")).hex(), flush=True)


def read_source(source: bytes, is_stub: bool) -> Facts:
    facts = _read(source, is_stub)
    inline = re.search(rb"\n# requires-python *=(.*)", source)  # a script's own metadata
    return facts._replace(declared=Declared(requires_python=inline[1].decode(errors="replace"))) if inline else facts


def _read(source: bytes, is_stub: bool) -> Facts:
    walker = StatementWalker(is_stub)
    try:
        body = ast.parse(source, "<judged>").body
        walker.run(body)
    except (RecursionError, MemoryError):
        return _TOO_DEEP
    except (SyntaxError, ValueError) as error:
        message = getattr(error, "msg", str(error))
        if any(limit in message for limit in _PARSER_LIMITS):
            return _TOO_DEEP
        return Facts(error=ReadError(True, getattr(error, "lineno", None) or 1, message))
    return conclude(walker, body, source)


def conclude(notes: Notes, body: list[ast.stmt], source: bytes) -> Facts:
    refs = [*_settle_nonlocals(notes), *_statement_refs(notes), *(notes.exports or ())]
    for name, use in notes.aliases:
        notes.module.meanings[name].add(_link(use))
    stores = frozenset(_settle_stores(notes))
    used = [(use, ref) for use in notes.uses if (ref := _use_ref(use, notes))]
    refs += [ref for _, ref in used]
    linker = ValueLinker(notes)
    before_last_import = notes.module.history[: notes.imports[-1].bindings if notes.imports else 0]
    module = notes.module
    names = {name: module.meaning(name) for name in module.live | module.at_any_time}
    dynamics = notes.dynamics
    if "__getattr__" in names and (notes.is_stub or "__getattr__" in module.at_run_time):
        dynamics |= model.SERVES_ATTRIBUTES
    if "__path__" in names:
        dynamics |= model.SERVES_MODULES
    return Facts(
        names=names,
        unexported=frozenset(names.keys() - (module.at_run_time & notes.importable)),
        exports=None if notes.exports is None else tuple(ref.attrs[0] for ref in notes.exports),
        has_computed_exports=notes.has_computed_exports,
        stars=tuple(notes.stars),
        classes={name: _class_facts(draft) for name, draft in notes.classes.items()},
        refs=_first_of_each(_mark_suppressed(refs, source)),
        stores=stores,
        registers=frozenset(notes.registers),
        called=frozenset(filter(None, map(_link, notes.called))),
        handed=frozenset(filter(None, map(_link, notes.handed))),
        served=notes.served,
        local_names=_local_names(notes.scopes),
        dynamics=dynamics,
        placeholders=frozenset(name for name in names if not module.meanings.get(name)),
        accesses=() if notes.is_stub else _distinct_accesses(linker.accesses(), source),
        shapes={} if notes.is_stub else linker.shapes(),
        load_steps=tuple(map(tuple, sorted((*notes.imports, *_uses_on_load(used, body)), key=lambda step: step.line))),
        bound_early={name: place for place, name in reversed(list(enumerate(before_last_import)))},
    )


def _distinct_accesses(accesses: Iterator[Access], source: bytes) -> tuple[tuple[Any, ...], ...]:
    """The first of each, less those on a line where a comment tells a checker that it is meant."""
    lines = source.splitlines() if _SILENCED.search(source) else []
    first: dict[tuple[object, ...], Access] = {}
    for access in sorted(accesses, key=lambda access: access.line):
        if not _SILENCED.search(b"".join(lines[access.line - 1 : access.line])):
            first.setdefault(access[:4], access)
    return tuple(map(tuple, first.values()))


def _uses_on_load(used: list[tuple[NameUse, Ref]], body: list[ast.stmt]) -> Iterator[LoadStep]:
    """The attributes of other modules that are sure to be read while this one loads."""
    plain = ast.Assign | ast.AnnAssign | ast.Expr | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
    branches = [range(one.lineno, (one.end_lineno or 0) + 1) for one in body if not isinstance(one, plain)]
    for use, ref in used:
        is_on_load = use.scope.frame.parent is None and not use.is_lazy and not ref.flags & ~model.EAGER_ANNOTATION
        is_foreign = ref.module and ref.module.partition(".")[0] not in sys.stdlib_module_names
        if is_on_load and ref.kind == "attribute" and is_foreign and not any(ref.line in lines for lines in branches):
            yield LoadStep(ref.line, ref.module, ref.attrs, ref.flags, None)


def _settle_nonlocals(notes: Notes) -> Iterator[Ref]:
    for scope, name, line in notes.nonlocals:
        owner = scope.enclosing_function_with(name)
        if owner is None and name not in CLASS_NAMES:
            yield Ref("unbound", scope.name, (name,), 0, 0, line, scope.name)
        elif owner and name in scope.at_any_time:
            owner.meanings[name].add(None)
            owner.values.setdefault(name, []).append(None)
            owner.at_any_time.add(name)
            owner.at_run_time.add(name)


def _statement_refs(notes: Notes) -> Iterator[Ref]:
    looking = [scope for scope in notes.scopes if scope.looked_for]
    for ref in notes.refs:
        scopes = [scope for scope in looking if scope.name in ("", ref.scope)]
        is_looked_for = any(
            _is_looked_for(scope, *pair) for scope in scopes for pair in pairwise((TOP_LEVEL, *ref.parts))
        )
        yield ref._replace(flags=ref.flags | _ANY_ABSENCE) if is_looked_for else ref


def _is_looked_for(scope: Scope, owner: str, name: str) -> bool:
    return scope.has_looked_for(f"{owner}.{name}", f".{name}")


def _meaning(use: NameUse) -> Meaning:
    owner = use.owner()
    return owner.meaning(use.name) if owner else ("", (use.name,))


def _link(use: NameUse | None) -> Link | None:
    meaning = _meaning(use) if use else None
    if use is None or meaning is None or meaning[0] in RECEIVERS:
        return None
    module, attrs = ("", (meaning,)) if isinstance(meaning, str) else meaning
    return module, attrs + use.attrs


def _settle_stores(notes: Notes) -> Iterator[tuple[Link | None, str]]:
    """Hands a store on self, or on a class of this file, to that class, and yields the others."""
    for use, name in notes.stores:
        meaning = _meaning(use) if use and use.attrs in ((), ("__class__",)) else None
        if isinstance(meaning, str):
            notes.classes[meaning].declared.add(name)
            notes.classes[meaning].scope.values.setdefault(name, []).append(None)
        elif use and meaning and meaning[0] in RECEIVERS:
            draft = notes.classes[meaning[1][0]]
            (draft.on_instances if meaning[0] == SELF and not use.attrs else draft.declared).add(name)
            if use not in notes.stores_of_none:
                draft.scope.values.setdefault(name, []).append(notes.stored_values.get(use))
        else:
            yield _link(use), name


def _class_facts(draft: ClassDraft) -> ClassFacts:
    scope = draft.scope
    members: dict[str, Meaning] = {name: scope.meaning(name) for name in scope.live | scope.at_any_time}
    instance_only = frozenset(draft.on_instances - draft.declared - members.keys())
    members |= dict.fromkeys(draft.declared | draft.on_instances)
    is_open = draft.is_open or not members.keys().isdisjoint(("*", "__dict__", "__getattr__", "__getattribute__"))
    return ClassFacts(tuple(map(_link, draft.bases)), members, instance_only, is_open)


def _ref(use: NameUse, kind: Kind, module: str, attrs: tuple[str, ...], imported: int = 0, flags: int = 0) -> Ref:
    guard = model.MAY_LACK_GLOBAL if use.scope.has_looked_for(use.name) else 0
    return Ref(kind, module, attrs, imported, use.flags | flags | guard, use.line, use.scope.name)


def _sure_attributes(use: NameUse) -> tuple[str, ...]:
    """Up to the first that the code tests for."""
    pairs = takewhile(lambda pair: not _is_looked_for(use.scope, *pair), pairwise((use.name, *use.attrs)))
    return tuple(name for _, name in pairs)


def _use_ref(use: NameUse, notes: Notes) -> Ref | None:
    """The reference that a use leaves for other files, or for a finding, to settle."""
    owner = use.owner()
    if owner is None or _is_never_bound(use, owner):
        is_implicit = use.name in BUILTINS or (use.name in CLASS_NAMES and use.scope is not notes.module)
        if is_implicit or use.scope.outer.get(use.name) == "nonlocal":
            return None
        doubt = model.TENTATIVE if use.name in HOST_NAMES else 0
        return _ref(use, "global", "", (use.name, *_sure_attributes(use)), flags=doubt)
    if use.comes_too_early(owner) or _is_absent_at_run_time(use, owner) or _comes_too_late(use, owner, notes):
        may_fall_back = owner is notes.module and (
            use.name in BUILTINS or notes.stars or notes.dynamics & model.WRITES_GLOBALS
        )
        return None if may_fall_back else _ref(use, "unbound", owner.name, (use.name,))
    meaning = owner.meaning(use.name) if use.attrs else None
    if meaning is None or not (attrs := _sure_attributes(use)):
        return None
    if isinstance(meaning, str):
        return _ref(use, "attribute", "", (meaning, *attrs), 1)
    if meaning[0] not in RECEIVERS:
        return _ref(use, "attribute", meaning[0], meaning[1] + attrs, len(meaning[1]))
    if attrs[0] == "__class__" and attrs[1:]:
        return _ref(use, "self", meaning[1][0], attrs[1:2])
    return _ref(use, "self", meaning[1][0], attrs[:1], flags=model.ON_INSTANCE if meaning[0] == SELF else 0)


def _comes_too_late(use: NameUse, owner: Scope, notes: Notes) -> bool:
    """Whether a function needs a name that its module deletes for good."""
    if owner is not notes.module or use.name not in notes.deleted_unused or use.flags & model.TYPING:
        return False
    is_in_function = use.scope.frame.kind == "function" and bool(use.scope.frame.name)
    return is_in_function and use.name not in owner.live and use.name not in owner.at_any_time


def _is_never_bound(use: NameUse, owner: Scope) -> bool:
    """Whether the module only declares the name, as `LIMIT: int` does."""
    return owner.kind == "module" and use.name not in owner.at_run_time and use.name not in owner.history


def _is_absent_at_run_time(use: NameUse, owner: Scope) -> bool:
    return not use.flags & model.TYPING and use.name not in owner.at_run_time


def _mark_suppressed(refs: list[Ref], source: bytes) -> list[Ref]:
    if not _NOQA.search(source):
        return refs
    lines = source.splitlines()

    def is_suppressed(ref: Ref) -> bool:
        comment = ref.kind in _NOQA_CODES and ref.line <= len(lines) and _NOQA.search(lines[ref.line - 1])
        return bool(comment and (not comment[1] or _NOQA_CODES[ref.kind] in comment[1].upper()))

    return [ref._replace(flags=ref.flags | model.SUPPRESSED) if is_suppressed(ref) else ref for ref in refs]


def _first_of_each(refs: list[Ref]) -> tuple[Ref, ...]:
    """A bare name is kept once per scope, since scopes bind it apart; anything else once per file."""
    first: dict[tuple[object, ...], Ref] = {}
    for ref in sorted(refs, key=lambda ref: ref.line):
        first.setdefault((ref.key, ref.scope if ref.kind == "global" else ""), ref)
    return tuple(first.values())


def _local_names(scopes: list[Scope]) -> dict[str, str]:
    names: dict[str, list[str]] = {}
    for scope in scopes[1:]:
        if scope.kind == "function":
            names.setdefault(scope.name, []).extend(scope.meanings)
    return {scope: " ".join(found) for scope, found in names.items()}
