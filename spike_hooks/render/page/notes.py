"""What the page says at a line: why it is to be read, or what the gate found there."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import count
from typing import NamedTuple

from spike_hooks.model import Finding, ToRead
from spike_hooks.vet.diffs import FileDiff, PlaceRows, lines_of, rows_of_places
from spike_hooks.vet.results import BranchResult

_AROUND = 3  # the lines on each side of a place that are part of what was ticked


class Note(NamedTuple):
    id: str
    about: ToRead | Finding
    where: PlaceRows
    scope: str
    key: str = ""  # under which the browser keeps its tick and comment

    @property
    def is_finding(self) -> bool:
        return isinstance(self.about, Finding)


def _keys(branch: str, notes: Sequence[Note], diffs: Mapping[str, FileDiff]) -> Iterator[str]:
    """A tick holds, also on a later page, only while the code and the reason are the same."""
    texts = {path: (lines_of(diff.old_content), lines_of(diff.new_content)) for path, diff in diffs.items()}
    digests = []
    for note in notes:
        place, rows, diff = note.about, note.where.rows, diffs.get(note.about.path)
        code: object = diff and (diff.old, diff.new)
        if diff and rows:
            (old, new), lines = texts[diff.path], diff.lines[max(rows[0] - _AROUND, 0) : rows[-1] + _AROUND + 1]
            code = [(not it.old, not it.new, new[it.new - 1] if it.new else old[(it.old or 0) - 1]) for it in lines]
        reason = [value for name, value in place._asdict().items() if name not in ("line", "last_line")]
        digests.append(sha256(ascii((branch, reason, note.scope, code)).encode()).hexdigest()[:24])
    copies, numbers = Counter(digests), defaultdict[str, Iterator[int]](count)
    return (f"{digest}-{next(numbers[digest])}-{copies[digest]}" for digest in digests)


def branch_notes(name: str, result: BranchResult, diffs: Mapping[str, FileDiff]) -> tuple[list[Note], list[Note]]:
    """For the findings, and for the places. A killed branch is not worth reading."""
    found, ids = result.assessment, (f"{name}n{number}" for number in count())

    def note(about: ToRead | Finding, where: PlaceRows) -> Note:
        return Note(next(ids), about, where, "" if where.first is None else diffs[about.path].scope(where.first))

    findings = []
    for finding in found.findings:
        row = diffs[finding.path].row_at(finding.line) if finding.path in diffs else None
        findings.append(note(finding, PlaceRows(row, () if row is None else (row,))))
    read = () if found.verdict == "kill" else found.read
    places = list(map(note, read, rows_of_places(read, diffs)))
    keys = _keys(result.branch, places, diffs)
    return findings, [place._replace(key=key) for place, key in zip(places, keys, strict=True)]
