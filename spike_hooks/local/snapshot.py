"""Taking a worktree's snapshot, and moving it on at each checkout.

No verdict reads what it holds: the gate compares git trees. It describes HEAD for `snapshot --json` and for a spike's
rules, and its loss shows that somebody cleared our state.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import spike_hooks
from spike_hooks.errors import PolicyError
from spike_hooks.gate.clone_state import CloneState, policy_text, stored_state, trusted_policy, without_bypasses
from spike_hooks.gate.names import prepare_names
from spike_hooks.git.repo import Repo
from spike_hooks.local.audit import update_audit
from spike_hooks.policy import POLICY_FILE, Policy, parse_policy
from spike_hooks.project.detect import test_command
from spike_hooks.project.harness import harness_entries
from spike_hooks.store.seals import read_seals
from spike_hooks.store.snapshot import BLANK, Mark, Snapshot, read_mark, read_snapshot, write_mark, write_snapshot

PACKAGE = Path(spike_hooks.__file__).parent
# Any of these changes with a real upgrade or reinstallation, and none with an edit of our code.
_ORIGIN_FILES = ("METADATA", "RECORD", "direct_url.json")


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
    return _close_adoption(repo, stored_state(repo, mark, update_audit(repo, mark)))


def _keeps_harness(repo: Repo, old: str, new: str, policy: Policy) -> bool:
    """Judged by the changed paths alone, since reading all of a large tree would hold up every checkout."""
    if not old or not repo.lookup(f"{old}^{{tree}}"):
        return False  # Git may have pruned it.
    test = test_command(repo, new, policy, near=old)
    paths = [change.path for change in repo.changes(old, new)]
    is_touched = any(harness_entries(repo, tree, policy, test, paths) for tree in (old, new))
    return not is_touched and test == test_command(repo, old, policy)


def take_snapshot(repo: Repo, state: CloneState, head: str | None, last: Snapshot = BLANK) -> Snapshot:
    """Describe HEAD from git objects, and from what still holds of the `last` snapshot."""
    text = policy_text(repo, state, head)
    try:
        policy = parse_policy(text)
    except PolicyError:
        policy = Policy()  # The gate reports it; a checkout must not fail for it.
    tree = repo.tree_of(head)
    snapshot = Snapshot(head, tree, None if text is None else os.fsdecode(text), last.harness)
    if snapshot.policy != last.policy or not _keeps_harness(repo, last.tree, tree, policy):
        entries = sorted(harness_entries(repo, tree, policy, test_command(repo, tree, policy)).items())
        harness = {f"{key.path}#{key.part}" if key.part else key.path: digest for key, digest in entries}
        snapshot = snapshot._replace(harness=harness)
    write_snapshot(repo, snapshot)
    prepare_names(repo, snapshot.tree, policy)
    return snapshot


def refresh_snapshot(repo: Repo, state: CloneState, head: str | None) -> Snapshot | None:
    """The snapshot, rebuilt if HEAD has moved. A lost one stays lost: None."""
    snapshot = read_snapshot(repo)
    return snapshot if snapshot is None or snapshot.commit == head else take_snapshot(repo, state, head, snapshot)


class Installation(NamedTuple):
    """Our own installed files, which are harness too."""

    identity: str
    digest: str


def _checksum(paths: list[str]) -> int:
    checksum = 0
    for path in paths:
        with suppress(OSError), open(path, "rb") as file:
            checksum = zlib.crc32(os.fsencode(path) + file.read(), checksum)
    return checksum


def this_installation() -> Installation | None:
    """None for an editable install, whose files change as a matter of course."""
    site = PACKAGE.parent
    metadata = sorted(name for name in os.listdir(site) if name.startswith("spike_hooks-") and name.endswith("-info"))
    if not metadata:
        return None
    origin = _checksum([os.path.join(site, folder, name) for folder in metadata for name in _ORIGIN_FILES])
    sources = [os.path.join(top, name) for top, _, names in os.walk(PACKAGE) for name in names if name.endswith(".py")]
    return Installation(f"{PACKAGE} {spike_hooks.__version__} {origin:08x}", f"{_checksum(sorted(sources)):08x}")


def with_installation(mark: Mark, installation: Installation) -> Mark:
    return mark._replace(installations={**(mark.installations or {}), installation.identity: installation.digest})


def prepare_next_commit(repo: Repo, commit: str) -> None:
    """Do now, in the background, what the gate would otherwise do while the commit after `commit` waits."""
    tree = repo.tree_of(commit)
    policy = trusted_policy(repo, clone_state(repo), (commit,))
    test_command(repo, tree, policy)
    prepare_names(repo, tree, policy)


def ensure_snapshot(repo: Repo, initial_policy: str | None = None) -> Snapshot:
    """Take what HEAD has as given, unless this worktree has had a snapshot before, and take the snapshot."""
    mark = read_mark(repo)
    if mark is None:
        mark = Mark(since=update_audit(repo, Mark()).total)
        if installation := this_installation():
            mark = with_installation(mark, installation)
        # The snapshot goes first: a mark without one would read as a loss.
        write_snapshot(repo, BLANK)
    if initial_policy is not None:
        mark = mark._replace(initial_policy=initial_policy, adopted_policy=None)
    write_mark(repo, mark)
    return take_snapshot(repo, clone_state(repo), repo.head())
