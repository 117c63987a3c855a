"""A receipt's result as an attempt in a spike."""

from collections.abc import Iterator
from contextlib import contextmanager

from spike_hooks.change.change import Change
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.judge.runs import Runs
from spike_hooks.judge.score import by_given_tests, edited_away
from spike_hooks.model import Attempt, AttemptResult, GuardResult, Progress
from spike_hooks.receipts.evaluate import Submission, read_change
from spike_hooks.record import ids
from spike_hooks.record.record import Record
from spike_hooks.record.trial import Variant
from spike_hooks.store.queue import Job
from spike_hooks.store.spikes import Rules, read_spike
from spike_hooks.trials.bench import Bench, Setting
from spike_hooks.trials.confinement.choice import for_commits


def policy_bases(repo: Repo, job: Job) -> tuple[str, ...]:
    """A past fix is judged under the policy that its spike started with, since its own base may have none."""
    return (read_spike(repo, job.attempt.spike).rules.base,) if job.attempt and job.attempt.fix else job.bases


def result_by_verdict(judge: str, verdict: str, tests_pass: bool) -> AttemptResult:
    if judge == "names":
        # `inconclusive` here means a green exit code that proves nothing, such as from a run of no tests.
        return "won" if tests_pass and verdict not in ("killed", "failed", "inconclusive") else "lost"
    return "won" if verdict == "accepted" else "discarded" if verdict == "unguarded" else "lost"


@contextmanager
def _with_tests_of(commit: str, submission: Submission, progress: Progress) -> Iterator[Runs]:
    """The attempt's source with the test files of `commit`, and no others."""
    patch, policy = submission.patch, submission.policy
    repo = patch.repo
    since = Change(Patch(repo, repo.tree_of(commit), patch.tree), policy, policy.test or "")
    tree = since.without(since.tests).tree
    change = read_change(Patch(repo, patch.base, tree), policy)
    # Nobody has committed a mixed tree.
    confinement = submission.confinement if tree == patch.tree else for_commits(repo, covers_real=True)
    with Bench(change, Setting(submission.environment, submission.log_dir, confinement), progress) as bench:
        yield Runs(change, Record(bench.run))


def _score(
    rules: Rules, number: int, submission: Submission, guard: GuardResult, progress: Progress
) -> tuple[AttemptResult, str]:
    if not submission.patch.changes:
        return "lost", "nothing was changed"
    if guard.verdict == "killed":
        return "lost", guard.reason
    fix = rules.fixes[number - 1] if rules.fixes else None
    if fix or rules.must_pass:
        with _with_tests_of(fix.commit if fix else rules.base, submission, progress) as runs:
            return by_given_tests(runs, fix.tests if fix else rules.must_pass, ids_may_change=bool(fix))
    # With known failures, a suite that is no worse than the base's still exits with 1.
    result = result_by_verdict(rules.judge, guard.verdict, guard.test_rc is not None)
    if result == "won" and (turned := set(rules.red).difference(guard.known_failures)):
        attempt = Variant(submission.patch.tree)
        with _with_tests_of(rules.base, submission, progress) as runs:
            if runs.patch != attempt and (gone := edited_away(runs, turned, attempt)):
                return "lost", f"a red test was edited away: in the base's form, {ids.mention(gone, 'still fail')}"
    return result, guard.reason


def score_attempt(attempt: Attempt, submission: Submission, guard: GuardResult, progress: Progress) -> Attempt:
    """The attempt with its result. A `cause` that it has already, such as a timeout, goes before that of a loss."""
    if not attempt.counted:
        return attempt
    rules = read_spike(submission.patch.repo, attempt.spike).rules
    result, cause = _score(rules, attempt.number, submission, guard, progress)
    return attempt._replace(
        result=result, cause=f"{attempt.cause}; {cause}" if attempt.cause and result != "won" else cause
    )
