"""Chooses for each trial the warmest process that gives the cold answer."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from spike_hooks.record.ids import EVERY_TEST
from spike_hooks.record.trial import Selection, Trial, Variant
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.runners import joint
from spike_hooks.trials.runners.launch import Launch
from spike_hooks.trials.warm.leftovers import Contents
from spike_hooks.trials.warm.process import Forked, WarmProcess

# One Python process, with no step, pattern or substitution that could depend on the tree.
_WORD = r"""(?:[\w.,:=/@%+-]|'[^']*'|"[^"$`\\]*")+"""
_START = rf"(cd {_WORD} *&& *)?((?!PYTEST_)\w+={_WORD} +)*(uv run +)?([\w./-]*/)?"
_PYTHON = r"python[\d.]* +(-[BIObu]+ +|-[WX] *[\w:=.]+ +)*"
_SCRIPT = rf"{_PYTHON}(-m +(unittest|django)|[\w./-]+\.py)|manage\.py|django-admin"
_PYTEST = re.compile(rf"{_START}({_PYTHON}-m +)?py\.?test( +{_WORD})* *")
_UNITTEST = re.compile(rf"{_START}({_SCRIPT})( +{_WORD})* *")
# What a launcher and pytest read before the early pause.
_SETTINGS = (".toml", ".ini", ".cfg", ".python-version")
_MOST_PROCESSES = 8
_LATE_REPEATS = 2  # later ones are too rare to pay for a process of their own


class _Late(NamedTuple):
    """A process that has collected some tests of a tree."""

    process: WarmProcess
    collected: Selection
    checkout: Contents


class WarmRuns:
    """A fork shares the chance that its process has drawn, such as the order of sets. So each repeat has its own."""

    def __init__(self, checkout: PreparedCheckout, command: str) -> None:
        self._checkout = checkout
        self._command = command
        self._is_pytest = bool(_PYTEST.fullmatch(command))
        self._has_early = sys.platform == "linux" and self._is_pytest
        self._has_late = sys.platform == "linux" and (self._is_pytest or bool(_UNITTEST.fullmatch(command)))
        self._processes: list[WarmProcess] = []  # the latest used last
        self._early: dict[object, WarmProcess] = {}
        self._late: dict[tuple[str, int], _Late] = {}
        self._not_late: set[object] = set()
        self._hits = self._misses = 0
        self._checked: dict[tuple[WarmProcess, Selection], Forked] = {}  # it is the control, if that comes next
        self._in_place: tuple[_Late, Path] | None = None  # whose tree the checkout holds, and since which turn

    def late(self, trial: Trial, patience: float) -> Forked | None:
        """Fork a process that has collected the tests. `patience` is the fork's time limit."""
        variant, only = trial.variant, trial.only
        # A control has the same places as its variant, and must go the same way.
        places = (variant.tree, *(edit[:3] for edit in variant.edits))
        is_python = variant.edits and all(edit.path.endswith(".py") for edit in variant.edits) and not trial.edges
        is_worthwhile = self._has_late and trial.repeat < _LATE_REPEATS and self._misses < 2 + self._hits / 4
        if not (only and is_python and is_worthwhile and self._suits(trial)) or places in self._not_late:
            return None
        if not (late := self._late_process(trial, only)):
            self._has_late = False
            return None
        sources, checked = self._checkout.edited_files(variant), self._checked.pop((late.process, only), None)
        self._checked.clear()
        if checked and all(source == self._checkout.repo.read(variant.tree, path) for path, source in sources.items()):
            return checked
        forked = self._fork(late, only, sources, patience)
        if forked.is_faithful and self._is_the_edits_doing(late, forked, patience):
            self._hits += 1
            return forked
        self._misses += not forked.is_declined
        self._not_late.add(places)
        return None

    def early(self, trial: Trial, patience: float) -> Forked | None:
        """Fork a process that has loaded pytest and its plugins, and nothing of the project."""
        edits_settings = any(edit.path.endswith(_SETTINGS) for edit in trial.variant.edits)
        if not (trial.only and self._has_early and self._suits(trial)) or edits_settings:
            return None
        files = self._checkout.repo.files(trial.variant.tree)
        has_one_order = self._checkout.environment.get("PYTHONHASHSEED", "").isdigit()
        key = (0 if has_one_order else trial.repeat, *(files[path] for path in files if path.endswith(_SETTINGS)))
        launch = self._switch_to(trial.variant, trial.only)
        if not (key in self._early and self._early[key].is_usable):
            self._early[key] = WarmProcess(self._checkout, joint.prepare(launch), False, trial.timeout)
        process = self._use(self._early[key])
        forked = process.fork(trial.only, {}, patience, trial.edges) if process.is_usable else None
        self._has_early = bool(forked and forked.is_faithful)
        return forked if self._has_early else None

    def _suits(self, trial: Trial) -> bool:
        return not trial.is_real and not self._checkout.absent and not self._checkout.databases.urls

    def _switch_to(self, variant: Variant, only: Selection | None) -> Launch:
        root, environment, scratch = self._checkout.switch_to(variant)
        return Launch(self._checkout.localize(self._command), environment, root, scratch, only)

    def _use(self, process: WarmProcess) -> WarmProcess:
        self._processes = [*(other for other in self._processes if other is not process and other.is_usable), process]
        for unused in self._processes[:-_MOST_PROCESSES]:
            unused.close()
        return process

    def _late_process(self, trial: Trial, only: Selection) -> _Late | None:
        """One that has collected at least the files of `only`, with its tree in the checkout."""
        tree = Variant(trial.variant.tree)
        late = self._late.get(key := (tree.tree, trial.repeat))
        wanted = self._whole_files(only, *([late.collected] if late else []))
        if late and late.process.is_usable and wanted == late.collected:
            if self._in_place != (late, self._checkout.enclosure.turn.scratch):
                checkout = Contents([self._switch_to(tree, None).checkout])
                # It may have written files as it collected, which a switch removes.
                late = None if checkout.lacks_any_of(late.checkout) else late._replace(checkout=checkout)
        else:
            late = None
        if not (late and late.process.is_usable):
            if key in self._late:
                self._late[key].process.close()
            process = WarmProcess(self._checkout, joint.prepare(self._switch_to(tree, wanted)), True, trial.timeout)
            late = _Late(process, wanted, Contents([process.launch.checkout]))
        self._late[key], self._in_place = late, (late, self._checkout.enclosure.turn.scratch)
        return late if self._use(late.process).is_usable else None

    def _fork(self, late: _Late, only: Selection, sources: Mapping[str, bytes], timeout: float) -> Forked:
        forked = late.process.fork(only, sources, timeout)
        if not late.checkout.restore():
            late.process.close()
        return forked

    def _is_the_edits_doing(self, late: _Late, forked: Forked, patience: float) -> bool:
        """A test may fail in any fork, as when an earlier one has used something up. So it must pass in the next."""
        if not forked.finished.rc:
            return True
        failures = tuple(forked.report.failures)
        if not (failures and late.process.is_usable):
            return False
        check = self._fork(late, only := Selection(failures), {}, patience)
        if has_passed := check.is_faithful and {*failures} <= {*check.report.passing}:
            self._checked[late.process, only] = check
        return has_passed

    def _whole_files(self, *selections: Selection) -> Selection:
        """As an id, a file stands for all of its tests. unittest loads every test anyway."""
        tests = {it if self._is_pytest or "::" in it else EVERY_TEST for only in selections for it in only.tests}
        files = {file for only in selections for file in only.files}
        return Selection(tuple(sorted({test.partition("::")[0] for test in tests})), tuple(sorted(files)))
