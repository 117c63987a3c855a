"""Carrying one edit of a file over to another version of it."""

import tempfile
from pathlib import Path

from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import write_blob


def replay(repo: Repo, onto: str, before: str, after: str) -> str | None:
    """The blob `onto` with the edit from `before` to `after` merged in; None if they conflict or are no blobs."""
    with tempfile.TemporaryDirectory(prefix="spike-merge-") as folder:
        files = [Path(folder, name) for name in ("onto", "before", "after")]
        for file, oid in zip(files, (onto, before, after), strict=True):
            content = repo.attempt("cat-file", "blob", oid)
            if content.returncode:
                return None
            file.write_bytes(content.stdout)
        merged = repo.attempt("merge-file", "--stdout", *map(str, files))
    return None if merged.returncode else write_blob(repo, merged.stdout)
