"""The clone's account of the commits made in it: which the gate passed, and what the others brought in unchecked.

The account lives outside spike/, so that deleting that folder and retaking the snapshot clears nothing.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from spike_hooks.git.repo import Repo
from spike_hooks.model import Edit, Finding
from spike_hooks.store.cache import Cache
from spike_hooks.store.files import lock, read_record, worktree_dir, write_atomically, write_record

_VERSION = 1
_CLEAN = b"ship"
LATEST_PASS = "latest-pass"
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
    red_tests: tuple[Bypass, ...] = ()  # commits let in with tests for code that is yet to be written


def _path(repo: Repo) -> Path:
    return repo.common_dir / "spike-audit"


def _bypasses(rows: list[Any]) -> tuple[Bypass, ...]:
    return tuple(
        Bypass(number, commit, parent, tuple(Edit(*e) for e in edits), tuple(Finding(*n) for n in names), clean_tree)
        for number, commit, parent, edits, names, clean_tree in rows
    )


def read_audit(repo: Repo) -> Audit | None:
    record = read_record(_path(repo), _VERSION)
    if record is None:
        return None
    try:
        made = tuple(Made(*row) for row in record["made"])
        bypasses, red_tests = _bypasses(record[_BYPASSES_KEY]), _bypasses(record.get("red_tests", []))
        return Audit(record["total"], record["floor"], tuple(record["seen"]), made, bypasses, red_tests)
    except (KeyError, TypeError, ValueError):
        return None


def write_audit(repo: Repo, audit: Audit) -> None:
    record = audit._asdict()
    record[_BYPASSES_KEY] = record.pop("bypasses")
    if not repo.is_read_only:
        write_record(_path(repo), _VERSION, record)


@contextmanager
def audit_lock(repo: Repo) -> Iterator[None]:
    with nullcontext() if repo.is_read_only else lock(repo.common_dir / "spike-audit.lock"):
        yield


def delete_audit(repo: Repo) -> None:
    _path(repo).unlink(missing_ok=True)
    (repo.common_dir / "spike-audit.lock").unlink(missing_ok=True)


def _passes(repo: Repo) -> Cache:
    """The trees that the gate hook let through, so that a commit is judged once and a bypass shows."""
    return Cache(repo, "passes", version=1)


def record_pass(repo: Repo, bases: Sequence[str], tree: str, red_names: Sequence[Finding] = ()) -> None:
    _passes(repo).put(" ".join((*bases, tree)), json.dumps(red_names).encode() if red_names else _CLEAN)


def read_pass(repo: Repo, bases: Sequence[str], tree: str) -> tuple[Finding, ...] | None:
    """None if the gate did not let this tree through; else the names that its red tests lack."""
    stored = _passes(repo).get(" ".join((*bases, tree)))
    if stored is None:
        return None
    return () if stored == _CLEAN else tuple(Finding(*row) for row in json.loads(stored))


def note_latest_pass(repo: Repo, head: str = "", tree: str = "") -> None:
    """What pre-commit has just passed, in a form that the launcher can read without Python. No tree: nothing."""
    with suppress(OSError):
        if tree:
            write_atomically(worktree_dir(repo) / LATEST_PASS, f"{head} {tree}\n".encode())
        else:
            (worktree_dir(repo) / LATEST_PASS).unlink()
