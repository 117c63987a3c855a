"""What an agent says when its turn ends, and which worktrees it means."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import MOST_FOLLOW_UPS
from spike_hooks.policy import POLICY_FILE
from spike_hooks.store.snapshot import read_mark


class Turn(NamedTuple):
    agent: str  # "cursor", "copilot", or "" for one that understands exit code 2
    cwd: Path
    project_dirs: list[str]
    session: str
    is_subagent: bool
    may_send_back: bool


def read_turn(named_agent: str) -> Turn:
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
    return Turn(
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


def worktrees_to_judge(turn: Turn) -> list[Repo]:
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
