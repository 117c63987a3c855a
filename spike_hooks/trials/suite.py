"""Running a project's tests on a tree."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from spike_hooks.checkout.process import Finished, plain_text, write_log
from spike_hooks.git.repo import Repo
from spike_hooks.policy import Policy
from spike_hooks.project.detect import test_command
from spike_hooks.record.ids import THE_COMMAND
from spike_hooks.record.outcome import NO_COMMAND, Error, Failure, Outcome
from spike_hooks.record.trial import Trial, Variant
from spike_hooks.trials.confinement.choice import Confinement
from spike_hooks.trials.database import NO_SERVER
from spike_hooks.trials.hangs import Hangs
from spike_hooks.trials.loops import EndlessLoops, Patience
from spike_hooks.trials.masking import Masks
from spike_hooks.trials.prepared import PreparedCheckout
from spike_hooks.trials.redirect import take_imports
from spike_hooks.trials.runners import joint
from spike_hooks.trials.runners.launch import Launch
from spike_hooks.trials.warm.process import Forked
from spike_hooks.trials.warm.runs import WarmRuns
from spike_hooks.trials.withheld import Withheld

_FORK_SECONDS = 10


def run_suite(
    repo: Repo,
    tree: str,
    policy: Policy,
    environment: Mapping[str, str],
    log: Path,
    confinement: Confinement | None = None,
    is_real: bool = True,
) -> Outcome:
    """Run a tree's tests once."""
    command = test_command(repo, tree, policy)
    if not command:
        return Outcome({}, {}, NO_COMMAND)
    with PreparedCheckout(repo, [tree], command, policy, environment, confinement=confinement) as checkout:
        return Suite(checkout, command, policy).run(Trial(Variant(tree), is_real=is_real), log)


class Suite:
    """Runs one command on the trees of a checkout, and on mixtures of them."""

    def __init__(self, checkout: PreparedCheckout, command: str, policy: Policy) -> None:
        self.checkout = checkout
        self.root = Path()  # of the checkout, once something has run
        self.loaded: set[str] = set()  # what the runs have loaded from outside the checkout
        self._command = command
        self._policy = policy
        self.masks = Masks(checkout.secrets)
        self._hangs = Hangs(checkout, command, policy.timeout)
        self._warm = WarmRuns(checkout, command)
        self._loops = EndlessLoops(checkout)

    def run(self, trial: Trial, log: Path, watch: Mapping[str, frozenset[int]] | None = None) -> Outcome:
        """`watch` has the changed lines of each changed program file."""
        return self._loops.run(trial, partial(self._attempt, log=log, watch=watch))

    def _attempt(
        self, trial: Trial, patience: Patience, log: Path, watch: Mapping[str, frozenset[int]] | None
    ) -> Outcome:
        trial = replace(trial, only=self.masks.taken_off(trial.only), timeout=min(self._policy.timeout, trial.timeout))
        timeout = min(trial.timeout, patience.with_start)
        built, transcript, hanging = Finished(0, 0.0, ""), "", None
        if forked := self._fork(trial, timeout, patience) if watch is None else None:
            self.root, finished, report = self.checkout.enclosure.root, forked.finished, forked.report
        else:
            self.root, environment, scratch = self.checkout.switch_to(trial.variant, trial.is_real)
            if setup := self._policy.setup:
                built = self.checkout.run(self.checkout.localize(setup), environment, trial.timeout)
                transcript = _transcript(setup, built)
            if built.rc != 0:
                write_log(log, transcript, self.checkout.secrets)
                cause = f"`setup` {_ending(built)}, so no test ran; see the log"
                return self.explained(Outcome({}, {}, cause, seconds=built.seconds), built.output)
            command = self.checkout.localize(self._command)
            launch = Launch(command, environment, self.root, scratch, trial.only, watch, self._policy.results)
            launch = joint.prepare(launch._replace(edges=trial.edges, may_only_list=trial.may_only_list))
            finished, hanging = self._hangs.run(launch, timeout)
            finished = finished._replace(output=plain_text(finished.output))
            report = joint.read(launch, finished)
        write_log(log, transcript + _transcript(self._command, finished), self.checkout.secrets)
        imports = take_imports(self.root)
        self.loaded.update(imports.elsewhere)
        problem = _problem(finished, report, imports.leaks, hanging)
        report = report._replace(problem=problem, rc=finished.rc, seconds=built.seconds + finished.seconds)
        self._hangs.learn(trial, report)
        return self.explained(report, finished.output, bool(trial.variant.edits))

    def _fork(self, trial: Trial, timeout: float, patience: Patience) -> Forked | None:
        if self._policy.setup or self._policy.results:
            return None
        if trial.variant.edits or trial.edges:
            return self._warm.late(trial, min(timeout, patience.tests)) or self._warm.early(trial, timeout)
        # Only a cold run can tell a hang from a slow test, and name it.
        limit = min(timeout, 2 * self._hangs.suite_seconds + _FORK_SECONDS)
        forked = self._warm.early(trial, limit)
        return None if forked and forked.finished.rc is None and limit < timeout else forked

    def ask(self, trial: Trial, log: Path) -> Outcome:
        """Run the trial's own command. If that fails, its output is the failure."""
        _, environment, _ = self.checkout.switch_to(trial.variant, trial.is_real)
        command = f"({self._policy.setup or 'true'}\n) && {trial.command}"
        finished = self.checkout.run(self.checkout.localize(command), environment, self._policy.timeout)
        write_log(log, _transcript(trial.command, finished), self.checkout.secrets)
        failures = {THE_COMMAND: Failure((Error(plain_text(finished.output)),))} if finished.rc != 0 else {}
        leaks = take_imports(self.checkout.enclosure.root).leaks
        return self.explained(Outcome({}, failures, _problem(finished, Outcome({}, {}), leaks, None)))

    def explained(self, outcome: Outcome, output: str = "", has_edits: bool = False) -> Outcome:
        """The outcome of the latest run, with the remedies for what we withheld, and without secrets."""
        withheld = Withheld(self.checkout, has_edits)
        if outcome.problem and (remedy := withheld.remedy(output)):
            outcome = outcome._replace(problem=f"{outcome.problem.partition('; ')[0]}, perhaps because {remedy}")
        return self.masks.put_on(outcome._replace(withheld=withheld.of(outcome)))


def _ending(finished: Finished) -> str:
    if finished.is_over_cap:
        return "ran out of memory"
    return "timed out" if finished.rc is None else f"ended with exit code {finished.rc}"


def _transcript(command: str, finished: Finished) -> str:
    return f"$ {command}\n{finished.output.rstrip()}\n[{_ending(finished)} after {finished.seconds:.1f} s]\n"


def _problem(finished: Finished, report: Outcome, leaks: Sequence[str], hanging: str | None) -> str | None:
    if finished.is_over_cap:
        cause = f"the tests were stopped at {finished.memory >> 20} MiB of memory"
        return f"{cause}; look for an endless loop or, if the patch itself needs more, raise `git config spike.memory`"
    if finished.rc is None:
        cause = f"{hanging or 'the tests'} ran out of time after {finished.seconds:.0f} s"
        return f"{cause}; look for a hang, or raise `timeout` in .spike.toml"
    if NO_SERVER in finished.output:
        return NO_SERVER
    if leaks:
        return f"the tests loaded {leaks[0]} from the working tree instead of the checkout; drop that absolute path"
    return report.problem
