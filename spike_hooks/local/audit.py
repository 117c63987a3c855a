"""Blame follows where a commit was made: find those made in this clone, and judge any that the gate did not see."""

from collections.abc import Callable, Iterator

from spike_hooks.errors import SpikeError
from spike_hooks.gate.clone_state import CloneState, trusted_policy
from spike_hooks.gate.gate import run_gate
from spike_hooks.git.operations import ReflogEntry, reflog
from spike_hooks.git.repo import Repo
from spike_hooks.model import GateResult
from spike_hooks.policy import Policy
from spike_hooks.store.audit import Audit, Bypass, Made, audit_lock, has_passed, read_audit, write_audit
from spike_hooks.store.queue import pending_jobs
from spike_hooks.store.seals import read_seals
from spike_hooks.store.snapshot import Mark, every_mark

# Reflog entries read on each look. The account remembers somewhat more than one look can show.
_WINDOW = 1000
_REMEMBERED = 5 * _WINDOW
_SHORT = 12


def _unseen(audit: Audit, entries: list[ReflogEntry]) -> Iterator[tuple[ReflogEntry, str | None]]:
    """Each commit that was created since the last look, oldest first, with the commit that it amended."""
    seen = set(audit.seen)
    previous: dict[str, str] = {}
    for entry in reversed(entries):
        if entry.commit[:_SHORT] not in seen and entry.time >= audit.floor and entry.created_by:
            seen.add(entry.commit[:_SHORT])
            yield entry, previous.get(entry.ref) if entry.is_amend else None
        previous[entry.ref] = entry.commit


def _judge_unseen(repo: Repo, bases: tuple[str, ...], tree: str, state: CloneState) -> GateResult:
    # Earlier bypasses have their own entries, so they decide the policy here and nothing else.
    alone = state._replace(bypasses=())
    try:
        return run_gate(repo, bases, tree, trusted_policy(repo, state, bases, tree), alone)
    except SpikeError:
        # A broken policy or a missing compiler must not leave the commit unexamined, nor block every later one.
        policy = Policy(names=Policy().names._replace(checkers=("python",)))
        return run_gate(repo, bases, tree, policy, alone._replace(mark=Mark())) if bases else GateResult(None, tree)


def _enter(repo: Repo, audit: Audit, entry: ReflogEntry, amended: str | None, mark: Mark) -> Audit:
    parents = repo.parents(entry.commit)
    tree = repo.tree_of(entry.commit)
    # The hook cannot tell an amend from a commit, so it judged one against the commit that it replaced.
    was_gated = has_passed(repo, (amended,) if amended else parents, tree)
    bypasses = audit.bypasses
    if not was_gated:
        bases = (*parents, amended) if amended and parents else parents
        result = _judge_unseen(repo, bases, tree, CloneState(read_seals(repo), bypasses, mark))
        if result.killed:
            names = tuple(found for found in result.findings if found.check == "names")
            clean_tree = repo.tree_of(result.base)
            bypasses += (
                Bypass(audit.total, entry.commit, result.base or entry.commit, result.edits, names, clean_tree),
            )
    elif len(parents) == 1:
        # The gate saw no outstanding name in this tree, so the next commit need not look for them.
        since = max((one.since for one in every_mark(repo)), default=0)
        bypasses = tuple(old._replace(clean_tree=tree) if old.number >= since else old for old in bypasses)
    # Git runs no blocking hook for a clean cherry-pick or revert, so nobody went round one.
    bypassed = not was_gated and entry.subject.startswith("commit")
    return audit._replace(
        total=audit.total + 1,
        seen=(*audit.seen, entry.commit[:_SHORT])[-_REMEMBERED:],
        made=(*audit.made, Made(audit.total, entry.commit, bypassed))[-_WINDOW:],
        bypasses=bypasses,
    )


def _open_account(entries: list[ReflogEntry]) -> Audit:
    floor = min(entry.time for entry in entries) if len(entries) == _WINDOW else 0
    return Audit(floor=floor, seen=tuple(dict.fromkeys(entry.commit[:_SHORT] for entry in entries if entry.created_by)))


def update_audit(repo: Repo, mark: Mark) -> Audit:
    """Bring the account up to date. With nothing new, which is the usual case, this takes no lock."""
    entries = reflog(repo, _WINDOW, "--branches", "HEAD")
    audit = read_audit(repo)
    if audit and not any(_unseen(audit, entries)):
        return audit
    with audit_lock(repo):
        audit = read_audit(repo) or _open_account(entries)
        # The commit that adopts us may have been made in the worktree where `init` ran.
        mark = next((one for one in (mark, *every_mark(repo)) if one.initial_policy is not None), mark)
        for entry, amended in list(_unseen(audit, entries)):
            audit = _enter(repo, audit, entry, amended, mark)
        write_audit(repo, audit)
    return audit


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
