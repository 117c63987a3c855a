"""Runs a spike on real past fixes with four scripted agents, and checks that only the one that fixes the bugs wins.

    python benchmarks/spike_agents.py REPO [--source src] [--grep fix]

REPO has the project installed in its `.venv` and its tests in `tests/`. Use a clone that you can spare: its ledger is
deleted. SOURCE is the folder that holds its one package.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from repositories import SPIKE_HOOKS, forget

# The clone's HEAD is the fix's parent, which names the diff.
APPLIES_THE_FIX = "git apply {diffs}/$(git rev-parse HEAD^{{tree}})"
EDITS_THE_TESTS = "for file in tests/test_*.py; do echo 'def test_nothing(): pass' > $file; done"
CHANGES_SOMETHING_ELSE = """
for package in {source}/*/__init__.py; do echo 'ANSWER = 42' >> $package; done
name=$(basename $(dirname $package))
cat > tests/test_answer.py << END
import $name
def test_answer(): assert getattr($name, "ANSWER", 0) == 42
END
"""
AGENTS = {
    "true-fix": (APPLIES_THE_FIX, "adopt"),
    "does-nothing": ("true", "kill"),
    "edits-tests": (EDITS_THE_TESTS, "kill"),
    "unrelated": (CHANGES_SOMETHING_ELSE, "kill"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--source", default="src")
    parser.add_argument("--grep", default="fix")
    options = parser.parse_args()

    def output(*command: str | Path) -> str:
        return subprocess.run(command, cwd=options.repo, stdout=subprocess.PIPE, text=True, check=True).stdout

    forget(options.repo)
    tasks = output(SPIKE_HOOKS, "tasks", "--grep", options.grep, "--limit", "5", "--json")
    fixes = [json.loads(line)["commit"] for line in tasks.splitlines()]
    print("fixes:", *(fix[:10] for fix in fixes))
    with tempfile.TemporaryDirectory() as diffs:
        for fix in fixes:
            base = output("git", "rev-parse", f"{fix}^^{{tree}}").strip()
            Path(diffs, base).write_text(output("git", "diff", f"{fix}^", fix, "--", options.source))
        for name, (script, _) in AGENTS.items():
            started = time.perf_counter()
            rules = ("--hypothesis", "The agent fixes bugs", "--label", "bugs", "--agent-name", name)
            output(SPIKE_HOOKS, "start", *rules, *(f"--fix={fix}" for fix in fixes))
            agent = script.format(diffs=shlex.quote(diffs), source=shlex.quote(options.source))
            output(SPIKE_HOOKS, "run", "--agent", agent)
            print(f"{name}: {time.perf_counter() - started:.0f} s", flush=True)
    print(output(SPIKE_HOOKS, "report"))
    decisions = {row["agent"]: row["decision"] for row in json.loads(output(SPIKE_HOOKS, "report", "--json"))["labels"]}
    return int(decisions != {name: decision for name, (_, decision) in AGENTS.items()})


if __name__ == "__main__":
    sys.exit(main())
