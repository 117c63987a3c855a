"""Settle a weak verdict by hollowing, then revert each hunk alone."""

from typing import Literal

from spike_hooks.git.repo import Change
from spike_hooks.git.trees import overlay
from spike_hooks.guard import ids
from spike_hooks.guard.experiment import Experiment
from spike_hooks.guard.guard import Guarded
from spike_hooks.guard.hollow import HollowTree, hollow_new_functions
from spike_hooks.guard.proof import Judgement, Removal, only_fails_to_load, weigh
from spike_hooks.guard.suite import SuiteRun
from spike_hooks.languages.roles.additions import Additions
from spike_hooks.languages.roles.runner import Selection
from spike_hooks.model import GuardResult, Hunk, Reading
from spike_hooks.project.paths import is_test_module
from spike_hooks.reading.partners import Group, Partners
from spike_hooks.reading.pieces import Piece, Pieces

_STATUS: dict[str, Literal["guarded", "unguarded"]] = {"accepted": "guarded", "unguarded": "unguarded"}
_HOLLOW = "with the new functions hollowed out"


def examine(guarded: Guarded, budget: float | None) -> tuple[GuardResult, Reading]:
    """The verdict on the whole patch, settled if it was weak, and the status of each hunk."""
    result, split, experiment, patched, _ = guarded
    if budget is None or experiment is None or patched is None:
        return result, Reading()
    experiment.limit_to(budget)
    pieces = Pieces(split)
    judgements: dict[Piece, Judgement] = {}
    whole = Judgement(result.verdict, result.reason, result.fail_to_pass, guarded.missing)
    if whole.verdict in ("accepted", "weak", "unguarded"):
        examiner = _Examiner(experiment, patched, pieces, whole)
        whole = examiner.settle(whole, hollow_new_functions(split) if whole.verdict == "weak" else None)
        judgements = examiner.judge_pieces(whole)
    statuses = {piece: _STATUS.get(found.verdict) for piece, found in judgements.items()}
    hunks = tuple(Hunk(piece.path, piece.line, statuses.get(piece) or "unknown") for piece in pieces.all)
    result = result._replace(verdict=whole.verdict, reason=whole.reason, fail_to_pass=whole.fail_to_pass)
    return result, Reading(hunks=hunks)


class _Examiner:
    def __init__(self, experiment: Experiment, patched: SuiteRun, pieces: Pieces, whole: Judgement) -> None:
        self._experiment = experiment
        self._split = experiment.split
        self._patched = patched
        self._pieces = pieces
        self._partners = Partners(experiment.split, pieces)
        self._groups: dict[Piece, Group] = {}
        # Pieces that are tried together share their tree, and so their judgement.
        self._judgements: dict[tuple[str, Selection | None], Judgement] = {
            (self._split.without(self._split.source), None): whole
        }

    def settle(self, weak: Judgement, hollowed: HollowTree | None, only: Selection | None = None) -> Judgement:
        if hollowed is None:
            return weak
        if (hollowed.tree, only) not in self._judgements:
            run = self._experiment.run(_HOLLOW, hollowed.tree, only)
            if only_fails_to_load(self._patched, run):
                return weak
            removal = Removal(_HOLLOW, hollowed.tree, self._additions([]))
            self._judgements[hollowed.tree, only] = weigh(self._experiment, self._patched, removal, run)
        judgement = self._judgements[hollowed.tree, only]
        if judgement.verdict == "accepted":
            return judgement._replace(
                reason=f"hollowing decided it: {ids.mention(judgement.fail_to_pass, 'fail')} {_HOLLOW}"
            )
        # The tests may be about a new constant or parameter, which hollowing leaves alone.
        is_covered = all(name in hollowed.names or name.rpartition(".")[2] in hollowed.names for name in weak.missing)
        if judgement.verdict == "unguarded" and is_covered:
            return Judgement("unguarded", f"hollowing decided it: the tests pass {_HOLLOW}; assert on what they do")
        return weak

    def judge_pieces(self, whole: Judgement) -> dict[Piece, Judgement]:
        """First try every piece against the likeliest tests, then what is left against the whole suite."""
        files = tuple(change.path for change in self._split.tests if change.new and is_test_module(change.path))
        can_narrow = bool(self._patched.outcomes and (files or whole.fail_to_pass)) and len(self._pieces.all) > 1
        judgements: dict[Piece, Judgement] = {}
        for only in [Selection(whole.fail_to_pass, files), None] if can_narrow else [None]:
            for piece in self._pieces.all:
                if piece not in judgements and self._experiment.seconds_left > 0:
                    judgement = self._judge(piece, only)
                    if only is None or judgement.verdict == "accepted":
                        judgements[piece] = judgement
        return judgements

    def _judge(self, piece: Piece, only: Selection | None) -> Judgement:
        judgement = self._revert(piece, only)
        if judgement.verdict != "weak":
            return judgement
        # A hunk that defines no function, such as an export, stands or falls with its partners' functions.
        own = [piece] if b"def " in piece.new else self._groups[piece]

        def is_chosen(path: str) -> bool:
            return any(part.path == path for part in own)

        return self.settle(judgement, hollow_new_functions(self._split, is_chosen), only)

    def _revert(self, piece: Piece, only: Selection | None) -> Judgement:
        words = (
            f"without hunk {self._pieces.all.index(piece) + 1} of {len(self._pieces.all)}, {piece.path}:{piece.line}"
        )
        repo, patched_tree = self._split.patch.repo, self._split.patch.tree
        while True:
            group = self._groups[piece] = self._partners.by_reading(self._groups.get(piece, frozenset([piece])))
            tree = overlay(repo, patched_tree, self._pieces.undoing(group))
            if known := self._judgements.get((tree, None)) or self._judgements.get((tree, only)):
                return known
            run = self._experiment.run(words, tree, only)
            self._groups[piece] = self._partners.by_failures(group, self._patched, run)
            if self._groups[piece] == group:
                removal = Removal(words, tree, self._additions(list(repo.changes(tree, patched_tree))))
                self._judgements[tree, only] = weigh(self._experiment, self._patched, removal, run)
                return self._judgements[tree, only]

    def _additions(self, changes: list[Change]) -> Additions:
        return Additions(self._split.patch.repo, self._split.patch.tree, changes, self._split.class_of)
