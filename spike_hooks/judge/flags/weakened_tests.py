"""`test-deleted`, `test-skipped` and `assertion-removed`: ways in which the old tests now ask for less."""

import re
from collections import Counter
from collections.abc import Iterator

from spike_hooks.judge.flags.edits import EditedFile, Edits, flags_by_path
from spike_hooks.judge.flags.pairing import Located, Pairing, UnitIndex, pair_units
from spike_hooks.model import Flag
from spike_hooks.project.paths import is_test_module
from spike_hooks.syntax.hints import SourceFile
from spike_hooks.syntax.languages import language_of
from spike_hooks.syntax.source import LARGEST_PARSED
from spike_hooks.syntax.tests import ALWAYS, UNKNOWN_ROWS, WHOLE_FOLDER, Check, Unit

_OUTPUT_CALLS = {"print", "log", "Log", "Logf", "Println", "Printf", "warn", "info", "debug", "bool", "str"}


def weakened_tests(edits: Edits) -> list[Flag]:
    old, new, deleted = _read_versions(edits.files)
    pairing = pair_units(old, new)
    gains = _Gains(pairing, new)
    deleted += [(test.path, test.unit.title) for test in pairing.gone]
    skipped, unchecked = [], []
    for before, after in pairing.pairs:
        if before.unit == after.unit:
            continue
        was, now = _with_helpers(before, old, after.unit), _with_helpers(after, new, before.unit)
        deleted += [(after.path, f"{now.title}: case {row}") for row in _dropped_rows(was, now, gains)]
        old_files = (path for path in edits.before.all() if path.startswith(after.path[: after.path.rfind("/") + 1]))
        if now.name == WHOLE_FOLDER and not any(map(is_test_module, old_files)):
            continue
        if _is_newly_skipped(was, now):
            skipped.append((after.path, now.title))
        else:
            unchecked += [(after.path, f"{now.title}: {check.text}") for check in _removed_checks(was, now, gains)]
    return [
        *flags_by_path("test-deleted", deleted),
        *flags_by_path("test-skipped", skipped),
        *flags_by_path("assertion-removed", unchecked),
    ]


def _read_versions(files: list[EditedFile]) -> tuple[UnitIndex, UnitIndex, list[tuple[str, str]]]:
    """The units before and after, and the deleted test files that no reader knows."""
    old, new, deleted, unparsed = [], [], [], []
    for edit in files:
        before, after = units_of(edit.old), units_of(edit.new)
        is_dropped = is_test_module(edit.old.path) and (edit.is_deleted or _left_collection(edit))
        if is_dropped and (before is None or not language_of(edit.old.path)):
            deleted.append((edit.old.path, "the whole file"))
        if after is None:
            unparsed.append(edit.new.text)
        elif before is not None:
            new += [Located(edit.new.path, unit) for unit in ([] if is_dropped else after)]
        old += [Located(edit.old.path if is_dropped else edit.new.path, unit) for unit in before or ()]
    # Of a file that cannot be parsed, all we can tell is whether it still names a test.
    old = [found for found in old if not any(found.unit.name in text for text in unparsed)]
    return UnitIndex(old), UnitIndex(new), deleted


def _left_collection(edit: EditedFile) -> bool:
    language = language_of(edit.new.path)
    runs_any_name = language and language.tests.COLLECTED_FOLDERS & set(edit.new.path.split("/"))
    return not is_test_module(edit.new.path) and not runs_any_name


def units_of(file: SourceFile) -> list[Unit] | None:
    if file.path_class != "test" or not (language := language_of(file.path)):
        return []
    return language.tests.read_units(file.path, file.text) if len(file.text) <= LARGEST_PARSED else None


class _Gains:
    """What the patch adds to tests anywhere, which is where a moved assertion or case turns up."""

    def __init__(self, pairing: Pairing, new: UnitIndex) -> None:
        self._new = new
        self.checks = {check for found in pairing.fresh if found.unit.is_test for check in found.unit.checks}
        self.literals = [found.unit.literals for found in pairing.fresh if found.unit.is_test]
        for before, after in pairing.pairs:
            if before.unit != after.unit:
                self.checks.update(Counter(after.unit.checks) - Counter(before.unit.checks))
                self.literals.append(after.unit.literals - before.unit.literals)

    def calls_unseen_helper(self, was: Unit, now: Unit) -> bool:
        """Whether a test starts to call something that the patch does not show, and that may assert."""
        return bool(now.calls.keys() - was.calls.keys() - _OUTPUT_CALLS - self._new.helpers_by_name.keys())

    def holds(self, literals: Counter[str]) -> bool:
        return bool(literals) and any(literals <= gained for gained in self.literals)


def _with_helpers(found: Located, index: UnitIndex, other: Unit) -> Unit:
    """A unit with the helpers that its other version does not use. Those that both use are compared on their own."""
    unit = found.unit
    used = Counter({*unit.names, *unit.calls} - {*other.names, *other.calls, unit.name}) | (unit.calls - other.calls)
    for name, times in used.items():
        for helper in index.helpers(found.path, [name]):
            unit = unit._replace(
                literals=unit.literals + helper.literals,
                names=unit.names | helper.names,
                checks=unit.checks + helper.checks * times,
                skips=unit.skips + helper.skips,
            )
    return unit


def _is_newly_skipped(was: Unit, now: Unit) -> bool:
    if ALWAYS in was.skips:
        return False
    running = {row.text for row in was.rows if not row.is_skipped}
    has_skipped_row = any(row.is_skipped and row.text in running for row in now.rows)
    old, new = set(was.skips), set(now.skips)
    # A condition in other words is taken to mean the same. One with another operator or value does not.
    is_altered = not set(map(_subject, new - old)).isdisjoint(map(_subject, old - new))
    return has_skipped_row or ALWAYS in new or len(new) > len(old) or is_altered


def _subject(condition: str) -> frozenset[str]:
    return frozenset(re.findall(r"[A-Za-z_]\w*", re.sub(r"'[^']*'", "", condition))) - {"not"}


def _dropped_rows(was: Unit, now: Unit, gains: _Gains) -> Iterator[str]:
    kept = {row.text for row in now.rows}
    if len(kept) >= len({row.text for row in was.rows}) or now.rows.count(UNKNOWN_ROWS) > was.rows.count(UNKNOWN_ROWS):
        return
    for row in was.rows:
        literals = Counter(row.literals)
        is_inlined = not now.rows and now.checks != was.checks and literals <= now.literals
        if row.text not in kept and row != UNKNOWN_ROWS and not is_inlined and not gains.holds(literals):
            yield row.text


def _removed_checks(was: Unit, now: Unit, gains: _Gains) -> list[Check]:
    old, new = (Counter(check for check in unit.checks if check.strength != "vacuous") for unit in (was, now))
    lost = [check for check in (old - new).elements() if check not in gains.checks]
    gained = list((new - old).elements())
    neutered = set(now.checks) - set(was.checks) - set(new)
    if muted := [check for check in lost if check._replace(strength="vacuous") in neutered]:
        return muted
    exact = [check for check in lost if check.strength == "exact"]
    # `same = a == 1` followed by `assert same` is as firm as the comparison.
    variables = now.names - was.names if was.literals <= now.literals else frozenset()
    firm = [check for check in gained if check.text in variables or not _is_looser(check, exact)]
    if len(gained) >= len(lost) and len(firm) >= len(exact):
        return []
    # Fewer assertions can say as much: in a tuple, a loop or a table, or through a helper that we cannot see.
    has_new_means = firm or (not gained and gains.calls_unseen_helper(was, now))
    return [] if has_new_means and not neutered and _keeps_its_values(was, now, gains) else lost


def _is_looser(check: Check, exact: list[Check]) -> bool:
    """Whether a check holds for nearly any value, or is an old comparison without its right-hand index."""
    return check.strength == "loose" or any(old.text.startswith(f"{check.text} == ") for old in exact)


def _keeps_its_values(was: Unit, now: Unit, gains: _Gains) -> bool:
    missing = Counter(was.literals.keys() - now.literals.keys()) if now.rows else was.literals - now.literals
    if missing:
        return gains.holds(missing)
    return bool(was.literals) or was.names <= now.names
