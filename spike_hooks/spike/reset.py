"""`next`: the one move that we make in a user's tree. Nothing is overwritten or deleted before a ref holds it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import PurePosixPath

from spike_hooks.errors import SpikeError
from spike_hooks.git import history
from spike_hooks.git.operations import current_branch, is_rebasing
from spike_hooks.git.repo import FILE_MODE, SUBMODULE_MODE, SYMLINK_MODE, Entry, Repo, split_nul
from spike_hooks.git.trees import overlay, staged_tree, working_tree, write_blob
from spike_hooks.store.spikes import Spike

_FILES_PER_COMMAND = 200
_ON_DISK = "Ignored and unfiltered files of a spike attempt"


def _free_ref(repo: Repo, spike: Spike) -> str:
    stem = f"refs/spike/{spike.rules.id}/{'uncounted' if spike.is_open else f'attempt-{spike.used}'}"
    return next(ref for ref in (stem if n == 1 else f"{stem}.{n}" for n in count(1)) if not repo.lookup(ref))


def _commit(repo: Repo, tree: str, parents: list[str], message: str) -> str:
    if tree == repo.tree_of(parents[0]) and len(set(parents)) == 1:
        return parents[0]
    return history.commit_tree(repo, tree, parents, message)


def _at_risk(repo: Repo, base: str) -> Iterator[str]:
    """Each file on disk that git may overwrite or delete on the way to `base`, whether git looks at it or not."""
    wanted = repo.files(repo.tree_of(base))
    untouched = set()
    for record in split_nul(repo.run("ls-files", "-z", "-v", "--stage")):
        description, _, path = record.partition("\t")
        tag, mode, oid, stage = description.split(" ")
        if (tag, stage) == ("H", "0") and wanted.get(path) == Entry(mode, oid):
            untouched.add(path)
    # By their timestamps, not their content: a filter can hide an edit from git.
    untouched.difference_update(split_nul(repo.run("diff-files", "-z", "--name-only")))
    for path in wanted.keys() - untouched:
        # A file or link can stand where the base has a folder.
        steps = (*reversed(PurePosixPath(path).parents[:-1]), PurePosixPath(path))
        obstacle = next((step for step in steps if not _is_folder(repo, str(step))), None)
        if obstacle:
            yield str(obstacle)
        elif wanted[path].mode != SUBMODULE_MODE:
            yield from _files_below(repo, path)


def _is_folder(repo: Repo, path: str) -> bool:
    return (repo.root / path).is_dir() and not (repo.root / path).is_symlink()


def _files_below(repo: Repo, folder: str) -> Iterator[str]:
    for name in os.listdir(repo.root / folder):
        if name == ".git":
            raise SpikeError(f"{folder} is a repository, and returning to the base would delete it; move it away first")
        path = f"{folder}/{name}"
        yield from _files_below(repo, path) if _is_folder(repo, path) else [path]


def _as_on_disk(repo: Repo, paths: Iterable[str]) -> dict[str, Entry | None]:
    """Store the very bytes of those paths that exist. `git add` would pass them through filters, which lose some."""
    places = {path: repo.root / path for path in paths}
    links = [path for path, place in places.items() if place.is_symlink()]
    entries: dict[str, Entry | None] = {
        path: Entry(SYMLINK_MODE, write_blob(repo, os.fsencode(os.readlink(places[path])))) for path in links
    }
    files = [path for path, place in places.items() if path not in entries and place.is_file()]
    for start in range(0, len(files), _FILES_PER_COMMAND):
        batch = files[start : start + _FILES_PER_COMMAND]
        for path, oid in zip(batch, repo.text("hash-object", "-w", "--no-filters", "--", *batch).split(), strict=True):
            entries[path] = Entry("100755" if places[path].stat().st_mode & 0o100 else FILE_MODE, oid)
    return entries


def _keep(repo: Repo, spike: Spike) -> str:
    """A commit of the files on disk. Its parents keep HEAD, the index, and the branch that is about to move."""
    head = repo.commit("HEAD")
    parents = [head]
    at_risk = _as_on_disk(repo, _at_risk(repo, spike.rules.base))
    tree = working_tree(repo)
    with suppress(SpikeError):  # An index with conflicts is no tree; both sides are in commits already.
        if (staged := staged_tree(repo)) not in (tree, repo.tree_of(head)):
            parents.append(history.commit_tree(repo, staged, [head], "Staged work of a spike attempt"))
    if spike.rules.branch and (tip := repo.lookup(f"refs/heads/{spike.rules.branch}")):
        parents += [] if tip == spike.rules.base else [tip]
    kept = _commit(repo, tree, parents, "Uncommitted work of a spike attempt")
    return _commit(repo, overlay(repo, tree, at_risk), [kept], _ON_DISK)


def _return_to_base(repo: Repo, spike: Spike) -> None:
    branch, base = spike.rules.branch, spike.rules.base
    # Git would delete each file that the attempt added, be it the user's own `.env`. Untracked, they stay for now.
    added = set(split_nul(repo.run("ls-files", "-z"))).difference(repo.files(repo.tree_of(base)))
    repo.run("update-index", "--force-remove", "-z", "--stdin", stdin=os.fsencode("\0".join(added)))
    quietly = ("--quiet", "--no-recurse-submodules")
    if branch and current_branch(repo) == branch:
        repo.run("reset", "--hard", *quietly, base)
    else:
        # Any other branch that the attempt went to stays where it is, as does ours if another worktree has it.
        is_free = branch and not history.is_checked_out(repo, branch)
        repo.run("checkout", "--force", *quietly, *(("-B", branch) if is_free else ("--detach",)), base)


def _untracked(repo: Repo, base: str) -> list[str]:
    changes = repo.changes(repo.tree_of(base), working_tree(repo))
    return [change.path for change in changes if change.old is None]


def _delete(repo: Repo, path: str) -> None:
    (repo.root / path).unlink(missing_ok=True)
    for folder in (repo.root / path).parents:
        if folder == repo.root or os.listdir(folder):
            break
        folder.rmdir()


def keep_and_reset(repo: Repo, spike: Spike) -> str:
    """Keep the attempt's work, return the tree to the base, and return the ref. Ignored files stay as they are."""
    if is_rebasing(repo):
        raise SpikeError("a rebase is under way; finish or abort it first")
    ref = _free_ref(repo, spike)
    kept = _keep(repo, spike)
    history.set_ref(repo, ref, kept)
    _return_to_base(repo, spike)
    # Looked for only now, under the base's ignore rules. Deleting a new .gitignore can bring more to light.
    while untracked := _untracked(repo, spike.rules.base):
        kept = _commit(repo, overlay(repo, repo.tree_of(kept), _as_on_disk(repo, untracked)), [kept], _ON_DISK)
        history.set_ref(repo, ref, kept)
        for path in untracked:
            _delete(repo, path)
    return ref
