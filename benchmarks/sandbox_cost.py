"""Vets merged changes unconfined, behind the fence and in the sandbox, and compares the answers and the costs.

    python benchmarks/sandbox_cost.py REPO COMMIT... [--test CMD]

REPO has its dependencies installed. Each commit is vetted against its parent, with no stored results. Linux only.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from repositories import SPIKE_HOOKS, forget
from timing import children_cpu_seconds

COMPARED = ("verdict", "guard", "test_rc", "fail_to_pass", "known_failures", "read")
KINDS = {"none": ["--no-sandbox"], "fence": [], "sandbox": ["--sandbox"]}


def vet(repo: Path, commit: str, options: list[str], kind: str) -> tuple[dict, float]:
    """The fields to compare, and the CPU seconds that they took."""
    forget(repo)
    with tempfile.TemporaryDirectory() as programs:
        if kind == "fence":
            Path(programs, "bwrap").symlink_to("/bin/false")
        environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
        command = [SPIKE_HOOKS, "vet", commit, f"--base={commit}^", "--json", *options, *KINDS[kind]]
        before = children_cpu_seconds()
        answer = json.loads(subprocess.run(command, cwd=repo, env=environment, capture_output=True).stdout)
        seconds = children_cpu_seconds() - before
    assert answer["confinement"] == kind
    return {field: answer["branches"][0][field] for field in COMPARED}, seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("commits", nargs="+")
    parser.add_argument("--test", metavar="CMD")
    arguments = parser.parse_args()
    options = [f"--test={arguments.test}"] if arguments.test else []
    seconds, differences = Counter(), Counter()
    for number, commit in enumerate(arguments.commits):
        # The kinds take turns to go first, since that one may warm a cache for the others.
        order = [list(KINDS)[(number + place) % len(KINDS)] for place in range(len(KINDS))]
        results = {kind: vet(arguments.repo, commit, options, kind) for kind in order}
        for kind in KINDS:
            found, spent = results[kind]
            differing = [field for field in COMPARED if found[field] != results["none"][0][field]]
            seconds[kind] += spent
            differences[kind] += bool(differing)
            summary = f"{found['verdict']}, {found['guard']}, {len(found['read'])} to read"
            print(f"{commit:.10} {kind:7} {spent:5.1f} s CPU  {summary}", *differing, sep="; differs in ", flush=True)
    for kind in KINDS:
        ratio = seconds[kind] / seconds["none"]
        print(f"{kind:7} {seconds[kind]:6.1f} s CPU, {ratio:.2f} times; {differences[kind]} answers differ")
    return bool(differences.total())


if __name__ == "__main__":
    sys.exit(main())
