"""What an `accepted` receipt costs, in plain runs of the suite.

    python benchmarks/guard_cost.py REPOSITORY [--test CMD] [--rounds N]

HEAD must be a fix that its tests prove, checked out, with the project installed in `.venv`. Use a clone that you can
spare: the receipts go into its ledger. The plain run has warm bytecode, and the receipt may reuse no earlier run.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

from repositories import SPIKE_HOOKS
from timing import Contender, measure, side_by_side, table

from spike_hooks.git.repo import Repo
from spike_hooks.store.files import shared_dir

TARGET = 2.3
SHORTEST_SUITE_SECONDS = 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--test", default="python -m pytest -q")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    repo = Repo.discover(options.repository)
    state = shared_dir(repo)

    def forget_runs() -> None:
        shutil.rmtree(state / "cache/runs", ignore_errors=True)

    receipt = [SPIKE_HOOKS, "receipt", "--test", options.test]
    contenders = {
        "plain run": Contender(["sh", "-c", f". .venv/bin/activate && {options.test}"], repo.root),
        "receipt": Contender(receipt, repo.root, before=forget_runs),
    }
    measure(contenders["plain run"])
    timings = side_by_side(contenders, options.rounds, warm_ups=0)
    verdict = json.loads((state / "receipts.jsonl").read_bytes().splitlines()[-1])["verdict"]
    plain, guarded = (timing.seconds for timing in timings.values())
    print(table(timings))
    print(f"{verdict}: {guarded / plain:.2f}x (target {TARGET}x)")
    if verdict != "accepted" or plain < SHORTEST_SUITE_SECONDS:
        raise SystemExit(f"the target is for an accepted receipt and a suite of {SHORTEST_SUITE_SECONDS} s or more")
    return int(guarded / plain > TARGET)


if __name__ == "__main__":
    sys.exit(main())
