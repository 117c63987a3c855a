"""Branches, history, config and notes, through GitPython. Its import is slow, so the gate never comes here."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from spike_hooks.errors import GitError, SpikeError
from spike_hooks.git.operations import NOTES_REF
from spike_hooks.git.program import complaint, git_command
from spike_hooks.git.repo import Repo

if TYPE_CHECKING:
    import git

# Our own commits need an author also where the user has set none.
_IDENTITY = {f"GIT_{role}_{part}": "spike-hooks" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


class Branch(NamedTuple):
    name: str
    commit: str


@cache
def _gitpython() -> "type[git.Git]":
    """Importing it runs `git version`, and that must not be a `git` which a branch has put on PATH."""
    os.environ["GIT_PYTHON_GIT_EXECUTABLE"] = git_command(os.environ)[0]
    try:
        import git
    finally:
        os.environ.pop("GIT_PYTHON_GIT_EXECUTABLE", None)
    return git.Git


def _attempt(repo: Repo, *arguments: str, extra_env: Mapping[str, str] | None = None) -> tuple[int, str, str]:
    return _gitpython()(repo.root).execute(
        [*git_command(repo.environment), *arguments],
        env={**repo.environment, **(extra_env or {})},
        with_extended_output=True,
        with_exceptions=False,
    )


def _run(repo: Repo, *arguments: str, extra_env: Mapping[str, str] | None = None) -> str:
    status, output, errors = _attempt(repo, *arguments, extra_env=extra_env)
    if status:
        raise GitError(f"git {arguments[0]} failed: {complaint(errors.encode(errors='replace'))}")
    return output


def _lines(output: str) -> list[str]:
    # Not `splitlines`: a branch name may hold a Unicode line separator.
    return output.split("\n") if output else []


def default_branch(repo: Repo) -> str:
    """The remote's default branch, else main or master."""
    remotes = sorted(_lines(_run(repo, "remote")), key=lambda remote: remote != "origin")
    for remote in remotes:
        status, target, _ = _attempt(repo, "symbolic-ref", "--short", f"refs/remotes/{remote}/HEAD")
        if not status and repo.lookup(target):
            return target
    for namespace, prefix in (("heads", ""), *(("remotes", f"{remote}/") for remote in remotes)):
        for name in (f"{prefix}main", f"{prefix}master"):
            if repo.lookup(f"refs/{namespace}/{name}"):
                return name
    raise SpikeError("there is no default branch, main or master; name the base with --base")


def unmerged_branches(repo: Repo, base: str) -> list[Branch]:
    """Local branches, then remote ones, that `base` does not contain."""
    layout = "--format=%(objectname) %(refname:lstrip=2) %(symref)"
    listing = _run(repo, "for-each-ref", layout, f"--no-merged={base}", "refs/heads", "refs/remotes")
    rows = (line.split(" ") for line in _lines(listing))
    return [Branch(name, commit) for commit, name, alias_of in rows if not alias_of]


def merge_base(repo: Repo, base: str, commit: str) -> str:
    status, found, _ = _attempt(repo, "merge-base", base, commit)
    if not status:
        return found
    if _run(repo, "rev-parse", "--is-shallow-repository") == "true":
        raise SpikeError(
            "this clone is too shallow to hold a merge base; run `git fetch --unshallow` (in CI: fetch-depth: 0)"
        )
    raise SpikeError("unrelated histories: there is no merge base; name the right base with --base")


def commits_between(repo: Repo, base: str, tip: str) -> list[tuple[str, str]]:
    """The id and subject of each commit that `tip` has and `base` lacks, oldest first."""
    listing = _run(
        repo, "rev-list", "--reverse", "--topo-order", "--no-commit-header", "--format=%H %s", tip, f"^{base}"
    )
    return [(line.partition(" ")[0], line.partition(" ")[2]) for line in _lines(listing)]


def trailers(repo: Repo, key: str, bases: Iterable[str], tip: str) -> list[str]:
    """The values of one trailer in the commits that `tip` has and `bases` lack, newest first."""
    layout = f"--format=%(trailers:key={key},valueonly,unfold)"
    return _lines(_run(repo, "rev-list", "--no-commit-header", layout, tip, *(f"^{base}" for base in bases)))


def commit_tree(repo: Repo, tree: str, parents: Iterable[str], message: str) -> str:
    options = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    return _run(repo, "commit-tree", "--no-gpg-sign", *options, "-m", message, tree, extra_env=_IDENTITY)


def is_checked_out(repo: Repo, branch: str) -> bool:
    """In any worktree."""
    return bool(_run(repo, "for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}").strip())


def set_ref(repo: Repo, ref: str, commit: str) -> None:
    _run(repo, "update-ref", ref, commit)


def settings(repo: Repo, pattern: str) -> list[tuple[str, str, str]]:
    """The scope, name and value of each git setting whose name matches, weakest first."""
    fields = _attempt(repo, "config", "-z", "--show-scope", "--get-regexp", pattern)[1].split("\0")[:-1]
    pairs = (field.partition("\n") for field in fields[1::2])
    return [(scope, name, value) for scope, (name, _, value) in zip(fields[::2], pairs, strict=True)]


def write_note(repo: Repo, commit: str, blob: str) -> None:
    _run(repo, "notes", f"--ref={NOTES_REF}", "add", "--force", "-C", blob, commit, extra_env=_IDENTITY)


def notes(repo: Repo) -> dict[str, str]:
    """The blob of each of our notes, by commit."""
    rows = map(str.split, _lines(_attempt(repo, "notes", f"--ref={NOTES_REF}", "list")[1]))
    return {commit: blob for blob, commit in rows}
