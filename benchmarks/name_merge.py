"""Times the gate on a merge of one release of a project into a branch of an older one, beside ty on both trees.

    python benchmarks/name_merge.py OLD.tar.gz NEW.tar.gz --ty PATH [--squash]

The branch has one small commit. `--squash` also times the same change as an ordinary commit with one parent.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from repositories import SPIKE_HOOKS, commit_all, forget, git, unpack


def run(label: str, folder: Path, *command: str | Path) -> float:
    before, start = os.times(), time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds, after = time.perf_counter() - start, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    last = "".join((done.stdout or done.stderr).splitlines()[-1:])
    print(f"{label}: {seconds:.2f} s, {cpu:.2f} s of CPU; {last[:80]}", flush=True)
    return cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--ty", required=True)
    parser.add_argument("--squash", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        old, new = (unpack(sdist, Path(scratch, name)) for name, sdist in (("old", options.old), ("new", options.new)))
        ty = sum(run(f"ty on {tree.name}", tree, options.ty, "check", "--output-format=concise") for tree in (old, new))
        commit_all(old)
        git(old, "branch", "feature")
        repo = shutil.move(old / ".git", new / ".git").parent
        git(repo, "switch", "-qc", "release")
        git(repo, "add", "-A")
        git(repo, "commit", "-qm", "Release")
        git(repo, "switch", "-q", "feature")
        (repo / "feature.py").write_text("import os\n\nprint(os.getcwd())\n")
        git(repo, "add", "-A")
        git(repo, "commit", "-qm", "Feature")
        subprocess.run([SPIKE_HOOKS, "snapshot"], cwd=repo, check=True, capture_output=True)
        git(repo, "merge", "-q", "--no-commit", "release")
        run("the merge", repo, "git", "diff", "--cached", "--shortstat")
        gate = run("the gate on the merge", repo, SPIKE_HOOKS, "check")
        print(f"The gate takes {gate / ty:.3f} of ty's CPU time; the target is under 0.333.")
        if options.squash:
            forget(repo)
            run("the gate on one commit", repo, SPIKE_HOOKS, "check", "--base", "release~", "--head", "release")


if __name__ == "__main__":
    main()
