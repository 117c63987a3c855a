"""Every changed line gets one status. The default is the reading list: what nobody thought of is read."""

import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import get_args

from spike_hooks.git.diff import Span
from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import SUBMODULE_MODE, SYMLINK_MODE
from spike_hooks.guard.guard import Guarded
from spike_hooks.model import Reading, ReadKind, Region, ToRead
from spike_hooks.policy import Policy, path_matcher
from spike_hooks.project.declared import changes_only_checks, named_files
from spike_hooks.project.paths import kind_of
from spike_hooks.reading.changes import ChangedFile, Part, Status, added_lines, changed_files, removed_lines
from spike_hooks.reading.new_tests import TestAccount
from spike_hooks.reading.source import SourceAccount

_READ_KINDS: tuple[ReadKind, ...] = get_args(ReadKind)
_INERT: Status = ("inert", "")
_PROSE: Status = ("prose", "")
_BY_KIND: dict[str, Status] = {
    "checks": ("checks", "this decides what CI, a linter or a reviewer checks"),
    "dependency": ("dependency", "the tests ran on what was installed, not on the new versions"),
    "agent-rules": ("agent-rules", "coding agents obey this file"),
}
_SILENCED: Status = ("checks", "this comment silences a checker")
# For files in no language of ours; each language knows its own.
_SILENCER = rb"(?i)#.*\b(disable|ignore|no(qa|sec|lint)|skip|allowlist)\b"


def account(guarded: Guarded, policy: Policy, budget: float | None) -> Reading:
    """Hunks and parts are undone for `budget` seconds. With no budget, what only that would find is left out."""
    files = changed_files(guarded.split)
    fixed = {file: status for file in files if (status := _by_path(file, policy))}
    open_files = [file for file in files if file not in fixed and not _is_no_text(file)]
    test_files = [file for file in open_files if _is_test(file)]
    tests = TestAccount(guarded, test_files)
    source = SourceAccount(guarded, [file for file in open_files if file not in test_files], budget)
    statuses = {**source.statuses(), **{part: tests.status(part) for file in test_files for part in file.parts}}
    regions: list[tuple[Region, int]] = []
    for file in files:
        if whole := _of_the_file_itself(file, fixed.get(file), tests):
            regions.append((Region(file.path, (), (), *whole), 1))
        if fixed.get(file) == _PROSE or _is_no_text(file):
            regions += (_region(file, hunk, whole or _PROSE) for hunk in file.hunks)
        else:
            regions += _regions(file, {part: fixed.get(file) or statuses[part] for part in file.parts})
    read = [
        ToRead(it.path, line, len(it.added) + len(it.removed) or 1, it.kind, it.detail)
        for it, line in regions
        if it.kind in _READ_KINDS
    ]
    read.sort(key=lambda place: (_READ_KINDS.index(place.kind), -place.lines))
    return Reading(
        tuple(read), tuple(region for region, _ in regions), None if budget is None else tuple(source.hunks())
    )


def _is_test(file: ChangedFile) -> bool:
    return any(change.path in (file.path, file.old_path) for change in file.split.tests)


def _is_no_text(file: ChangedFile) -> bool:
    return any(entry and not entry.is_file for entry in (file.old, file.new)) or not file.hunks


def _by_path(file: ChangedFile, policy: Policy) -> Status | None:
    """The status of a file that no test can vouch for; None for source and tests."""
    paths = (file.path, file.old_path)
    kinds = [kind_of(path, file.split.folders) for path in paths]
    if "dependency" in kinds and changes_only_checks(file.path, *file.contents):
        return _BY_KIND["checks"]
    if status := next((_BY_KIND[kind] for kind in kinds if kind in _BY_KIND), None):
        return status
    if any(file.split.class_of(path) != "docs" for path in paths):
        return None
    is_prose = kinds == ["prose", "prose"] or all(map(path_matcher(policy.docs), paths))
    return _PROSE if is_prose else ("other", "this is neither tested source nor prose")


def _of_the_file_itself(file: ChangedFile, fixed: Status | None, tests: TestAccount) -> Status | None:
    """The status of what no line shows."""
    old, new = file.old, file.new
    modes = {entry.mode for entry in (old, new) if entry}
    if modes & {SYMLINK_MODE, SUBMODULE_MODE}:
        return "other", "a symbolic link" if SYMLINK_MODE in modes else "a submodule"
    if len(modes) > 1 or (fixed == _PROSE and not old and new and new.mode.endswith("755")):
        return "other", "the file's mode changes"
    is_gone = new is None or file.path != file.old_path
    if fixed == _PROSE:
        patch = file.split.patch
        manifest = named_files(TreeFiles(patch.repo, patch.tree)).get(file.old_path) if is_gone else None
        return ("other", f"{manifest} still names {file.old_path}") if manifest else None if file.hunks else _PROSE
    if file.path != file.old_path:
        return "other", f"moved from {file.old_path}"
    if file.hunks and ((old and new) or file.parts):
        return None
    if not old and file.contents[1] and not file.hunks and _is_test(file) and not fixed:
        return tests.of_data(file)
    if not old and file.sources and _marks_a_new_package(file):
        return None if file.hunks else _INERT
    return fixed or ("other", "a binary file" if any(file.contents) and not file.hunks else "a file without code")


def _marks_a_new_package(file: ChangedFile) -> bool:
    """A file without code can still hide a module of its name, unless its folder is as new as it is."""
    patch, folder = file.split.patch, file.path.rpartition("/")[0]
    has_company = any(change.path.startswith(f"{folder}/") and change.path != file.path for change in patch.changes)
    return has_company and patch.repo.lookup(f"{patch.base}:{folder}") is None


def _region(file: ChangedFile, hunk: Span, status: Status) -> tuple[Region, int]:
    return Region(file.path, tuple(added_lines(hunk)), tuple(removed_lines(hunk)), *status), hunk.line


def _weight(status: Status | None) -> int:
    return _READ_KINDS.index(status[0]) if status and status[0] in _READ_KINDS else len(_READ_KINDS)


def _regions(file: ChangedFile, statuses: Mapping[Part, Status | None]) -> Iterator[tuple[Region, int]]:
    """Each with the line of the new file where it is."""
    added: dict[int, Status | None] = {}
    removed: dict[int, Status | None] = {}
    # Where parts share a line, the one that most needs a reader comes last.
    for part in sorted(statuses, key=lambda part: -_weight(statuses[part])):
        added |= dict.fromkeys(part.added, statuses[part])
        removed |= dict.fromkeys(part.removed, statuses[part])
    for hunk in file.hunks:
        new = {line: added.pop(line, _INERT) for line in added_lines(hunk)}
        old = {line: removed.pop(line, _INERT) for line in removed_lines(hunk)}
        _mark_comments(file, new, old)
        yield from _runs(file.path, new, old, hunk.line)
    # What is left lies outside git's hunks, as when either of two statements can be said to have moved.
    yield from _runs(file.path, dict(sorted(added.items())), {}, 1)
    for _, run in groupby(enumerate(sorted(removed)), lambda item: item[1] - item[0]):
        lines = [line for _, line in run]
        shift = sum(hunk.added - hunk.removed for hunk in file.hunks if hunk.old_line <= lines[0])
        yield from _runs(file.path, {}, {line: removed[line] for line in lines}, lines[0] + shift)


def _mark_comments(file: ChangedFile, new: dict[int, Status | None], old: dict[int, Status | None]) -> None:
    """Comments that a tool obeys are not inert. One that the hunk had already is no news."""
    if not file.sources:
        inert = (line for line, status in new.items() if status == _INERT)
        new |= {line: _SILENCED for line in inert if re.search(_SILENCER, file.new_lines[line - 1])}
        return
    before, after = (
        {line: source.comments[line] for line in lines if line in source.comments}
        for source, lines in zip(file.sources, (old, new), strict=True)
    )
    for line, comment in after.items():
        if (same := next((number for number, it in before.items() if it == comment), None)) is not None:
            del before[same]
        elif comment.silences:
            new[line] = _SILENCED
        elif file.old:
            new[line] = ("other", "a comment that changes how the file is run or built")
    for line in (line for line, comment in before.items() if not comment.silences):
        old[line] = ("other", "a comment that changes how the file is run or built")


def _runs(
    path: str, new: Mapping[int, Status | None], old: Mapping[int, Status | None], line: int
) -> Iterator[tuple[Region, int]]:
    """One hunk's regions. Inert lines do not break a run, and removed lines join the first run of their status."""
    removed: dict[Status | None, list[int]] = {}
    for number, status in old.items():
        removed.setdefault(status, []).append(number)
    code = [number for number in new if new[number] != _INERT]
    runs = [(status, tuple(numbers)) for status, numbers in groupby(code, new.__getitem__)]
    runs.append((_INERT, tuple(number for number in new if new[number] == _INERT)))
    runs += [(status, ()) for status in removed]
    for status, numbers in runs:
        gone = tuple(removed.pop(status, ()))
        if status and (numbers or gone):
            yield Region(path, numbers, gone, *status), min(numbers, default=line)
