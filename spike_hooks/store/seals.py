"""What the owner has accepted. A seal names content, not a commit, so it outlives any rewrite."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from spike_hooks.git.repo import Repo
from spike_hooks.model import Edit
from spike_hooks.store.files import lock, read_record, shared_dir, write_record

_VERSION = 1


class NameSeal(NamedTuple):
    path: str
    name: str
    head: str  # the commit that had it when it was sealed
    audit_total: int  # bypasses numbered below this are covered


class Seals(NamedTuple):
    edits: tuple[Edit, ...] = ()
    names: tuple[NameSeal, ...] = ()


def _path(repo: Repo) -> Path:
    return shared_dir(repo) / "seals.json"


def read_seals(repo: Repo) -> Seals:
    record = read_record(_path(repo), _VERSION) or {}
    return Seals(
        tuple(Edit(*row) for row in record.get("edits", ())), tuple(NameSeal(*row) for row in record.get("names", ()))
    )


def add_seals(repo: Repo, edits: Iterable[Edit], names: Iterable[NameSeal]) -> None:
    with lock(shared_dir(repo) / "seals.lock"):
        old = read_seals(repo)
        new = Seals((*old.edits, *edits), (*old.names, *names))
        write_record(_path(repo), _VERSION, new._asdict())
