"""Times a commit through all of its hooks, receipt included, with a new ledger and with 100,000 receipts in it.

python benchmarks/ledger_size.py
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from repositories import IDENTITY, SPIKE_HOOKS, commit_all
from timing import Contender, side_by_side, table

FIXTURE = Path(__file__).parent.parent / "fixtures" / "spike_symbols"
RECEIPTS = 100_000
NOISE = 1.1


def hooked(repo: Path, receipts: int) -> Path:
    commit_all(shutil.copytree(FIXTURE, repo))
    # With no tests to run, the ledger's share of the time is as large as it can be.
    for command in (("init", "--test", ""), ("receipt",)):
        subprocess.run([SPIKE_HOOKS, *command], cwd=repo, check=True, capture_output=True)
    ledger = repo / ".git" / "spike" / "receipts.jsonl"
    ledger.write_bytes(ledger.read_bytes() * receipts)
    return repo


def main() -> int:
    commit = ["git", *IDENTITY, "commit", "-qam", "Change"]
    with tempfile.TemporaryDirectory() as scratch:
        repos = {f"{count} in the ledger": hooked(Path(scratch, str(count)), count) for count in (1, RECEIPTS)}

        def edit(number: int) -> None:
            for repo in repos.values():
                (repo / "app" / "__init__.py").write_text(f"VERSION = {number}\n")

        timings = side_by_side({name: Contender(commit, repo) for name, repo in repos.items()}, 15, edit)
    small, large = (timing.seconds for timing in timings.values())
    print(f"{table(timings)}\n\nlarge / small: {large / small:.2f} (at most {NOISE})")
    return large / small > NOISE


if __name__ == "__main__":
    sys.exit(main())
