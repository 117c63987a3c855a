"""An agent's end-of-turn hook: judge its work, and send it back in the way that it understands."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spike_hooks.commands import EXIT_KILL, EXIT_OK
from spike_hooks.commands.jobs import queue_commit, seconds_worth_waiting
from spike_hooks.errors import SpikeError
from spike_hooks.gate.clone_state import trusted_policy
from spike_hooks.git.operations import is_ancestor
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import working_tree
from spike_hooks.invocation import MOST_FOLLOW_UPS
from spike_hooks.local.audit import commits_owed_a_receipt
from spike_hooks.local.snapshot import clone_state
from spike_hooks.local.worktree import gate_worktree, next_parents
from spike_hooks.model import GOOD_VERDICTS, GateResult, Json
from spike_hooks.policy import POLICY_FILE, Policy
from spike_hooks.project.paths import classify
from spike_hooks.receipts import worker
from spike_hooks.render.agent import AgentReport, notice_reply, send_back_lines, send_back_reply
from spike_hooks.render.gate import still_checking
from spike_hooks.render.output import show_json, tell
from spike_hooks.store import queue
from spike_hooks.store.cache import Cache
from spike_hooks.store.runs import agent_inbox
from spike_hooks.store.snapshot import read_mark

# Well inside the time that `init` asks each agent to give this hook.
_LONGEST_WAIT = 30
# An older verdict is about other work than this agent's.
_STALE_AFTER = 12 * 3600


class _Turn(NamedTuple):
    agent: str  # "cursor", "copilot", or "" for one that understands exit code 2
    cwd: Path
    project_dirs: list[str]
    session: str
    is_subagent: bool
    may_send_back: bool


def _read_turn(named_agent: str) -> _Turn:
    """Cursor and Copilot also run the hook in Claude Code's file, so we go by what they send."""
    try:
        event = json.loads(sys.stdin.buffer.read().strip() or b"{}")
    except ValueError:
        event = None
    if not isinstance(event, dict) or not isinstance(event.get("cwd") or "", str):
        raise SpikeError("the agent hook expects a JSON object on stdin, with a path in `cwd`")
    is_cursor = not {"workspace_roots", "loop_count", "cursor_version"}.isdisjoint(event)
    is_copilot = not {"stop_reason", "stopReason"}.isdisjoint(event)
    roots = event.get("workspace_roots")
    variables = [os.environ.get(f"{name}_PROJECT_DIR") for name in ("CLAUDE", "GEMINI")]
    follow_ups = event.get("loop_count")  # Cursor sets no limit on a hook from another agent's file.
    return _Turn(
        agent=named_agent or ("cursor" if is_cursor else "copilot" if is_copilot else ""),
        cwd=Path(event.get("cwd") or ".").absolute(),
        project_dirs=[root for root in (roots if isinstance(roots, list) else variables) if isinstance(root, str)],
        session=str(event.get("session_id") or event.get("sessionId")),
        is_subagent="agentName" in event or str(event.get("hook_event_name")).lower() == "subagentstop",
        may_send_back=not event.get("stop_hook_active")
        and event.get("status") not in ("aborted", "error")
        and not (isinstance(follow_ups, int) and follow_ups >= MOST_FOLLOW_UPS),
    )


def _repository_at(folder: Path) -> Repo | None:
    with suppress(SpikeError, OSError, ValueError):
        return Repo.discover(folder)
    return None


def _uses_us(repo: Repo) -> bool:
    return read_mark(repo) is not None or (repo.root / POLICY_FILE).exists()


def _with_enclosing(repo: Repo | None) -> Iterator[Repo]:
    while repo:
        yield repo
        repo = _repository_at(repo.root.parent) if repo.root != repo.root.parent else None


def _worktrees_to_judge(turn: _Turn) -> list[Repo]:
    """The project, or the worktree of it that the agent is in. Another repository that it only visits is left alone."""
    here = _repository_at(turn.cwd)
    projects = [repo for folder in turn.project_dirs if (repo := _repository_at(Path(folder)))]
    if not projects:
        nearby = (repo for start in (here, _repository_at(Path.cwd())) for repo in _with_enclosing(start))
        return [next(filter(_uses_us, nearby), None) or Repo.discover(turn.cwd)]
    worktrees = {repo.root: repo for repo in projects}.values()
    if here and turn.agent != "cursor":  # Cursor names the worktrees themselves.
        around = {repo.common_dir: repo for repo in reversed(list(_with_enclosing(here)))}
        worktrees = {repo.common_dir: around.get(repo.common_dir, repo) for repo in projects}.values()
    return list(filter(_uses_us, worktrees)) or list(worktrees)[:1]


def _queue_missing_receipts(repo: Repo) -> None:
    if repo.is_read_only:
        return
    mark = clone_state(repo).mark
    for commit in commits_owed_a_receipt(repo, mark, lambda commit: queue.is_settled(repo, commit), "HEAD"):
        queue_commit(repo, commit, repo.parents(commit))
    worker.revive(repo)


def _is_news(repo: Repo, *about: object) -> bool:
    """Some agents never say that they were sent back, so each thing is told only once."""
    told = Cache(repo, "told-agent", version=1)
    key = json.dumps([str(repo.root), *about])
    if told.get(key):
        return False
    told.put(key, b"told")
    return told.get(key) is not None


def _has_untested_lines(repo: Repo, receipt: Json, tree: str, policy: Policy) -> bool:
    """Later work on those files, or on any test, may have closed the gap already."""
    paths = {place["path"] for place in receipt.get("read", ()) if place["kind"] == "not-run"}
    since = (change.path for change in repo.changes(receipt["tree"], tree))
    return bool(paths) and not any(path in paths or classify(path, policy) == "test" for path in since)


def _receipts_to_tell(repo: Repo, turn: _Turn, gate: GateResult, policy: Policy) -> Iterator[Json]:
    inbox = agent_inbox(repo)
    for receipt in inbox.take(_STALE_AFTER):
        # Whether a killed commit still matters is for the gate to say, and it has just spoken.
        if receipt["verdict"] == "killed" or not (gate.base and is_ancestor(repo, receipt["commit"], gate.base)):
            continue
        if receipt["verdict"] in GOOD_VERDICTS and not _has_untested_lines(repo, receipt, gate.tree, policy):
            continue
        # A subagent may have had no part in the work, so what it hears is kept for the main agent too.
        if turn.is_subagent and not repo.is_read_only:
            inbox.add(receipt["run"])
        if not turn.is_subagent or _is_news(repo, receipt["run"]):
            yield receipt


def _judge(repo: Repo, turn: _Turn, started: float) -> AgentReport:
    bases = next_parents(repo)
    with still_checking():
        gate = gate_worktree(repo, bases, working_tree(repo))
    _queue_missing_receipts(repo)
    findings = gate.findings if gate.killed and _is_news(repo, gate.tree, gate.findings, turn.is_subagent) else ()
    policy = trusted_policy(repo, clone_state(repo), bases, gate.tree)
    wait = 0 if findings or repo.is_read_only else min(policy.wait, _LONGEST_WAIT)
    for job in queue.pending_jobs(repo):
        if job.root == str(repo.root):
            worker.wait_until(repo, job.run, started + seconds_worth_waiting(repo, job, policy._replace(wait=wait)))
    notices = [notice for notice in gate.notices if _is_news(repo, notice)]
    return AgentReport(findings, list(_receipts_to_tell(repo, turn, gate, policy)), notices)


def end_of_turn(named_agent: str) -> int:
    started = time.monotonic()
    turn = _read_turn(named_agent)
    reports = []
    for repo in _worktrees_to_judge(turn):
        # Gemini CLI forgets `stop_hook_active` as soon as the agent uses a tool, so we count as well.
        follow_ups = Cache(repo, "follow-ups", version=1)
        in_a_row = int(follow_ups.get(turn.session) or 0)
        report = AgentReport()
        if turn.may_send_back and in_a_row < MOST_FOLLOW_UPS:
            report = _judge(repo, turn, started)
        else:
            _queue_missing_receipts(repo)
        follow_ups.put(turn.session, b"%d" % (in_a_row + 1 if report.sends_back else 0))
        reports.append(report)
    if lines := list(send_back_lines(reports, turn.is_subagent)):
        if not turn.agent:
            tell(*lines)
            return EXIT_KILL
        show_json(send_back_reply(turn.agent, lines))
    elif notices := [notice for report in reports for notice in report.notices]:
        show_json(notice_reply(turn.agent, notices))
    return EXIT_OK
