"""Compares the guard's verdicts on real commits with those that runs of the whole suite give.

    python benchmarks/guard_narrowing.py REPOSITORY [--commits N] [--head REV] [--test CMD] [--path PATH]

The project must be installed in its `.venv`. Use a clone that you can spare. It takes the latest first-parent commits
that change code below PATH, and exits with 1 if a verdict differs or a listed proof does not hold in a whole run.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from spike_hooks.change.hollow import hollow_new_functions
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.judge.guard import guard
from spike_hooks.judge.missing import missing_name
from spike_hooks.judge.runs import Runs
from spike_hooks.policy import Policy
from spike_hooks.receipts.evaluate import read_change
from spike_hooks.record.record import Record
from spike_hooks.record.trial import Trial, Variant
from spike_hooks.trials.bench import Bench, Setting


def by_whole_runs(runs: Runs) -> tuple[set[str], set[str]]:
    """The verdicts that whole runs allow, and the tests that they show to be proof."""
    change, patched, base = runs.change, runs.patched, runs.base
    if patched.problem:
        return {"inconclusive"}, set()
    if broken := [test for test in patched.failures if base.result_of(test) != "failed"]:
        again = runs.run(Trial(runs.patch, step="in full again with the patch"))
        return {"failed" if any(map(again.failure_of, broken)) else "inconclusive"}, set()
    if not patched.passing or any(base.error_kind(test) != patched.error_kind(test) for test in patched.failures):
        return {"inconclusive"}, set()
    reverted = runs.run(Trial(change.without_source, step="in full without the patch"))
    if reverted.problem:
        return {"inconclusive"}, set()
    failing = {test: failure for test in patched.passing if (failure := reverted.failure_of(test))}
    lacking = {test for test in failing if missing_name(failing[test], change.additions)}
    proving = failing.keys() - lacking
    if lacking and (edits := hollow_new_functions(change.source_files).edits):
        hollowed = runs.run(Trial(Variant(change.patch.tree, edits), step="in full with hollow functions"))
        proving |= lacking & hollowed.failures.keys()
        if not proving:
            return {"weak", "unguarded"}, set()
    return {"accepted" if proving else "weak" if lacking else "unguarded"}, proving


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--commits", type=int, default=15)
    parser.add_argument("--head", default="HEAD")
    parser.add_argument("--test", default="python -m pytest -q")
    parser.add_argument("--path", default=".")
    parser.add_argument("--timeout", type=float, default=90, help="for one run; a fixed hang takes all of it")
    options = parser.parse_args()
    repo, policy = Repo.discover(options.repository), Policy(options.test, timeout=options.timeout)
    verdicts: Counter[str] = Counter()
    for commit in repo.text("rev-list", "--first-parent", options.head, "--", options.path).split():
        patch = Patch(repo, repo.tree_of(repo.lookup(f"{commit}^")), repo.tree_of(commit))
        if (change := read_change(patch, policy, commit)).depth != "code":
            continue
        with (
            tempfile.TemporaryDirectory() as logs,
            Bench(change, Setting(os.environ, Path(logs), is_vetting=True)) as bench,
        ):
            runs = Runs(change, record := Record(bench.run))
            result, count = guard(runs, {}, is_thorough=False).result, len(record.outcomes)
            allowed, proving = by_whole_runs(runs)
        agrees = result.verdict in allowed and proving.issuperset(result.fail_to_pass)
        verdicts[result.verdict if agrees else "DIFFERENT"] += 1
        print(
            f"{commit[:10]} {result.verdict} in {count} runs, {len(result.fail_to_pass)} proving, "
            f"{len(result.known_failures)} known; whole runs: {' or '.join(sorted(allowed))}, {len(proving)} proving; "
            f"flags {[flag.kind for flag in result.flags]}\n    {result.reason}",
            flush=True,
        )
        if verdicts.total() == options.commits:
            break
    print(f"{repo.root.name}: {dict(verdicts)}")
    return int("DIFFERENT" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
