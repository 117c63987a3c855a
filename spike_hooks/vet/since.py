"""The second look: which places of a reading list were on the list of an earlier commit, just as they are."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, get_args

from spike_hooks.errors import GitError
from spike_hooks.git import history
from spike_hooks.git.repo import Repo
from spike_hooks.model import ReadKind, ToRead
from spike_hooks.store.cache import Cache
from spike_hooks.vet.assess import VetOptions, assess
from spike_hooks.vet.diffs import FileDiff, file_diffs, rows_of_places
from spike_hooks.vet.lines import LineMap
from spike_hooks.vet.results import BranchResult

_WEIGHTIEST_FIRST = get_args(ReadKind)
_MOST_REMEMBERED_LINES = 20_000  # More are generated, and not worth slowing every first look for.


class _Line(NamedTuple):
    """A line of the branch's tip or, if it is removed, of the commit where the branch forked."""

    is_removed: bool
    path: str
    number: int | None  # 0: the file itself; None: it has no number there
    context: str  # the function that it is in; for the file itself, its blobs and the reason


class _Listed(NamedTuple):
    place: ToRead
    lines: Sequence[_Line]


def _line(diff: FileDiff, row: int) -> _Line:
    line = diff.lines[row]
    if line.new:
        return _Line(False, diff.path, line.own_new, diff.scope(row))
    return _Line(True, diff.old_path, line.own_old, "")


def _listed(result: BranchResult, diffs: Mapping[str, FileDiff]) -> Iterator[_Listed]:
    found = result.assessment
    places = () if found.verdict == "kill" else (*found.read, *found.seen)
    for place, where in zip(places, rows_of_places(places, diffs), strict=True):
        diff = diffs.get(place.path)
        if diff and where.rows and where.has_region:
            yield _Listed(place, [_line(diff, row) for row in where.rows])
        else:
            # It may be about any part of the file, as a flag or a conflict is.
            about = diff and f"{diff.old_path} {diff.old} {diff.new} {place.line} {place.detail}"
            yield _Listed(place, [_Line(False, place.path, 0, about)] if about else [])


def _store(repo: Repo) -> Cache:
    return Cache(repo, "reading-lists", version=1)


def remember(repo: Repo, result: BranchResult) -> None:
    """A later `--since` then goes by what the reviewer was really shown, and runs no tests to find out."""
    found = result.assessment
    if found.compared and found.changed_lines <= _MOST_REMEMBERED_LINES:
        with suppress(GitError):  # A partial clone may be offline.
            listed = list(_listed(result, file_diffs(repo, result))) if found.read or found.seen else []
            _store(repo).put(f"{result.merge_base} {result.commit}", json.dumps(listed).encode())


def _listed_at(options: VetOptions, fork: str, commit: str) -> list[_Listed]:
    if stored := _store(options.repo).get(f"{fork} {commit}"):
        return [_Listed(ToRead(*place), [_Line(*line) for line in lines]) for place, lines in json.loads(stored)]
    # Not on today's base: what that has changed since may list a line which nobody was asked to read.
    options.progress(f"the list at {commit[:10]}")
    result = BranchResult("", assess(options, (fork,), commit), commit, fork)
    return list(_listed(result, file_diffs(options.repo, result)))


def _moved(line: _Line, maps: Mapping[bool, LineMap]) -> _Line:
    lines = maps[line.is_removed]
    return line._replace(path=lines.path(line.path), number=line.number and lines.same(line.path, line.number))


def _is_news(now: ToRead, then: ToRead) -> bool:
    is_weightier = _WEIGHTIEST_FIRST.index(now.kind) < _WEIGHTIEST_FIRST.index(then.kind)
    return is_weightier or now.call not in (None, then.call) or now.claim not in (None, then.claim)


def second_look(options: VetOptions, result: BranchResult, earlier: str) -> BranchResult:
    """Move to `seen` each place all of whose lines were in earlier places that are still whole."""
    repo, found = options.repo, result.assessment
    fork = history.merge_base(repo, options.base, earlier)
    if not found.read or found.verdict == "kill" or fork == earlier:
        return result
    diffs = file_diffs(repo, result)
    listed = list(_listed(result, diffs))
    still_there = {line for _, lines in listed for line in lines}
    for diff in diffs.values():
        still_there.update(_line(diff, row) for row, line in enumerate(diff.lines) if line.is_changed)
    maps = {False: LineMap(repo, earlier, str(result.commit)), True: LineMap(repo, fork, str(result.merge_base))}
    shown = defaultdict(list)
    for place, lines in _listed_at(options, fork, earlier):
        moved = [_moved(line, maps) for line in lines]
        if all(line.number is not None and line in still_there for line in moved):
            for line in moved:
                shown[line].append(place)
    places: dict[bool, list[ToRead]] = {False: [], True: []}
    for place, lines in listed:
        is_seen = bool(lines) and all(any(not _is_news(place, then) for then in shown[line]) for line in lines)
        places[is_seen].append(place)
    return result._replace(assessment=found._replace(read=tuple(places[False]), seen=tuple(places[True])))
