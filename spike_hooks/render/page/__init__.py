"""`vet --html`: one page that loads nothing, with each branch's diff marked by what is left to read."""

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.model import ToRead
from spike_hooks.render import vet as words
from spike_hooks.render.evidence import text_lines
from spike_hooks.render.output import plural, printable
from spike_hooks.render.page.diffs import ACCOUNTED, MarkedFile, mark_file
from spike_hooks.vet.lines import file_diffs
from spike_hooks.vet.results import Assessment, BranchResult, Vetting

_MOST_LOGS = 3
_LOG_LINES = 80


class _Branch(NamedTuple):
    result: BranchResult
    files: list[MarkedFile]
    places: list[tuple[ToRead, str]]  # each with the id that it links to
    shares: Counter[str]  # changed lines, by kind
    logs: dict[str, list[str]]


def _log_tails(found: Assessment) -> dict[str, list[str]]:
    if not found.logs or found.guard not in ("failed", "inconclusive"):
        return {}
    logs = sorted(Path(found.logs).glob("*.log"))[:_MOST_LOGS]
    return {log.stem: text_lines(log.read_text("utf-8", errors="replace"))[-_LOG_LINES:] for log in logs}


def _branch(repo: Repo, number: int, result: BranchResult) -> _Branch:
    compared = result.assessment.compared
    if compared is None:
        return _Branch(result, [], [], Counter(), {})
    reading = compared.reading
    diffs = file_diffs(Patch(repo, compared.base, compared.tree), reading.regions)
    marked = {file.path: mark_file(f"b{number}f{index}", file) for index, file in enumerate(diffs)}
    places = [(place, marked[place.path].anchor(place) if place.path in marked else "") for place in reading.read]
    shares: Counter[str] = Counter()
    for region in reading.regions:
        shares[region.kind] += len(region.added) + len(region.removed) or 1
    weightiest_first = dict.fromkeys([*(place.path for place in reading.read if place.path in marked), *marked])
    return _Branch(result, [marked[path] for path in weightiest_first], places, shares, _log_tails(result.assessment))


def _as_text(value: object) -> object:
    """Autoescaping leaves alone the characters that hide or reorder text, so they are spelt out first."""
    return value if isinstance(value, Markup) else printable(value)


def vetting_page(repo: Repo, vetting: Vetting) -> str:
    template, style, script = (
        files(__name__).joinpath(f"vet.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    jinja = Environment(
        autoescape=True, undefined=StrictUndefined, finalize=_as_text, trim_blocks=True, lstrip_blocks=True
    )
    return jinja.from_string(template).render(
        vetting=vetting,
        branches=[_branch(repo, number, result) for number, result in enumerate(vetting.branches)],
        verdicts=Counter(result.assessment.verdict for result in vetting.branches),
        style=Markup(style),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        accounted=ACCOUNTED,
        words=words,
        plural=plural,
    )
