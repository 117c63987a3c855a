"""`vet --html`: one page that loads nothing, with each branch's diff marked by what is left to read."""

from base64 import b64encode
from collections import Counter, defaultdict
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from spike_hooks.git.repo import Repo
from spike_hooks.render import vet as words
from spike_hooks.render.evidence import text_lines
from spike_hooks.render.output import plural, printable
from spike_hooks.render.page.diffs import ACCOUNTED, MarkedFile
from spike_hooks.render.page.notes import Note, branch_notes
from spike_hooks.render.receipt import place_remarks
from spike_hooks.vet.diffs import file_diffs, rows_of_places
from spike_hooks.vet.results import Assessment, BranchResult, Vetting

_MOST_LOGS = 3
_LOG_LINES = 80


class _Branch(NamedTuple):
    id: str
    result: BranchResult
    files: dict[str, MarkedFile]  # the weightiest first
    findings: list[Note]
    places: list[Note]
    shares: Counter[str]  # changed lines, by kind
    logs: dict[str, list[str]]


def _log_tails(found: Assessment) -> dict[str, list[str]]:
    if not found.logs or found.guard not in ("failed", "inconclusive"):
        return {}
    logs = sorted(Path(found.logs).glob("*.log"))[:_MOST_LOGS]
    return {log.stem: text_lines(log.read_text("utf-8", errors="replace"))[-_LOG_LINES:] for log in logs}


def _branch(repo: Repo, name: str, result: BranchResult) -> _Branch:
    found, diffs = result.assessment, file_diffs(repo, result)
    findings, places = branch_notes(name, result, diffs)
    notes = defaultdict(list)
    for note in (*findings, *places):
        notes[note.about.path].append(note)
    seen = defaultdict[str, set[int]](set)
    for place, where in zip(found.seen, rows_of_places(found.seen, diffs), strict=True):
        seen[place.path].update(where.rows)
    paths = [path for path in dict.fromkeys([*notes, *diffs]) if path in diffs]
    marked = {path: MarkedFile(f"{name}f{n}", diffs[path], notes[path], seen[path]) for n, path in enumerate(paths)}
    shares = Counter(read=found.lines_to_read, seen=sum(place.lines for place in found.seen))
    for region in (region for diff in diffs.values() for region in diff.regions if region.kind in ACCOUNTED):
        shares[region.kind] += len(region.added) + len(region.removed) or 1
    return _Branch(name, result, marked, findings, places, shares, _log_tails(found))


def _as_text(value: object) -> object:
    """Autoescaping leaves alone the characters that hide or reorder text, so they are spelt out first."""
    return value if isinstance(value, Markup) else printable(value)


def vetting_page(repo: Repo, vetting: Vetting) -> str:
    style, script = (files(__name__).joinpath(f"vet.{kind}").read_text("utf-8") for kind in ("css", "js"))
    jinja = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals.update(accounted=ACCOUNTED, words=words, plural=plural, place_remarks=place_remarks)
    return jinja.get_template("vet.html").render(
        vetting=vetting,
        branches=[_branch(repo, f"b{number}", result) for number, result in enumerate(vetting.branches)],
        verdicts=Counter(result.assessment.verdict for result in vetting.branches),
        style=Markup(style),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
