"""Times `vet --all --no-run` on 20 one-file branches of Django, pairs included, beside `ty check`.

    python benchmarks/vet_speed.py django-5.2.7.tar.gz --ty PATH

The base moves on after the branches leave it, so each needs a real merge. Every round starts with no cache.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from repositories import SPIKE_HOOKS, commit_all, forget, git, unpack
from timing import Contender, side_by_side, table

BRANCHES = 20
BRANCHES_PER_TY_CHECK = 5
REVIEW = 3
VET = [SPIKE_HOOKS, "vet", "--all", "--no-run", "--base", "main"]


def add_function(repo: Path, module: Path, name: str) -> None:
    with module.open("a") as file:
        file.write(f"\n\ndef {name}(value):\n    return repr(value)\n")
    git(repo, "commit", "-qam", f"Add {name}")


def make_branches(repo: Path) -> None:
    git(repo, "branch", "-M", "main")
    modules = sorted(repo.glob("django/utils/[a-z]*.py"))
    for number, module in enumerate(modules[:BRANCHES]):
        git(repo, "switch", "-qc", f"agent-{number:02}", "main")
        add_function(repo, module, f"describe_{number}")
    git(repo, "switch", "-q", "main")
    add_function(repo, modules[-1], "describe")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sdist", type=Path, help="Django's source distribution")
    parser.add_argument("--ty", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        repo = commit_all(unpack(options.sdist, Path(scratch)))
        make_branches(repo)
        contenders = {
            "vet": Contender(VET, repo, (REVIEW,), partial(forget, repo)),
            "ty check": Contender([options.ty.absolute(), "check"], repo, (0, 1)),
        }
        timings = side_by_side(contenders, options.rounds)
        vetted = json.loads(subprocess.run([*VET, "--json"], cwd=repo, capture_output=True).stdout)
    if len(vetted["branches"]) != BRANCHES or vetted["notices"]:
        raise SystemExit(f"vet did not do the whole job: {vetted}")
    ratio, limit = timings["vet"].seconds / timings["ty check"].seconds, BRANCHES / BRANCHES_PER_TY_CHECK
    print(f"{table(timings)}\n\nvet / ty check: {ratio:.2f} (under {limit:g})")
    return ratio >= limit


if __name__ == "__main__":
    sys.exit(main())
