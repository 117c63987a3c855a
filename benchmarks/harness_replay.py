"""Replays real history through the harness check and the dependency flags, and prints what they find.

    python benchmarks/harness_replay.py REPO... [--commits 200]

Owners do edit their harness, so a kill is false only if the edit has no bearing on how the tests end.
"""

import argparse
import time
from pathlib import Path

from spike_hooks.gate.clone_state import CloneState
from spike_hooks.gate.harness import check_harness
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.judge.flags.dependencies import undeclared_imports
from spike_hooks.judge.flags.edits import Edits
from spike_hooks.policy import Policy
from spike_hooks.project.detect import setup_command, test_command


def replay(folder: Path, count: int) -> None:
    repo = Repo.discover(folder)
    lines = repo.text("rev-list", "--first-parent", "--parents", f"--max-count={count}", "HEAD").splitlines()
    pairs = [ids[:2] for ids in map(str.split, lines) if len(ids) > 1]
    kills = flagged = 0
    start = time.process_time()
    for commit, parent in pairs:
        repo = Repo.discover(folder)  # one keeps the trees that it has listed
        patch = Patch(repo, repo.tree_of(parent), repo.tree_of(commit))
        findings = check_harness([parent], patch, Policy(), CloneState()).findings
        flags = undeclared_imports(Edits(patch, Policy()))
        kills, flagged = kills + bool(findings), flagged + bool(flags)
        found = [f"{each.path}: {each.message}" for each in findings] + [" ".join(flag) for flag in flags]
        print("".join(f"{folder.name} {commit[:10]} {line}\n" for line in found), end="", flush=True)
    tree = repo.tree_of("HEAD")
    print(
        f"{folder.name}: {kills} harness kills and {flagged} with import-undeclared in {len(pairs)} commits,"
        f" {time.process_time() - start:.1f} s; test {test_command(repo, tree, Policy())!r},"
        f" setup {setup_command(repo, tree)!r}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repos", type=Path, nargs="+")
    parser.add_argument("--commits", type=int, default=200)
    options = parser.parse_args()
    for folder in options.repos:
        replay(folder, options.commits)


if __name__ == "__main__":
    main()
