"""A spike's rules, its clock and its report."""

from collections.abc import Iterator

from spike_hooks.invocation import suggest
from spike_hooks.model import SCHEMA, Json
from spike_hooks.render.output import plural
from spike_hooks.render.receipt import verdict_of
from spike_hooks.render.tables import markdown_table, markdown_text, text_table
from spike_hooks.spike.report import Report, Row, plausible_rates
from spike_hooks.store.spikes import Rules, Spike

_COLUMNS = ("label", "attempts", "accepted", "discarded", "median_secs", "max_diff_lines", "tokens", "decision")


def spike_json(spike: Spike) -> Json:
    clock = {"attempts_left": spike.attempts_left, "seconds_left": round(spike.seconds_left)}
    return {"schema": SCHEMA, **spike.rules._asdict(), **clock, "running": spike.is_running}


def clock_line(spike: Spike) -> str:
    rules = spike.rules
    attempts = f"{spike.attempts_left} of {plural(rules.attempts, 'attempt')} left"
    if spike.is_running:
        minutes, seconds = divmod(int(spike.seconds_left), 60)
        return f"{rules.label}: {minutes} min {seconds} s and {attempts}"
    ending = "stopped" if spike.stopped else "over" if spike.seconds_left else "out of time"
    return f"{rules.label}: {ending}, with {attempts}; `{suggest('report')}` gives the decision"


def started_lines(rules: Rules) -> Iterator[str]:
    yield f"Spike {rules.id} has started: {plural(rules.attempts, 'attempt')} in {rules.minutes:g} minutes."
    yield f"hypothesis: {rules.hypothesis}"
    yield f"base:       {rules.base[:10]}"
    yield f"test:       {rules.test}"
    yield f"versions:   {', '.join(f'{tool} {version}' for tool, version in rules.versions.items())}"
    yield f"The next commit, or `{suggest('receipt --worktree')}`, is attempt 1. After each: `{suggest('next')}`."


def _cells(row: Row) -> list[object]:
    return ["-" if value is None else value for value in row[: len(_COLUMNS)]]


def _remarks(report: Report) -> Iterator[str]:
    for row in report.labels:
        if row.decision == "running":
            yield f"{row.label}: running, with {plural(row.unused, 'attempt')} left."
            continue
        unused = f" Counted as lost: {plural(row.unused, 'unused attempt')}." if row.unused else ""
        yield f"{row.label}: {row.advice}.{unused if row.decision != 'restart' else ''}"
        if row.decision != "restart":
            low, high = plausible_rates(row.accepted, row.sample)
            yield f"{row.label}: {row.accepted} of {row.sample} fits any true rate from {low:.0%} to {high:.0%}."
    for receipt in report.uncounted:
        yield f"Not counted ({receipt['attempt']['why_not']}): run {receipt['run']}, {verdict_of(receipt)}."
    yield from (f"Left out: spike {spike}, which a later one replaced." for spike in report.replaced)
    yield "A small sample shows little: take the decision as the next step to try, not as a measured rate."


def report_json(report: Report) -> Json:
    return {"schema": SCHEMA, **report._asdict()}


def report_lines(report: Report) -> Iterator[str]:
    if not report.labels:
        yield f"No spike to report on; `{suggest('start')}` begins one."
        return
    yield from (f"Hypothesis: {hypothesis}" for hypothesis in report.hypotheses)
    yield from text_table(_COLUMNS, map(_cells, report.labels))
    yield from _remarks(report)


def report_markdown(report: Report) -> Iterator[str]:
    for hypothesis in report.hypotheses:
        yield from (f"**Hypothesis:** {markdown_text(hypothesis)}", "")
    yield from markdown_table(_COLUMNS, map(_cells, report.labels))
    for remark in _remarks(report):
        # The quote mark keeps a label from starting a list or a heading.
        yield from ("", f"> {markdown_text(remark)}")


def kill_summary(receipt: Json) -> Json:
    return {
        "schema": SCHEMA,
        "task": " ".join((receipt["attempt"]["task"] or receipt["attempt"]["hypothesis"]).split()),
        "unresolved": [found for found in receipt.get("findings", ()) if found["check"] == "names"],
        "test_rc": receipt["test_rc"],
    }


def kill_lines(summary: Json) -> Iterator[str]:
    names = ", ".join(f"{found['path']}:{found['line']} {found['name']}".strip() for found in summary["unresolved"])
    yield summary["task"]
    yield f"unresolved: {names or 'none'}"
    yield f"tests exit code: {'none' if summary['test_rc'] is None else summary['test_rc']}"
