"""A repository, read through git's plumbing. This is on the gate's path, so it uses `subprocess`."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from spike_hooks.errors import GitError, SpikeError

FILE_MODE = "100644"
SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"
_BLOBS_PER_BATCH = 256
# Hooks may get these as relative paths, which would break once we run git from the root.
_PATH_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


class Entry(NamedTuple):
    """What a tree holds at a path."""

    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Change(NamedTuple):
    """A path that differs between two trees. A rename is a deletion and an addition."""

    path: str
    old: Entry | None
    new: Entry | None


def run_git(
    arguments: Iterable[str], cwd: Path | None, environment: Mapping[str, str], stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], cwd=cwd, env=environment, input=stdin, capture_output=True)
    except FileNotFoundError as error:
        if error.filename == "git":
            raise SpikeError("git is not on PATH; install git 2.38 or newer") from None
        raise


def complaint(stderr: bytes) -> str:
    """The line of git's error output that names the cause."""
    lines = stderr.decode(errors="replace").strip().splitlines() or ["no reason given"]
    return next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[0])


def split_nul(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


class Repo:
    """One worktree of a repository. In a bare repository `root` is the git dir."""

    def __init__(self, root: Path, git_dir: Path, common_dir: Path, environment: Mapping[str, str]) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.environment = environment
        self._listings: dict[str, dict[str, Entry]] = {}

    @classmethod
    def discover(cls, start: Path | None = None, environment: Mapping[str, str] | None = None) -> "Repo":
        environment = dict(os.environ if environment is None else environment)
        for name in _PATH_VARIABLES:
            if environment.get(name):
                environment[name] = os.path.abspath(environment[name])
        # Replacement refs could show us other objects than the ones committed.
        environment |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
        query = ["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-toplevel"]
        done = run_git(query, start, environment)
        paths = [Path(line) for line in os.fsdecode(done.stdout).split("\n")[:-1]]
        if len(paths) < 2:
            if b"not a git repository" in done.stderr:
                raise SpikeError("not inside a git repository; change to one, or run `git init`")
            raise GitError(f"git cannot open this repository: {complaint(done.stderr)}")
        if "GIT_DIR" in environment and len(paths) > 2:
            environment["GIT_WORK_TREE"] = str(paths[2])
        return cls(paths[2] if len(paths) > 2 else paths[0], paths[0], paths[1], environment)

    @property
    def has_worktree(self) -> bool:
        return self.root != self.git_dir

    def attempt(
        self, *arguments: str, stdin: bytes = b"", extra_env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git at the root, and leave its exit code to the caller."""
        return run_git(arguments, self.root, {**self.environment, **(extra_env or {})}, stdin)

    def run(self, *arguments: str, stdin: bytes = b"", extra_env: Mapping[str, str] | None = None) -> bytes:
        done = self.attempt(*arguments, stdin=stdin, extra_env=extra_env)
        if done.returncode:
            raise GitError(f"git {arguments[0]} failed: {complaint(done.stderr)}")
        return done.stdout

    def text(self, *arguments: str, stdin: bytes = b"", extra_env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, extra_env=extra_env)).rstrip("\n")

    def lookup(self, revision: str) -> str | None:
        """The id of the object that `revision` names, if there is one."""
        done = self.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", revision)
        return None if done.returncode else done.stdout.decode().strip()

    def commit(self, revision: str) -> str:
        found = self.lookup(f"{revision}^{{commit}}")
        if found is None:
            raise SpikeError(f"unknown revision '{revision}'; check its spelling, or fetch it")
        return found

    def head(self) -> str | None:
        """HEAD's commit; None before the first one."""
        return self.lookup("HEAD^{commit}")

    def tree_of(self, commit: str | None) -> str:
        """The tree of a commit; the empty tree for None."""
        tree = self.lookup(f"{commit}^{{tree}}") if commit else self.empty_tree
        if tree is None:
            raise SpikeError(f"this clone lacks the commit {commit}; if it is shallow, run `git fetch --deepen=1`")
        return tree

    @cached_property
    def empty_tree(self) -> str:
        return self.text("hash-object", "-t", "tree", "--stdin")

    def parents(self, commit: str) -> tuple[str, ...]:
        """The parents that a commit records, also where a shallow clone hides them."""
        header = self.run("cat-file", "commit", commit).partition(b"\n\n")[0]
        return tuple(line[7:].decode() for line in header.split(b"\n") if line.startswith(b"parent "))

    def files(self, tree: str) -> Mapping[str, Entry]:
        """Every path in a tree. The cost follows the repository's size; `entries` and `changes` do not."""
        if tree not in self._listings:
            if len(self._listings) >= 4:
                self._listings = {}
            listing = self._listings[tree] = self._list("-r", tree)
            return listing
        return self._listings.get(tree) or self._list("-r", tree)

    def entries(self, tree: str, paths: Iterable[str]) -> dict[str, Entry]:
        """The files of a tree at or below `paths`."""
        paths = list(paths)
        return self._list("-r", tree, "--", *paths) if paths else {}

    def _list(self, *arguments: str) -> dict[str, Entry]:
        output = self.run("ls-tree", "-z", "--full-tree", *arguments, extra_env={"GIT_LITERAL_PATHSPECS": "1"})
        listing = {}
        for record in split_nul(output):
            description, _, path = record.partition("\t")
            mode, _kind, oid = description.split(" ")
            listing[path] = Entry(mode, oid)
        return listing

    def changes(self, old_tree: str, new_tree: str) -> tuple[Change, ...]:
        query = ("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old_tree, new_tree)
        fields = split_nul(self.run(*query))
        changes = []
        for description, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_oid, new_oid, status = description[1:].split(" ")
            old = None if status == "A" else Entry(old_mode, old_oid)
            new = None if status == "D" else Entry(new_mode, new_oid)
            changes.append(Change(path, old, new))
        return tuple(changes)

    def blobs(self, oids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """The content of each blob, read in batches to bound memory."""
        wanted = list(dict.fromkeys(oids))
        for start in range(0, len(wanted), _BLOBS_PER_BATCH):
            batch = wanted[start : start + _BLOBS_PER_BATCH]
            output = self.run("cat-file", "--batch", "--buffer", stdin="\n".join(batch).encode() + b"\n")
            position = 0
            for oid in batch:
                body = output.index(b"\n", position) + 1
                size = output[position:body].split()[-1]
                if not size.isdigit():
                    raise GitError(f"git has no object {oid}; fetch it, or run `git fsck`")
                position = body + int(size) + 1
                yield oid, output[body : position - 1]

    def blob(self, oid: str) -> bytes:
        return self.run("cat-file", "blob", oid)

    def read(self, tree: str, path: str) -> bytes | None:
        """The content of the file at `path` in a tree or commit, if there is one."""
        done = self.attempt("cat-file", "blob", f"{tree}:{path}")
        return None if done.returncode else done.stdout
