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

from spike_hooks.change.split import SplitPatch
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.guard.guard import Guarded, GuardRequest, open_guard
from spike_hooks.guard.hollow import hollow_new_functions
from spike_hooks.policy import Policy
from spike_hooks.trials.runners.joint import missing_name


def by_whole_runs(guarded: Guarded) -> tuple[set[str], set[str]]:
    """The verdicts that whole runs allow, and the tests that they show to be proof."""
    _, split, experiment, patched, base = guarded
    if patched.problem:
        return {"inconclusive"}, set()
    if broken := [test for test in patched.failures if base.result_of(test) != "failed"]:
        again = experiment.run("in full again with the patch", split.patch.tree)
        return {"failed" if any(map(again.failure_of, broken)) else "inconclusive"}, set()
    if not patched.passing or any(base.error_kind(test) != patched.error_kind(test) for test in patched.failures):
        return {"inconclusive"}, set()
    reverted = experiment.run("in full without the patch", split.without(split.source))
    if reverted.problem:
        return {"inconclusive"}, set()
    failing = {test: failure for test in patched.passing if (failure := reverted.failure_of(test))}
    lacking = {test for test in failing if missing_name(failing[test], split.additions)}
    proving = failing.keys() - lacking
    if lacking and (hollow := hollow_new_functions(split)):
        hollowed = experiment.run("in full on the hollow tree", hollow.tree)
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
        if SplitPatch(patch, policy, options.test).depth != "code":
            continue
        with tempfile.TemporaryDirectory() as logs:
            with open_guard(GuardRequest(patch, policy, os.environ, Path(logs), commit, is_vetting=True)) as guarded:
                runs = len(os.listdir(logs))
                allowed, proving = by_whole_runs(guarded)
            result = guarded.result
        agrees = result.verdict in allowed and proving.issuperset(result.fail_to_pass)
        verdicts[result.verdict if agrees else "DIFFERENT"] += 1
        print(
            f"{commit[:10]} {result.verdict} in {runs} runs, {len(result.fail_to_pass)} proving, "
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
