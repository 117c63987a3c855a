"""Where a file or a class was before the patch."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from spike_hooks.languages.python.names.resolving.targets import Class
from spike_hooks.languages.python.names.tree import Tree


class Moves:
    def __init__(self, old: Tree, new: Tree, changed: Sequence[str], renames: Mapping[str, str]) -> None:
        self._old, self._new = old, new
        self.changed = changed  # the files with names that the patch adds, edits or deletes
        self.renames = renames  # old paths by new path

    def old_path(self, path: str) -> str:
        return self.renames.get(path, path)

    def old_class(self, one: Class) -> Class:
        return self.classes.get(one) or one._replace(path=self.old_path(one.path))

    @cached_property
    def classes(self) -> dict[Class, Class]:
        """The former self of each class that moved to another file, or was renamed within its own."""
        gone = list(self._only_in(self._old, self._new))
        namesakes = {one.name: one for one in gone}
        found = {}
        for one in self._only_in(self._new, self._old):
            renamed = (old for old in gone if old.path == self.old_path(one.path) and self._is_alike(old, one))
            if former := namesakes.get(one.name) or next(renamed, None):
                found[one] = former
        return found

    def _only_in(self, tree: Tree, other: Tree) -> Iterator[Class]:
        for path in self.changed:
            yield from (Class(path, name) for name in tree.facts(path).classes if name not in other.facts(path).classes)

    def _is_alike(self, old: Class, new: Class) -> bool:
        before = self._old.facts(old.path).classes[old.name].members.keys()
        after = self._new.facts(new.path).classes[new.name].members.keys()
        return 2 * len(before & after) >= len(before | after) > 0
