"""The two trees of a patch, and where a file or a class of the new one was in the old one."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property

from spike_hooks.git.objects import ObjectReader
from spike_hooks.git.patch import Patch
from spike_hooks.names.python import paths
from spike_hooks.names.python.interpreters import Interpreters
from spike_hooks.names.python.resolving import Class
from spike_hooks.names.python.resolving.finder import ModuleFinder
from spike_hooks.names.python.resolving.resolver import Resolver
from spike_hooks.names.python.resolving.stdlib import StandardLibrary
from spike_hooks.names.python.search import WordIndex
from spike_hooks.names.python.tree import FactsCache, Tree
from spike_hooks.policy import Policy


@contextmanager
def open_pair(patch: Patch, policy: Policy, is_test: Callable[[str], bool]) -> Iterator["TreePair"]:
    repo, base, tree = patch.repo, patch.base, patch.tree
    with closing(ObjectReader(repo)) as objects, closing(Interpreters(repo)) as interpreters:
        index, cache = WordIndex(repo, objects, base, tree), FactsCache(repo, objects, interpreters)
        trees = (Tree(oid, objects, cache) for oid in (base, tree))
        old, new = (
            Resolver(one, ModuleFinder(one, index, policy.names.roots), StandardLibrary(repo, one)) for one in trees
        )
        yield TreePair(patch, old, new, index, is_test)


class TreePair:
    def __init__(
        self, patch: Patch, old: Resolver, new: Resolver, words: WordIndex, is_test: Callable[[str], bool]
    ) -> None:
        self.patch, self.old, self.new, self.words, self.is_test = patch, old, new, words, is_test
        # The files with names that the patch adds, edits or deletes, in order.
        self.changed = dict.fromkeys(
            path
            for path, was, now in patch.changes
            if paths.may_hold_names(path, was) or paths.may_hold_names(path, now)
        )
        entries = (entry for path, *both in patch.changes if path in self.changed for entry in both if entry)
        patch.repo.absent(entry.oid for entry in entries if entry.is_file)  # a partial clone fetches them in one batch
        self.renames = {now: was for now, was in patch.renames.items() if was in self.changed}

    def old_path(self, path: str) -> str:
        return self.renames.get(path, path)

    def old_class(self, one: Class) -> Class:
        return self.moved_classes.get(one) or one._replace(path=self.old_path(one.path))

    @cached_property
    def moved_classes(self) -> dict[Class, Class]:
        """The former self of each class that moved to another file, or was renamed within its own."""
        gone: dict[str, list[Class]] = {}
        for one in self._only_in(self.old.tree, self.new.tree):
            gone.setdefault(one.path, []).append(one)
        namesakes = {one.name: one for classes in gone.values() for one in classes}
        found = {}
        for one in self._only_in(self.new.tree, self.old.tree):
            neighbours = gone.get(self.old_path(one.path), ())
            renamed = (old for old in neighbours if self._is_alike(old, one))
            same = (old for old in neighbours if old.name == one.name)
            if former := next(same, None) or namesakes.get(one.name) or next(renamed, None):
                found[one] = former
        return found

    def _only_in(self, tree: Tree, other: Tree) -> Iterator[Class]:
        for path in self.changed:
            yield from (Class(path, name) for name in tree.facts(path).classes if name not in other.facts(path).classes)

    def _is_alike(self, old: Class, new: Class) -> bool:
        before = self.old.tree.facts(old.path).classes[old.name].members.keys()
        after = self.new.tree.facts(new.path).classes[new.name].members.keys()
        return 2 * len(before & after) >= len(before | after) > 0
