"""Blame follows where a commit was made: find those made in this clone, and judge any that the gate did not see."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from spike_hooks.errors import SpikeError
from spike_hooks.gate.clone_state import CloneState, trusted_policy
from spike_hooks.gate.gate import outstanding_names, run_gate
from spike_hooks.git.operations import ReflogEntry, is_ancestor, reflog
from spike_hooks.git.repo import Repo
from spike_hooks.model import GateResult
from spike_hooks.policy import Policy
from spike_hooks.store.audit import Audit, Bypass, Made, audit_lock, read_audit, read_pass, write_audit
from spike_hooks.store.queue import pending_jobs
from spike_hooks.store.seals import read_seals
from spike_hooks.store.snapshot import Mark, every_mark

# Reflog entries read on each look. The account remembers somewhat more than one look can show.
_WINDOW = 1000
_REMEMBERED = 5 * _WINDOW
_SHORT = 12
_MOST_RED_TESTS = 20
_MOST_REWRITTEN = 100
# How Jujutsu, `git history` and `git replay` sign the reflog. None of them runs a commit hook.
_WITHOUT_HOOKS = re.compile(r"export from jj|(reword|split|fixup|squash|drop): |replay\b")


class _NewCommit(NamedTuple):
    commit: str
    replaces: str | None  # the commit that it amends or rewrites
    has_hooks: bool  # whether the command that made it runs a hook that could have stopped it
    is_owed_a_receipt: bool = True


def _may_have_made_a_commit(entry: ReflogEntry) -> bool:
    return bool(entry.created_by or _WITHOUT_HOOKS.match(entry.subject))


def _by_authorship(repo: Repo, tip: str, known: Iterable[str]) -> list[tuple[str, str]]:
    """What only `tip` leads to, oldest first: each commit with its author and date, which a rewrite keeps."""
    options = (f"-{_MOST_REWRITTEN}", "--topo-order", "--no-commit-header", "--format=%H %at %ae", "--ignore-missing")
    wanted = "".join(f"{line}\n" for line in (tip, *(f"^{commit}" for commit in known)))
    listing = repo.text("rev-list", *options, "--stdin", "--not", "--remotes", "--tags", stdin=wanted.encode())
    return [(line.partition(" ")[0], line.partition(" ")[2]) for line in reversed(listing.split("\n")) if line]


def _made_without_hooks(repo: Repo, entry: ReflogEntry, before: str | None, known: set[str]) -> Iterator[_NewCommit]:
    """Such an entry names only the new tip, and may be a mere switch to a commit from elsewhere."""
    replaced = {author: commit for commit, author in _by_authorship(repo, before, [entry.commit])} if before else {}
    for commit, author in _by_authorship(repo, entry.commit, known):
        old = replaced.get(author)
        yield _NewCommit(commit, old, False, old is None or commit == entry.commit)


def _is_unseen(audit: Audit, seen: Container[str], entry: ReflogEntry) -> bool:
    return entry.commit[:_SHORT] not in seen and entry.time >= audit.floor and _may_have_made_a_commit(entry)


def _unseen(repo: Repo, audit: Audit, entries: list[ReflogEntry]) -> Iterator[_NewCommit]:
    """Each commit that was created since the last look, oldest first."""
    seen = set(audit.seen)
    with_hooks = {entry.commit for entry in entries if entry.created_by}
    earlier: dict[str, list[str]] = {}
    for entry in reversed(entries):
        on_ref = earlier.setdefault(entry.ref, [])
        before = on_ref[-1] if on_ref else None
        found: Iterable[_NewCommit] = ()
        if _is_unseen(audit, seen, entry) and entry.created_by:
            # Git runs no blocking hook for a clean cherry-pick or revert, so nobody went round one.
            found = [_NewCommit(entry.commit, before if entry.is_amend else None, entry.subject.startswith("commit"))]
        elif _is_unseen(audit, seen, entry):
            known = {*on_ref, *(other.commit for other in entries if other.time < entry.time)}
            found = (new for new in _made_without_hooks(repo, entry, before, known) if new.commit not in with_hooks)
        for new in found:
            if new.commit[:_SHORT] not in seen:
                seen.add(new.commit[:_SHORT])
                yield new
        on_ref.append(entry.commit)


def _judge_unseen(repo: Repo, bases: tuple[str, ...], tree: str, state: CloneState) -> tuple[GateResult, bool]:
    """The gate's result, and whether the commit hooks would have let it in as a red test."""
    from spike_hooks.gate.red_tests import is_red_test

    # Earlier bypasses have their own entries, so they decide the policy here and nothing else.
    alone = state._replace(bypasses=())
    try:
        policy = trusted_policy(repo, state, bases, tree)
        result = run_gate(repo, bases, tree, policy, alone)
    except SpikeError:
        # A broken policy or a missing compiler must not leave the commit unexamined, nor block every later one.
        policy = Policy(names=Policy().names._replace(checkers=("python",)))
        result = run_gate(repo, bases, tree, policy, alone._replace(mark=Mark())) if bases else GateResult(None, tree)
    return result, is_red_test(repo, result, policy, state)


def _is_still_red(repo: Repo, red: Bypass, commit: str) -> bool:
    is_elsewhere = not is_ancestor(repo, red.commit, commit)
    if is_elsewhere and repo.attempt("for-each-ref", "--count=1", f"--contains={red.commit}", "refs/heads").stdout:
        return True  # It is on another branch, as opposed to amended, rebased or dropped.
    with suppress(SpikeError):
        policy = trusted_policy(repo, CloneState(), (commit,))
        return any(outstanding_names(repo, None, repo.tree_of(commit), policy, CloneState(red_tests=(red,))))
    return True


def _enter(repo: Repo, audit: Audit, new: _NewCommit, mark: Mark) -> Audit:
    parents, tree = repo.parents(new.commit), repo.tree_of(new.commit)
    # The hook cannot tell an amend from a commit, so it judged one against the commit that it replaced.
    gated_on = (new.replaces,) if new.replaces else parents
    passed = read_pass(repo, gated_on, tree)
    bypasses = audit.bypasses
    if passed is None:
        bases = (*parents, new.replaces) if new.replaces and parents else parents
        result, is_red = _judge_unseen(repo, bases, tree, CloneState(read_seals(repo), bypasses, mark, audit.red_tests))
    else:
        result, is_red = GateResult(next(iter(gated_on), None), tree, passed), True
        if len(gated_on) == 1:
            # The gate saw no outstanding name in this tree, so the next commit need not look for them.
            since = max((one.since for one in every_mark(repo)), default=0)
            bypasses = tuple(old._replace(clean_tree=tree) if old.number >= since else old for old in bypasses)
    red_tests = tuple(red for red in audit.red_tests if _is_still_red(repo, red, new.commit))
    if result.killed:
        names = tuple(found for found in result.findings if found.check == "names")
        parent = result.base or new.commit
        same_tests = (red for red in audit.red_tests if is_red and red.names[0].path == names[0].path)
        clean_tree = next((red.clean_tree for red in same_tests), repo.tree_of(result.base))
        entry = Bypass(audit.total, new.commit, parent, result.edits, names, clean_tree)
        bypasses, red_tests = (bypasses, (*red_tests, entry)) if is_red else ((*bypasses, entry), red_tests)
    made = (Made(audit.total, new.commit, passed is None and new.has_hooks),) if new.is_owed_a_receipt else ()
    return audit._replace(
        total=audit.total + 1,
        seen=(*audit.seen, new.commit[:_SHORT]),
        made=(*audit.made, *made)[-_WINDOW:],
        bypasses=bypasses,
        red_tests=red_tests[-_MOST_RED_TESTS:],
    )


def _having_seen(audit: Audit, entries: list[ReflogEntry]) -> Audit:
    commits = (entry.commit[:_SHORT] for entry in entries if _may_have_made_a_commit(entry))
    return audit._replace(seen=tuple(dict.fromkeys((*audit.seen, *commits)))[-_REMEMBERED:])


def _open_account(entries: list[ReflogEntry]) -> Audit:
    return _having_seen(Audit(floor=min(entry.time for entry in entries) if len(entries) == _WINDOW else 0), entries)


def update_audit(repo: Repo, mark: Mark) -> Audit:
    """Bring the account up to date. With nothing new, which is the usual case, this takes no lock."""
    entries = reflog(repo, _WINDOW, "--branches", "HEAD")
    if audit := read_audit(repo):
        seen = set(audit.seen)
        if not any(_is_unseen(audit, seen, entry) for entry in entries):
            return audit
    with audit_lock(repo):
        audit = read_audit(repo) or _open_account(entries)
        # The commit that adopts us may have been made in the worktree where `init` ran.
        mark = next((one for one in (mark, *every_mark(repo)) if one.initial_policy is not None), mark)
        for new in list(_unseen(repo, audit, entries)):
            audit = _enter(repo, audit, new, mark)
        audit = _having_seen(audit, entries)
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
