"""The edges that `vet` reports on real changes, to be read, and the share of its time that they take."""

import time
from collections import Counter

from judging import bench_for, changes, parser

from spike_hooks.change.change import Change
from spike_hooks.judge.edges import EdgeInputs
from spike_hooks.judge.judgement import Terms, judge
from spike_hooks.judge.runs import Runs
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.record import Record
from spike_hooks.record.trial import Trial


def report(change: Change, budget: float, is_alone: bool) -> Counter[str]:
    sums: Counter[str] = Counter()

    def run(trial: Trial) -> Outcome:
        started = time.perf_counter()
        outcome = bench.run(trial)
        sums["edge seconds" if trial.edges else "other seconds"] += time.perf_counter() - started
        sums["calls"] += len(outcome.edges.effects) if outcome.edges else 0
        return outcome

    with bench_for(change, budget) as bench:
        if is_alone:
            marks = EdgeInputs(Runs(change, Record(run))).marks()
            found = [(mark.file.path, mark.place, mark.status.detail) for mark in marks]
        else:
            read = judge(change, Record(run), Terms(may_vary=True, is_vetting=True)).reading.read
            found = [(place.path, place.line, place.detail) for place in read if place.call]
    print(change.commit[:10], {name: round(value, 1) for name, value in sums.items()})
    print(*(f"  {path}:{line}: {detail}\n" for path, line, detail in found), sep="", end="", flush=True)
    return sums + Counter(reported=len(found))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--alone", action="store_true", help="run no other rule, and so show only the kind `edge`")
    options = arguments.parse_args()
    sums = sum((report(change, options.budget, options.alone) for change in changes(options)), Counter())
    added = sums["edge seconds"] / sums["other seconds"]
    print(f"{sums['calls']} calls, {sums['reported']} reported; edge trials add {added:.0%} to the other trials")


if __name__ == "__main__":
    main()
