"""The clone's account of the commits made in it: which the gate passed, and what the others brought in unchecked.

The account lives outside spike/, so that deleting that folder and retaking the snapshot clears nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from spike_hooks.git.repo import Repo
from spike_hooks.model import Edit, Finding
from spike_hooks.store.cache import Cache
from spike_hooks.store.files import lock, read_record, write_record

_VERSION = 1
_BYPASSES_KEY = "slips"


class Made(NamedTuple):
    """A commit made here; `number` counts them."""

    number: int
    commit: str
    bypassed: bool


class Bypass(NamedTuple):
    """What one commit got past the gate."""

    number: int
    commit: str
    parent: str
    edits: tuple[Edit, ...]
    names: tuple[Finding, ...]
    clean_tree: str  # a tree that has none of `names`, as recent as we know one


class Audit(NamedTuple):
    total: int = 0
    floor: int = 0  # reflog entries before this time are out of sight
    seen: tuple[str, ...] = ()  # abbreviated ids of commits that need no further look
    made: tuple[Made, ...] = ()
    bypasses: tuple[Bypass, ...] = ()


def _path(repo: Repo) -> Path:
    return repo.common_dir / "spike-audit"


def read_audit(repo: Repo) -> Audit | None:
    record = read_record(_path(repo), _VERSION)
    if record is None:
        return None
    try:
        bypasses = tuple(
            Bypass(
                number, commit, parent, tuple(Edit(*e) for e in edits), tuple(Finding(*n) for n in names), clean_tree
            )
            for number, commit, parent, edits, names, clean_tree in record[_BYPASSES_KEY]
        )
        made = tuple(Made(*row) for row in record["made"])
        return Audit(record["total"], record["floor"], tuple(record["seen"]), made, bypasses)
    except (KeyError, TypeError, ValueError):
        return None


def write_audit(repo: Repo, audit: Audit) -> None:
    record = audit._asdict()
    record[_BYPASSES_KEY] = record.pop("bypasses")
    write_record(_path(repo), _VERSION, record)


@contextmanager
def audit_lock(repo: Repo) -> Iterator[None]:
    with lock(repo.common_dir / "spike-audit.lock"):
        yield


def delete_audit(repo: Repo) -> None:
    _path(repo).unlink(missing_ok=True)
    (repo.common_dir / "spike-audit.lock").unlink(missing_ok=True)


def _passes(repo: Repo) -> Cache:
    """The trees that the gate hook let through, so that a commit is judged once and a bypass shows."""
    return Cache(repo, "passes", version=1)


def record_pass(repo: Repo, bases: Sequence[str], tree: str) -> None:
    _passes(repo).put(" ".join((*bases, tree)), b"ship")


def has_passed(repo: Repo, bases: Sequence[str], tree: str) -> bool:
    return _passes(repo).get(" ".join((*bases, tree))) is not None
