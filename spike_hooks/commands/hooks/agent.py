"""An agent's end-of-turn hook: judge its work, and send it back in the way that it understands."""

import json
import time
from collections.abc import Iterator

from spike_hooks.commands import EXIT_KILL, EXIT_OK
from spike_hooks.commands.hooks.turn import Turn, read_turn, worktrees_to_judge
from spike_hooks.commands.jobs import is_paused, queue_commit, seconds_worth_waiting
from spike_hooks.gate.clone_state import trusted_policy
from spike_hooks.git.files import TreeFiles
from spike_hooks.git.operations import is_ancestor
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import working_tree
from spike_hooks.invocation import MOST_FOLLOW_UPS
from spike_hooks.local.audit import commits_owed_a_receipt
from spike_hooks.local.snapshot import clone_state
from spike_hooks.local.worktree import gate_worktree, next_parents
from spike_hooks.model import FAILING_VERDICTS, Json
from spike_hooks.policy import Policy
from spike_hooks.receipts import worker
from spike_hooks.receipts.reasons import listed_code
from spike_hooks.receipts.work import STALE_AFTER, Standing, Work, by_receipts, by_trials, recent_work
from spike_hooks.render.agent import AgentReport, notice_reply, send_back_lines, send_back_reply
from spike_hooks.render.gate import still_checking
from spike_hooks.render.output import show_json, tell
from spike_hooks.store import queue
from spike_hooks.store.cache import Cache
from spike_hooks.store.runs import agent_inbox, read_verdict

# Well inside the time that `init` asks each agent to give this hook.
_LONGEST_WAIT = 30
_MOST_PLACES = 10


def _queue_missing_receipts(repo: Repo) -> None:
    if repo.is_read_only:
        return
    mark = clone_state(repo).mark
    for commit in commits_owed_a_receipt(repo, mark, lambda commit: queue.is_settled(repo, commit), "HEAD"):
        queue_commit(repo, commit, repo.parents(commit))
    worker.revive(repo)


def _told(repo: Repo) -> Cache:
    return Cache(repo, "told-agent", version=1, keep=5000)


def _was_told(repo: Repo, *about: object) -> bool:
    return _told(repo).get(json.dumps([str(repo.root), *about])) is not None


def _is_news(repo: Repo, *about: object) -> bool:
    """Each thing is told once, and not at all if we cannot remember having told it."""
    if _was_told(repo, *about):
        return False
    _told(repo).put(json.dumps([str(repo.root), *about]), b"told")
    return _was_told(repo, *about)


def _failures_to_tell(repo: Repo, turn: Turn, work: Work) -> Iterator[Json]:
    """The receipts whose tests failed or told nothing, unless the suite has passed since."""
    inbox = agent_inbox(repo)
    green = [receipt["commit"] for receipt in work.receipts if receipt["test_rc"] == 0]
    for receipt in inbox.take(STALE_AFTER):
        commit = receipt["commit"]
        if receipt["verdict"] not in FAILING_VERDICTS or not is_ancestor(repo, commit, work.head):
            continue
        if any(later != commit and is_ancestor(repo, commit, later) for later in green):
            continue
        # A subagent may have had no part in the work, so what it hears is kept for the main agent too.
        if turn.is_subagent and not repo.is_read_only:
            inbox.add(receipt["run"])
        if not turn.is_subagent or _is_news(repo, receipt["run"]):
            yield receipt


def _new_standing(repo: Repo, turn: Turn, work: Work, tree: str, policy: Policy) -> Standing:
    """The work is judged once for each new commit."""
    occasion = (work.head, turn.is_subagent)
    if _was_told(repo, "judged", *occasion):
        return Standing()
    standing, is_whole = by_receipts(repo, work, tree, policy)
    may_try = not (is_whole or is_paused(repo)) and _is_news(repo, "tried", *occasion)
    tried = by_trials(repo, work, tree, policy) if may_try else None
    if tried is None and work.is_pending:
        return Standing()  # A later turn will have the receipts.
    return (tried or standing) if _is_news(repo, "judged", *occasion) else Standing()


def _untold(repo: Repo, turn: Turn, standing: Standing, tree: str) -> Standing:
    """A place is known by its text, since lines move."""
    files = TreeFiles(repo, tree)
    quoted = (place | {"code": listed_code(files, place)[0]} for place in standing.places)
    untold = [place for place in quoted if not _was_told(repo, place["path"], place["code"], turn.is_subagent)]
    places = sorted(untold, key=lambda place: "call" not in place)[:_MOST_PLACES]
    for place in places:
        _is_news(repo, place["path"], place["code"], turn.is_subagent)
    return standing._replace(places=tuple(places))


def _wait_for_receipts(repo: Repo, policy: Policy, started: float) -> None:
    policy = policy._replace(wait=min(policy.wait, _LONGEST_WAIT))
    for job in queue.pending_jobs(repo):
        if job.root == str(repo.root):
            worker.wait_until(repo, job.run, started + seconds_worth_waiting(repo, job, policy), for_verdict=True)
            if policy.wait and read_verdict(repo, job.run):  # Then the list is no more than its short budget away.
                worker.wait_until(repo, job.run, started + _LONGEST_WAIT)


def _judge(repo: Repo, turn: Turn, started: float) -> AgentReport:
    bases = next_parents(repo)
    with still_checking():
        gate = gate_worktree(repo, bases, working_tree(repo))
    _queue_missing_receipts(repo)
    findings = gate.findings if gate.killed and _is_news(repo, gate.tree, gate.findings, turn.is_subagent) else ()
    report = AgentReport(findings, notices=[notice for notice in gate.notices if _is_news(repo, notice)])
    if (head := repo.head()) is None:
        return report
    policy = trusted_policy(repo, clone_state(repo), bases, gate.tree)
    if not (findings or repo.is_read_only):
        _wait_for_receipts(repo, policy, started)
    work = recent_work(repo, head)
    report = report._replace(failures=list(_failures_to_tell(repo, turn, work)))
    if gate.killed or report.failures:
        return report  # Missing tests can wait until that is mended.
    standing = _new_standing(repo, turn, work, gate.tree, policy)
    return report._replace(standing=_untold(repo, turn, standing, gate.tree))


def end_of_turn(named_agent: str) -> int:
    started = time.monotonic()
    turn = read_turn(named_agent)
    reports = []
    for repo in worktrees_to_judge(turn):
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
