"""Whether warm trials give the cold answer, on the variants that `vet` asks about in real changes, and what each costs.

Each variant's first trial is made again in another checkout, by a command of two steps, which never runs warm.
"""

import statistics
import sys
import time
from contextlib import suppress
from math import inf

from judging import bench_for, changes, parser

from spike_hooks.change.change import Change
from spike_hooks.judge.judgement import Terms, judge
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.record import Record
from spike_hooks.record.trial import Trial, Variant
from spike_hooks.trials.bench import Bench


def answer(outcome: Outcome) -> object:
    errors = {test: (outcome.error_kind(test), failure.errors[0][1:]) for test, failure in outcome.failures.items()}
    return outcome.rc, bool(outcome.problem), list(outcome.results.items()), errors


def timed(bench: Bench, trial: Trial) -> tuple[Outcome, float]:
    started = time.perf_counter()
    return bench.run(trial), time.perf_counter() - started


def compare(change: Change, budget: float) -> tuple[list[tuple[float, float]], int]:
    """The warm and the cold seconds of each variant, and how many answers differ."""
    times: dict[Variant, tuple[float, float]] = {}
    differing = []

    def run(trial: Trial) -> Outcome:
        outcome, seconds = timed(warm, trial)
        is_variant = trial.variant.edits and trial.variant != change.control_of(trial.variant)
        if is_variant and trial.variant not in times and outcome.rc is not None:
            again, cold_seconds = timed(cold, trial)
            times[trial.variant] = seconds, cold_seconds
            if answer(again) != answer(outcome):
                differing.append(trial)
                print(f"  DIFFERENT {trial.variant.edits}\n    warm: {answer(outcome)}\n    cold: {answer(again)}")
        return outcome

    command = f"true && {change.command}"
    in_two_steps = Change(change.patch, change.policy._replace(test=command), command, change.commit)
    # Ctrl-C keeps the variants so far.
    with suppress(KeyboardInterrupt), bench_for(change, budget) as warm, bench_for(in_two_steps, inf) as cold:
        judge(change, Record(run), Terms(may_vary=True, is_vetting=True))
    return list(times.values()), len(differing)


def main() -> int:
    options = parser(__doc__).parse_args()
    times, differing = [], 0
    for change in changes(options):
        found, wrong = compare(change, options.budget)
        times, differing = times + found, differing + wrong
        print(f"{options.repo.name} {change.commit[:10]}: {len(found)} variants, {wrong} differ", flush=True)
    if times:
        warm, cold = map(statistics.median, zip(*times, strict=True))
        print(f"{len(times)} variants, {differing} differ; median {warm:.3f} s warm and {cold:.3f} s cold")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
