"""What this clone knows beyond the trees: seals, outstanding bypasses and adoption, and so the policy to trust."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spike_hooks.errors import PolicyError
from spike_hooks.git.operations import changed_since
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import replay
from spike_hooks.invocation import suggest
from spike_hooks.model import Edit
from spike_hooks.policy import POLICY_FILE, Policy, parse_policy
from spike_hooks.store.audit import Audit, Bypass, read_audit
from spike_hooks.store.seals import Seals, read_seals
from spike_hooks.store.snapshot import Mark

OUTSTANDING = "outstanding"


class CloneState(NamedTuple):
    """The default is a stranger's view: nothing sealed, nothing outstanding."""

    seals: Seals = Seals()
    bypasses: tuple[Bypass, ...] = ()
    mark: Mark = Mark()
    red_tests: tuple[Bypass, ...] = ()


def stored_state(repo: Repo, mark: Mark, audit: Audit | None = None) -> CloneState:
    """By the audit as last written, unless given a newer one."""
    audit = audit or read_audit(repo) or Audit()
    bypasses, red_tests = (
        tuple(one for one in entries if one.number >= mark.since) for entries in (audit.bypasses, audit.red_tests)
    )
    return CloneState(read_seals(repo), bypasses, mark, red_tests)


# What a part would be in the base, were its file taken from one blob to another; None if that cannot be told.
Rework = Callable[[str | None, str | None], str | None]


def replay_edit(repo: Repo, onto: str | None, before: str | None, after: str | None) -> str | None:
    return replay(repo, onto, before, after) if onto and before and after else None


def is_sealed(repo: Repo, state: CloneState, edit: Edit, rework: Rework | None = None) -> bool:
    """Whether the owner accepted this content, or this same edit on another version of the file."""
    seals = [seal for seal in state.seals.edits if (seal.path, seal.part) == (edit.path, edit.part)]
    if any(seal.after == edit.after for seal in seals):
        return True
    rebased = edit.before
    for seal in seals:
        if edit.part:
            rebased = rework and rework(seal.blob_before, seal.blob_after)
        else:
            rebased = replay_edit(repo, rebased, seal.before, seal.after) or rebased
        if edit.after and rebased == edit.after != edit.before:
            return True
    return False


def without_bypasses(
    repo: Repo, state: CloneState, base: str, key: tuple[str, str], digest: str | None, rework: Rework | None = None
) -> str | None:
    """What a harness file or setting in the commit `base` would be, had nothing got past the gate."""
    path, part = key
    for bypass in reversed(state.bypasses):
        for edit in bypass.edits:
            if (edit.path, edit.part) != key or digest == edit.before:
                continue
            if digest == edit.after:
                undone = edit.before
            elif part:
                undone = (rework and rework(edit.blob_after, edit.blob_before)) or digest
            else:
                undone = replay_edit(repo, digest, edit.after, edit.before) or digest
            # A branch from before the bypass may have the same content in its own right.
            if undone != digest and changed_since(repo, base, bypass.parent, path):
                if is_sealed(repo, state, edit) or is_sealed(repo, state, Edit(path, part, undone, digest)):
                    continue
                digest = undone
    return digest


def policy_text(repo: Repo, state: CloneState, base: str | None) -> bytes | None:
    """The `.spike.toml` that governs work on top of the commit `base`."""
    if base and any(edit.path == POLICY_FILE for bypass in state.bypasses for edit in bypass.edits):
        blob = without_bypasses(repo, state, base, (POLICY_FILE, ""), repo.lookup(f"{base}:{POLICY_FILE}"))
        text = repo.blob(blob) if blob else None
    else:
        text = repo.read(base, POLICY_FILE) if base else None
    was_dropped = any(seal.path == POLICY_FILE and seal.after is None for seal in state.seals.edits)
    if text is None and state.mark.initial_policy is not None and not was_dropped:
        return state.mark.initial_policy.encode(errors="surrogateescape")
    return text


def trusted_policy(repo: Repo, state: CloneState, bases: Sequence[str], tree: str | None = None) -> Policy:
    """The policy of the first base. If it is broken, a repair in `tree` that is sealed, or that a merge brings."""
    try:
        return parse_policy(policy_text(repo, state, next(iter(bases), None)))
    except PolicyError as error:
        if tree is None:
            raise
        repair = repo.lookup(f"{tree}:{POLICY_FILE}")
        is_merged_in = any(repo.lookup(f"{base}:{POLICY_FILE}") == repair for base in bases[1:])
        if not is_merged_in and not is_sealed(repo, state, Edit(POLICY_FILE, "", None, repair)):
            raise PolicyError(f"{error}; the owner fixes it, stages it and runs `{suggest('seal')}`") from None
        return parse_policy(repo.blob(repair) if repair else None)
