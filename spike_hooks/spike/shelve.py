"""`next`: the one move that we make in a user's tree. Nothing is overwritten or deleted before a ref holds it."""

import os
from contextlib import suppress
from itertools import count

from spike_hooks.errors import SpikeError
from spike_hooks.git import history
from spike_hooks.git.operations import current_branch, is_rebasing
from spike_hooks.git.repo import Entry, Repo, split_nul
from spike_hooks.git.trees import overlay, staged_tree, working_tree
from spike_hooks.store.spikes import Spike


def _free_ref(repo: Repo, spike: Spike) -> str:
    stem = f"refs/spike/{spike.rules.id}/{'uncounted' if spike.is_open else f'attempt-{spike.used}'}"
    return next(ref for ref in (stem if n == 1 else f"{stem}.{n}" for n in count(1)) if not repo.lookup(ref))


def _commit(repo: Repo, tree: str, parents: list[str], message: str) -> str:
    if tree == repo.tree_of(parents[0]) and len(set(parents)) == 1:
        return parents[0]
    return history.commit_tree(repo, tree, parents, message)


def _overwritten_unseen(repo: Repo, base: str) -> list[str]:
    """Paths that git does not look at now, yet would overwrite on the way to `base`."""
    tracked = {record[2:]: record[0] for record in split_nul(repo.run("ls-files", "-z", "-v"))}
    assumed_unchanged = [path for path, tag in tracked.items() if tag.islower()]
    return [*assumed_unchanged, *(path for path in repo.files(repo.tree_of(base)) if path not in tracked)]


def _keep(repo: Repo, spike: Spike) -> str:
    """A commit of the files on disk. Its parents keep HEAD, the index, and the branch that is about to move."""
    head = repo.commit("HEAD")
    parents = [head]
    tree = working_tree(repo, even_if_ignored=_overwritten_unseen(repo, spike.rules.base))
    with suppress(SpikeError):  # An index with conflicts is no tree; both sides are in commits already.
        if (staged := staged_tree(repo)) not in (tree, repo.tree_of(head)):
            parents.append(history.commit_tree(repo, staged, [head], "Staged work of a spike attempt"))
    if spike.rules.branch and (tip := repo.lookup(f"refs/heads/{spike.rules.branch}")):
        parents += [] if tip == spike.rules.base else [tip]
    return _commit(repo, tree, parents, "Uncommitted work of a spike attempt")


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


def _untracked(repo: Repo, base: str) -> dict[str, Entry | None]:
    changes = repo.changes(repo.tree_of(base), working_tree(repo))
    return {change.path: change.new for change in changes if change.old is None}


def _delete(repo: Repo, path: str) -> None:
    (repo.root / path).unlink(missing_ok=True)
    for folder in (repo.root / path).parents:
        if folder == repo.root or os.listdir(folder):
            break
        folder.rmdir()


def shelve_attempt(repo: Repo, spike: Spike) -> str:
    """Keep the attempt's work, return the tree to the base, and return the ref. Ignored files stay as they are."""
    if is_rebasing(repo):
        raise SpikeError("a rebase is under way; finish or abort it first")
    ref = _free_ref(repo, spike)
    kept = _keep(repo, spike)
    history.set_ref(repo, ref, kept)
    _return_to_base(repo, spike)
    # Looked for only now, under the base's ignore rules. Deleting a new .gitignore can bring more to light.
    while untracked := _untracked(repo, spike.rules.base):
        kept = _commit(repo, overlay(repo, repo.tree_of(kept), untracked), [kept], "Files that the attempt ignored")
        history.set_ref(repo, ref, kept)
        for path in untracked:
            _delete(repo, path)
    return ref
