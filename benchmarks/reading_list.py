"""How much of real changes `vet` leaves to read, which edges it reports, and what that costs in runs of the suite.

Each REPO is a clone with the project installed in its `.venv`. Its last first-parent commits that change Python source
are vetted against their parents, with the parent's results stored. The reports are kept in REPORTS, and --resume reuses
them. Runs are compared by CPU time, with the plain suite at the newest commit. Needs bubblewrap.
"""

import argparse
import json
import os
import re
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path

from repositories import changed_lines, forget, is_python_source, output, vet
from timing import Contender, measure


def source_changes(repo: Path) -> Iterator[str]:
    commits = output(repo, "git", "rev-list", "--first-parent", "HEAD").split()
    return (commit for commit in commits if any(map(is_python_source, changed_lines(repo, commit))))


def plain_run(repo: Path, test: str) -> float:
    suite = Contender(["sh", "-c", f'PATH="$PWD/.venv/bin:$PATH" {test}'], repo, exit_codes=(0, 1))
    measure(suite)
    return measure(suite).cpu_seconds


def reports(repo: Path, options: argparse.Namespace) -> Iterator[dict]:
    forget(repo)
    suite_seconds = plain_run(repo, options.test)
    print(f"{repo.name} at {output(repo, 'git', 'rev-parse', '--short', 'HEAD').strip()}: {suite_seconds:.1f} s")
    previous = ""
    for commit in reversed(list(islice(source_changes(repo), options.changes))):
        report = options.reports / f"{repo.name}-{commit[:10]}.json"
        if not (options.resume and report.exists()):
            if output(repo, "git", "rev-parse", f"{commit}^").strip() != previous:
                store_results(repo, f"{commit}^", options.test)
            previous = commit
            started = time.time()
            branch = vet(repo, commit, options.test)
            times = {"seconds": time.time() - started, "edge_seconds": edge_seconds(branch)}
            report.write_text(json.dumps(branch | times | {"runs": branch["cpu_seconds"] / suite_seconds}))
        yield json.loads(report.read_text())


def edge_seconds(branch: dict) -> float:
    """A trial's log is written as it ends, so the trial took the time since the log before it."""
    logs = sorted((log.stat().st_mtime, log.name) for log in Path(branch["logs"] or os.devnull).glob("*.log"))
    return sum(end - start for (start, _), (end, name) in pairwise(logs) if re.search("their-(calls|edges)", name))


def store_results(repo: Path, commit: str, test: str) -> None:
    vet(repo, commit, test, "--budget", "0.001", "--allow-harness")


def left_to_read(branch: dict, lines: int) -> Counter[str]:
    left = Counter(killed=lines if branch["verdict"] == "kill" else 0)
    for place in branch["read"] if branch["verdict"] != "kill" else ():
        left[place["kind"]] += place["lines"] * place["path"].endswith(".py")
    return +left


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, metavar="REPORTS")
    parser.add_argument("repos", nargs="+", type=Path, metavar="REPO")
    parser.add_argument("--test", default="python -m pytest -q")
    parser.add_argument("--changes", type=int, default=10)
    parser.add_argument("--resume", action="store_true")
    options = parser.parse_args()
    options.reports.mkdir(exist_ok=True)
    kinds: Counter[str] = Counter()
    verdicts: Counter[str] = Counter()
    edges: Counter[str] = Counter()
    costs, shares, total = [], [], 0
    for repo in options.repos:
        for branch in reports(repo, options):
            lines = sum(changed_lines(repo, branch["commit"]).values())
            left = left_to_read(branch, lines)
            kinds += left
            total += lines
            shares.append(left.total() / lines)
            costs.append(branch["runs"])
            verdicts.update([branch["verdict"], f"guard {branch['guard']}"])
            summary = f"{branch['verdict']:6} {branch['guard']!s:12} {left.total():4} of {lines:4}"
            print(f"  {branch['commit'][:10]} {summary} {branch['runs']:5.1f} runs  {dict(left)}", flush=True)
            called = [place for place in branch["read"] if place.get("call")]
            print(*(f"    {it['path']}:{it['line']}: {it['detail']}\n" for it in called), sep="", end="")
            edges.update(shown=len(called), own=branch["edge_seconds"], rest=branch["seconds"] - branch["edge_seconds"])
    print(f"left to read: {kinds.total()} of {total} Python lines, {kinds.total() / total:.1%}")
    print(*(f"  {kind}: {lines / total:.1%}" for kind, lines in kinds.most_common()), sep="\n")
    print(f"median change: {statistics.median(shares):.0%} left, {statistics.median(costs):.1f} runs of the suite")
    print(f"edges: {edges['shown']} reported; their trials add {edges['own'] / edges['rest']:.0%} to the time")
    print(dict(sorted(verdicts.items())))


if __name__ == "__main__":
    main()
