"""From what the rules say of lines to the regions of the diff, and to the reading list."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, TypeVar, get_args

from spike_hooks.change.change import Change
from spike_hooks.change.files import ChangedFile, added_lines, removed_lines
from spike_hooks.judge.marks import Mark, Status
from spike_hooks.model import Reading, ReadKind, Region, ToRead
from spike_hooks.policy import path_matcher

_READ_KINDS: tuple[ReadKind, ...] = get_args(ReadKind)
_ALWAYS = Status("always", "`always_read` names this path")
_SILENCED = Status("checks", "this comment silences a checker")
_DIRECTIVE = Status("other", "a comment that changes how the file is run or built")
# For files in no language of ours; each language knows its own.
_SILENCER = rb"(?i)#.*\b(disable|ignore|no(qa|sec|lint)|skip|allowlist)\b"

_Status = TypeVar("_Status", Status, Status | None)
_Lines = dict[int, Status | None]


def _weight(status: Status | None) -> int:
    """The lowest most needs a reader. A line of which nothing is known outweighs only those that are accounted for."""
    if status is None or status.kind not in _READ_KINDS:
        return len(_READ_KINDS) + (0 if status is None else 1 + (status.kind == "inert")) * 2
    return _READ_KINDS.index(status.kind)


def _is_quiet(status: Status | None) -> bool:
    return status is not None and status.kind in ("inert", "equal")


class Regions:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._found: list[tuple[Region, int, Status]] = []  # each with the line of the new file where it is
        self._whole: set[str] = set()
        self._added: dict[str, _Lines] = defaultdict(dict)
        self._removed: dict[str, _Lines] = defaultdict(dict)  # by the base's paths and lines
        self._places: dict[tuple[str, int], int] = {}  # where each removed line was
        self._in_diff = {(file.path, line) for file in change.files for line in file.added}
        self._in_diff |= {
            (file.old_path, -at) for file in change.files for it in file.hunks for at in removed_lines(it)
        }
        for path, line, detail in change.equal.listed:
            self._added[path][line] = Status("other", detail)

    def add_itself(self, file: ChangedFile, status: Status | None) -> None:
        """For what no line shows."""
        if status:
            status = self._at_least(file, status)
            self._found.append((Region(file.path, (), (), status.kind, status.detail), 1, status))

    def add_whole(self, file: ChangedFile, status: Status) -> None:
        """All of a file's change as one place."""
        status = self._at_least(file, status)
        removed = tuple(line for hunk in file.hunks for line in removed_lines(hunk))
        place = file.hunks[0].line if file.hunks and file.new else 1
        self._found.append((Region(file.path, file.added, removed, status.kind, status.detail), place, status))
        self._whole.add(file.path)

    def _at_least(self, file: ChangedFile, status: _Status) -> _Status:
        """The owner may want all of a path read."""
        is_asked_for = any(map(path_matcher(self._change.policy.always_read), (file.path, file.old_path)))
        return _ALWAYS if is_asked_for and _outweighs(_ALWAYS, status) else status

    def add(self, marks: Iterable[Mark]) -> None:
        for file, lines, old_lines, status, place in marks:
            added, here = [(file.path, line) for line in lines], [(file.path, place)]
            removed = list(filter(None, (self._change.equal.origin(file.old_path, line) for line in old_lines)))
            shown = (
                [it for it in added if it in self._in_diff],
                [it for it in removed if (it[0], -it[1]) in self._in_diff],
            )
            # Git may line the versions up in another way, as when either of two statements can be said to have moved.
            if any(shown):
                added, removed = shown
            else:
                added, removed = ([], [min(removed)]) if removed and not added else ([min(added or here)], [])
            self._places |= dict.fromkeys(removed, place)
            for statuses, places in ((self._added, added), (self._removed, removed)):
                for path, line in places:
                    if line not in statuses[path] or _outweighs(status, statuses[path][line]):
                        statuses[path][line] = status

    def reading(self) -> Reading:
        for file in self._change.files:
            if file.path not in self._whole:
                self._found += self._of_hunks(file)
        for path, lines in self._added.items():
            for _, run in groupby(enumerate(sorted(() if path in self._whole else lines)), lambda it: it[1] - it[0]):
                self._found += _runs(path, {line: lines[line] for _, line in run}, {}, 1)
        new_paths = {file.old_path: file.path for file in self._change.files}
        for path, lines in self._removed.items():
            places = {line: self._places[path, line] for line in sorted(lines)}
            for place, numbers in groupby(places, places.__getitem__):
                self._found += _runs(new_paths.get(path, path), {}, {line: lines[line] for line in numbers}, place)
        read = [_to_read(*found) for found in self._found if found[0].kind in _READ_KINDS]
        read.sort(key=lambda place: (_READ_KINDS.index(place.kind), -place.lines))
        return Reading(tuple(read), tuple(region for region, _, _ in self._found))

    def _of_hunks(self, file: ChangedFile) -> Iterator[tuple[Region, int, Status]]:
        unmarked = self._change.equal.status
        added, removed = self._added[file.path], self._removed[file.old_path]
        for hunk in file.hunks:
            new = {at: added.pop(at, Status(*unmarked(file.path, at, True))) for at in added_lines(hunk)}
            old = {at: removed.pop(at, Status(*unmarked(file.old_path, at, False))) for at in removed_lines(hunk)}
            _mark_comments(file, new, old)
            new, old = ({at: self._at_least(file, status) for at, status in side.items()} for side in (new, old))
            yield from _runs(file.path, new, old, hunk.line)


def _outweighs(status: Status | None, other: Status | None) -> bool:
    """Of two alike, the one that can name its variant says more."""
    says_more = bool(status and other and status.fields and not other.fields)
    return _weight(status) < _weight(other) or (_weight(status) == _weight(other) and says_more)


def _to_read(region: Region, line: int, status: Status) -> ToRead:
    assert region.kind in _READ_KINDS
    fields: dict[str, Any] = {name: dict(value) if isinstance(value, tuple) else value for name, value in status.fields}
    count = len(region.added) + len(region.removed) or 1
    return ToRead(region.path, line, count, region.kind, region.detail, max(region.added, default=line), **fields)


def _mark_comments(file: ChangedFile, new: _Lines, old: _Lines) -> None:
    """Comments that a tool obeys are not inert. One that the hunk had already is no news, nor is a new test's own."""
    if not file.sources:
        quiet = (line for line, status in new.items() if _is_quiet(status))
        new |= {line: _SILENCED for line in quiet if re.search(_SILENCER, file.texts[1].line(line))}
        return
    before, after = (
        {line: source.comments[line] for line in lines if line in source.comments}
        for source, lines in zip(file.sources, (old, new), strict=True)
    )
    only_adds_tests = {it and it.kind for it in (*new.values(), *old.values()) if not _is_quiet(it)} == {"new-test"}
    silenced = None if only_adds_tests else _SILENCED
    for line, comment in after.items():
        status = silenced if comment.silences else _DIRECTIVE if file.old else None
        if (same := next((number for number, it in before.items() if it == comment), None)) is not None:
            del before[same]
        elif status and (not comment.silences or _outweighs(status, new[line])):
            new[line] = status
    old |= {line: _DIRECTIVE for line, comment in before.items() if not comment.silences}


def _runs(
    path: str, new: Mapping[int, Status | None], old: Mapping[int, Status | None], line: int
) -> Iterator[tuple[Region, int, Status]]:
    """One hunk's regions. Inert lines do not break a run, and removed lines join the first run of their status."""
    removed: dict[Status | None, list[int]] = defaultdict(list)
    quiet: dict[Status | None, list[int]] = defaultdict(list)
    for number, status in old.items():
        removed[status].append(number)
    for number in (number for number in new if _is_quiet(new[number])):
        quiet[new[number]].append(number)
    code = [number for number in new if not _is_quiet(new[number])]
    runs = [*((status, list(numbers)) for status, numbers in groupby(code, new.__getitem__)), *quiet.items()]
    for status, numbers in (*runs, *((status, list[int]()) for status in list(removed))):
        gone = tuple(removed.pop(status, ()))
        if status and (numbers or gone):
            yield Region(path, tuple(numbers), gone, status.kind, status.detail), min(numbers, default=line), status
