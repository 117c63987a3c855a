"""The guard's verdicts on real fixes of JavaScript projects, each checked by reverting its source without us.

    python benchmarks/javascript_fixes.py PLAN

PLAN is a TOML file with one table for each project. A clone must have its `node_modules`, and is left as it is.

    [ufo]
    clone = "/path/to/ufo"
    test = "npx vitest run"
    source = ["src"]
    fixes = ["eb29945", "4d024df"]

A verdict of `accepted` is false unless the plain command's exit code rises when `source` is put back. Mocha's counts
the failures, so there a suite may be red on the fix too.
"""

import json
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from repositories import SPIKE_HOOKS, git

CONCLUSIVE = ("accepted", "unguarded", "failed", "skipped")


def exit_codes(clone: Path, fix: str, command: str, source: list[str]) -> tuple[int, int]:
    """Of the plain command: on the fix, and on the fix with its parent's source."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        git(copy, "clone", "--shared", "--no-checkout", str(clone), ".")
        git(copy, "checkout", fix)
        (copy / "node_modules").symlink_to(clone / "node_modules")
        fixed = subprocess.run(command, shell=True, cwd=copy, capture_output=True, check=False).returncode
        git(copy, "restore", f"--source={fix}^", "--", *source)
        return fixed, subprocess.run(command, shell=True, cwd=copy, capture_output=True, check=False).returncode


def main(plan: str) -> int:
    totals: Counter[str] = Counter()
    for name, project in tomllib.loads(Path(plan).read_text(encoding="utf-8")).items():
        clone = Path(project["clone"]).resolve()
        for fix in project["fixes"]:
            command = [str(SPIKE_HOOKS), "receipt", fix, "--test", project["test"], "--json"]
            receipt = json.loads(subprocess.run(command, cwd=clone, capture_output=True, check=False).stdout)
            fixed, reverted = exit_codes(clone, fix, project["test"], project["source"])
            verdict, is_proven = receipt["verdict"], reverted > fixed
            totals.update(
                {
                    "fixes": 1,
                    "conclusive": verdict in CONCLUSIVE,
                    "accepted": verdict == "accepted",
                    "falsely accepted": verdict == "accepted" and not is_proven,
                    "proven but not accepted": verdict != "accepted" and is_proven,
                }
            )
            flags = ",".join(sorted({flag["kind"] for flag in receipt["flags"]}))
            print(
                f"{name} {fix}: exit {fixed}, reverted {reverted}; {verdict} [{flags}] {receipt['reason']}", flush=True
            )
    print(", ".join(f"{count:d} {label}" for label, count in totals.items()))
    return 1 if totals["falsely accepted"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
