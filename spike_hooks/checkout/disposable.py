"""Checkouts that live outside the repository, borrow its objects, and are removed after use."""

import fcntl
import hashlib
import os
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from spike_hooks.errors import GitError, SpikeError
from spike_hooks.git.program import complaint
from spike_hooks.git.repo import SUBMODULE_MODE, Repo, split_nul
from spike_hooks.git.trees import overlay

# `git rev-parse --local-env-vars` omits these.
_HOOK_VARIABLES = r"GIT_(AUTHOR_\w+|COMMITTER_DATE|EDITOR|REFLOG_ACTION|NAMESPACE|QUARANTINE_PATH|OPTIONAL_LOCKS)"
# Whatever the user has set globally, git must run nothing here, write every file and notice every edit.
_SETTINGS = {
    **dict.fromkeys(("fsmonitor", "sparseCheckout", "splitIndex", "untrackedCache", "ignoreStat"), "false"),
    "hooksPath": os.devnull,
    "trustctime": "true",
    "checkStat": "default",
}


class Submodule(NamedTuple):
    path: str
    commit: str
    holder: Repo | None  # the user's copy of it, if that has the commit
    is_cloned: bool


def without_git_variables(repo: Repo, environment: Mapping[str, str]) -> dict[str, str]:
    """An environment in which git cannot find its way back to `repo`."""
    return {
        name: value
        for name, value in environment.items()
        if name not in repo.local_variables and not re.fullmatch(_HOOK_VARIABLES, name)
    }


def users_trees(repo: Repo) -> list[Path]:
    """This worktree, then the main one, where a linked worktree's venv and installed packages usually are."""
    trees = [repo.root] if repo.has_worktree else []
    if repo.common_dir.name == ".git":
        trees.append(repo.common_dir.parent)
    return list(dict.fromkeys(tree.resolve() for tree in trees))


def lfs_storage(repo: Repo) -> Path:
    return repo.common_dir / (os.fsdecode(repo.attempt("config", "lfs.storage").stdout).strip() or "lfs")


def submodules(repo: Repo, tree: str) -> Iterator[Submodule]:
    commits = {path: entry.oid for path, entry in repo.files(tree).items() if entry.mode == SUBMODULE_MODE}
    query = ("config", "-z", "--blob", f"{tree}:.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    records = (record.partition("\n") for record in split_nul(repo.attempt(*query).stdout if commits else b""))
    names = {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in records}
    environment = without_git_variables(repo, repo.environment)
    for path, commit in commits.items():
        git_dirs = [home / path / ".git" for home in users_trees(repo)]
        if ".." not in (name := names.get(path, path).lstrip("/")).split("/"):
            git_dirs += [folder / "modules" / name for folder in (repo.git_dir, repo.common_dir)]
        clones = []
        for git_dir in filter(Path.exists, dict.fromkeys(git_dirs)):
            with suppress(SpikeError):
                place = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(git_dir.parent)}
                clones.append(Repo.discover(git_dir.parent, environment | place))
        holder = next((clone for clone in clones if clone.lookup(f"{commit}^{{commit}}")), None)
        yield Submodule(path, commit, holder, is_cloned=git_dirs[0].exists())


class Checkout:
    """One tree after another at `root`.

    Tests can do anything to `root/.git`, and git obeys the settings that it finds there. So we never use that
    folder: our own git dir lies outside `root`, and the tests get a fresh copy of it with each tree.
    """

    def __init__(self, repo: Repo, root: Path, git_dir: Path) -> None:
        self.root = root
        self._repo = repo
        self._git_dir = git_dir
        self._submodules: dict[str, Checkout] = {}
        self._links: dict[tuple[str, ...], list[Submodule]] = {}

    @property
    def borrowed(self) -> list[Path]:
        """The object stores that the checkout and its submodules read."""
        return [self._repo.objects_dir, *(store for inner in self._submodules.values() for store in inner.borrowed)]

    def switch(self, tree: str, commit: str | None = None, keep: Callable[[str], bool] = lambda _: False) -> list[str]:
        """Make it as good as a new checkout of `tree`. Returns the untracked paths that stay because of `keep`."""
        if absent := self._repo.is_partial and unfetched(self._repo, tree):
            tree = overlay(self._repo, tree, dict.fromkeys(absent))
        if self._git_dir.exists():
            # The tests may have left anything, such as read-only folders.
            with suppress(GitError, OSError):
                return self._update(tree, commit, keep)
        self.clear()
        self._create()
        return self._update(tree, commit, keep)

    def clear(self) -> None:
        self._submodules.clear()
        remove_folder(self.root)
        remove_folder(self._git_dir)

    @cached_property
    def _git(self) -> Repo:
        settings = {f"core.{name}": value for name, value in _SETTINGS.items()}
        environment = without_git_variables(self._repo, self._repo.environment)
        environment.pop("GIT_LFS_SKIP_SMUDGE", None)
        if shutil.which("git-lfs", path=environment.get("PATH")):
            # The filter may be set up for the user's clone alone. Without a server, absent objects stay pointers.
            settings |= {"filter.lfs.process": "git-lfs filter-process", "lfs.storage": str(lfs_storage(self._repo))}
        settings |= {"lfs.url": f"file://{self._git_dir}/none", "lfs.skipDownloadErrors": "true"}
        settings |= {"lfs.fetchInclude": "", "lfs.fetchExclude": "", "filter.lfs.required": "false"}
        environment |= {"GIT_DIR": str(self._git_dir), "GIT_WORK_TREE": str(self.root)}
        environment["GIT_CONFIG_COUNT"] = str(len(settings))
        for number, (key, value) in enumerate(settings.items()):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return Repo(self.root, self._git_dir, self._git_dir, environment, self._repo.object_format)

    def _create(self) -> None:
        # `git worktree add` would fire hooks and register itself; `git clone --shared` fails on shallow clones.
        self.root.mkdir(parents=True, exist_ok=True)
        place = {"GIT_DIR": str(self.root / ".git"), "GIT_DEFAULT_REF_FORMAT": "files"}
        self._git.run("init", "-q", "--template=", f"--object-format={self._repo.object_format}", extra_env=place)
        (self.root / ".git").rename(self._git_dir)
        (self._git_dir / "objects/info/alternates").write_bytes(os.fsencode(self._repo.objects_dir) + b"\n")
        with suppress(FileNotFoundError):
            shutil.copyfile(self._repo.common_dir / "shallow", self._git_dir / "shallow")
        # Version tools such as setuptools-scm need the tags.
        tags = self._repo.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        (self._git_dir / "packed-refs").write_bytes(tags)

    def _update(self, tree: str, commit: str | None, keep: Callable[[str], bool]) -> list[str]:
        is_new = not (self._git_dir / "index").exists()
        for root in (self.root, *(inner.root for inner in self._submodules.values())):
            if is_real_folder(root):
                remove_folder(root / ".git")
        done = self._git.attempt("read-tree", "-u", "--reset", "--no-recurse-submodules", tree)
        if done.returncode:
            cause = complaint(done.stderr)
            raise GitError(f"cannot write a checkout ({cause}); if the disk is full, free it or set TMPDIR")
        kept = []
        for path in [] if is_new else split_nul(self._git.run("ls-files", "-z", "--others", "--directory")):
            if keep(path.rstrip("/")):
                kept.append(path.rstrip("/"))
            else:
                remove_folder(self.root / path)
                if os.path.lexists(self.root / path):
                    raise GitError(f"cannot remove {path} from the checkout")
        self._give_git_dir(tree, commit)
        if self._submodules or (self.root / ".gitmodules").exists():
            self._update_submodules(tree)
        return kept

    @cached_property
    def _users_head(self) -> str | None:
        return self._repo.head()

    def _give_git_dir(self, tree: str, commit: str | None) -> None:
        git_dir = self.root / ".git"
        for folder in ("objects/info", "refs/heads", "refs/tags"):
            (git_dir / folder).mkdir(parents=True)
        for name in ("config", "index", "packed-refs", "shallow", "objects/info/alternates"):
            with suppress(FileNotFoundError):
                shutil.copy2(self._git_dir / name, git_dir / name)
        head = commit or self._users_head
        if head is None or self._repo.tree_of(head) != tree:
            # HEAD has to match the files, or a test that wants a clean `git status` would look like proof.
            head = _write_commit(git_dir, self._repo.object_format, tree, head)
        (git_dir / "HEAD").write_text(f"{head}\n", encoding="ascii")

    def _update_submodules(self, tree: str) -> None:
        """Check out each submodule that the user has; the others stay empty, as they are for the user."""
        links = tuple(f"{e.oid}{path}" for path, e in self._repo.files(tree).items() if e.mode == SUBMODULE_MODE)
        if links not in self._links:
            self._links[links] = list(submodules(self._repo, tree))
        earlier, self._submodules = self._submodules, {}
        for path, commit, holder, _ in self._links[links]:
            root, inner = self.root / path, earlier.get(path)
            if not is_real_folder(root.parent):
                raise GitError(f"cannot check out the submodule {path}, which lies behind a link")
            if not (holder and inner and inner._repo.git_dir == holder.git_dir and is_real_folder(root)):
                remove_folder(root)
                root.mkdir()
                inner = Checkout(holder, root, self._git_dir / f"module-{os.urandom(6).hex()}") if holder else None
            if holder and inner:
                inner.switch(holder.tree_of(commit), commit)
                self._submodules[path] = inner


def _write_commit(git_dir: Path, object_format: str, tree: str, parent: str | None) -> str:
    """What `git commit-tree` does, without a process: a reading list can switch trees hundreds of times."""
    person = f"spike-hooks <spike-hooks@localhost> {int(time.time())} +0000"
    lines = (f"tree {tree}", *([f"parent {parent}"] if parent else []), f"author {person}", f"committer {person}")
    body = "\n".join((*lines, "", "Tree under test\n")).encode()
    content = b"commit %d\0%s" % (len(body), body)
    oid = hashlib.new(object_format, content).hexdigest()
    (git_dir / "objects" / oid[:2]).mkdir()
    (git_dir / "objects" / oid[:2] / oid[2:]).write_bytes(zlib.compress(content))
    return oid


def unfetched(repo: Repo, tree: str) -> list[str]:
    """The files that a partial clone lacks and cannot fetch."""
    files = {path: entry.oid for path, entry in repo.files(tree).items() if entry.mode != SUBMODULE_MODE}
    absent = repo.absent(files.values())
    return [path for path, oid in files.items() if oid in absent]


@contextmanager
def empty_checkout(repo: Repo) -> Iterator[Checkout]:
    """The folder two levels above its root is the caller's too, for scratch files."""
    with _claimed_folder(repo) as folder:
        # Some projects look at the name of their folder; scripts break on unusual characters in it.
        name = re.sub(r"[^\w.-]|^\.|^$", "_", repo.root.name, flags=re.ASCII)
        yield Checkout(repo, folder / "tree" / name, folder / "git")


@contextmanager
def disposable_checkout(repo: Repo, tree: str, commit: str | None = None) -> Iterator[Path]:
    """A repository of its own with `tree` checked out."""
    with empty_checkout(repo) as checkout:
        checkout.switch(tree, commit)
        yield checkout.root


def remove_leftovers(repo: Repo) -> None:
    """Remove the checkouts of processes that have died."""
    for folder in repo.temporary_root.glob(f"{_prefix(repo)}*"):
        with suppress(OSError), _opened(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            remove_folder(folder)


def is_real_folder(folder: Path) -> bool:
    """A folder with no link on the way to it. A link in a checkout can lead anywhere."""
    return os.path.isdir(folder) and os.path.realpath(folder) == str(folder)


def remove_folder(folder: Path) -> None:
    """Remove it, or whatever has taken its place, also if parts of it are read-only. Links are never followed."""
    with suppress(OSError):
        folder.unlink()
        return
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.isdir(folder) and not folder.is_symlink():
        with suppress(OSError):
            folder.chmod(0o700)
            for child in folder.iterdir():
                remove_folder(child)
            folder.rmdir()


def _prefix(repo: Repo) -> str:
    return f"spike-{hashlib.blake2b(os.fsencode(repo.common_dir.resolve()), digest_size=5).hexdigest()}-"


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _claimed_folder(repo: Repo) -> Iterator[Path]:
    """A new folder, locked for as long as this process uses it."""
    folder = Path(tempfile.mkdtemp(prefix="spike-", dir=repo.temporary_root))
    with _opened(folder) as descriptor:
        try:
            # It gets its name only once it is locked, or another process could take it for a leftover.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            folder = folder.rename(folder.with_name(_prefix(repo) + os.urandom(4).hex()))
            yield folder
        finally:
            remove_folder(folder)
