"""What git is in the middle of, and what it did lately."""

import os
import re
from typing import NamedTuple

from spike_hooks.git.repo import Repo, split_nul

NOTES_REF = "refs/notes/spike"
_CREATED = re.compile(r"(commit(?: \([\w -]+\))?|cherry-pick(?!: fast-forward$)|revert):")


class ReflogEntry(NamedTuple):
    commit: str
    time: int
    subject: str
    ref: str

    @property
    def created_by(self) -> str | None:
        """The command that created the commit, if it was commit, amend, cherry-pick or revert."""
        match = _CREATED.match(self.subject)
        return match[1] if match else None

    @property
    def is_amend(self) -> bool:
        return self.created_by == "commit (amend)"


def reflog(repo: Repo, limit: int, *refs: str) -> list[ReflogEntry]:
    """The newest entries of the reflogs of `refs`, newest first."""
    options = ("-g", "-z", f"-{limit}", "--date=unix", "--no-show-signature", "--format=%H %gD %gs")
    entries = []
    for record in split_nul(repo.attempt("log", *options, "--ignore-missing", *refs, "--").stdout):
        commit, selector, subject = record.split(" ", 2)
        ref, _, time = selector.removesuffix("}").rpartition("@{")
        entries.append(ReflogEntry(commit, int(time), subject, ref))
    return entries


def _read(repo: Repo, name: str) -> str:
    try:
        return os.fsdecode((repo.git_dir / name).read_bytes())
    except FileNotFoundError:
        return ""


def merge_heads(repo: Repo) -> tuple[str, ...]:
    """The commits being merged into HEAD."""
    return tuple(repo.commit(head) for head in _read(repo, "MERGE_HEAD").split())


def is_rebasing(repo: Repo) -> bool:
    # Not REBASE_HEAD, which outlives a finished rebase.
    return (repo.git_dir / "rebase-merge").is_dir() or (repo.git_dir / "rebase-apply").is_dir()


def is_clean_pick(repo: Repo) -> bool:
    """Whether git itself is committing a cherry-pick or revert that met no conflict."""
    message = _read(repo, "MERGE_MSG")
    if not message or re.search(r"^\S Conflicts:$", message, re.MULTILINE) or merge_heads(repo):
        return False
    if repo.lookup("CHERRY_PICK_HEAD"):
        return True
    # A clean revert leaves no marker but its message; `revert --no-commit` leaves REVERT_HEAD.
    return "This reverts commit" in message and not repo.lookup("REVERT_HEAD")


def is_stopped_at_pick(repo: Repo) -> bool:
    """For a conflict or an `edit`, as opposed to a `break` or a stopped `git am`."""
    return bool(_read(repo, "rebase-merge/stopped-sha")) or (repo.git_dir / "rebase-apply/rebasing").exists()


def rebase_bases(repo: Repo) -> tuple[str, ...] | None:
    """The new base of the rebase that is just finishing; none for `--root`, and None if it cannot be told."""
    if onto := _read(repo, "rebase-merge/onto").strip():
        return () if onto == _read(repo, "rebase-merge/squash-onto").strip() else (onto,)
    # The apply backend keeps no such file unless it has stopped.
    rewritten = rebase_rewrites(repo)
    return repo.parents(rewritten[0][1])[:1] if rewritten else None


def rebase_rewrites(repo: Repo) -> list[tuple[str, str]]:
    """The (old, new) commits of that rebase. Git sends them to post-rewrite too, but pre-commit drops them."""
    listing = _read(repo, "rebase-merge/rewritten-list") or _read(repo, "rebase-apply/rewritten")
    return [(old, new) for old, new, *_ in map(str.split, listing.splitlines())]


def current_branch(repo: Repo) -> str | None:
    done = repo.attempt("symbolic-ref", "--quiet", "HEAD")
    return None if done.returncode else os.fsdecode(done.stdout).rstrip("\n").removeprefix("refs/heads/")


def is_ancestor(repo: Repo, ancestor: str, commit: str) -> bool:
    return repo.attempt("merge-base", "--is-ancestor", ancestor, commit).returncode == 0


def changed_since(repo: Repo, commit: str, since: str, path: str) -> bool:
    """Whether `path` changed in a commit that is in the history of `commit` and not in that of `since`."""
    query = ("rev-list", "-1", "--full-history", "--ignore-missing", commit, f"^{since}", "--", f":(literal){path}")
    return bool(repo.run(*query))


def setting_is_false(repo: Repo, name: str) -> bool:
    return repo.attempt("config", "--type=bool", "--get", name).stdout.strip() == b"false"
