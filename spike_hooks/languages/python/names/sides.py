"""The two trees of a patch, opened for resolving."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from spike_hooks.git.objects import ObjectReader
from spike_hooks.git.repo import Repo
from spike_hooks.languages.python.names.library import Library
from spike_hooks.languages.python.names.resolving.layout import Layout
from spike_hooks.languages.python.names.resolving.resolver import Resolver
from spike_hooks.languages.python.names.search.index import WordIndex
from spike_hooks.languages.python.names.stdlib.oracle import Oracle
from spike_hooks.languages.python.names.tree import Tree
from spike_hooks.policy import Policy


class Sides(NamedTuple):
    old: Resolver
    new: Resolver
    words: WordIndex


@contextmanager
def open_sides(repo: Repo, base: str, tree: str, policy: Policy) -> Iterator[Sides]:
    with closing(ObjectReader(repo)) as objects, closing(Oracle(repo)) as oracle:
        index, library = WordIndex(repo, objects, base, tree), Library(repo, objects)
        trees = (Tree(oid, objects, library) for oid in (base, tree))
        old, new = (Resolver(one, Layout(one, index, policy.names.roots), oracle) for one in trees)
        yield Sides(old, new, index)
