"""Replays real history through the gate, and prints every name kill so that it can be read.

    python benchmarks/replay.py REPO [--commits 300] [--head REV]

Merged commits are mostly honest, so each kill is either a real slip or a false alarm.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

from repositories import SPIKE_HOOKS


def first_parent_pairs(repo: Path, head: str, count: int) -> list[tuple[str, str]]:
    """(parent, commit), oldest first."""
    query = ["git", "rev-list", "--first-parent", "--parents", f"--max-count={count}", head, "--"]
    lines = subprocess.run(query, cwd=repo, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    return [(ids[1], ids[0]) for ids in map(str.split, reversed(lines)) if len(ids) > 1]


def name_findings(repo: Path, parent: str, commit: str) -> list[dict]:
    command = [SPIKE_HOOKS, "check", "--base", parent, "--head", commit, "--json"]
    done = subprocess.run(command, cwd=repo, capture_output=True, text=True)
    if done.returncode not in (0, 2):
        raise SystemExit(f"{commit}: the gate failed: {done.stderr.strip()}")
    return [finding for finding in json.loads(done.stdout)["findings"] if finding["check"] == "names"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--head", default="HEAD")
    options = parser.parse_args()
    seconds, kills = [], 0
    for parent, commit in first_parent_pairs(options.repo, options.head, options.commits):
        start = time.perf_counter()
        findings = name_findings(options.repo, parent, commit)
        seconds.append(time.perf_counter() - start)
        kills += bool(findings)
        for finding in findings:
            print(f"{commit[:10]} {finding['path']}:{finding['line']}: {finding['message']}", flush=True)
    print(
        f"{options.repo.name}: {kills} name kills in {len(seconds)} commits;"
        f" median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"
    )


if __name__ == "__main__":
    main()
