"""Past fixes as tasks: the commits that the guard accepts, and what an agent may be told about each."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from spike_hooks.change.change import Change
from spike_hooks.errors import SpikeError
from spike_hooks.gate.clone_state import trusted_policy
from spike_hooks.gate.names import check_names
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import suggest
from spike_hooks.judge.missing import missing_name
from spike_hooks.local.snapshot import clone_state
from spike_hooks.model import GuardResult, Progress
from spike_hooks.policy import Policy
from spike_hooks.project.detect import test_command
from spike_hooks.receipts.evaluate import Submission, evaluate
from spike_hooks.record.outcome import NO_COMMAND
from spike_hooks.store.files import worktree_dir
from spike_hooks.store.spikes import Fix
from spike_hooks.trials.suite import run_suite

MOST_COMMITS = 200  # looked at without a range, since older history seldom runs in today's environment
_LONGEST_TASK = 20_000  # it has to fit an environment variable
_FEWEST_WORDS = 4
_QUOTED_TOKENS = 4


def todays_policy(repo: Repo) -> Policy:
    """HEAD's policy, with its test command spelt out, so that older commits are tested in the same way."""
    head = repo.commit("HEAD")
    policy = trusted_policy(repo, clone_state(repo), (head,))
    if command := test_command(repo, repo.tree_of(head), policy):
        return policy._replace(test=command)
    raise SpikeError(f"no spike can be judged by this suite: {NO_COMMAND}")


def message_of(repo: Repo, commit: str) -> str:
    output = repo.run("rev-list", "-1", "--no-commit-header", "--encoding=UTF-8", "--format=%B", commit)
    return output.decode(errors="replace").strip()


def candidates(repo: Repo, revisions: str | None, grep: str | None, paths: Sequence[str]) -> list[str]:
    """Newest first. `paths` are relative to the top of the repository."""
    options = ["--min-parents=1", "--max-parents=1", *([] if revisions else [f"--max-count={MOST_COMMITS}"])]
    if grep:
        options += ["--fixed-strings", "--regexp-ignore-case", f"--grep={grep}"]
    return repo.text("rev-list", *options, "--end-of-options", revisions or "HEAD", "--", *paths).split()


def _change_of(repo: Repo, commit: str, policy: Policy) -> Change:
    patch = Patch(repo, repo.tree_of(repo.parents(commit)[0]), repo.tree_of(commit))
    return Change(patch, policy, policy.test or "")


def judge_commit(
    repo: Repo, commit: str, policy: Policy, environment: Mapping[str, str], progress: Progress
) -> GuardResult:
    """Against its first parent. Nothing is added to the ledger."""
    if not repo.parents(commit):
        return GuardResult("skipped", "it has no parent")
    change = _change_of(repo, commit, policy)
    if not change.source:
        return GuardResult("skipped", "it changes no source")
    with tempfile.TemporaryDirectory(prefix="spike-task-") as logs:
        bases = repo.parents(commit)[:1]
        submission = Submission(change.patch, bases, policy, environment, Path(logs), commit, is_vetting=True)
        return evaluate(submission, lambda step: progress(f"{commit[:10]}: {step}")).guard


def _missing_names(change: Change, policy: Policy, environment: Mapping[str, str]) -> list[str]:
    """What the fix's tests use and its base lacks. A test stops at its first such name, so the gate looks too."""
    repo, unfixed = change.patch.repo, change.without(change.source).tree
    dangling = check_names([Patch(repo, change.patch.base, unfixed)], policy).findings
    log = worktree_dir(repo) / "start-1.log"
    failures = run_suite(repo, unfixed, policy, environment, log, is_real=False).failures
    names = [found.name for found in dangling]
    for name in filter(None, (missing_name(failure, change.additions) for failure in failures.values())):
        if not any(name in known.split(".") for known in names):
            names.append(name)
    return list(dict.fromkeys(names))


def _code_fragments(text: str) -> set[tuple[str, ...]]:
    """The short runs of tokens that have too much punctuation to be prose."""
    tokens = re.findall(r"\w+|\S", text)
    runs = zip(*(tokens[start:] for start in range(_QUOTED_TOKENS)), strict=False)
    return {run for run in runs if any(token in "()[]{}=<>+*/%&|!" for token in run)}


def _message_warnings(commit: str, message: str, change: Change) -> Iterator[str]:
    old = b"\n".join(change.content(file.old) for file in change.source)
    new = b"\n".join(change.content(file.new) for file in change.source)
    written = _code_fragments(new.decode(errors="replace")) - _code_fragments(old.decode(errors="replace"))
    prose = re.sub(r"(?m)^[\w-]+-by:.*|https?://\S+", "", message)
    if written & _code_fragments(prose):
        yield f"the message of {commit[:10]} quotes the new code, which gives the fix away; --task replaces it"
    elif len(re.findall(r"[^\W\d]{2,}", prose)) < _FEWEST_WORDS:
        yield f"the message of {commit[:10]} says too little to find the bug from; --task replaces it"


def as_task(
    repo: Repo, commit: str, text: str, policy: Policy, environment: Mapping[str, str], progress: Progress
) -> tuple[Fix, list[str]]:
    """The task, with any warnings. An empty `text` stands for the commit's message."""
    guard = judge_commit(repo, commit, policy, environment, progress)
    if guard.verdict != "accepted":
        cause = f"{commit[:10]} cannot be a task, since it is {guard.verdict} ({guard.reason})"
        raise SpikeError(f"{cause}; `{suggest('tasks')}` lists the commits that can")
    change = _change_of(repo, commit, policy)
    task = (text or message_of(repo, commit))[:_LONGEST_TASK]
    warnings = [] if text else list(_message_warnings(commit, task, change))
    progress(f"{commit[:10]}: looking for names that its tests need")
    if names := _missing_names(change, policy, environment):
        task += f"\n\nThe tests that judge your work need these names, which do not exist yet: {', '.join(names)}"
    return Fix(commit, repo.parents(commit)[0], task, guard.fail_to_pass), warnings
