"""What `init` and `uninstall` did, and what `status` found."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spike_hooks.install.liveness import Liveness
from spike_hooks.install.setup import Installed
from spike_hooks.invocation import suggest
from spike_hooks.model import SCHEMA, Json
from spike_hooks.receipts.health import Health
from spike_hooks.render.gate import about
from spike_hooks.render.spike import clock_line, spike_json
from spike_hooks.store.spikes import Spike


def installed_lines(installed: Installed) -> Iterator[str]:
    yield from (f"wrote {name}" for name in installed.written)
    if installed.test:
        yield f"Every commit is now gated, and gets a receipt from: {installed.test}"
    else:
        yield f"No tests found or configured, so this is the gate alone. For receipts: {suggest('init --test CMD')}"
    if installed.setup:
        yield f"Before the tests, each checkout is built with `setup` from .spike.toml: {installed.setup}"
    for name in installed.ignored:
        yield (
            f"Git ignores {name}, so other clones and worktrees will lack the agent's hook. "
            f"Run this command in each, or share the file: git add --force {name}"
        )
    yield from installed.questions
    if installed.to_commit:
        seal = f" && {suggest('seal')}" if installed.needs_seal else ""
        yield f"Next: git add {shlex.join(installed.to_commit)}{seal} && git commit -m 'Set up spike-hooks'"


def uninstalled_lines(restored: Sequence[str]) -> Iterator[str]:
    yield from (f"took our hook out of {name}" for name in restored)
    yield "The hooks are gone. The ledger and .spike.toml stay." if restored else "No hooks of ours were installed."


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
    if health.no_fence:
        yield f"fence:    none, as {health.no_fence}; hooks run only the plain revert, and other lines stay unknown"
    elif health.confinement == "none":
        yield "fence:    off, so undone code runs as you (`git config --unset spike.sandbox` puts it back)"
    yield f"receipts: {health.receipts}, and {health.pending} pending{about(health.pending_seconds)}"
    if status.spike:
        yield f"spike:    {clock_line(status.spike)}"
    for problem in (*liveness.problems, *health.problems):
        yield f"problem:  {problem.problem}"
        yield f"  remedy: {problem.remedy}"
