"""Receipts as git notes, so that they travel with their commits."""

from collections.abc import Sequence

from spike_hooks.git import history
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import write_blob
from spike_hooks.store.files import lock, shared_dir


def attach_note(repo: Repo, commit: str, receipt_line: bytes) -> None:
    # Git does not notice when two writers update a notes ref at once; one note would be lost.
    with lock(shared_dir(repo) / "notes.lock"):
        history.write_note(repo, commit, write_blob(repo, receipt_line))


def carry_notes(repo: Repo, rewrites: Sequence[tuple[str, str]]) -> None:
    """Copy each note to the commit that replaced its own, unless that has one already."""
    with lock(shared_dir(repo) / "notes.lock"):
        notes = history.notes(repo)
        for old, new in rewrites:
            if old in notes and new not in notes:
                history.write_note(repo, new, notes[old])
