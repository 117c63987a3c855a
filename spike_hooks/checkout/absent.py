"""What a tree names but this clone lacks: LFS objects, submodule commits, and the blobs of a partial clone."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from spike_hooks.checkout.disposable import is_real_folder, lfs_storage, submodules, unfetched
from spike_hooks.git.files import TreeFiles
from spike_hooks.git.objects import ObjectReader
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import filtered_paths

_LARGEST_POINTER = 1024
_POINTER = re.compile(rb"version https://git-lfs\S+\s.*?^oid sha256:([0-9a-f]{64})\s+size [1-9]", re.S | re.M)


class Absent(NamedTuple):
    """A checkout has an LFS pointer, an empty folder or nothing at `path`."""

    path: str
    kind: Literal["LFS object", "submodule commit", "content"]
    remedy: str  # the command that fetches it; none for what we fetch ourselves when we can


class FailedRun(NamedTuple):
    output: str = ""  # with the checkout's paths made relative
    pointers_read: frozenset[str] = frozenset()


def find_absent(repo: Repo, tree: str, near: str, prefix: str = "") -> Iterator[Absent]:
    """`near` is a commit that has this tree or descends from one that does."""
    git = shlex.join(["git", "-C", prefix]) if prefix else "git"
    if repo.is_partial:
        yield from (Absent(prefix + path, "content", "") for path in unfetched(repo, tree))
    if pointers := _lfs_pointers_without_object(repo, tree):
        fetch = f"{git} lfs fetch {_remote(repo)} {_commit_with(repo, tree, near)[:12]}"
        remedy = fetch if _has_lfs(repo) else f"{git} lfs install && {fetch}"
        yield from (Absent(prefix + path, "LFS object", remedy) for path in pointers)
    for path, commit, holder, is_cloned in submodules(repo, tree):
        if holder:
            yield from find_absent(holder, holder.tree_of(commit), commit, f"{prefix}{path}/")
            continue
        fetch = shlex.join(["git", "-C", prefix + path, "fetch", "origin", commit])
        clone = f"{git} submodule update --init -- {shlex.quote(path)}"
        yield Absent(prefix + path, "submodule commit", fetch if is_cloned else f"{clone} && {fetch}")


def _has_lfs(repo: Repo) -> bool:
    return shutil.which("git-lfs", path=repo.environment.get("PATH")) is not None


def _commit_with(repo: Repo, tree: str, near: str) -> str:
    """The newest such commit, for a person to fetch. LFS takes the tree itself, too."""
    query = ("rev-list", "-n1000", "--no-commit-header", "--format=%T %H", near, "--")
    rows = map(str.split, repo.attempt(*query).stdout.decode().splitlines())
    return next((commit for its_tree, commit in rows if its_tree == tree), tree)


def _remote(repo: Repo) -> str:
    remotes = repo.text("remote").split()
    return "origin" if "origin" in remotes or not remotes else shlex.quote(remotes[0])


def _lfs_pointers_without_object(repo: Repo, tree: str) -> list[str]:
    listing, files = repo.files(tree), TreeFiles(repo, tree)
    attributes = [path for path in listing if path.rpartition("/")[2] == ".gitattributes"]
    files.load(attributes)
    if not any("filter=lfs" in files.text(path) for path in attributes):
        return []
    blobs = {path: listing[path].oid for path in filtered_paths(repo, tree, "lfs") if listing[path].is_file}
    oids = list(set(blobs.values()) - repo.absent(blobs.values()))
    reader = ObjectReader(repo)
    try:
        pointers = [_POINTER.match(content or b"") for content in reader.read_many(oids, _LARGEST_POINTER)]
    finally:
        reader.close()
    objects = {oid: pointer[1].decode() for oid, pointer in zip(oids, pointers, strict=True) if pointer}
    if _has_lfs(repo):
        storage = lfs_storage(repo) / "objects"
        objects = {oid: name for oid, name in objects.items() if not (storage / name[:2] / name[2:4] / name).exists()}
    return [path for path, oid in blobs.items() if oid in objects]


@contextmanager
def pointers_read(root: Path, absent: Iterable[Absent]) -> Iterator[set[str]]:
    """Yields a set that, once the block ends, holds the pointers that were read. Access times show any reader."""
    read: set[str] = set()
    before = {}
    for path in (item.path for item in absent if item.kind == "LFS object"):
        with suppress(OSError):
            status = (root / path).lstat()
            # Most file systems note a read only while the access time is older than the content.
            if status.st_atime_ns > status.st_mtime_ns and is_real_folder((root / path).parent):
                os.utime(root / path, ns=(0, status.st_mtime_ns), follow_symlinks=False)
            before[path] = (root / path).lstat().st_atime_ns
    yield read
    for path, accessed in before.items():
        with suppress(OSError):
            if (root / path).lstat().st_atime_ns != accessed:
                read.add(path)
