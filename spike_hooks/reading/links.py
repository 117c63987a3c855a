"""Which parts only work together, because one binds a name that another uses."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import PurePosixPath

from spike_hooks.reading.changes import ChangedFile, Part
from spike_hooks.syntax.source import Binding, Statement


def _bindings(statements: Iterable[Statement]) -> Counter[Binding]:
    return Counter(binding for statement in statements for binding in statement.binds)


def _sees(user: Part, owner: Part, binding: Binding) -> bool:
    assert user.statement and owner.statement
    inner_scope = f"{user.statement.scope}{user.statement.name}."
    if binding.is_local or (owner.statement.is_import and binding.scope):
        return user.file is owner.file and inner_scope.startswith(binding.scope)
    return user.file is owner.file or not owner.statement.is_import


class Links:
    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = [part for part in parts if part.statement]
        self._hunks: dict[object, list[Part]] = defaultdict(list)
        self._users: dict[str, list[Part]] = defaultdict(list)
        self._old_users: dict[str, list[Part]] = defaultdict(list)
        self._losers: dict[str, list[tuple[Part, Binding]]] = defaultdict(list)
        self._removals: dict[tuple[ChangedFile, str], list[Part]] = defaultdict(list)
        self._bound = cache(self._read_bindings)
        self._importers = cache(self._find_importers)
        for part in parts:
            self._hunks[part.hunk or part].append(part)
        for part in self._parts:
            for name in part.pair.new.uses if part.pair.new else ():
                self._users[name].append(part)
            for name in self._old_uses(part):
                self._old_users[name].append(part)
            for binding in self._lost(part):
                self._losers[binding.name].append((part, binding))
            if part.pair.old and not part.pair.new:
                self._removals[part.file, part.pair.old.code].append(part)

    @staticmethod
    def _read_bindings(file: ChangedFile) -> tuple[Counter[Binding], Counter[Binding]]:
        assert file.sources
        return _bindings(file.sources[0].walk()), _bindings(file.sources[1].walk())

    def _find_importers(self, file: ChangedFile) -> list[Part]:
        """The changed imports that name a new file, and would fail without it."""
        path = PurePosixPath(file.path)
        name = re.escape(path.parent.name if path.stem in ("__init__", "index") else path.stem)
        imports = () if file.old else (part for part in self._parts if part.pair.new and part.pair.new.is_import)
        return [part for part in imports if part.pair.new and re.search(rf"\b{name}\b", part.pair.new.key)]

    @staticmethod
    def _old_uses(part: Part) -> set[str]:
        return {name for statement in part.old_statements for name in statement.uses}

    @staticmethod
    def _gained(part: Part) -> frozenset[Binding]:
        return (part.pair.new.binds if part.pair.new else frozenset()).difference(_bindings(part.old_statements))

    @staticmethod
    def _lost(part: Part) -> set[Binding]:
        return set(_bindings(part.old_statements)).difference(part.pair.new.binds if part.pair.new else ())

    def _is_fresh(self, part: Part, binding: Binding) -> bool:
        return binding not in self._bound(part.file)[0]

    def _users_of(self, part: Part, binding: Binding) -> list[Part]:
        return [user for user in self._users[binding.name] if user is not part and _sees(user, part, binding)]

    def hunk_of(self, part: Part) -> list[Part]:
        return self._hunks[part.hunk or part]

    def with_needs(self, parts: Iterable[Part]) -> frozenset[Part]:
        """`parts`, and those that must be undone with them if the old code is to find the names that it had."""
        return self._closure(parts, whole_hunks=False)

    def with_dependants(self, part: Part) -> frozenset[Part]:
        """A part's hunk, its needs, and the hunks that use the names which it brings."""
        return self._closure([part], whole_hunks=True)

    def _closure(self, parts: Iterable[Part], whole_hunks: bool) -> frozenset[Part]:
        pending = list(parts)
        found = set(pending)
        while pending:
            part = pending.pop()
            more = {*part.children, *self._needs(part)}
            if whole_hunks:
                fresh = (binding for binding in self._gained(part) if self._is_fresh(part, binding))
                more.update(self.hunk_of(part), *(self._users_of(part, binding) for binding in fresh))
                more.update(self._importers(part.file))
            pending += more - found
            found |= more
        return frozenset(found)

    def _needs(self, part: Part) -> Iterator[Part]:
        for name in self._old_uses(part):
            for owner, binding in self._losers[name]:
                if binding not in self._bound(owner.file)[1] and _sees(part, owner, binding):
                    yield owner
        # A statement that moved, or a name that is now bound elsewhere, goes back to where it was.
        for gained in self._gained(part):
            if self._bound(part.file)[1][gained] == 1:
                yield from (
                    it for it, binding in self._losers[gained.name] if (it.file, binding) == (part.file, gained)
                )
        if part.pair.new and not part.pair.old:
            yield from self._removals.get((part.file, part.pair.new.code), ())

    def idle_imports(self, undone: frozenset[Part]) -> set[Part]:
        """The new imports that nothing uses once `undone` is, which some compilers refuse."""
        imports = (part for part in self._parts if part.pair.new and part.pair.new.is_import and part not in undone)
        return {part for part in imports if (served := self.served(part)) and all(undone >= set(it) for it in served)}

    def served(self, part: Part) -> list[list[Part]]:
        """For an import or a new local that exists only for other parts: the parts that use each of its names."""
        old, new, statement = part.pair.old, part.pair.new, part.statement
        gained, lost = self._gained(part), self._lost(part)
        if statement is None or part.children or not (gained or lost):
            return []
        before, after = self._bound(part.file)
        if statement.is_import:
            words = set(re.findall(r"\w+", old.key)) ^ set(re.findall(r"\w+", new.key)) if old and new else set()
            if not words <= {binding.name for binding in (*gained, *lost)} or any(it in after for it in lost):
                return []
        elif old or part.new_operands or statement.blocks or not all(binding.is_local for binding in gained):
            return []
        for binding in gained:
            rivals = [it for it in after.elements() if it.name == binding.name and binding.scope.startswith(it.scope)]
            if binding in before or len(rivals) > 1 or self._has_old_user(part, binding):
                return []
        users = [self._users_of(part, binding) for binding in gained]
        users += [
            [it for it in self._old_users[gone.name] if it is not part and _sees(it, part, gone)] for gone in lost
        ]
        return users if all(users) else []

    def _has_old_user(self, part: Part, binding: Binding) -> bool:
        """Whether code that the patch leaves alone now gets this binding in place of a builtin."""
        assert part.file.sources
        changed = {user.pair.new for user in self._users[binding.name]}
        statements = part.file.sources[1].walk()
        return not binding.is_local and any(binding.name in it.uses and it not in changed for it in statements)
