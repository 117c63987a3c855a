"""Commits made here that have no receipt."""

from collections.abc import Callable

from spike_hooks.git.repo import Repo
from spike_hooks.store.audit import read_audit
from spike_hooks.store.queue import pending_jobs
from spike_hooks.store.snapshot import Mark


def commits_owed_a_receipt(repo: Repo, mark: Mark, is_dealt_with: Callable[[str], bool], *tips: str) -> list[str]:
    """Oldest first, and only those that `tips` still lead to: an amended or dropped commit is owed nothing."""
    audit = read_audit(repo)
    # The queue is read first, as a job leaves it only after its receipt is in.
    queued = {job.commit for job in pending_jobs(repo)}
    made = [made.commit for made in audit.made if made.number >= mark.since] if audit else []
    owed = [commit for commit in made if commit not in queued and not is_dealt_with(commit)]
    if not owed:
        return []
    query = ("rev-list", "--ignore-missing", "--stdin", "--not", *tips)
    dropped = set(repo.text(*query, stdin="\n".join(owed).encode() + b"\n").split())
    return [commit for commit in owed if commit not in dropped and repo.lookup(f"{commit}^{{commit}}")]
