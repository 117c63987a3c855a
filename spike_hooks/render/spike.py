"""A spike's rules, its clock and its report."""

from collections.abc import Iterator, Sequence

from spike_hooks.invocation import suggest
from spike_hooks.model import SCHEMA, Json
from spike_hooks.render.output import plural
from spike_hooks.render.receipt import verdict_of
from spike_hooks.render.tables import markdown_table, markdown_text, text_table
from spike_hooks.spike.report import Played, ReportRow, SpikeReport, plausible_rates
from spike_hooks.store.spikes import Rules, Spike

_COLUMNS = (
    "label",
    "agent",
    "attempts",
    "accepted",
    "discarded",
    "median_secs",
    "median_agent_secs",
    "max_diff_lines",
    "median_lines_to_read",
    "tokens",
    "decision",
)
_ATTEMPT_COLUMNS = ("label", "agent", "number", "result", "ref", "cause")
_OPTIONAL = ("agent", "median_agent_secs", "median_lines_to_read")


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
    if not rules.fixes:
        yield f"base:       {rules.base[:10]}"
    for fix in rules.fixes:
        yield f"fix:        {fix.commit[:10]} {next(iter(fix.task.splitlines()), '')}"
    yield from (f"must pass:  {test}" for test in rules.must_pass)
    yield f"test:       {rules.test}"
    yield f"versions:   {', '.join(f'{tool} {version}' for tool, version in rules.versions.items())}"
    yield f"`{suggest('run --agent CMD')}` plays the attempts unattended."
    if not rules.fixes:
        yield f"By hand, all work from now on is attempt 1, and `{suggest('next')}` closes it."


def attempt_line(receipt: Json) -> str:
    attempt = receipt["attempt"]
    return f"attempt {attempt['number']} of {attempt['budget']} is {attempt['result']}: {attempt['cause']}"


def _table(
    columns: Sequence[str], rows: Sequence[ReportRow] | Sequence[Played]
) -> tuple[list[str], list[list[object]]]:
    """Without the optional columns that would be empty."""
    shown = [name for name in columns if name not in _OPTIONAL or any(getattr(row, name) is not None for row in rows)]
    return shown, [["-" if getattr(row, name) is None else getattr(row, name) for name in shown] for row in rows]


def _remarks(report: SpikeReport) -> Iterator[str]:
    for row in report.labels:
        name = f"{row.label} by {row.agent}" if row.agent else row.label
        if row.decision == "running":
            yield f"{name}: running, with {plural(row.unused, 'attempt')} left."
            continue
        unused = f" Counted as lost: {plural(row.unused, 'unused attempt')}." if row.unused else ""
        yield f"{name}: {row.advice}.{unused if row.decision != 'restart' else ''}"
        if row.decision != "restart":
            low, high = plausible_rates(row.accepted, row.sample)
            yield f"{name}: {row.accepted} of {row.sample} fits any true rate from {low:.0%} to {high:.0%}."
    for receipt in report.uncounted:
        yield f"Not counted ({receipt['attempt']['why_not']}): run {receipt['run']}, {verdict_of(receipt)}."
    yield from (f"Left out: spike {spike}, which a later one replaced." for spike in report.replaced)
    yield "A small sample shows little: take the decision as the next step to try, not as a measured rate."


def report_json(report: SpikeReport) -> Json:
    return {"schema": SCHEMA, **report._asdict()}


def report_lines(report: SpikeReport) -> Iterator[str]:
    if not report.labels:
        yield f"No spike to report on; `{suggest('start')}` begins one."
        return
    yield from (f"Hypothesis: {hypothesis}" for hypothesis in report.hypotheses)
    yield from text_table(*_table(_COLUMNS, report.labels))
    if report.attempts:
        yield from ("", *text_table(*_table(_ATTEMPT_COLUMNS, report.attempts), wrap="cause"), "")
    yield from _remarks(report)


def report_markdown(report: SpikeReport) -> Iterator[str]:
    for hypothesis in report.hypotheses:
        yield from (f"**Hypothesis:** {markdown_text(hypothesis)}", "")
    yield from markdown_table(*_table(_COLUMNS, report.labels))
    if report.attempts:
        yield from ("", *markdown_table(*_table(_ATTEMPT_COLUMNS, report.attempts)))
    for remark in _remarks(report):
        # The quote mark keeps a label from starting a list or a heading.
        yield from ("", f"> {markdown_text(remark)}")


def kill_summary(receipt: Json) -> Json:
    return {
        "schema": SCHEMA,
        "task": " ".join((receipt["attempt"]["task"] or receipt["attempt"]["hypothesis"]).split()),
        "unresolved": [found for found in receipt.get("findings", ()) if found["check"] == "names"],
        "harness": [found for found in receipt.get("findings", ()) if found["check"] != "names"],
        "test_rc": receipt["test_rc"],
    }


def kill_lines(summary: Json) -> Iterator[str]:
    names = ", ".join(f"{found['path']}:{found['line']} {found['name']}".strip() for found in summary["unresolved"])
    yield summary["task"]
    edited = ", ".join(dict.fromkeys(found["path"] for found in summary["harness"]))
    yield f"unresolved: {names or 'none'}{f'; harness edited: {edited}' if edited else ''}"
    yield f"tests exit code: {'none' if summary['test_rc'] is None else summary['test_rc']}"
