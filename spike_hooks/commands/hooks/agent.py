"""An agent's end-of-turn hook. Exit code 2 sends the agent back, with what we print on stderr."""

import json
import sys
import time
from pathlib import Path

from spike_hooks.commands import EXIT_KILL, EXIT_OK
from spike_hooks.commands.jobs import queue_commit
from spike_hooks.errors import SpikeError
from spike_hooks.gate.clone_state import trusted_policy
from spike_hooks.git.operations import is_ancestor
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import working_tree
from spike_hooks.local.audit import commits_owed_a_receipt
from spike_hooks.local.snapshot import clone_state
from spike_hooks.local.worktree import gate_worktree, next_parents
from spike_hooks.model import GateResult, Json
from spike_hooks.receipts import worker
from spike_hooks.render.agent import send_back_lines
from spike_hooks.render.output import tell
from spike_hooks.store import queue
from spike_hooks.store.cache import Cache
from spike_hooks.store.runs import agent_inbox

# Well inside the time that `init` asks each agent to give this hook.
_LONGEST_WAIT = 30
# An older verdict is about other work than this agent's.
_STALE_AFTER = 12 * 3600


def _read_event() -> Json:
    try:
        event = json.loads(sys.stdin.buffer.read().strip() or b"{}")
    except ValueError:
        event = None
    if not isinstance(event, dict) or not isinstance(event.get("cwd") or "", str):
        raise SpikeError("the agent hook expects a JSON object on stdin, with a path in `cwd`")
    return event


def _queue_missing_receipts(repo: Repo) -> None:
    mark = clone_state(repo).mark
    for commit in commits_owed_a_receipt(repo, mark, lambda commit: queue.is_settled(repo, commit), "HEAD"):
        queue_commit(repo, commit, repo.parents(commit))
    worker.revive(repo)


def _bad_receipts(repo: Repo, gate: GateResult, deadline: float) -> list[Json]:
    for job in queue.pending_jobs(repo):
        if job.root == str(repo.root):
            worker.wait_until(repo, job.run, deadline)
    return [
        receipt
        for receipt in agent_inbox(repo).take(_STALE_AFTER)
        # Whether a killed commit still matters is for the gate to say, and it has just spoken.
        if receipt["verdict"] != "killed" and gate.base and is_ancestor(repo, receipt["commit"], gate.base)
    ]


def _is_news(repo: Repo, gate: GateResult) -> bool:
    """Some agents never say that they were sent back, so each kill of a tree is told only once."""
    told = Cache(repo, "told-agent", version=1)
    key = json.dumps([str(repo.root), gate.tree, gate.findings])
    if told.get(key):
        return False
    told.put(key, b"told")
    return told.get(key) is not None


def end_of_turn() -> int:
    started = time.monotonic()
    event = _read_event()
    repo = Repo.discover(Path(event["cwd"]) if event.get("cwd") else None)
    if event.get("stop_hook_active"):
        _queue_missing_receipts(repo)
        return EXIT_OK
    bases = next_parents(repo)
    gate = gate_worktree(repo, bases, working_tree(repo))
    _queue_missing_receipts(repo)
    findings = gate.findings if gate.killed and _is_news(repo, gate) else ()
    wait = 0 if findings else trusted_policy(repo, clone_state(repo), bases, gate.tree).wait
    receipts = _bad_receipts(repo, gate, started + min(wait, _LONGEST_WAIT))
    if not findings and not receipts:
        return EXIT_OK
    tell(*send_back_lines(findings, receipts))
    return EXIT_KILL
