"""Replays real history through the name gate, and prints every kill so that it can be read.

    python benchmarks/replay.py REPO... [--commits 300] [--head REV]

Merged commits are mostly honest, so each kill is either a real mistake or a false alarm. Each commit is compared with
its first parent under the default settings, all in this one process.
"""

import argparse
import statistics
import time
from itertools import pairwise
from pathlib import Path

from spike_hooks.gate.names import check_names
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.policy import NamesPolicy, Policy


def replay(repo: Repo, head: str, count: int, policy: Policy) -> str:
    log = repo.text("log", "--first-parent", "--format=%H %T", f"--max-count={count + 1}", head, "--")
    history = [line.split() for line in reversed(log.splitlines())]
    seconds, kills = [], 0
    for (_, base), (commit, tree) in pairwise(history):
        start = time.process_time()
        findings = check_names([Patch(repo, base, tree)], policy).findings
        seconds.append(time.process_time() - start)
        kills += bool(findings)
        for found in findings:
            print(f"{commit[:10]} {found.path}:{found.line}: {found.message} [{found.rule}]", flush=True)
    return (
        f"{kills} name kills in {len(seconds)} commits up to {history[-1][0][:10]};"
        f" CPU time: median {statistics.median(seconds):.3f} s, slowest {max(seconds):.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repos", type=Path, nargs="+")
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--head", default="HEAD")
    parser.add_argument("--checker", action="append", help="as in names.checkers; by default, all")
    options = parser.parse_args()
    policy = Policy(names=NamesPolicy(checkers=options.checker and tuple(options.checker)))
    for path in options.repos:
        print(f"{path.name}: {replay(Repo.discover(path), options.head, options.commits, policy)}", flush=True)


if __name__ == "__main__":
    main()
