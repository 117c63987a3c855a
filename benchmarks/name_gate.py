"""Times the gate on Django, beside two other checkers, and holds the result against its targets.

    python benchmarks/name_gate.py django-5.2.7.tar.gz --grounded PATH --ty PATH

Each round renames `slugify` in django/utils/text.py to a name never seen before, so no verdict can be reused.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from repositories import SPIKE_HOOKS, commit_all, forget, git, unpack
from timing import Contender, Timing, side_by_side, table

EDITED = "django/utils/text.py"
KILL = (2,)
MAX_MEGABYTES = 100


def arm(repo: Path) -> Path:
    subprocess.run([SPIKE_HOOKS, "snapshot"], cwd=repo, check=True, capture_output=True)
    return repo


def tenfold(source: Path, repo: Path) -> Path:
    """Nine more projects beside the first. Each has a package name of its own, and shares no Python blob."""
    shutil.copytree(source, repo)
    for number in range(1, 10):
        copy = shutil.copytree(source, repo / f"copy{number}")
        (copy / "django").rename(copy / f"django{number}")
        for path in copy.rglob("*.py"):
            renamed = re.sub(rb"\b(django|slugify)\b", rb"\g<1>%d" % number, path.read_bytes())
            path.write_bytes(renamed + b"# copy %d\n" % number)
    return repo


def stage_rename(repo: Path, number: int) -> None:
    path = repo / EDITED
    path.write_text(re.sub(r"def slugify\w*\(", f"def slugify_{number}(", path.read_text()))
    git(repo, "add", EDITED)


def next_commit(repo: Path) -> None:
    """Move to a commit one file away, as a checkout of a near branch does."""
    with (repo / EDITED).open("a") as file:
        file.write("# one more line\n")
    git(repo, "commit", "-qam", "Near")


def confirm_kill(repo: Path) -> None:
    answer = json.loads(subprocess.run([SPIKE_HOOKS, "check", "--json"], cwd=repo, capture_output=True).stdout)
    found = {(finding["path"], finding["name"]) for finding in answer["findings"]}
    if ("django/template/defaultfilters.py", "slugify") not in found:
        raise SystemExit(f"the gate missed the renamed function: {answer}")


def measure_all(source: Path, scratch: Path, grounded: Path, ty: Path, rounds: int) -> dict[str, Timing]:
    warm, cold, near, peer = (commit_all(shutil.copytree(source, scratch / name)) for name in "abcd")
    large = arm(commit_all(tenfold(source, scratch / "large")))
    arm(warm)
    arm(near)
    scan = [grounded, "scan", ".", "--changed"]
    contenders = {
        "check, warm": Contender([SPIKE_HOOKS, "check"], warm, KILL),
        "check, warm, ten times the files": Contender([SPIKE_HOOKS, "check"], large, KILL),
        "check, cold": Contender([SPIKE_HOOKS, "check", "--base", "HEAD"], cold, KILL, partial(forget, cold)),
        "post-checkout": Contender(
            [SPIKE_HOOKS, "hook", "post-checkout", "", "", "1"], near, before=partial(next_commit, near)
        ),
        "grounded, first run": Contender([*scan, "--no-index-cache"], peer, (0, 1)),
        "grounded, warm": Contender(scan, peer, (0, 1)),
        "ty check": Contender([ty, "check"], peer, (0, 1)),
    }

    def rename(number: int) -> None:
        for repo in (warm, large, cold, peer):
            stage_rename(repo, number)

    timings = side_by_side(contenders, rounds, rename)
    confirm_kill(warm)
    confirm_kill(large)
    return timings


def targets(timings: dict[str, Timing]) -> list[tuple[str, float, float]]:
    """(what, measured, at most)"""

    def ratio(ours: str, other: str, limit: float) -> tuple[str, float, float]:
        return f"{ours} / {other}", timings[ours].seconds / timings[other].seconds, limit

    return [
        ratio("check, warm", "grounded, warm", 1 / 5),
        ratio("check, warm", "ty check", 1 / 15),
        ratio("check, cold", "grounded, first run", 1 / 4),
        ratio("check, warm, ten times the files", "check, warm", 3),
        ratio("post-checkout", "check, warm", 1),
        *((f"{name}: peak MB", timings[name].peak_mb, MAX_MEGABYTES) for name in ("check, warm", "check, cold")),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sdist", type=Path, help="Django's source distribution")
    parser.add_argument("--grounded", type=Path, required=True, help="the program from the package grounded-lint")
    parser.add_argument("--ty", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        source = unpack(options.sdist, scratch)
        timings = measure_all(source, scratch, options.grounded.absolute(), options.ty.absolute(), options.rounds)
    print(table(timings), end="\n\n")
    results = targets(timings)
    for what, measured, limit in results:
        print(f"{'met   ' if measured <= limit else 'MISSED'} {what}: {measured:.3g} (at most {limit:.3g})")
    return any(measured > limit for _, measured, limit in results)


if __name__ == "__main__":
    sys.exit(main())
