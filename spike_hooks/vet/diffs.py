"""What was judged of a branch, file by file and line by line, under the branch's own paths and line numbers."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

from spike_hooks.git.diff import Span
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import SUBMODULE_MODE, Entry, Repo
from spike_hooks.model import Region, ToRead
from spike_hooks.syntax.scopes import scopes
from spike_hooks.vet.lines import LineMap, spans_by_path
from spike_hooks.vet.results import BranchResult


class DiffLine(NamedTuple):
    # Its numbers in the two files that were judged. An added line has no old one, and a removed line no new one.
    old: int | None
    new: int | None
    region: Region | None
    # Its numbers where the branch forked and at its tip. A line that the base has gained since has neither.
    own_old: int | None
    own_new: int | None
    at: int  # what the reading list calls it; a removed line is at the line that follows it

    @property
    def is_changed(self) -> bool:
        """Also where git saw another statement move than the reading list did."""
        return self.old is None or self.new is None or self.region is not None


class PlaceRows(NamedTuple):
    """Indexes into a file's lines. A place about the file itself, such as its mode, has none."""

    first: int | None  # where a reader starts
    rows: Sequence[int]
    has_region: bool = False


@dataclass
class FileDiff:
    path: str
    old_path: str
    old: Entry | None
    new: Entry | None
    old_content: bytes
    new_content: bytes
    lines: Sequence[DiffLine]  # the whole file; none where there is no text to show, as in a binary
    regions: Sequence[Region]

    @cached_property
    def _scopes(self) -> tuple[dict[int, str], dict[int, str]]:
        return scopes(self.old_path, self.old_content), scopes(self.path, self.new_content)

    def scope(self, row: int) -> str:
        """The function or class that a line is in."""
        line, (old, new) = self.lines[row], self._scopes
        return new.get(line.new, "") if line.new else old.get(line.old or 0, "")

    @cached_property
    def _rows_at(self) -> dict[int, list[int]]:
        rows = defaultdict(list)
        for row, line in enumerate(self.lines):
            rows[line.at].append(row)
        return dict(rows)

    def row_at(self, number: int) -> int | None:
        """The line with that number in the branch, or else one that was removed there."""
        rows = self._rows_at.get(number, ())
        return next((row for row in rows if self.lines[row].own_new), rows[0] if rows else None)

    def find(self, places: Sequence[ToRead]) -> Iterator[PlaceRows]:
        """The lines of each place's region. A place that has no region gets the one line that it names."""
        rows_of: dict[int, list[int]] = defaultdict(list)
        for row, line in enumerate(self.lines):
            rows_of[id(line.region)].append(row)
        # What has no line of its own can be listed away from its rows, as removed code is that had also moved.
        lineless = [region for region in self.regions if not region.added or id(region) not in rows_of]
        taken: set[int] = set()
        for place in places:
            # The line itself comes before what was removed there.
            here = sorted(self._rows_at.get(place.line, ()), key=lambda row: not self.lines[row].new)
            at_line = (region for row in here if (region := self.lines[row].region))
            of_the_file = (region for region in lineless if not rows_of[id(region)]) if place.line <= 1 else ()
            fits = [region for region in (*of_the_file, *at_line) if region.kind == place.kind]
            fits = fits or [region for region in lineless if not any(_misfit(place, region, taken))]
            if region := min(fits, key=lambda region: _misfit(place, region, taken), default=None):
                taken.add(id(region))
                rows = rows_of[id(region)]
                otherwise = self.row_at(place.line) if place.line > 1 else None
                first = next((row for row in (*here, *rows) if self.lines[row].region is region), otherwise)
                yield PlaceRows(first and self._with_old_form(first), rows, has_region=True)
            else:
                first = self.row_at(place.line)
                yield PlaceRows(first, () if first is None else (first,))

    def _with_old_form(self, row: int) -> int:
        region = self.lines[row].region
        while row and not self.lines[row - 1].new and self.lines[row - 1].region is region:
            row -= 1
        return row


def _misfit(place: ToRead, region: Region, taken: Collection[int]) -> tuple[bool, ...]:
    """Regions of one kind can be at one line, as removed code and the code after it are. The least is the place's."""
    size = len(region.added) + len(region.removed) or 1
    return region.kind != place.kind, region.detail != place.detail, size != place.lines, id(region) in taken


def lines_of(content: bytes) -> list[str]:
    """As git counts them, each with its ending."""
    *ended, last = content.decode(errors="surrogateescape").split("\n")
    return [*(f"{line}\n" for line in ended), *filter(None, [last])]


def _numbers(length: int, changed: Sequence[Span]) -> Iterator[tuple[int | None, int | None, int]]:
    """Each line's old and new number, and where it is in the new file, which has `length` lines."""
    old = new = 1
    for span in changed:
        yield from zip(count(old), range(new, span.line), count(new))
        old, new = span.old_line + span.removed, span.line + span.added
        yield from ((number, None, span.line) for number in range(span.old_line, old))
        yield from ((None, number, number) for number in range(span.line, new))
    yield from zip(count(old), range(new, length + 1), count(new))


def _diff_lines(
    paths: tuple[str, str], maps: Sequence[LineMap], length: int, changed: Sequence[Span], regions: Sequence[Region]
) -> Iterator[DiffLine]:
    (old_path, path), (to_fork, to_tip) = paths, maps
    removed = {number: region for region in regions for number in region.removed}
    added = {number: region for region in regions for number in region.added}
    for old, new, at in _numbers(length, changed):
        region = added.get(new or 0) or removed.get(old or 0)
        own = old and to_fork.same(old_path, old), new and to_tip.same(path, new)
        yield DiffLine(old, new, region, *own, to_tip.nearest(path, at))


def _contents(repo: Repo, entries: Collection[Entry]) -> Mapping[Entry | None, bytes]:
    blobs = dict(repo.blobs(entry.oid for entry in entries if entry.mode != SUBMODULE_MODE))
    return {entry: blobs.get(entry.oid, f"Subproject commit {entry.oid}\n".encode()) for entry in entries}


def file_diffs(repo: Repo, result: BranchResult) -> dict[str, FileDiff]:
    """Each changed file, and each other that a finding or a place names."""
    found, compared = result.assessment, result.assessment.compared
    if compared is None:
        return {}
    patch = Patch(repo, compared.base, compared.tree)
    to_fork = LineMap(repo, compared.base, result.merge_base or compared.base)
    to_tip = LineMap(repo, compared.tree, result.commit or compared.tree)
    regions = defaultdict(list)
    for region in compared.reading.regions:
        regions[region.path].append(region)
    changed = spans_by_path(patch)
    renames = {new: old for new, old in patch.renames.items() if new not in changed and old not in changed}
    renames |= {path: spans[0].old_path for path, spans in changed.items() if spans[0].old_path != path}
    entries = {change.path: (change.old, change.new) for change in patch.changes}
    named = {*(place.path for place in found.read), *(finding.path for finding in found.findings)} - {""}
    unchanged = repo.entries(compared.tree, named - entries.keys())
    entries |= {path: (entry, entry) for path, entry in unchanged.items() if path in named}
    with_text = {*changed, *(renames.get(path, path) for path in changed), *unchanged}
    contents = _contents(repo, {entry for path in with_text & entries.keys() for entry in entries[path] if entry})
    # What only the merge breaks may be on a line that the branch lacks, so such a finding counts as the merge does.
    as_merged = {finding.path for finding in found.findings if finding.rule == "after-merge"}
    unmoved = [LineMap(repo, compared.tree, compared.tree)] * 2 if as_merged else []
    diffs = {}
    for path in sorted(entries.keys() - renames.values()):
        old_path = renames.get(path, path)
        old, new = entries[old_path][0], entries[path][1]
        before, after = (contents.get(entry, b"") if path in with_text else b"" for entry in (old, new))
        maps = unmoved if path in as_merged else [to_fork, to_tip]
        lines = list(_diff_lines((old_path, path), maps, len(lines_of(after)), changed.get(path, ()), regions[path]))
        own_path = maps[1].path(path)
        diffs[own_path] = FileDiff(own_path, maps[0].path(old_path), old, new, before, after, lines, regions[path])
    return diffs


def rows_of_places(places: Sequence[ToRead], diffs: Mapping[str, FileDiff]) -> list[PlaceRows]:
    by_path = defaultdict(list)
    for place in places:
        by_path[place.path].append(place)
    found = {path: diffs[path].find(own) for path, own in by_path.items() if path in diffs}
    return [next(found[place.path]) if place.path in found else PlaceRows(None, ()) for place in places]
