"""The receipts that an author pushed as notes. They are shown, compared with our own result, and never believed."""

import json
from collections.abc import Mapping, Sequence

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


def _against(claimed: str, own: Assessment) -> str | None:
    if claimed in GOOD_VERDICTS and own.guard not in (None, "inconclusive", claimed):
        return f"the author's receipt says {claimed}, but recomputed it is {own.guard}"
    return None


def _against_branch(claimed: Sequence[str | None], branch: Assessment) -> str | None:
    """Receipts are for single commits, so only some results for a longer branch can contradict them."""
    if branch.guard == "killed" and all(verdict in GOOD_VERDICTS for verdict in claimed):
        # No receipt speaks for a merge that its author never made.
        is_own_fault = any(found.rule != "after-merge" for found in branch.findings)
        return _against(str(claimed[-1]), branch) if is_own_fault else None
    if len(claimed) == 1 or (claimed[-1] == "accepted" and branch.guard in ("failed", "unguarded")):
        return _against(str(claimed[-1]), branch)
    return None


def claims(repo: Repo, notes: Mapping[str, str], commits: Sequence[str], result: BranchResult) -> tuple[Claim, ...]:
    """`notes` has each note's blob by commit, and `commits` is the branch, oldest first."""
    receipts = {commit: _read(repo.blob(notes[commit])) for commit in commits if commit in notes}
    claimed = [_verdict(receipts[commit]) if commit in receipts else None for commit in commits]
    recomputed = {each.commit: each.assessment for each in result.commits}
    found = []
    for commit, receipt in receipts.items():
        # A rebase's receipt is for all of its commits together.
        is_for_one = receipt.get("base") not in {result.merge_base} - {*repo.parents(commit)[:1]}
        contradiction = _against(_verdict(receipt), recomputed[commit]) if commit in recomputed and is_for_one else None
        if commit == result.commit:
            contradiction = contradiction or _against_branch(claimed if is_for_one else claimed[-1:], result.assessment)
        found.append(Claim(commit, _verdict(receipt), receipt.get("commit", commit) != commit, contradiction))
    return tuple(found)
