"""How much of real changes `vet` leaves to read, and what that costs in plain runs of the suite.

Each REPO is a clone with the project installed in its `.venv`. Its last first-parent commits that change Python source
are vetted against their parents. The plain suite is timed at the newest commit.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from repositories import SPIKE_HOOKS, forget
from timing import Contender, measure

from spike_hooks.policy import Policy
from spike_hooks.project.paths import classify

MOST_SHARE = 0.30
MOST_RUNS = 4


def output(repo: Path, *command: str | Path) -> str:
    return subprocess.run(command, cwd=repo, capture_output=True, text=True).stdout


def source_changes(repo: Path) -> Iterator[tuple[str, int]]:
    """Each commit, newest first, with the number of Python lines that it adds and removes."""
    for commit in output(repo, "git", "rev-list", "--first-parent", "HEAD").split():
        rows = [row.split("\t") for row in output(repo, "git", "diff", "--numstat", f"{commit}^", commit).splitlines()]
        python = [
            (path, int(added) + int(removed)) for added, removed, path in rows if path.rstrip("}").endswith(".py")
        ]
        if any(classify(path, Policy()) == "source" for path, _ in python):
            yield commit, sum(lines for _, lines in python)


def vet(repo: Path, commit: str, test: str, *options: str) -> dict:
    command = (SPIKE_HOOKS, "vet", commit, "--base", f"{commit}^", "--test", test, "--json", *options)
    return json.loads(output(repo, *command))["branches"][0]


def plain_run(repo: Path, test: str) -> float:
    suite = Contender(["sh", "-c", f'PATH="$PWD/.venv/bin:$PATH" {test}'], repo, exit_codes=(0, 1))
    measure(suite)
    return measure(suite).seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", nargs="+", type=Path, metavar="REPO")
    parser.add_argument("--test", default="python -m pytest -q")
    parser.add_argument("--changes", type=int, default=10)
    parser.add_argument("--cold", action="store_true", help="do not run each base first; the cost is then not judged")
    options = parser.parse_args()
    kinds: Counter[str] = Counter()
    verdicts: Counter[str] = Counter()
    costs = []
    total = 0
    for repo in options.repos:
        forget(repo)
        suite_seconds = plain_run(repo, options.test)
        print(f"{repo.name} at {output(repo, 'git', 'rev-parse', '--short', 'HEAD').strip()}: {suite_seconds:.1f} s")
        changes = [change for _, change in zip(range(options.changes), source_changes(repo), strict=False)]
        previous = ""
        for commit, lines in reversed(changes):
            if not options.cold and output(repo, "git", "rev-parse", f"{commit}^").strip() != previous:
                vet(repo, f"{commit}^", options.test, "--budget", "0.001", "--allow-harness")
            started = time.perf_counter()
            branch = vet(repo, commit, options.test)
            costs.append((time.perf_counter() - started) / suite_seconds)
            left: Counter[str] = Counter()
            for place in branch["read"]:
                left[place["kind"]] += place["lines"] * place["path"].endswith(".py")
            if branch["verdict"] == "kill":
                left = Counter(killed=lines)
            kinds += left
            total += lines
            verdicts.update([branch["verdict"], f"guard {branch['guard']}"])
            previous = commit
            summary = f"{branch['verdict']:6} {branch['guard']!s:12} {left.total():4} of {lines:4}"
            print(f"  {commit[:10]} {summary} {costs[-1]:5.1f} runs  {dict(+left)}", flush=True)
    share, cost = kinds.total() / total, statistics.median(costs)
    print(f"left to read: {kinds.total()} of {total} Python lines, {share:.1%} (target {MOST_SHARE:.0%})")
    print(*(f"  {kind}: {lines / total:.1%}" for kind, lines in kinds.most_common()), sep="\n")
    print(f"median cost: {cost:.1f} suite runs (target {MOST_RUNS})\n{dict(sorted(verdicts.items()))}")
    is_met = share <= MOST_SHARE and not verdicts["kill"] and verdicts["guard inconclusive"] <= 1
    return 0 if is_met and (options.cold or cost <= MOST_RUNS) else 1


if __name__ == "__main__":
    sys.exit(main())
