"""The receipts that an author pushed as notes. They are shown, compared with our own result, and never believed."""

import json
from collections.abc import Collection, Mapping, Sequence

from spike_hooks.git.repo import Repo
from spike_hooks.model import GOOD_VERDICTS, Json
from spike_hooks.vet.results import Assessment, BranchResult, Claim

_LONGEST_NOTE = 1 << 20


def _read(note: bytes) -> Json:
    """The last receipt in a note; merging notes can leave several."""
    for line in reversed([note, *note.splitlines()] if len(note) <= _LONGEST_NOTE else []):
        try:
            receipt = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(receipt, dict) and ("verdict" in receipt or "accepted" in receipt):
            return receipt
    return {}


def _verdict(receipt: Json) -> str:
    return str(receipt.get("verdict") or ("accepted" if receipt.get("accepted") else "unreadable"))[:40]


def _sealed_paths(receipt: Json) -> tuple[str, ...]:
    flags = receipt.get("flags")
    flags = [flag for flag in flags if isinstance(flag, dict)] if isinstance(flags, list) else []
    return tuple(str(flag.get("path")) for flag in flags if flag.get("kind") == "sealed")


def _against(claimed: str, own: Assessment) -> str | None:
    if claimed in GOOD_VERDICTS and own.guard not in (None, "inconclusive", claimed):
        return f"the author's receipt says {claimed}, but recomputed it is {own.guard}"
    return None


def _against_branch(claimed: Sequence[str | None], sealed: Collection[str], branch: Assessment) -> str | None:
    """Receipts are for single commits, so only some results for a longer branch can contradict them."""
    if branch.guard == "killed" and all(verdict in GOOD_VERDICTS for verdict in claimed):
        is_own_fault = any(found.rule != "after-merge" and found.path not in sealed for found in branch.findings)
        return _against(str(claimed[-1]), branch) if is_own_fault else None
    # A sealed harness can run other tests than the base's does.
    if not sealed and (len(claimed) == 1 or (claimed[-1] == "accepted" and branch.guard in ("failed", "unguarded"))):
        return _against(str(claimed[-1]), branch)
    return None


def read_claims(
    repo: Repo, notes: Mapping[str, str], commits: Sequence[str], result: BranchResult
) -> tuple[Claim, ...]:
    """`notes` has each note's blob by commit, and `commits` is the branch, oldest first."""
    receipts = {commit: _read(repo.blob(notes[commit])) for commit in commits if commit in notes}
    claimed = [_verdict(receipts[commit]) if commit in receipts else None for commit in commits]
    recomputed = {each.commit: each.assessment for each in result.commits}
    sealed: set[str] = set()
    found = []
    for commit, receipt in receipts.items():
        verdict, own_seals = _verdict(receipt), _sealed_paths(receipt)
        sealed.update(own_seals)
        # A rebase's receipt is for all of its commits together.
        is_for_one = receipt.get("base") not in {result.merge_base} - {*repo.parents(commit)[:1]}
        contradiction = None
        if commit in recomputed and is_for_one:
            contradiction = _against_branch([verdict], sealed, recomputed[commit])
        if commit == result.commit and not contradiction:
            contradiction = _against_branch(claimed if is_for_one else claimed[-1:], sealed, result.assessment)
        found.append(Claim(commit, verdict, receipt.get("commit", commit) != commit, contradiction, own_seals))
    return tuple(found)
