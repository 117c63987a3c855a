"""A repository, read through git's plumbing. This is on the gate's path, so it uses `subprocess`."""

import errno
import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

from spike_hooks.errors import GitError, MissingObject, SpikeError
from spike_hooks.git.program import KNOWN_VARIABLES, LOCAL_VARIABLES, complaint, git_environment
from spike_hooks.git.program import run_git as run_git

FILE_MODE = "100644"
SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"
_BLOBS_PER_BATCH = 256
_LARGEST_REMEMBERED = 256 * 1024
_EMPTY_TREES = {
    "sha1": "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "sha256": "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}


class Entry(NamedTuple):
    """What a tree holds at a path."""

    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class FileChange(NamedTuple):
    """A path that differs between two trees. A rename is a deletion and an addition."""

    path: str
    old: Entry | None
    new: Entry | None


def split_nul(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _output(command: str, done: subprocess.CompletedProcess[bytes]) -> bytes:
    if done.returncode:
        raise GitError(f"git {command} failed: {complaint(done.stderr)}")
    return done.stdout


def _lines(oids: Iterable[str]) -> bytes:
    return "".join(f"{oid}\n" for oid in oids).encode()


def _is_id(revision: str) -> bool:
    return len(revision) in (40, 64) and not revision.strip("0123456789abcdef")


def _is_read_only(folder: Path) -> bool:
    """By trying, since some sandboxes refuse a write that `access` allows. Git collects a `tmp_` file that is left."""
    scratch = folder / f"tmp_spike_{os.urandom(6).hex()}"
    try:
        scratch.touch()
        scratch.unlink()
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
    return False


class Repo:
    """One worktree of a repository. In a bare repository `root` is the git dir."""

    # Every git dir that this process has opened. If one goes missing, nothing may create it again.
    opened: ClassVar[set[Path]] = set()

    def __init__(
        self, root: Path, git_dir: Path, common_dir: Path, environment: Mapping[str, str], object_format: str = "sha1"
    ) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir
        self.environment = environment
        self.object_format = object_format
        self.empty_tree = _EMPTY_TREES[object_format]
        self.objects_dir = Path(environment.get("GIT_OBJECT_DIRECTORY") or common_dir / "objects")
        self.is_read_only = False
        self._is_offline = False
        self._listings: dict[str, dict[str, Entry]] = {}
        self._answers: dict[tuple[str, ...], subprocess.CompletedProcess[bytes]] = {}

    @classmethod
    def discover(cls, start: Path | None = None, environment: Mapping[str, str] | None = None) -> "Repo":
        environment = git_environment(os.environ if environment is None else environment)
        query = ["rev-parse", "--show-object-format", "--path-format=absolute", "--git-dir", "--git-common-dir"]
        done = run_git([*query, "--show-toplevel"], start, environment)
        answers = os.fsdecode(done.stdout).split("\n")[:-1]
        if len(answers) < 3:
            if b"not a git repository" in done.stderr:
                raise SpikeError("not inside a git repository; change to one, or run `git init`")
            raise GitError(f"git cannot open this repository: {complaint(done.stderr)}")
        git_dir, common_dir, *top = map(Path, answers[1:])
        if "GIT_DIR" in environment and top:
            environment["GIT_WORK_TREE"] = str(top[0])
        cls.opened |= {git_dir, common_dir}
        repo = cls(top[0] if top else git_dir, git_dir, common_dir, environment, answers[0])
        if not os.access(git_dir, os.W_OK) or _is_read_only(repo.objects_dir):
            repo._keep_new_objects_apart()
        return repo

    def _keep_new_objects_apart(self) -> None:
        """Agents' sandboxes make the git dir read-only. New objects then last only as long as this process."""
        import atexit
        import shutil
        import tempfile

        self.is_read_only = True
        try:
            objects = Path(tempfile.mkdtemp(prefix="spike-objects-", dir=self.temporary_root))
        except (SpikeError, OSError):
            return  # Reading works all the same.
        atexit.register(shutil.rmtree, objects, ignore_errors=True)
        (objects / "info").mkdir()
        (objects / "info/alternates").write_bytes(os.fsencode(self.objects_dir) + b"\n")
        self.objects_dir = objects
        self.environment = {**self.environment, "GIT_OBJECT_DIRECTORY": str(objects)}

    @cached_property
    def temporary_root(self) -> Path:
        """Outside the repository, where a test runner cannot pick up the settings of the user's tree."""
        import tempfile

        main = self.common_dir.parent if self.common_dir.name == ".git" else self.common_dir
        for candidate in (tempfile.gettempdir(), "/tmp", "/var/tmp"):
            folder = Path(candidate).resolve()
            if not any(folder.is_relative_to(inside.resolve()) for inside in (self.root, main)):
                return folder
        raise SpikeError("there is no temporary folder outside this repository; set TMPDIR to one")

    @cached_property
    def local_variables(self) -> frozenset[str]:
        """The environment variables that tie git to one repository."""
        if all(name.startswith(KNOWN_VARIABLES) for name in self.environment if name.startswith("GIT_")):
            return LOCAL_VARIABLES
        return LOCAL_VARIABLES.union(self.text("rev-parse", "--local-env-vars").split())

    @property
    def has_worktree(self) -> bool:
        return self.root != self.git_dir

    def attempt(
        self, *arguments: str, stdin: bytes = b"", extra_env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git at the root, and leave its exit code to the caller."""
        return run_git(arguments, self.root, {**self.environment, **(extra_env or {})}, stdin)

    def run(self, *arguments: str, stdin: bytes = b"", extra_env: Mapping[str, str] | None = None) -> bytes:
        return _output(arguments[0], self.attempt(*arguments, stdin=stdin, extra_env=extra_env))

    def _ask(self, about: Iterable[str], *arguments: str) -> subprocess.CompletedProcess[bytes]:
        """`attempt`, but only once if the question is `about` object ids, whose answer cannot change."""
        done = self._answers.get(arguments) or self.attempt(*arguments, extra_env={"GIT_LITERAL_PATHSPECS": "1"})
        if not done.returncode and len(done.stdout) <= _LARGEST_REMEMBERED and all(map(_is_id, about)):
            self._answers[arguments] = done
        return done

    def text(self, *arguments: str, stdin: bytes = b"", extra_env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, extra_env=extra_env)).rstrip("\n")

    def lookup(self, revision: str) -> str | None:
        """The id of the object that `revision` names, if there is one."""
        done = self._ask([revision.partition("^")[0]], "rev-parse", "--quiet", "--verify", "--end-of-options", revision)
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

    def parents(self, commit: str) -> tuple[str, ...]:
        """The parents that a commit records, also where a shallow clone hides them."""
        header = _output("cat-file", self._ask([commit], "cat-file", "commit", commit)).partition(b"\n\n")[0]
        return tuple(line[7:].decode() for line in header.split(b"\n") if line.startswith(b"parent "))

    def files(self, tree: str) -> Mapping[str, Entry]:
        """Every path in a tree. The cost follows the repository's size; `entries` and `changes` do not."""
        listing = self._listings.get(tree)
        if listing is None:
            listing = self._list(tree, "-r")
            self._listings = {**dict(list(self._listings.items())[-3:]), tree: listing}
        return listing

    def entries(self, tree: str, paths: Iterable[str]) -> dict[str, Entry]:
        """The files of a tree at or below `paths`."""
        paths = list(paths)
        return self._list(tree, "-r", "--", *paths) if paths else {}

    def _list(self, tree: str, *arguments: str) -> dict[str, Entry]:
        output = _output("ls-tree", self._ask([tree], "ls-tree", "-z", "--full-tree", tree, *arguments))
        listing = {}
        for record in split_nul(output):
            description, _, path = record.partition("\t")
            mode, _kind, oid = description.split(" ")
            listing[path] = Entry(mode, oid)
        return listing

    def changes(self, old_tree: str, new_tree: str) -> tuple[FileChange, ...]:
        query = ("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old_tree, new_tree)
        fields = split_nul(_output("diff-tree", self._ask([old_tree, new_tree], *query)))
        changes = []
        for description, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_oid, new_oid, status = description[1:].split(" ")
            old = None if status == "A" else Entry(old_mode, old_oid)
            new = None if status == "D" else Entry(new_mode, new_oid)
            changes.append(FileChange(path, old, new))
        return tuple(changes)

    @cached_property
    def is_partial(self) -> bool:
        return any(self.common_dir.glob("objects/pack/*.promisor"))

    def absent(self, oids: Iterable[str]) -> set[str]:
        """Fetch in one batch those blobs that a partial clone lacks, and return the ones that it still lacks."""
        missing = self._missing(set(oids)) if self.is_partial else set()
        if missing and not self._is_offline:
            # Git's own request for what it lacks. Left to itself, it would make one for each blob.
            options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no", "--stdin")
            for remote in self._promisor_remotes():
                fetch = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--filter=blob:none", *options, "--", remote)
                self.attempt(*fetch, stdin=_lines(missing), extra_env={"GIT_TERMINAL_PROMPT": "0"})
                if not (missing := self._missing(missing)):
                    break
            self._is_offline = bool(missing)
        return missing

    def _missing(self, oids: set[str]) -> set[str]:
        # Unlike `cat-file`, this never fetches.
        query = ("rev-list", "--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any", "--stdin")
        return oids.difference(self.text(*query, stdin=_lines(oids)).split()) if oids else oids

    def _promisor_remotes(self) -> list[str]:
        query = ("config", "-z", "--get-regexp", r"^remote\..*\.promisor$|^extensions\.partialclone$")
        settings = (record.partition("\n") for record in split_nul(self.attempt(*query).stdout))
        names = (key[7:-9] if key.startswith("remote.") else value for key, _, value in settings if value != "false")
        return list(dict.fromkeys(names))

    def blobs(self, oids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """The content of each blob, read in batches to bound memory."""
        wanted = list(dict.fromkeys(oids))
        if absent := self.absent(wanted):
            raise MissingObject(min(absent))
        for start in range(0, len(wanted), _BLOBS_PER_BATCH):
            batch = wanted[start : start + _BLOBS_PER_BATCH]
            output = self.run("cat-file", "--batch", "--buffer", stdin=_lines(batch))
            position = 0
            for oid in batch:
                body = output.index(b"\n", position) + 1
                size = output[position:body].split()[-1]
                if not size.isdigit():
                    raise MissingObject(oid)
                position = body + int(size) + 1
                yield oid, output[body : position - 1]

    def blob(self, oid: str) -> bytes:
        return _output("cat-file", self._ask([oid], "cat-file", "blob", oid))

    def read(self, tree: str, path: str) -> bytes | None:
        """The content of the file at `path` in a tree or commit, if there is one."""
        done = self._ask([tree], "cat-file", "blob", f"{tree}:{path}")
        return None if done.returncode else done.stdout
