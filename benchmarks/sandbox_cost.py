"""Vets real commits inside and outside the sandbox, and compares the verdicts and the times.

    python benchmarks/sandbox_cost.py REPO COMMIT... [--test CMD]

REPO has its dependencies installed. Each commit is vetted against its parent, with no stored results.
"""

import argparse
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

from repositories import SPIKE_HOOKS, forget
from timing import Contender, side_by_side

LIMIT = 1.1
VERDICT_FIELDS = ("verdict", "guard", "test_rc", "guard_rc", "fail_to_pass", "known_failures")
MODES = ("--no-sandbox", "--sandbox")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("commits", nargs="+")
    parser.add_argument("--test", metavar="CMD")
    parser.add_argument("--rounds", type=int, default=3, help="0 compares the verdicts only")
    options = parser.parse_args()
    seconds = dict.fromkeys(MODES, 0.0)
    differences = 0
    for commit in options.commits:
        vet = [SPIKE_HOOKS, "vet", commit, f"--base={commit}^", *([f"--test={options.test}"] if options.test else [])]
        verdicts = []
        for mode in MODES:
            forget(options.repo)
            done = subprocess.run([*vet, mode, "--json"], cwd=options.repo, stdout=subprocess.PIPE)
            (branch,) = json.loads(done.stdout)["branches"]
            verdicts.append([branch[field] for field in VERDICT_FIELDS])
            print(f"{commit} {mode:13} {branch['verdict']}, {branch['guard']}: {branch['reason']}")
        differences += verdicts[0] != verdicts[1]
        if options.rounds:
            reset = partial(forget, options.repo)
            contenders = {mode: Contender([*vet, mode], options.repo, (0, 2, 3), reset) for mode in MODES}
            for mode, timing in side_by_side(contenders, options.rounds).items():
                seconds[mode] += timing.seconds
                print(f"{commit} {mode:13} {timing}")
    ratio = seconds["--sandbox"] / seconds["--no-sandbox"] if options.rounds else 0
    print(f"{differences} of {len(options.commits)} verdicts differ")
    if options.rounds:
        print(f"sandbox / none: {ratio:.2f} (at most {LIMIT})")
    return bool(differences) or ratio > LIMIT


if __name__ == "__main__":
    sys.exit(main())
