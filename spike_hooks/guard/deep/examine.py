"""Settle a weak verdict by hollowing, then revert each hunk alone."""

from typing import Literal

from spike_hooks.git.repo import Change
from spike_hooks.git.trees import overlay
from spike_hooks.guard import ids
from spike_hooks.guard.additions import Additions
from spike_hooks.guard.deep.hollow import Hollowed, hollow_new_functions
from spike_hooks.guard.deep.partners import Group, Partners
from spike_hooks.guard.deep.pieces import Piece, Pieces
from spike_hooks.guard.paths import is_test_module
from spike_hooks.guard.proof import Removal, Ruling, only_fails_to_load, weigh
from spike_hooks.guard.runners.protocol import Selection
from spike_hooks.guard.suite import SuiteRun
from spike_hooks.guard.trial import Trial
from spike_hooks.model import Hunk

_STATUS: dict[str, Literal["guarded", "unguarded"]] = {"accepted": "guarded", "unguarded": "unguarded"}
_HOLLOW = "with the new functions hollowed out"


def examine(trial: Trial, patched: SuiteRun, ruling: Ruling) -> tuple[Ruling, tuple[Hunk, ...]]:
    """The ruling on the whole patch, settled if it was weak, and the status of each hunk."""
    pieces = Pieces(trial.sides)
    rulings: dict[Piece, Ruling] = {}
    if ruling.verdict in ("accepted", "weak", "unguarded"):
        examiner = _Examiner(trial, patched, pieces, ruling)
        ruling = examiner.settle(ruling, hollow_new_functions(trial.sides) if ruling.verdict == "weak" else None)
        rulings = examiner.judge_pieces(ruling)
    statuses = {piece: _STATUS.get(found.verdict) for piece, found in rulings.items()}
    return ruling, tuple(Hunk(piece.path, piece.line, statuses.get(piece) or "unknown") for piece in pieces.all)


class _Examiner:
    def __init__(self, trial: Trial, patched: SuiteRun, pieces: Pieces, whole: Ruling) -> None:
        self._trial = trial
        self._sides = trial.sides
        self._patched = patched
        self._pieces = pieces
        self._partners = Partners(trial.sides, pieces)
        self._groups: dict[Piece, Group] = {}
        # Pieces that are tried together share their tree, and so their ruling.
        self._rulings: dict[tuple[str, Selection | None], Ruling] = {
            (self._sides.without(self._sides.source), None): whole
        }

    def settle(self, weak: Ruling, hollowed: Hollowed | None, only: Selection | None = None) -> Ruling:
        if hollowed is None:
            return weak
        if (hollowed.tree, only) not in self._rulings:
            run = self._trial.run(_HOLLOW, hollowed.tree, only)
            if only_fails_to_load(self._patched, run):
                return weak
            removal = Removal(_HOLLOW, hollowed.tree, self._additions([]))
            self._rulings[hollowed.tree, only] = weigh(self._trial, self._patched, removal, run)
        ruling = self._rulings[hollowed.tree, only]
        if ruling.verdict == "accepted":
            return ruling._replace(reason=f"hollowing decided it: {ids.mention(ruling.fail_to_pass, 'fail')} {_HOLLOW}")
        # The tests may be about a new constant or parameter, which hollowing leaves alone.
        is_covered = all(name in hollowed.names or name.rpartition(".")[2] in hollowed.names for name in weak.missing)
        if ruling.verdict == "unguarded" and is_covered:
            return Ruling("unguarded", f"hollowing decided it: the tests pass {_HOLLOW}; assert on what they do")
        return weak

    def judge_pieces(self, whole: Ruling) -> dict[Piece, Ruling]:
        """First try every piece against the likeliest tests, then what is left against the whole suite."""
        files = tuple(change.path for change in self._sides.tests if change.new and is_test_module(change.path))
        can_narrow = bool(self._patched.outcomes and (files or whole.fail_to_pass)) and len(self._pieces.all) > 1
        rulings: dict[Piece, Ruling] = {}
        for only in [Selection(whole.fail_to_pass, files), None] if can_narrow else [None]:
            for piece in self._pieces.all:
                if piece not in rulings and self._trial.seconds_left > 0:
                    ruling = self._judge(piece, only)
                    if only is None or ruling.verdict == "accepted":
                        rulings[piece] = ruling
        return rulings

    def _judge(self, piece: Piece, only: Selection | None) -> Ruling:
        ruling = self._revert(piece, only)
        if ruling.verdict != "weak":
            return ruling
        # A hunk that defines no function, such as an export, stands or falls with its partners' functions.
        own = [piece] if b"def " in piece.new else self._groups[piece]

        def is_chosen(path: str, line: int) -> bool:
            return any(part.path == path and line in part.lines for part in own)

        return self.settle(ruling, hollow_new_functions(self._sides, is_chosen), only)

    def _revert(self, piece: Piece, only: Selection | None) -> Ruling:
        words = (
            f"without hunk {self._pieces.all.index(piece) + 1} of {len(self._pieces.all)}, {piece.path}:{piece.line}"
        )
        repo, patched_tree = self._sides.patch.repo, self._sides.patch.tree
        while True:
            group = self._groups[piece] = self._partners.by_reading(self._groups.get(piece, frozenset([piece])))
            tree = overlay(repo, patched_tree, self._pieces.undoing(group))
            if known := self._rulings.get((tree, None)) or self._rulings.get((tree, only)):
                return known
            run = self._trial.run(words, tree, only)
            self._groups[piece] = self._partners.by_failures(group, self._patched, run)
            if self._groups[piece] == group:
                removal = Removal(words, tree, self._additions(list(repo.changes(tree, patched_tree))))
                self._rulings[tree, only] = weigh(self._trial, self._patched, removal, run)
                return self._rulings[tree, only]

    def _additions(self, changes: list[Change]) -> Additions:
        return Additions(self._sides.patch.repo, self._sides.patch.tree, changes, self._sides.class_of)
