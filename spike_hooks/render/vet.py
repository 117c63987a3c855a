"""Vetted branches: a table, best first, and the details below it."""

from collections.abc import Iterator

from spike_hooks.model import SCHEMA, Json, to_json
from spike_hooks.render.gate import finding_annotation, finding_lines, notice_lines
from spike_hooks.render.output import annotation, plural
from spike_hooks.render.receipt import flag_line, hunk_lines, proof_lines
from spike_hooks.render.tables import markdown_table, markdown_text, text_table
from spike_hooks.vet.results import BranchResult, Claim, Pair, Vetting

_HEADINGS = ("branch", "verdict", "reason", "diff", "proofs")
_LEVELS = {"ship": "notice", "review": "warning", "error": "error", "kill": "error"}


def _branch_json(result: BranchResult) -> Json:
    return {
        "branch": result.branch,
        **result.assessment._asdict(),
        "commit": result.commit,
        "merge_base": result.merge_base,
        "commits": [{"commit": c.commit, "subject": c.subject, **c.assessment._asdict()} for c in result.commits],
        "claims": result.claims,
    }


def vetting_json(vetting: Vetting) -> Json:
    return {"schema": SCHEMA, **vetting._asdict(), "branches": [_branch_json(result) for result in vetting.branches]}


def _rows(vetting: Vetting) -> Iterator[tuple[object, ...]]:
    for result in vetting.branches:
        found = result.assessment
        yield result.branch, found.verdict, found.reason, found.diff_lines, len(found.fail_to_pass)


def _claim_line(claim: Claim) -> str:
    if claim.contradiction:
        return f"CONTRADICTED claim for {claim.commit[:10]}: {claim.contradiction}"
    return f"author's claim for {claim.commit[:10]}: {claim.verdict}{' (before a rewrite)' if claim.rewritten else ''}"


def _details(result: BranchResult) -> Iterator[str]:
    found = result.assessment
    yield from finding_lines(found.findings)
    yield from (f"conflicts with the base: {path}" for path in found.conflicts)
    yield from map(flag_line, to_json(found.flags))
    yield from proof_lines(found.fail_to_pass)
    yield from hunk_lines(to_json(found.hunks or ()))
    yield from notice_lines(found.notices)
    for each in result.commits:
        guard = f" ({each.assessment.guard})" if each.assessment.guard else ""
        yield f"commit {each.commit[:10]} {each.assessment.verdict}{guard}: {each.subject}"
    yield from map(_claim_line, result.claims)


def _pair_line(pair: Pair) -> str:
    both = " + ".join(pair.branches)
    if pair.conflicts:
        return f"{both} conflict in {', '.join(pair.conflicts)}"
    return f"{both} leave {plural(len(pair.findings), 'dangling name')}: {next(finding_lines(pair.findings))}"


def _sections(vetting: Vetting, with_logs: bool) -> Iterator[tuple[str, list[str]]]:
    for result in vetting.branches:
        lines = list(_details(result))
        if with_logs and result.assessment.logs and result.assessment.verdict != "ship":
            lines.append(f"logs: {result.assessment.logs}")
        if lines:
            yield f"{result.branch} ({result.assessment.verdict})", lines
    if vetting.pairs or vetting.notices:
        yield "Pairs that do not go together", [*map(_pair_line, vetting.pairs), *notice_lines(vetting.notices)]


def _heading(vetting: Vetting) -> str:
    count = len(vetting.branches)
    return f"{count} branch{'' if count == 1 else 'es'} against {vetting.base_name} ({vetting.base[:10]})"


def vetting_lines(vetting: Vetting) -> Iterator[str]:
    yield _heading(vetting)
    if vetting.branches:
        yield from text_table(_HEADINGS, _rows(vetting), wrap="reason")
    for title, lines in _sections(vetting, with_logs=True):
        yield from ("", title, *(f"  {line}" for line in lines))


def vetting_markdown(vetting: Vetting) -> Iterator[str]:
    yield from (f"### spike-hooks: {markdown_text(_heading(vetting))}", "")
    yield from markdown_table(_HEADINGS, _rows(vetting))
    for title, lines in _sections(vetting, with_logs=False):
        yield from ("", f"#### {markdown_text(title)}", "", *(f"- {markdown_text(line)}" for line in lines))


def vetting_annotations(vetting: Vetting) -> Iterator[str]:
    for result in vetting.branches:
        found, title = result.assessment, f"spike-hooks: {result.branch}"
        level = _LEVELS[found.verdict]
        yield annotation(level, title, f"{found.verdict}: {found.reason}")
        yield from (finding_annotation(title, finding, level) for finding in found.findings)
        yield from (annotation("warning", title, f"{flag.kind}: {flag.detail}", flag.path) for flag in found.flags)
        for hunk in found.hunks or ():
            if hunk.status == "unguarded":
                yield annotation("warning", title, "no test guards this hunk", hunk.path, hunk.line)
        yield from (annotation("warning", title, _claim_line(claim)) for claim in result.claims if claim.contradiction)
        yield from (annotation("notice", title, notice) for notice in found.notices)
    yield from (annotation("warning", "spike-hooks: pair", _pair_line(pair)) for pair in vetting.pairs)
    yield from (annotation("notice", "spike-hooks: pair", notice) for notice in vetting.notices)
