"""The one path from a patch and a policy to a verdict. Hooks, `receipt` and `vet` only choose the trees."""

from collections.abc import Callable, Mapping, Sequence
from math import inf
from pathlib import Path
from typing import NamedTuple

from spike_hooks.change.change import Change
from spike_hooks.checkout.process import plain_text
from spike_hooks.gate.clone_state import CloneState
from spike_hooks.gate.gate import run_gate
from spike_hooks.git.patch import Patch
from spike_hooks.judge.absent import account_for_absent
from spike_hooks.judge.judgement import Judgement, Terms, judge
from spike_hooks.model import Finding, Flag, GateResult, GuardResult, Progress, Reading, silent, to_json
from spike_hooks.policy import Policy
from spike_hooks.project.detect import test_command
from spike_hooks.receipts.blame import Blame
from spike_hooks.receipts.reasons import Reasons
from spike_hooks.record.record import Record
from spike_hooks.record.trial import Selection
from spike_hooks.trials.bench import Bench, Setting
from spike_hooks.trials.confinement.choice import Confinement


class Submission(NamedTuple):
    patch: Patch  # from the first of `bases`
    bases: tuple[str, ...]
    policy: Policy
    environment: Mapping[str, str]
    log_dir: Path
    commit: str | None = None
    state: CloneState = CloneState()
    gate: GateResult | None = None  # the gate's result, where the caller has it already
    budget: float | None = None  # seconds for variants; None: run none but those that the verdict needs
    run_tests: bool = True
    is_vetting: bool = False  # trusts no stored result of a hook, and runs no tree that the gate kills
    allow_harness: bool = False
    confinement: Confinement | None = None  # None: that of a hook
    # Advice for the author, who is waiting, is no receipt: it blames no commit, and may rest on a few tests.
    is_advice: bool = False
    suite: Selection | None = None  # the tests that stand for all
    deadline: float = inf  # on the monotonic clock
    on_verdict: Callable[[GuardResult], None] | None = None  # told before the variants run, unless they can change it


class Evaluation(NamedTuple):
    gate: GateResult
    guard: GuardResult  # with every flag, and with the verdict `killed` if a finding is fatal
    reading: Reading = Reading()


def kill_reason(findings: Sequence[Finding]) -> str:
    first = findings[0]
    more = f" (and {len(findings) - 1} more)" if len(findings) > 1 else ""
    return f"{first.path}:{first.line}: {first.message}{more}"


def _one_line(reason: str) -> str:
    return " ".join(plain_text(reason).split())


def read_change(patch: Patch, policy: Policy, commit: str | None = None) -> Change:
    command = test_command(patch.repo, patch.base, policy) or test_command(patch.repo, patch.tree, policy)
    return Change(patch, policy, command, commit)


def evaluate(submission: Submission, progress: Progress = silent) -> Evaluation:
    patch, policy = submission.patch, submission.policy
    gate = submission.gate or run_gate(patch.repo, submission.bases, patch.tree, policy, submission.state)
    fatal = [found for found in gate.findings if not (submission.allow_harness and found.check == "harness")]
    guard, reading, _, _ = _judge(submission, bool(fatal), progress)
    reason = f"the gate kills it: {kill_reason(fatal)}" if fatal else _one_line(guard.reason)
    seals = (Flag("sealed", path, "ships only because the owner sealed it") for path in gate.sealed)
    reasons = Reasons(patch.repo, patch.tree, submission.bases, submission.commit if reading.read else None)
    reading = reading._replace(read=tuple(it._replace(claim=reasons.about(to_json(it))) for it in reading.read))
    return Evaluation(gate, guard._replace(reason=reason, flags=(*guard.flags, *seals)), reading)


def _judge(submission: Submission, is_killed: bool, progress: Progress) -> Judgement:
    """The rules ask the record, and the record asks the bench."""
    patch, is_vetting, budget = submission.patch, submission.is_vetting, submission.budget
    change = read_change(patch, submission.policy, submission.commit)
    # `vet` judges a whole branch at once, and trusts nothing that a hook stored.
    blame = None if is_vetting or submission.is_advice else Blame(patch.repo, patch.tree, submission.commit)
    may_run = submission.run_tests and not (is_killed and is_vetting)
    terms = Terms(
        is_killed, may_run, budget is not None, is_vetting, blame.broken_earlier() if blame else {}, submission.suite
    )
    setting = Setting(
        submission.environment,
        submission.log_dir,
        submission.confinement,
        is_vetting,
        budget or inf,
        submission.deadline,
    )
    with Bench(change, setting, progress) as bench:
        record = Record(bench.run)
        if submission.on_verdict:
            early = judge(change, record, terms._replace(may_vary=False)).result
            if early.verdict in ("accepted", "unguarded") and not bench.checkout.absent:
                submission.on_verdict(early._replace(reason=_one_line(early.reason)))
        # The rules are pure, so they go the same way over the outcomes so far.
        judgement = judge(change, record := Record(bench.run, record.outcomes), terms)
        if not record.outcomes:
            return judgement
        result = account_for_absent(judgement.result, patch, bench.checkout.absent, bench.last_failure)
    if blame and not is_killed and result.test_rc is not None:
        blame.keep(judgement.broken, judgement.failing)
    return judgement._replace(result=result)
