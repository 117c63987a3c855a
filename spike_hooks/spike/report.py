"""From receipts to a decision for each label."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from spike_hooks.model import Json
from spike_hooks.store.spikes import Spike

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


class Row(NamedTuple):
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

    @property
    def sample(self) -> int:
        """What `accepted` is a share of."""
        return self.attempts - self.discarded + self.unused


class Report(NamedTuple):
    hypotheses: tuple[str, ...]
    labels: tuple[Row, ...]
    uncounted: tuple[Json, ...]
    replaced: tuple[str, ...]  # spikes left out because a later one with their label took their place


class _SpikeSummary(NamedTuple):
    """What the report needs to know of one spike."""

    label: str
    hypothesis: str
    budget: int
    replaces: Sequence[str]
    is_running: bool


def _attempt(receipt: Json) -> Json:
    return receipt.get("attempt") or {}


def _is_refactoring(receipt: Json) -> bool:
    return _attempt(receipt).get("judge") == "names"


def _is_won(receipt: Json) -> bool:
    if _is_refactoring(receipt):
        # `inconclusive` here means a green exit code that proves nothing, such as from a run of no tests.
        return receipt["test_rc"] == 0 and receipt.get("verdict") not in ("killed", "failed", "inconclusive")
    return bool(receipt["accepted"])


def _is_discarded(receipt: Json) -> bool:
    if _is_refactoring(receipt) or receipt["accepted"]:
        return False
    return bool(
        receipt["verdict"] == "unguarded" if "verdict" in receipt else receipt["test_rc"] == receipt["guard_rc"] == 0
    )


def _decide(accepted: int, discarded: int, sample: int, is_running: bool) -> Decision:
    if discarded:
        return "restart"
    if is_running:
        return "running"
    if accepted * 100 >= _ADOPT_PERCENT * sample:
        return "adopt"
    return "narrow" if accepted * 100 >= _NARROW_PERCENT * sample else "kill"


def _row(label: str, attempts: Sequence[Json], unused: int, is_running: bool) -> Row:
    accepted, discarded = sum(map(_is_won, attempts)), sum(map(_is_discarded, attempts))
    seconds = sorted(receipt["seconds"] for receipt in attempts)
    tokens = [receipt["tokens"] for receipt in attempts if receipt["tokens"] is not None]
    decision = _decide(accepted, discarded, len(attempts) - discarded + unused, is_running)
    return Row(
        label=label,
        attempts=len(attempts),
        accepted=accepted,
        discarded=discarded,
        median_secs=seconds[len(seconds) // 2] if seconds else None,
        max_diff_lines=max((receipt["diff_lines"] for receipt in attempts), default=None),
        tokens=sum(tokens) if tokens else None,
        decision=decision,
        unused=unused,
        advice=ADVICE[decision],
    )


def _spikes(receipts: Iterable[Json], local: Iterable[Spike]) -> dict[str, _SpikeSummary]:
    """A spike known only from a copied ledger counts as finished: a ledger does not show `stop`."""
    spikes = {
        attempt["spike"]: _SpikeSummary(
            attempt["label"], attempt["hypothesis"], attempt["budget"], attempt["replaces"], False
        )
        for attempt in filter(None, map(_attempt, receipts))
    }
    for spike in local:
        rules = spike.rules
        spikes[rules.id] = _SpikeSummary(
            rules.label, rules.hypothesis, rules.attempts, rules.replaces, spike.is_running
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


def build_report(receipts: Iterable[Json], local: Iterable[Spike]) -> Report:
    receipts = _in_spikes(receipts)
    spikes = _spikes(receipts, local)
    replaced = {earlier for summary in spikes.values() for earlier in summary.replaces if earlier in spikes}
    spikes = {spike: summary for spike, summary in spikes.items() if spike not in replaced}
    receipts = [receipt for receipt in receipts if _attempt(receipt).get("spike") not in replaced]
    counted = [receipt for receipt in receipts if _attempt(receipt).get("counted", True)]

    attempts: defaultdict[str, list[Json]] = defaultdict(list)
    for receipt in counted:
        attempts[receipt["label"]].append(receipt)
    unused: defaultdict[str, int] = defaultdict(int)
    running: set[str] = set()
    for spike, summary in spikes.items():
        labels = [receipt["label"] for receipt in counted if _attempt(receipt).get("spike") == spike]
        if len(labels) < summary.budget:
            unused[summary.label] += summary.budget - len(labels)
        running.update([summary.label, *labels] if summary.is_running else ())
    return Report(
        tuple(dict.fromkeys(summary.hypothesis for summary in spikes.values())),
        tuple(_row(label, attempts[label], unused[label], label in running) for label in sorted({*attempts, *unused})),
        tuple(receipt for receipt in receipts if not _attempt(receipt).get("counted", True)),
        tuple(sorted(replaced)),
    )


def latest_kill(receipts: Iterable[Json]) -> Json | None:
    """The latest killed attempt or, where there is none, the latest killed retry."""
    kills = [receipt for receipt in receipts if _attempt(receipt) and receipt.get("verdict") == "killed"]
    if not kills:
        return None
    kills.sort(key=lambda receipt: str(receipt.get("time")))
    in_last_spike = [receipt for receipt in kills if receipt["spike"] == kills[-1]["spike"]]
    return ([receipt for receipt in in_last_spike if _attempt(receipt)["counted"]] or in_last_spike)[-1]


def plausible_rates(accepted: int, sample: int) -> tuple[float, float]:
    """Wilson's 95% interval for the true rate."""
    z_squared = 1.96**2
    centre = accepted + z_squared / 2
    spread = 1.96 * (accepted * (sample - accepted) / sample + z_squared / 4) ** 0.5
    return max((centre - spread) / (sample + z_squared), 0), min((centre + spread) / (sample + z_squared), 1)
