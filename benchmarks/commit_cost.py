"""Times a whole `git commit` in Django, without our hooks, with them, and with the gate run by pre-commit.

    python benchmarks/commit_cost.py django-5.2.7.tar.gz

Each round adds a function to django/utils/text.py and renames the last round's, so the gate has a lost name to search
for and no verdict can be reused. The test command is `true` and `wait` is 0, which leaves the tests' own time out.
The worker finishes off the clock. Run it from an ordinary installation: an editable one skips the check of our files.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from repositories import IDENTITY, SPIKE_HOOKS, commit_all, git, unpack
from timing import Contender, side_by_side, table

EDITED = "django/utils/text.py"
TARGET = 7
COMMIT = ("git", *IDENTITY, "-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "-qm", "Edit")
FLOOR = ("sh", "-c", '"$0" -c "import ast, json, subprocess" && git write-tree', sys.executable)
EMPTY_HOOK = "repos: [{repo: local, hooks: [{id: empty, name: empty, entry: 'true', language: system}]}]\n"


def run(repo: Path, *command: str | Path) -> None:
    subprocess.run(command, cwd=repo, check=True, capture_output=True)


def set_up(repo: Path, *options: str) -> None:
    (repo / ".spike.toml").write_text('test = "true"\nwait = 0\n')
    run(repo, SPIKE_HOOKS, "init", *options)
    git(repo, "add", "-A")
    run(repo, *COMMIT)


def stage_edit(repos: list[Path], original: str, number: int) -> None:
    for repo in repos:
        (repo / EDITED).write_text(f"{original}\n\ndef added_{number}(text):\n    return slugify(text)\n")
        git(repo, "add", EDITED)


def let_workers_finish(repos: list[Path]) -> None:
    for repo in repos:
        if any(repo.glob(".git/spike/queue/*.json")):
            run(repo, SPIKE_HOOKS, "log", "--wait")


def confirm_kill(repo: Path) -> None:
    (repo / EDITED).write_text((repo / EDITED).read_text().replace("def slugify(", "def slug("))
    git(repo, "add", EDITED)
    if subprocess.run(COMMIT, cwd=repo, capture_output=True).returncode == 0:
        raise SystemExit(f"the hooks in {repo} let a dangling name through")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sdist", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bare = commit_all(unpack(options.sdist, Path(scratch)))
        plain, framework, both = (shutil.copytree(bare, Path(scratch, name)) for name in "abc")
        repos = [bare, plain, framework, both]
        for repo in repos:
            (repo / ".pre-commit-config.yaml").write_text(EMPTY_HOOK)
            git(repo, "add", "-A")
            git(repo, "commit", "-qm", "Configure")
        run(framework, sys.executable, "-m", "pre_commit", "install")
        set_up(plain, "--plain")
        set_up(both, "--pre-commit")
        settle = partial(let_workers_finish, repos)
        contenders = {
            "floor": Contender(FLOOR, bare, before=settle),
            "commit, no hooks": Contender(COMMIT, bare),
            "commit, pre-commit with an empty hook": Contender(COMMIT, framework),
            "commit, our plain hooks": Contender(COMMIT, plain),
            "commit, our hooks through pre-commit": Contender(COMMIT, both, before=settle),
        }
        timings = side_by_side(contenders, options.rounds, partial(stage_edit, repos, (bare / EDITED).read_text()))
        settle()
        confirm_kill(plain)
        confirm_kill(both)
    print(table(timings))
    floor, no_hooks, framework_alone, ours, through = timings.values()
    for name, timing, baseline in (
        ("our plain hooks add", ours, no_hooks),
        ("pre-commit and our hooks add", through, no_hooks),
        ("our hooks add to pre-commit", through, framework_alone),
    ):
        added, cpu = timing.seconds - baseline.seconds, timing.cpu_seconds - baseline.cpu_seconds
        print(
            f"{name} {added:.3f} s: {added / floor.seconds:.1f}x the floor ({cpu / floor.cpu_seconds:.1f}x in CPU time)"
        )
    is_met = ours.seconds - no_hooks.seconds <= TARGET * floor.seconds
    print(f"target, at most {TARGET}x the floor: {'met' if is_met else 'MISSED'}")
    return 0 if is_met else 1


if __name__ == "__main__":
    raise SystemExit(main())
