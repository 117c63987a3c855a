"""Which changes only work together, as one binds a name that another uses, or both are clauses of one statement."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import PurePosixPath

from spike_hooks.change.files import Changed, ChangedFile
from spike_hooks.syntax.source import Binding, Statement

_ACTING = ("await", "yield", "new", "delete", "++", "--", "<-")


def _bindings(statements: Iterable[Statement]) -> Counter[Binding]:
    return Counter(binding for statement in statements for binding in statement.binds)


def _sees(user: Changed, owner: Changed, binding: Binding) -> bool:
    assert user.statement and owner.statement
    inner_scope = f"{user.statement.scope}{user.statement.name}."
    if binding.is_local or (owner.statement.is_import and binding.scope):
        return user.file is owner.file and inner_scope.startswith(binding.scope)
    return user.file is owner.file or not owner.statement.is_import


def _old_uses(changed: Changed) -> set[str]:
    return {name for statement in changed.old_statements for name in statement.uses}


def _gained(changed: Changed) -> frozenset[Binding]:
    return (changed.pair.new.binds if changed.pair.new else frozenset()).difference(_bindings(changed.old_statements))


def _lost(changed: Changed) -> set[Binding]:
    return set(_bindings(changed.old_statements)).difference(changed.pair.new.binds if changed.pair.new else ())


class _Names:
    """What a file binds and uses, before and after."""

    def __init__(self, file: ChangedFile) -> None:
        assert file.sources
        self.before, self.after = (_bindings(source.walk()) for source in file.sources)
        self.scopes: dict[str, list[str]] = defaultdict(list)  # in which each name is bound now, once for each binding
        for binding in self.after.elements():
            self.scopes[binding.name].append(binding.scope)
        changed = {it.pair.new for it in file.changed}
        self.used_by_old_code = {name for it in file.sources[1].walk() if it not in changed for name in it.uses}


class Links:
    def __init__(self, changes: Sequence[Changed]) -> None:
        self._users: dict[str, list[Changed]] = defaultdict(list)
        self._old_users: dict[str, list[Changed]] = defaultdict(list)
        self._losers: dict[str, list[tuple[Changed, Binding]]] = defaultdict(list)
        self._removals: dict[tuple[ChangedFile, int], list[Changed]] = defaultdict(list)
        self._alone = {it.statement: it for it in changes if not (it.pair.old and it.pair.new)}  # added or removed
        self._imports = [it for it in changes if it.pair.new and it.pair.new.is_import]
        self._names = cache(_Names)
        self._importers = cache(self._find_importers)
        for changed in changes:
            for name in changed.pair.new.uses if changed.pair.new else ():
                self._users[name].append(changed)
            for name in _old_uses(changed):
                self._old_users[name].append(changed)
            for binding in _lost(changed):
                self._losers[binding.name].append((changed, binding))
            if changed.pair.old and not changed.pair.new:
                self._removals[changed.file, changed.pair.old.code].append(changed)

    def _find_importers(self, file: ChangedFile) -> list[Changed]:
        """The changed imports that name a new file, and would fail without it."""
        path = PurePosixPath(file.path)
        name = (path.parent.name if path.stem in ("__init__", "index") else path.stem).encode(errors="replace")
        return [it for it in self._imports if not file.old and it.pair.new and name in it.pair.new.text]

    def is_fresh(self, changed: Changed, binding: Binding) -> bool:
        """Whether nothing else in the file binds it, or did."""
        names = self._names(changed.file)
        return binding not in names.before and names.after[binding] == 1

    def _users_of(self, changed: Changed, binding: Binding) -> list[Changed]:
        return [user for user in self._users[binding.name] if user is not changed and _sees(user, changed, binding)]

    def with_needs(self, changed: Changed) -> frozenset[Changed]:
        """It, and what must be undone with it if the old code is to find the names that it had."""
        return self._closure(changed, whole_hunks=False)

    def with_dependants(self, changed: Changed) -> frozenset[Changed]:
        """Its hunk, its needs, and the hunks that use the names which it brings."""
        return self._closure(changed, whole_hunks=True)

    def _closure(self, start: Changed, whole_hunks: bool) -> frozenset[Changed]:
        pending, found = [start], {start}
        hunks: set[int] = set()
        while pending:
            changed = pending.pop()
            more = {*changed.children, *self._needs(changed)}
            if whole_hunks:
                fresh = (it for it in _gained(changed) if it not in self._names(changed.file).before)
                more.update(self._importers(changed.file), *(self._users_of(changed, binding) for binding in fresh))
                more.update(() if id(changed.hunk) in hunks else changed.hunk)
                hunks.add(id(changed.hunk))
            pending += more - found
            found |= more
        return frozenset(found)

    def _needs(self, changed: Changed) -> Iterator[Changed]:
        for name in _old_uses(changed):
            for owner, binding in self._losers[name]:
                if binding not in self._names(owner.file).after and _sees(changed, owner, binding):
                    yield owner
        # A statement that moved, or a name that is now bound elsewhere, goes back to where it was.
        for gained in _gained(changed):
            if self._names(changed.file).after[gained] == 1:
                yield from (it for it, lost in self._losers[gained.name] if (it.file, lost) == (changed.file, gained))
        if changed.pair.new and not changed.pair.old:
            yield from self._removals.get((changed.file, changed.pair.new.code), ())
        # A `try` cannot come or go without its handlers, nor an `else` without its `if`.
        if (statement := changed.statement) in self._alone and statement and statement.chain[0] in self._alone:
            yield from (self._alone[clause] for clause in statement.chain if clause in self._alone)

    def unused_imports(self, undone: frozenset[Changed]) -> set[Changed]:
        """The new imports that nothing uses once `undone` is, which some compilers refuse."""
        imports = (it for it in self._imports if it not in undone)
        return {it for it in imports if (served := self.served(it)) and all(map(undone.issuperset, served))}

    def served(self, changed: Changed) -> list[list[Changed]]:
        """For an import or a local that comes or goes only for other changes: those that use each of its names."""
        old, new, statement = changed.pair.old, changed.pair.new, changed.statement
        gained, lost = _gained(changed), _lost(changed)
        if statement is None or changed.children or not (gained or lost):
            return []
        names = self._names(changed.file)
        if statement.is_import:
            words = set(old.words) ^ set(new.words) if old and new else set()
            if not words <= {binding.name for binding in (*gained, *lost)} or any(it in names.after for it in lost):
                return []
        elif not self._is_a_plain_local(changed, statement):
            return []
        for binding in gained:
            rivals = sum(map(binding.scope.startswith, names.scopes[binding.name]))
            # Code that the patch leaves alone may now get this binding in place of a builtin.
            if (
                binding in names.before
                or rivals > 1
                or (not binding.is_local and binding.name in names.used_by_old_code)
            ):
                return []
        users = [self._users_of(changed, binding) for binding in gained]
        users += [
            [it for it in self._old_users[gone.name] if it is not changed and _sees(it, changed, gone)] for gone in lost
        ]
        return users if all(users) else []

    def _is_a_plain_local(self, changed: Changed, statement: Statement) -> bool:
        """One that is new, or gone for good. What `user = require_login()` returned was only one reason to have it."""
        if statement.blocks or not all(binding.is_local for binding in statement.binds):
            return False
        if changed.pair.new:
            return not changed.pair.old
        named = self._names(changed.file).used_by_old_code
        is_still_used = any(it.name in named or self._users_of(changed, it) for it in statement.binds)
        return not (is_still_used or any(statement.term.tagged("call")) or statement.words.keys() & _ACTING)
