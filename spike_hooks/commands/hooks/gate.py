"""pre-commit and prepare-commit-msg."""

import os

from spike_hooks.commands import EXIT_KILL, EXIT_OK
from spike_hooks.commands.jobs import catch_up, queue_stopped_commit
from spike_hooks.errors import describe
from spike_hooks.gate.clone_state import OUTSTANDING
from spike_hooks.git.operations import is_clean_pick, is_rebasing
from spike_hooks.git.repo import Repo
from spike_hooks.git.trees import staged_tree
from spike_hooks.invocation import under_framework
from spike_hooks.local.worktree import comes_before_its_code, gate_range, gate_worktree, next_parents
from spike_hooks.model import GateResult
from spike_hooks.render.gate import finding_lines, gate_lines, notice_lines, red_test_notices, remedy, still_checking
from spike_hooks.render.output import tell, warn
from spike_hooks.store.audit import note_latest_pass, read_pass, record_pass
from spike_hooks.store.snapshot import read_snapshot


def _judge_range(repo: Repo, from_ref: str, to_ref: str) -> int:
    from spike_hooks.git.history import merge_base

    tip = repo.commit(to_ref)
    with still_checking():
        result = gate_range(repo, (merge_base(repo, repo.commit(from_ref), tip),), repo.tree_of(tip))
    tell(*gate_lines(result))
    return EXIT_KILL if result.killed else EXIT_OK


def _judge_staged(repo: Repo, bases: tuple[str, ...], tree: str) -> GateResult:
    with still_checking():
        result = gate_worktree(repo, bases, tree, is_commit=True)
    if result.killed and not comes_before_its_code(repo, bases, result):
        return result
    record_pass(repo, bases, tree, result.findings)
    return result._replace(findings=(), notices=(*result.notices, *red_test_notices(result.findings)))


def _warn_only(repo: Repo) -> int:
    """Blocking a commit that git replays would leave the user halfway through, in one case with no way to abort."""
    try:
        result = _judge_staged(repo, next_parents(repo), staged_tree(repo))
    except Exception as error:
        warn(f"warning: this commit was not checked: {describe(error)}")
        return EXIT_OK
    if result.killed:
        tell(*finding_lines(result.findings))
        if is_rebasing(repo):
            warn("warning: the gate would kill this pick; the rebase goes on, so fix it afterwards")
        else:
            outstanding = [found._replace(rule=OUTSTANDING) for found in result.findings]
            warn(f"warning: this kills later commits until it is dealt with. {remedy(outstanding)}")
    return EXIT_OK


def gate_commit(stage: str) -> int:
    repo = Repo.discover()
    from_ref, to_ref = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    if under_framework() and from_ref and to_ref:
        return _judge_range(repo, from_ref, to_ref)
    if stage == "prepare-commit-msg" and (is_rebasing(repo) or is_clean_pick(repo)):
        return _warn_only(repo)
    bases, tree = next_parents(repo), staged_tree(repo)
    if is_rebasing(repo) and bases and tree == repo.tree_of(bases[0]):
        return EXIT_OK  # A `reword`, the one pick that fires pre-commit.
    if stage == "prepare-commit-msg" and read_pass(repo, bases, tree) is not None and read_snapshot(repo):
        return EXIT_OK
    note_latest_pass(repo)
    catch_up(repo)
    result = _judge_staged(repo, bases, tree)
    if not result.killed:
        if stage == "pre-commit" and len(bases) == 1 and "GIT_INDEX_FILE" in os.environ:
            note_latest_pass(repo, bases[0], tree)
        tell(*notice_lines(result.notices))
        return EXIT_OK
    tell(*gate_lines(result))
    if "GIT_INDEX_FILE" in os.environ:  # Git is committing; `pre-commit run` by hand tries nothing.
        queue_stopped_commit(repo, bases, result)
    return EXIT_KILL
