"""Taking a worktree's snapshot, and keeping it in step with HEAD.

No verdict reads what it holds: the gate compares git trees. It describes HEAD for `snapshot --json` and for a spike's
rules, and its loss shows that somebody cleared our state.
"""

import os

from spike_hooks.errors import GitError, PolicyError
from spike_hooks.gate.clone_state import CloneState, policy_text, without_bypasses
from spike_hooks.gate.names import prepare_names
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.local.audit import update_audit
from spike_hooks.local.installation import this_installation, with_installation
from spike_hooks.policy import POLICY_FILE, Policy, parse_policy
from spike_hooks.project.detect import carry_detection, test_command
from spike_hooks.project.harness import harness_entries
from spike_hooks.store.audit import Audit, read_audit
from spike_hooks.store.seals import read_seals
from spike_hooks.store.snapshot import Mark, Snapshot, read_mark, read_snapshot, write_mark, write_snapshot


def _state(repo: Repo, mark: Mark, audit: Audit) -> CloneState:
    return CloneState(read_seals(repo), tuple(bypass for bypass in audit.bypasses if bypass.number >= mark.since), mark)


def _close_adoption(repo: Repo, state: CloneState) -> CloneState:
    """Once the first `.spike.toml` is committed, no other content ships as the first."""
    mark = state.mark
    if mark.initial_policy is None or mark.adopted_policy or not (blob := repo.lookup(f"HEAD:{POLICY_FILE}")):
        return state
    if adopted := without_bypasses(repo, state, "HEAD", (POLICY_FILE, ""), blob):
        mark = mark._replace(initial_policy=os.fsdecode(repo.blob(adopted)), adopted_policy=adopted)
        write_mark(repo, mark)
    return state._replace(mark=mark)


def clone_state(repo: Repo) -> CloneState:
    """This worktree's state, with every commit made here so far accounted for."""
    mark = read_mark(repo)
    if mark is None:
        return CloneState(read_seals(repo))
    return _close_adoption(repo, _state(repo, mark, update_audit(repo, mark)))


def last_known_state(repo: Repo, mark: Mark) -> CloneState:
    """Without judging the commits that the gate has not seen, which a checkout should not wait for."""
    return _state(repo, mark, read_audit(repo) or Audit())


def _harness_hashes(repo: Repo, tree: str, policy: Policy, paths: list[str] | None = None) -> dict[str, str]:
    entries = harness_entries(repo, tree, policy, test_command(repo, tree, policy), paths)
    return {f"{key.path}#{key.part}" if key.part else key.path: digest for key, digest in sorted(entries.items())}


def _has_same_harness(repo: Repo, old: Snapshot, tree: str, policy: Policy) -> bool:
    try:
        patch = Patch(repo, old.tree, tree)
    except GitError:
        return False  # Git has pruned the old tree.
    carry_detection(patch)
    paths = [change.path for change in patch.changes]
    had_none = {name.partition("#")[0] for name in old.harness}.isdisjoint(paths)
    return had_none and not _harness_hashes(repo, tree, policy, paths)


def take_snapshot(repo: Repo, state: CloneState, head: str | None) -> Snapshot:
    """Describe HEAD from git objects, reusing what the last snapshot knew."""
    text = policy_text(repo, state, head)
    try:
        policy = parse_policy(text)
    except PolicyError:
        policy = Policy()  # The gate reports it; a checkout must not fail for it.
    snapshot = Snapshot(head, repo.tree_of(head), None if text is None else os.fsdecode(text), {})
    old = read_snapshot(repo)
    if (
        isinstance(old, Snapshot)
        and old.policy == snapshot.policy
        and _has_same_harness(repo, old, snapshot.tree, policy)
    ):
        snapshot = snapshot._replace(harness=old.harness)
    else:
        snapshot = snapshot._replace(harness=_harness_hashes(repo, snapshot.tree, policy))
    write_snapshot(repo, snapshot)
    prepare_names(repo, snapshot.tree, policy)
    return snapshot


def refresh_snapshot(repo: Repo, state: CloneState, head: str | None) -> Snapshot | None:
    """The snapshot, rebuilt if HEAD has moved. A lost one stays lost: None."""
    snapshot = read_snapshot(repo)
    if snapshot is None or (isinstance(snapshot, Snapshot) and snapshot.commit == head):
        return snapshot
    return take_snapshot(repo, state, head)


def ensure_snapshot(repo: Repo, initial_policy: str | None = None) -> Snapshot:
    """Take what HEAD has as given, unless this worktree has had a snapshot before, and take the snapshot."""
    mark = read_mark(repo)
    if mark is None:
        mark = Mark(since=update_audit(repo, Mark()).total)
        if installation := this_installation():
            mark = with_installation(mark, installation)
        # The snapshot goes first: a mark without one would read as a loss.
        write_snapshot(repo, Snapshot(None, repo.empty_tree, None, {}))
    if initial_policy is not None:
        mark = mark._replace(initial_policy=initial_policy, adopted_policy=None)
    write_mark(repo, mark)
    return take_snapshot(repo, clone_state(repo), repo.head())
