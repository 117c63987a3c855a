"""The trees that the gate hook let through, so that a commit is judged once and a bypass shows."""

from collections.abc import Sequence

from spike_hooks.git.repo import Repo
from spike_hooks.store.cache import Cache


def _passes(repo: Repo) -> Cache:
    return Cache(repo, "passes", version=1)


def _key(bases: Sequence[str], tree: str) -> str:
    return " ".join((*bases, tree))


def record_pass(repo: Repo, bases: Sequence[str], tree: str) -> None:
    _passes(repo).put(_key(bases, tree), b"ship")


def has_passed(repo: Repo, bases: Sequence[str], tree: str) -> bool:
    return _passes(repo).get(_key(bases, tree)) is not None
