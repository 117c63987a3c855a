"""Whether a receipt wins its attempt in a spike. Given tests decide in a form that the attempt cannot edit."""

from collections.abc import Sequence
from itertools import filterfalse

from spike_hooks.change.split import SplitPatch
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.model import Attempt, AttemptResult, GuardResult, Progress
from spike_hooks.policy import Policy
from spike_hooks.receipts.evaluate import Submission
from spike_hooks.record import ids
from spike_hooks.record.outcome import Outcome
from spike_hooks.store.queue import Job
from spike_hooks.store.spikes import Rules, read_spike
from spike_hooks.trials.suite import run_suite


def policy_bases(repo: Repo, job: Job) -> tuple[str, ...]:
    """A past fix is judged under the policy that its spike started with, since its own base may have none."""
    return (read_spike(repo, job.attempt.spike).rules.base,) if job.attempt and job.attempt.fix else job.bases


def result_by_verdict(judge: str, verdict: str, tests_pass: bool) -> AttemptResult:
    if judge == "names":
        # `inconclusive` here means a green exit code that proves nothing, such as from a run of no tests.
        return "won" if tests_pass and verdict not in ("killed", "failed", "inconclusive") else "lost"
    return "won" if verdict == "accepted" else "discarded" if verdict == "unguarded" else "lost"


def with_tests_of(repo: Repo, commit: str, tree: str, policy: Policy) -> str:
    """`tree` with the test files of `commit`, and no others."""
    split = SplitPatch(Patch(repo, repo.tree_of(commit), tree), policy, policy.test or "")
    return split.without(split.tests)


class _Runs:
    """The attempt's source under the tests of the commit `tests_of`."""

    def __init__(self, submission: Submission, tests_of: str, progress: Progress) -> None:
        self._submission = submission
        self._progress = progress
        self.tree = with_tests_of(submission.patch.repo, tests_of, submission.patch.tree, submission.policy)

    def run(self, step: str, tree: str | None = None) -> Outcome:
        submission = self._submission
        self._progress(f"running the {step}")
        log = submission.log_dir / f"{step.replace(' ', '-')}.log"
        patch, tree = submission.patch, tree or self.tree
        is_real = tree in (patch.base, patch.tree)
        return run_suite(
            patch.repo, tree, submission.policy, submission.environment, log, submission.confinement, is_real
        )

    def broken(self, run: Outcome) -> list[str]:
        """The tests that pass on the base, and fail here twice."""
        if not run.failures:
            return []
        broken = list(filter(run.failure_of, self.run("tests on the base", self._submission.patch.base).passing))
        return broken and list(filter(self.run("given tests again").failure_of, broken))


def _not_passing(given: Sequence[str], run: Outcome, ids_may_change: bool) -> list[str]:
    def passes(test: str) -> bool:
        is_lost_case = test not in run.results and test != ids.without_parameters(test) and not ids_may_change
        found = [] if is_lost_case else ids.tests_behind(test, run.results)
        return bool(found) and all(run.results[other] == "passed" for other in found)

    return [test for test in given if not passes(test)]


def _by_given_tests(runs: _Runs, given: Sequence[str], ids_may_change: bool) -> tuple[AttemptResult, str]:
    run = runs.run("given tests")
    if run.problem:
        return "lost", f"the given tests could not be run: {run.problem}"
    if not (given and run.results):
        return ("won", "the given tests pass") if run.is_green else ("lost", "the given tests fail")
    if unmet := _not_passing(given, run, ids_may_change):
        return "lost", f"{ids.mention(unmet, 'remain')} unfixed"
    if broken := runs.broken(run):
        return "lost", f"{ids.mention(broken, 'fail')} now, but not on the base"
    return "won", f"{ids.mention(given, 'pass')}, unedited"


def _rewritten_red_tests(rules: Rules, submission: Submission, guard: GuardResult, progress: Progress) -> list[str]:
    """The owner's red tests that no longer fail, only because the attempt edited or removed them."""
    turned = set(rules.red).difference(guard.known_failures)
    if not turned or (runs := _Runs(submission, rules.base, progress)).tree == submission.patch.tree:
        return []
    failures = runs.run("tests of the base").failures
    still_red = [test for test in failures if not turned.isdisjoint((test, *ids.groups_of(test)))]
    return still_red and list(filterfalse(runs.run("tests as edited", submission.patch.tree).failure_of, still_red))


def _score(
    rules: Rules, number: int, submission: Submission, guard: GuardResult, progress: Progress
) -> tuple[AttemptResult, str]:
    if not submission.patch.changes:
        return "lost", "nothing was changed"
    if guard.verdict == "killed":
        return "lost", guard.reason
    if rules.fixes:
        fix = rules.fixes[number - 1]
        return _by_given_tests(_Runs(submission, fix.commit, progress), fix.tests, ids_may_change=True)
    if rules.must_pass:
        return _by_given_tests(_Runs(submission, rules.base, progress), rules.must_pass, ids_may_change=False)
    # With known failures, a suite that is no worse than the base's still exits with 1.
    result = result_by_verdict(rules.judge, guard.verdict, guard.test_rc is not None)
    if result == "won" and (rewritten := _rewritten_red_tests(rules, submission, guard, progress)):
        return "lost", f"a red test was edited away: in the base's form, {ids.mention(rewritten, 'still fail')}"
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
