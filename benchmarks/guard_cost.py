"""What an `accepted` receipt costs, in plain runs of the suite.

    python benchmarks/guard_cost.py REPOSITORY... [--test CMD] [--rounds N]

HEAD must be a fix that its tests prove, checked out, with the project installed in `.venv`. Use a clone that you can
spare: the receipts go into its ledger. The plain run has warm bytecode. A receipt is timed with an empty store,
and with the base's results stored, as the previous receipt leaves them.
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

TARGET = 1.5
SHORTEST_SUITE_SECONDS = 5


def cost(repo: Repo, test: str, rounds: int) -> float:
    """Prints both costs, and returns the one with the base stored."""
    state = shared_dir(repo)

    def forget_runs() -> None:
        shutil.rmtree(state / "cache/runs", ignore_errors=True)

    receipt = [SPIKE_HOOKS, "receipt", "--test", test]
    contenders = {
        "plain run": Contender(["sh", "-c", f". .venv/bin/activate && {test}"], repo.root, exit_codes=(0, 1)),
        "empty store": Contender(receipt, repo.root, before=forget_runs),
        "base stored": Contender(receipt, repo.root),
    }
    measure(contenders["plain run"])
    timings = side_by_side(contenders, rounds, warm_ups=0)
    verdict = json.loads((state / "receipts.jsonl").read_bytes().splitlines()[-1])["verdict"]
    plain, empty, stored = timings.values()
    print(f"{repo.root.name} at {repo.commit('HEAD')[:10]}: {verdict}\n{table(timings)}")
    for name, timing in (("empty store", empty), ("base stored", stored)):
        print(
            f"{name}: {timing.seconds / plain.seconds:.2f}x, {timing.cpu_seconds / plain.cpu_seconds:.2f}x in CPU time"
        )
    if verdict != "accepted" or plain.seconds < SHORTEST_SUITE_SECONDS:
        print(f"the target of {TARGET}x is for an accepted receipt and a suite of {SHORTEST_SUITE_SECONDS} s or more")
    return stored.seconds / plain.seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repositories", type=Path, nargs="+")
    parser.add_argument("--test", default="python -m pytest -q")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    costs = [cost(Repo.discover(path), options.test, options.rounds) for path in options.repositories]
    return int(max(costs) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
