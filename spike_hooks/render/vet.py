"""Vetted branches, best first: what each claims, how much of it is left to read, and where."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from spike_hooks.model import SCHEMA, Json, ToRead, to_json
from spike_hooks.render.gate import about, finding_annotation, finding_lines, notice_lines
from spike_hooks.render.output import annotation, plural
from spike_hooks.render.receipt import flag_line, listed, place_line, place_remarks, proof_lines, set_aside_lines
from spike_hooks.render.tables import markdown_code, markdown_table, markdown_text, text_table
from spike_hooks.vet.results import Assessment, BranchPair, BranchResult, Claim, EqualStep, Step, Vetting

MARKDOWN_BYTES = 60_000  # GitHub takes a comment of 65,536 characters
_LONGEST_TEXT = 400
_MOST_PLACES = 40
_MOST_COMMITS = 10
_MOST_STEPS = 10
_LEVELS = {"ship": "notice", "review": "warning", "error": "error", "kill": "error"}


def _assessment_json(found: Assessment) -> Json:
    fields = {name: value for name, value in found._asdict().items() if name not in ("compared", "seen")}
    return {**fields, "lines_to_read": found.lines_to_read, "seen_before": len(found.seen), "equal": found.equal}


def _branch_json(result: BranchResult) -> Json:
    return {
        "branch": result.branch,
        "subject": result.subject,
        "subjects": result.subjects,
        **_assessment_json(result.assessment),
        "commit": result.commit,
        "merge_base": result.merge_base,
        "commits": [
            {"commit": c.commit, "subject": c.subject, **_assessment_json(c.assessment)} for c in result.commits
        ],
        "claims": result.claims,
        "without_notes": result.without_notes,
    }


def vetting_json(vetting: Vetting) -> Json:
    return {"schema": SCHEMA, **vetting._asdict(), "branches": [_branch_json(result) for result in vetting.branches]}


def heading(vetting: Vetting) -> str:
    count = len(vetting.branches)
    return f"{count} branch{'' if count == 1 else 'es'} against {vetting.base_name} ({vetting.base[:10]})"


def step_line(step: Step) -> str:
    left = about(step.seconds_left).replace(")", " left)")
    return f"{step.done} of {step.branches} done{left}: {step.doing}" if step.branches > 1 else f"{step.doing}{left}"


def reading_line(found: Assessment) -> str:
    """Empty for a branch that is not worth reading, or whose lines were not counted."""
    if not found.changed_lines or found.verdict in ("kill", "error"):
        return ""
    return f"read {found.lines_to_read} of {plural(found.changed_lines, 'line')}"


def seen_line(found: Assessment) -> str:
    return f"left out: {plural(len(found.seen), 'place')} listed before, and unchanged since" if found.seen else ""


def size_of(step: EqualStep) -> str:
    return f"{plural(step.lines, 'line')} in {plural(step.files, 'file')}"


def own_reason(found: Assessment) -> str:
    """The reason, unless a proving test, a finding, a flag or a place says the same."""
    if found.verdict == "ship" and found.fail_to_pass:
        return ""
    details = (*(place.detail for place in (*found.read, *found.seen)), *(flag.detail for flag in found.flags))
    is_listed = found.guard == "killed" or any(f": {found.reason}".endswith(f": {detail}") for detail in details)
    return "" if is_listed else found.reason


def _claim_line(claim: Claim) -> str:
    if claim.contradiction:
        return f"CONTRADICTED claim for {claim.commit[:10]}: {claim.contradiction}"
    sealed = f", with {', '.join(claim.sealed)} sealed in the author's clone" if claim.sealed else ""
    rewritten = " (before a rewrite)" if claim.rewritten else ""
    return f"author's claim for {claim.commit[:10]}: {claim.verdict}{sealed}{rewritten}"


def problem_lines(result: BranchResult) -> Iterator[str]:
    """Other than findings."""
    found = result.assessment
    if "conflicts with the base" not in found.reason:
        yield from (f"conflicts with the base: {path}" for path in found.conflicts)
    yield from map(flag_line, to_json(found.flags))
    yield from (_claim_line(claim) for claim in result.claims if claim.contradiction)


def remark_lines(result: BranchResult) -> Iterator[str]:
    found = result.assessment
    yield from set_aside_lines(found.known_failures, found.flaky)
    yield from notice_lines(found.notices)
    for each in result.commits:
        guard = f" ({each.assessment.guard})" if each.assessment.guard else ""
        yield f"commit {each.commit[:10]} {each.assessment.verdict}{guard}: {each.subject}"
    yield from (_claim_line(claim) for claim in result.claims if not claim.contradiction)
    yield from listed([f"no note for {commit[:10]}" for commit in result.without_notes], _MOST_COMMITS, "commit")


def _pair_line(pair: BranchPair) -> str:
    both = " + ".join(pair.branches)
    if pair.conflicts:
        return f"{both} conflict in {', '.join(pair.conflicts)}"
    return f"{both} leave {plural(len(pair.findings), 'dangling name')}: {next(finding_lines(pair.findings))}"


def pair_lines(vetting: Vetting) -> list[str]:
    return [*map(_pair_line, vetting.pairs), *notice_lines(vetting.notices)]


def code_pieces(sentence: str, place: ToRead | None = None) -> list[str]:
    """A sentence of ours, split at its backticks: prose and code in turn. A place's own code may hold backticks too."""
    known = (*(place.variant or {}).values(), place.call) if place else ()
    return re.split(f"`({'|'.join([*map(re.escape, filter(None, known)), '[^`]+'])})`", sentence)


def _as_markdown(line: str, sentence: str = "", place: ToRead | None = None) -> str:
    """`sentence` is the end of the line that may quote code."""
    pieces = code_pieces(_clipped(sentence), place)
    quoted = (markdown_code(piece) if index % 2 else markdown_text(piece) for index, piece in enumerate(pieces))
    return markdown_text(_clipped(line.removesuffix(sentence))) + "".join(quoted)


def _as_text(line: str, _sentence: str = "", _place: ToRead | None = None) -> str:
    return line


def _details(result: BranchResult, for_terminal: bool) -> Iterator[tuple[int, str]]:
    """Each line with its depth: it belongs under the last one that is less deep."""
    found, written = result.assessment, _as_text if for_terminal else _as_markdown
    yield from ((0, written(line)) for line in proof_lines(found.fail_to_pass))
    if amount := reading_line(found):
        yield 0, amount
        places = found.read[:_MOST_PLACES] if for_terminal else found.read
        for place in places:
            yield 1, written(place_line(place._asdict()), place.detail, place)
            yield from ((2, written(remark, remark, place)) for remark in place_remarks(place._asdict()))
        if more := len(found.read) - len(places):
            yield 1, f"... and {plural(more, 'more place')}"
        yield from ((1, line) for line in [seen_line(found)] if line)
        steps = [written(f"equal, {size_of(step)}: {step.detail}", step.detail) for step in found.equal]
        yield from ((0, line) for line in listed(steps, _MOST_STEPS, "step"))
    others = (own_reason(found), *finding_lines(found.findings), *problem_lines(result), *remark_lines(result))
    yield from ((0, written(line)) for line in others if line)
    if for_terminal and found.logs and found.guard in ("failed", "inconclusive"):
        yield 0, f"logs: {found.logs}"


def _sections(vetting: Vetting, for_terminal: bool) -> Iterator[tuple[str, Iterable[tuple[int, str]]]]:
    for result in vetting.branches:
        others = f" (and {plural(len(result.subjects) - 1, 'more commit')})" if result.subjects[1:] else ""
        claim = f": {result.subject}{others}" if result.subject else ""
        yield f"{result.branch} ({result.assessment.verdict}){claim}", _details(result, for_terminal)
    if lines := pair_lines(vetting):
        yield "Pairs that do not go together", [(0, line if for_terminal else _as_markdown(line)) for line in lines]


def _row(result: BranchResult) -> tuple[str, ...]:
    found = result.assessment
    return result.branch, found.verdict, reading_line(found).removeprefix("read ") or "-", result.subject


def vetting_lines(vetting: Vetting) -> Iterator[str]:
    yield heading(vetting)
    if len(vetting.branches) > 1:
        yield from text_table(("branch", "verdict", "read", "subject"), map(_row, vetting.branches), wrap="subject")
    for title, lines in _sections(vetting, for_terminal=True):
        yield from ("", title, *("  " * (depth + 1) + line for depth, line in lines))


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}..."


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _within(lines: Sequence[str], room: int) -> Sequence[str]:
    return lines[: sum(total <= room for total in accumulate(_size([line]) for line in lines))]


def vetting_markdown(vetting: Vetting) -> Iterator[str]:
    """At most MARKDOWN_BYTES. The sections share the room evenly, and each loses its last lines first."""
    rows = (map(_clipped, _row(result)) for result in vetting.branches)
    table = markdown_table(("branch", "verdict", "read", "subject"), map(tuple, rows))
    parts = [[f"### spike-hooks: {markdown_text(_clipped(heading(vetting)))}", "", *table]]
    for title, lines in _sections(vetting, for_terminal=False):
        parts.append(["", f"#### {_as_markdown(title)}", "", *(f"{'  ' * depth}- {line}" for depth, line in lines)])
    room = MARKDOWN_BYTES - 200  # for the last line
    kept = {0: _within(parts[0], room // 2)}
    room -= _size(kept[0])
    # The smallest go first, so that what they leave of their share goes to the others.
    for index in sorted(range(1, len(parts)), key=lambda index: _size(parts[index])):
        kept[index] = _within(parts[index], room // (len(parts) - len(kept)))
        room -= _size(kept[index])
    yield from (line for index in sorted(kept) for line in kept[index])
    if cut := sum(map(len, parts)) - sum(map(len, kept.values())):
        yield ""
        yield f"Left out to stay within {MARKDOWN_BYTES:,} bytes: {plural(cut, 'line')}. `vet --json` has everything."


def vetting_annotations(vetting: Vetting) -> Iterator[str]:
    for result in vetting.branches:
        found, title = result.assessment, f"spike-hooks: {result.branch}"
        level, amount = _LEVELS[found.verdict], reading_line(found)
        summary = (f"{found.verdict}: {found.reason}", result.subject, *proof_lines(found.fail_to_pass), amount)
        steps = listed([f"equal, {size_of(step)}: {step.detail}" for step in found.equal], _MOST_STEPS, "step")
        yield annotation(level, title, "\n".join(filter(None, (*summary, seen_line(found), *steps))))
        yield from (finding_annotation(title, finding, level) for finding in found.findings)
        yield from (annotation("warning", title, f"{flag.kind}: {flag.detail}", flag.path) for flag in found.flags)
        for place in found.read if amount else ():
            message = f"{place.kind}: read {plural(place.lines or 1, 'line')} here: {place.detail}"
            message = "\n".join([message, *place_remarks(place._asdict())])
            yield annotation("warning", title, message, place.path, max(place.line, 1))
        yield from (annotation("warning", title, _claim_line(claim)) for claim in result.claims if claim.contradiction)
        remarks = (*found.notices, *set_aside_lines(found.known_failures, found.flaky))
        yield from (annotation("notice", title, remark) for remark in remarks)
    yield from (annotation("warning", "spike-hooks: pair", _pair_line(pair)) for pair in vetting.pairs)
    yield from (annotation("notice", "spike-hooks: pair", notice) for notice in vetting.notices)
