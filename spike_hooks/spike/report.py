"""From receipts to a decision for each label and agent."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median_high
from typing import Literal, NamedTuple, cast, get_args

from spike_hooks.model import AttemptResult, Json
from spike_hooks.receipts.scoring import result_by_verdict
from spike_hooks.store.spikes import Spike, attempt_ref

Decision = Literal["restart", "running", "adopt", "narrow", "kill"]
ADVICE: dict[Decision, str] = {
    "restart": "Fix the test and restart the clock",
    "running": "",
    "adopt": "Widen the bug class in a new spike",
    "narrow": "Narrow it to one file or function",
    "kill": "Drop this workflow for this class",
}
_ADOPT_PERCENT = 80
_NARROW_PERCENT = 40


class ReportRow(NamedTuple):
    label: str
    attempts: int
    accepted: int
    discarded: int
    median_secs: float | None
    max_diff_lines: int | None
    tokens: int | None
    decision: Decision
    unused: int  # attempts of the budget that nobody has made
    advice: str
    agent: str | None
    median_agent_secs: float | None
    median_lines_to_read: float | None

    @property
    def sample(self) -> int:
        """What `accepted` is a share of."""
        return self.attempts - self.discarded + self.unused


class Played(NamedTuple):
    """One attempt, as its deciding receipt has it."""

    label: str
    agent: str | None
    spike: str | None
    number: int | None
    result: AttemptResult
    cause: str
    ref: str | None  # None until `next` has kept the work
    run: str
    fix: str | None
    agent_secs: float | None
    lines_to_read: int | None


class SpikeReport(NamedTuple):
    hypotheses: tuple[str, ...]
    labels: tuple[ReportRow, ...]
    uncounted: tuple[Json, ...]
    replaced: tuple[str, ...]  # spikes left out because a later one with their label and agent took their place
    attempts: tuple[Played, ...]


class _SpikeSummary(NamedTuple):
    """What the report needs to know of one spike."""

    label: str
    agent: str
    hypothesis: str
    budget: int
    replaces: Sequence[str]
    is_running: bool = False
    in_tree: int | None = None  # the attempt whose work is still in the working tree


def _attempt(receipt: Json) -> Json:
    return receipt.get("attempt") or {}


def _number(value: object) -> float | None:
    """A copied ledger can hold anything in the fields that its format leaves optional."""
    return value if isinstance(value, int | float) else None


def _group(receipt: Json) -> tuple[str, str]:
    return receipt["label"], str(_attempt(receipt).get("agent") or "")


def _result(receipt: Json) -> AttemptResult:
    attempt = _attempt(receipt)
    if attempt.get("result") in get_args(AttemptResult):
        return cast(AttemptResult, attempt["result"])
    if attempt.get("step"):
        return "lost"  # It could not be judged.
    is_vacuous = receipt["test_rc"] == receipt["guard_rc"] == 0
    verdict = "accepted" if receipt["accepted"] else receipt.get("verdict", "unguarded" if is_vacuous else "")
    return result_by_verdict(attempt.get("judge", "guard"), verdict, receipt["test_rc"] == 0)


def _played(receipt: Json, spikes: Mapping[str, _SpikeSummary]) -> Played:
    attempt = _attempt(receipt)
    spike, number = attempt.get("spike"), attempt.get("number")
    has_ref = spike is not None and spike in spikes and spikes[spike].in_tree != number
    return Played(
        label=receipt["label"],
        agent=_group(receipt)[1] or None,
        spike=spike,
        number=number,
        result=_result(receipt),
        cause=str(attempt.get("cause") or receipt.get("reason", "")),
        ref=attempt_ref(attempt["spike"], attempt["number"]) if has_ref else None,
        run=str(receipt["run"]),
        fix=attempt.get("fix"),
        agent_secs=_number(attempt.get("agent_seconds")),
        lines_to_read=sum(place["lines"] or 1 for place in receipt["read"]) if "read" in receipt else None,
    )


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median_high(known) if known else None


def _decide(accepted: int, discarded: int, sample: int, is_running: bool) -> Decision:
    if discarded:
        return "restart"
    if is_running:
        return "running"
    if accepted * 100 >= _ADOPT_PERCENT * sample:
        return "adopt"
    return "narrow" if accepted * 100 >= _NARROW_PERCENT * sample else "kill"


def _row(group: tuple[str, str], attempts: Sequence[Json], unused: int, is_running: bool) -> ReportRow:
    played = [_played(receipt, {}) for receipt in attempts]
    results = Counter(attempt.result for attempt in played)
    tokens = [receipt["tokens"] for receipt in attempts if receipt["tokens"] is not None]
    decision = _decide(results["won"], results["discarded"], results["won"] + results["lost"] + unused, is_running)
    return ReportRow(
        label=group[0],
        attempts=len(attempts),
        accepted=results["won"],
        discarded=results["discarded"],
        median_secs=_median(receipt["seconds"] for receipt in attempts),
        max_diff_lines=max((receipt["diff_lines"] for receipt in attempts), default=None),
        tokens=sum(tokens) if tokens else None,
        decision=decision,
        unused=unused,
        advice=ADVICE[decision],
        agent=group[1] or None,
        median_agent_secs=_median(attempt.agent_secs for attempt in played),
        median_lines_to_read=_median(attempt.lines_to_read for attempt in played if attempt.result == "won"),
    )


def _spikes(receipts: Iterable[Json], local: Iterable[Spike]) -> dict[str, _SpikeSummary]:
    """A spike known only from a copied ledger counts as finished: a ledger does not show `stop`."""
    spikes = {
        attempt["spike"]: _SpikeSummary(
            attempt["label"], _group(receipt)[1], attempt["hypothesis"], attempt["budget"], attempt["replaces"]
        )
        for receipt in receipts
        if (attempt := _attempt(receipt))
    }
    for spike in local:
        rules, in_tree = spike.rules, None if spike.is_open else spike.used
        spikes[rules.id] = _SpikeSummary(
            rules.label, rules.agent, rules.hypothesis, rules.attempts, rules.replaces, spike.is_running, in_tree
        )
    return spikes


def _in_spikes(receipts: Iterable[Json]) -> list[Json]:
    """A line with no `spike` field is an attempt. Ours may come twice, from two copies of one ledger."""
    return list(
        {
            (str(receipt["spike"]), receipt["run"]) if _attempt(receipt) else position: receipt
            for position, receipt in enumerate(receipts)
            if receipt.get("spike", "") is not None
        }.values()
    )


def _deciding(receipts: Iterable[Json]) -> list[Json]:
    """The latest counted receipt of each attempt, with the latest token count that the attempt gave."""
    latest: dict[object, Json] = {}
    counted = [receipt for receipt in receipts if _attempt(receipt).get("counted", True)]
    for position, receipt in enumerate(
        sorted(counted, key=lambda receipt: _number(_attempt(receipt).get("step")) or 0)
    ):
        attempt = _attempt(receipt)
        key = (attempt["spike"], attempt["number"]) if attempt else position
        has_earlier_count = receipt["tokens"] is None and key in latest
        latest[key] = receipt | {"tokens": latest[key]["tokens"]} if has_earlier_count else receipt
    return list(latest.values())


def build_report(receipts: Iterable[Json], local: Iterable[Spike]) -> SpikeReport:
    receipts = _in_spikes(receipts)
    spikes = _spikes(receipts, local)
    replaced = {earlier for summary in spikes.values() for earlier in summary.replaces if earlier in spikes}
    spikes = {spike: summary for spike, summary in spikes.items() if spike not in replaced}
    receipts = [receipt for receipt in receipts if _attempt(receipt).get("spike") not in replaced]
    counted = _deciding(receipts)

    attempts: defaultdict[tuple[str, str], list[Json]] = defaultdict(list)
    for receipt in counted:
        attempts[_group(receipt)].append(receipt)
    unused: Counter[tuple[str, str]] = Counter()
    running: set[tuple[str, str]] = set()
    for spike, summary in spikes.items():
        own = (summary.label, summary.agent)
        groups = [_group(receipt) for receipt in counted if _attempt(receipt).get("spike") == spike]
        if len(groups) < summary.budget:
            unused[own] += summary.budget - len(groups)
        running.update([own, *groups] if summary.is_running else ())
    groups = sorted({*attempts, *unused})
    return SpikeReport(
        tuple(dict.fromkeys(summary.hypothesis for summary in spikes.values())),
        tuple(_row(group, attempts[group], unused[group], group in running) for group in groups),
        tuple(receipt for receipt in receipts if not _attempt(receipt).get("counted", True)),
        tuple(sorted(replaced)),
        tuple(_played(receipt, spikes) for group in groups for receipt in attempts[group]),
    )


def latest_kill(receipts: Iterable[Json], local: Sequence[Spike]) -> Json | None:
    """In the latest spike, the latest killed attempt or, where there is none, any other killed receipt."""
    in_spikes = sorted(filter(_attempt, receipts), key=lambda receipt: str(receipt.get("time")))
    # An id begins with the second that its spike started in. Within one second, the order here decides.
    names = [*(_attempt(receipt)["spike"] for receipt in in_spikes), *(spike.rules.id for spike in local)]
    latest = max(reversed(names), key=lambda name: name.rpartition("-")[0], default=None)
    own = [receipt for receipt in in_spikes if _attempt(receipt)["spike"] == latest]
    return next((found for found in reversed([*own, *_deciding(own)]) if found.get("verdict") == "killed"), None)


def plausible_rates(accepted: int, sample: int) -> tuple[float, float]:
    """Wilson's 95% interval for the true rate."""
    z_squared = 1.96**2
    centre = accepted + z_squared / 2
    spread = 1.96 * (accepted * (sample - accepted) / sample + z_squared / 4) ** 0.5
    return max((centre - spread) / (sample + z_squared), 0), min((centre + spread) / (sample + z_squared), 1)
