"""The state of a worktree."""

from collections.abc import Iterator
from typing import NamedTuple

from spike_hooks.install.liveness import Liveness
from spike_hooks.model import SCHEMA, Json
from spike_hooks.receipts.health import Health
from spike_hooks.render.spike import clock_line, spike_json
from spike_hooks.store.spikes import Spike

_SNAPSHOT = {"ok": "ok", "lost": "lost", "none": "none yet; the next commit takes one"}


class Status(NamedTuple):
    liveness: Liveness
    health: Health
    paused: bool
    spike: Spike | None


def status_json(status: Status) -> Json:
    problems = (*status.liveness.problems, *status.health.problems)
    return {
        "schema": SCHEMA,
        "ok": not problems,
        "live": all(status.liveness.hooks.values()),
        **status.liveness._asdict(),
        **status.health._asdict(),
        "paused": status.paused,
        "spike": spike_json(status.spike) if status.spike else None,
        "problems": problems,
    }


def _hooks(liveness: Liveness) -> str:
    runners = set(liveness.hooks.values())
    if None not in runners:
        return f"live ({' and '.join(sorted(map(str, runners)))})"
    return "off" if runners == {None} else "partly off"


def status_lines(status: Status) -> Iterator[str]:
    liveness, health = status.liveness, status.health
    paused = "; paused by spike.guard (`git config --unset spike.guard` resumes)" if status.paused else ""
    yield f"hooks:    {_hooks(liveness)}"
    if liveness.agents:
        yield f"agents:   {', '.join(liveness.agents)}"
    yield f"snapshot: {_SNAPSHOT[health.snapshot]}"
    yield f"tests:    {'unknown' if health.test is None else health.test or 'none, the gate alone'}{paused}"
    yield f"receipts: {health.receipts}, and {health.pending} pending"
    if status.spike:
        yield f"spike:    {clock_line(status.spike)}"
    for problem in (*liveness.problems, *health.problems):
        yield f"problem:  {problem.problem}"
        yield f"  remedy: {problem.remedy}"
