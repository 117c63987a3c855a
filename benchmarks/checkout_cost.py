"""The CPU time of making a checkout of HEAD, and of switching it between HEAD and its parent.

    python benchmarks/checkout_cost.py REPO

The first checkout copies all of node_modules; the second reuses that copy.
"""

import argparse
import os
import tempfile
from pathlib import Path

from spike_hooks.git.repo import Repo
from spike_hooks.policy import Policy
from spike_hooks.record.trial import Variant
from spike_hooks.trials.prepared import PreparedCheckout

SWITCHES = 20


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path)
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        repo = Repo.discover(parser.parse_args().repo)
        trees = [repo.tree_of("HEAD"), repo.tree_of("HEAD^")]
        print(f"{len(repo.files(trees[0]))} tracked files")
        for name in ("first", "second"):
            started = cpu_seconds()
            with PreparedCheckout(repo, trees, "true", Policy("true"), os.environ) as checkout:
                checkout.switch_to(Variant(trees[0]))
                ready = cpu_seconds()
                for number in range(1, SWITCHES + 1):
                    checkout.switch_to(Variant(trees[number % 2]))
                each = (cpu_seconds() - ready) / SWITCHES
            print(f"{name} checkout {ready - started:.2f} s, each switch {each:.3f} s")


if __name__ == "__main__":
    main()
