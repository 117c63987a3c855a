"""Trees that no commit holds yet. Each is built in a scratch index, so the user's is never written."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from spike_hooks.errors import GitError, SpikeError
from spike_hooks.git.program import complaint
from spike_hooks.git.repo import Entry, Repo, split_nul

# A split index would leave a shared file in the git dir, and writing any index fires a hook.
_PRIVATE_INDEX = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")


class Merge(NamedTuple):
    tree: str
    conflicts: tuple[str, ...]


class _ScratchIndex(NamedTuple):
    repo: Repo
    path: Path

    def git(self, *arguments: str, stdin: bytes = b"") -> str:
        done = self.repo.attempt(*_PRIVATE_INDEX, *arguments, stdin=stdin, extra_env={"GIT_INDEX_FILE": str(self.path)})
        if b"unmerged" in done.stderr:
            raise SpikeError("the index has unmerged paths; resolve them and `git add` them first")
        if done.returncode:
            raise GitError(f"git {arguments[0]} failed: {complaint(done.stderr)}")
        return done.stdout.decode(errors="replace").strip()

    def untracked_work(self) -> list[bytes]:
        """Untracked files, less what is nobody's work though it was never ignored: installed packages, other clones."""
        query = ("ls-files", "-z", "--others", "--exclude-standard", "-x", "__pycache__/", "-x", "node_modules/")
        paths = self.repo.run(*query, extra_env={"GIT_INDEX_FILE": str(self.path)}).split(b"\0")[:-1]
        venvs = tuple(path.removesuffix(b"pyvenv.cfg") for path in paths if path.endswith(b"/pyvenv.cfg"))
        return [path for path in paths if not path.startswith(venvs) and not path.endswith(b"/")]

    def copy_users_index(self) -> None:
        if not self.repo.has_worktree:
            raise SpikeError("this needs a working tree; run it inside one, or name a commit")
        # During `commit -a` and `commit PATH` git points hooks at the index being committed.
        source = Path(self.repo.environment.get("GIT_INDEX_FILE") or self.repo.git_dir / "index")
        with suppress(FileNotFoundError):
            stamp = source.stat()
            self.path.write_bytes(source.read_bytes())
            # Git distrusts cached file stats that are as new as the index, so the copy keeps its age.
            os.utime(self.path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))


@contextmanager
def _scratch_index(repo: Repo) -> Iterator[_ScratchIndex]:
    path = (repo.objects_dir if repo.is_read_only else repo.git_dir) / f"spike-index-{os.urandom(6).hex()}"
    try:
        yield _ScratchIndex(repo, path)
    finally:
        with suppress(OSError):
            path.unlink()


def staged_tree(repo: Repo) -> str:
    """The tree that the commit under way, or the next one, would have."""
    with _scratch_index(repo) as index:
        index.copy_users_index()
        return index.git("write-tree")


def working_tree(repo: Repo) -> str:
    """The files as they are on disk: staged, unstaged and untracked, but not ignored."""
    with _scratch_index(repo) as index:
        index.copy_users_index()
        index.git("add", "--update")
        index.git("update-index", "--add", "--remove", "-z", "--stdin", stdin=b"\0".join(index.untracked_work()))
        return index.git("write-tree")


def overlay(repo: Repo, tree: str, replacements: Mapping[str, Entry | None]) -> str:
    """`tree` with some paths replaced; None deletes one."""
    absent = Entry("0", "0" * len(tree))
    # Deletions go first, so that a file can take the place of a folder.
    ordered = sorted(replacements.items(), key=lambda item: item[1] is not None)
    records = "".join(f"{(entry or absent).mode} {(entry or absent).oid}\t{path}\0" for path, entry in ordered)
    with _scratch_index(repo) as index:
        index.git("read-tree", "--no-sparse-checkout", tree)
        index.git("update-index", "-z", "--add", "--replace", "--index-info", stdin=os.fsencode(records))
        return index.git("write-tree", "--missing-ok")  # or a partial clone would fetch every blob


def filtered_paths(repo: Repo, tree: str, driver: str) -> list[str]:
    """The paths to which a tree's own attributes give the filter `driver`."""
    with _scratch_index(repo) as index:
        index.git("read-tree", "--no-sparse-checkout", tree)
        paths = os.fsencode("\0".join(repo.files(tree)))
        query = ("check-attr", "--cached", "-z", "--stdin", "filter")
        fields = split_nul(repo.run(*query, stdin=paths, extra_env={"GIT_INDEX_FILE": str(index.path)}))
    return [path for path, value in zip(fields[::3], fields[2::3], strict=True) if value == driver]


def write_blob(repo: Repo, content: bytes) -> str:
    return repo.text("hash-object", "-w", "--stdin", stdin=content)


def write_blobs(repo: Repo, contents: Sequence[bytes]) -> list[str]:
    """With one process, however many there are."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="spike-blobs-") as folder:
        files = [Path(folder, str(number)) for number in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.write_bytes(content)
        paths = b"".join(os.fsencode(file) + b"\n" for file in files)
        return repo.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=paths).split() if files else []


def merge(repo: Repo, ours: str, theirs: str) -> Merge:
    """Git's own merge of two commits. Conflicted files hold their markers."""
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    done = repo.attempt("merge-tree", *options, ours, theirs)
    if done.returncode == 129:
        raise SpikeError("judging a merge needs git 2.38 or newer; upgrade git")
    if done.returncode > 1 or not done.stdout:
        raise GitError(f"git merge-tree failed: {complaint(done.stderr)}")
    tree, *conflicts = split_nul(done.stdout)
    return Merge(tree, tuple(dict.fromkeys(filter(None, conflicts))))


def replay(repo: Repo, onto: str, before: str, after: str) -> str | None:
    """The blob `onto` with the edit from `before` to `after` merged in; None if they conflict or are no blobs."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="spike-merge-") as folder:
        files = [Path(folder, name) for name in ("onto", "before", "after")]
        for file, oid in zip(files, (onto, before, after), strict=True):
            content = repo.attempt("cat-file", "blob", oid)
            if content.returncode:
                return None
            file.write_bytes(content.stdout)
        merged = repo.attempt("merge-file", "--stdout", *map(str, files))
    return None if merged.returncode else write_blob(repo, merged.stdout)
