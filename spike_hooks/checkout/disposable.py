"""Checkouts that live outside the repository, borrow its objects, and are removed after use."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path

from spike_hooks.errors import GitError, SpikeError
from spike_hooks.git.program import complaint
from spike_hooks.git.repo import SUBMODULE_MODE, Repo, split_nul

# `git rev-parse --local-env-vars` omits these.
_HOOK_VARIABLES = r"GIT_(AUTHOR_\w+|COMMITTER_DATE|EDITOR|REFLOG_ACTION|NAMESPACE|QUARANTINE_PATH|OPTIONAL_LOCKS)"
_QUIET_SETTINGS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "core.sparseCheckout": "false"}
_STAND_IN_AUTHOR = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "spike-hooks"), ("EMAIL", "spike-hooks@localhost"))
}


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


@contextmanager
def disposable_checkout(repo: Repo, tree: str, commit: str | None = None) -> Iterator[Path]:
    """A repository of its own with `tree` checked out. Its parent folder is the caller's too, for scratch files."""
    with _claimed_folder(repo) as folder:
        # Some projects look at the name of their folder; scripts break on unusual characters in it.
        checkout = folder / "tree" / re.sub(r"[^\w.-]|^\.|^$", "_", repo.root.name, flags=re.ASCII)
        _populate(repo, checkout, tree, commit)
        yield checkout


def switch_checkout(repo: Repo, checkout: Path, tree: str, commit: str | None = None, *keep: str) -> None:
    """Make a used checkout as good as a new one of `tree`. Untracked folders named `keep` stay."""
    try:
        own = _own_repo(repo, checkout)
        _check_out(repo, own, tree, commit)
        own.run("clean", "-ffdxq", *(f"--exclude={name}" for name in keep))
        _add_submodules(repo, own, tree)
    except (GitError, OSError):
        # The tests may have left anything, such as read-only folders or a broken `.git`.
        remove_folder(checkout)
        _populate(repo, checkout, tree, commit)


def remove_leftovers(repo: Repo) -> None:
    """Remove the checkouts of processes that have died."""
    for folder in repo.temporary_root.glob(f"{_prefix(repo)}*"):
        with suppress(OSError), _opened(folder) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            remove_folder(folder)


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        with suppress(OSError):
            folder.chmod(0o700)
            for child in folder.iterdir():
                remove_folder(child)
        shutil.rmtree(folder, ignore_errors=True)


def _prefix(repo: Repo) -> str:
    return f"spike-{blake2b(os.fsencode(repo.common_dir.resolve()), digest_size=5).hexdigest()}-"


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


def _own_repo(repo: Repo, checkout: Path) -> Repo:
    settings = {**_QUIET_SETTINGS, "lfs.storage": str(repo.common_dir / "lfs"), "lfs.skipDownloadErrors": "true"}
    environment = without_git_variables(repo, repo.environment) | _STAND_IN_AUTHOR
    environment |= {"GIT_DIR": str(checkout / ".git"), "GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return Repo(checkout, checkout / ".git", checkout / ".git", environment)


def _populate(repo: Repo, checkout: Path, tree: str, commit: str | None) -> None:
    # `git worktree add` would fire hooks and register itself; `git clone --shared` fails on shallow clones.
    checkout.mkdir(parents=True, exist_ok=True)
    own = _own_repo(repo, checkout)
    object_format = "sha256" if len(tree) == 64 else "sha1"
    files_backend = {"GIT_DEFAULT_REF_FORMAT": "files"}
    own.run("init", "-q", "--template=", f"--object-format={object_format}", extra_env=files_backend)
    (own.git_dir / "objects/info/alternates").write_bytes(os.fsencode(repo.objects_dir) + b"\n")
    with suppress(FileNotFoundError):
        shutil.copyfile(repo.common_dir / "shallow", own.git_dir / "shallow")
    # Version tools such as setuptools-scm need the tags.
    tags = repo.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (own.git_dir / "packed-refs").write_bytes(tags)
    _check_out(repo, own, tree, commit)
    _add_submodules(repo, own, tree)


def _check_out(repo: Repo, own: Repo, tree: str, commit: str | None) -> None:
    done = own.attempt("read-tree", "-u", "--reset", tree)
    if done.returncode and any(repo.common_dir.glob("objects/pack/*.promisor")):
        # A partial clone gets the blobs that it lacks when they are asked for there.
        blobs = "".join(f"{entry.oid}\n" for entry in repo.files(tree).values() if entry.mode != SUBMODULE_MODE)
        repo.run("cat-file", "--batch-check", stdin=blobs.encode())
        done = own.attempt("read-tree", "-u", "--reset", tree)
    if done.returncode:
        raise GitError(
            f"cannot write a checkout ({complaint(done.stderr)}); if the disk is full, free it or set TMPDIR"
        )
    head = commit or repo.head()
    if head is None or repo.tree_of(head) != tree:
        # HEAD has to match the files, or a test that wants a clean `git status` would look like proof.
        parent = ["-p", head] if head else []
        head = own.text("commit-tree", "--no-gpg-sign", "-m", "Tree under test", *parent, tree)
    own.run("update-ref", "--no-deref", "HEAD", head)


def _add_submodules(repo: Repo, own: Repo, tree: str) -> None:
    """Check out each submodule that the user has; the others stay empty, as they are for the user."""
    if not (own.root / ".gitmodules").is_file():
        return
    listing = own.attempt("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$").stdout
    records = (record.partition("\n") for record in split_nul(listing))
    names = {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in records}
    for path, entry in repo.files(tree).items():
        if entry.mode != SUBMODULE_MODE:
            continue
        git_dirs = [home / path / ".git" for home in users_trees(repo)]
        git_dirs.append(repo.common_dir / "modules" / names.get(path, path))
        remove_folder(own.root / path)
        (own.root / path).mkdir(parents=True, exist_ok=True)
        if source := _holder_of(repo, git_dirs, entry.oid):
            _populate(source, own.root / path, source.tree_of(entry.oid), entry.oid)


def _holder_of(repo: Repo, git_dirs: list[Path], commit: str) -> Repo | None:
    environment = without_git_variables(repo, repo.environment)
    for git_dir in filter(Path.exists, git_dirs):
        with suppress(SpikeError):
            source = Repo.discover(git_dir.parent, environment | {"GIT_DIR": str(git_dir)})
            if source.lookup(f"{commit}^{{commit}}"):
                return source
    return None
