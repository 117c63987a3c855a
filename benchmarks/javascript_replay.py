"""Replays real history through the name checker for JavaScript, in one process, and prints every kill.

    python benchmarks/javascript_replay.py REPO [--commits 200] [--head REV] [--tsc] [--whole-tree]

Merged commits are mostly honest, so each kill is either a real mistake or a false alarm. With --tsc the compiler in
REPO's node_modules runs too. With --whole-tree every file of the last commit is also judged as if it were new.
"""

import argparse
import statistics
import time
from pathlib import Path

from spike_hooks.gate.names import check_names
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.policy import NamesPolicy, Policy


def is_killed(repo: Repo, base: str | None, commit: str, policy: Policy) -> bool:
    findings = check_names([Patch(repo, repo.tree_of(base), repo.tree_of(commit))], policy).findings
    for found in findings:
        print(f"{commit[:10] if base else 'as if new'} {found.path}:{found.line}: {found.message}", flush=True)
    return bool(findings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--commits", type=int, default=200)
    parser.add_argument("--head", default="HEAD")
    parser.add_argument("--tsc", action="store_true")
    parser.add_argument("--whole-tree", action="store_true")
    options = parser.parse_args()
    repo = Repo.discover(options.repo)
    policy = Policy(names=NamesPolicy(checkers=("tsc",) if options.tsc else ("javascript",)))
    history = repo.text("rev-list", "--first-parent", "--parents", f"--max-count={options.commits}", options.head, "--")
    seconds, kills = [], 0
    for commit, *parents in map(str.split, reversed(history.splitlines())):
        start = time.perf_counter()
        kills += bool(parents) and is_killed(repo, parents[0], commit, policy)
        seconds.append(time.perf_counter() - start)
    print(
        f"{repo.root.name}: {kills} kills in {len(seconds)} commits;"
        f" median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"
    )
    if options.whole_tree:
        is_killed(repo, None, repo.commit(options.head), policy)


if __name__ == "__main__":
    main()
