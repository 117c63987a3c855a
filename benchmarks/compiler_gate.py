"""Times a warm gate beside the compiler's own check, and counts how many deleted definitions the gate catches.

    python benchmarks/compiler_gate.py REPO FILE [--rounds 7] [--deletions 0]

REPO is a TypeScript project with its node_modules, or a Go module. FILE is a source file in it, to which each round
adds a function. All work happens in a scratch clone.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from repositories import SPIKE_HOOKS
from timing import Contender, side_by_side, table

FACTOR, ALLOWANCE_SECONDS = 1.3, 0.3


class Language(NamedTuple):
    own_check: list[str]
    new_function: str
    definition: str  # a pattern whose second group is a top-level name


LANGUAGES = {
    ".ts": Language(
        ["node_modules/.bin/tsc", "--noEmit"],
        "export function added{}(): void {{}}\n",
        r"(?m)^(export (?:async )?(?:function|const|class|type|interface) )(\w+)",
    ),
    # Unlike `go build`, `go vet` covers the tests, as the gate does.
    ".go": Language(["go", "vet", "./..."], "\nfunc Added{}() {{}}\n", r"(?m)^((?:func(?: \(.*?\))?|type) )(\w+)"),
}


def run(clone: Path, *command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=clone, capture_output=True, text=True)


def make_clone(repo: Path, clone: Path) -> None:
    subprocess.run(["git", "clone", "--quiet", repo, clone], check=True)
    if (repo / "node_modules").is_dir():
        (clone / "node_modules").symlink_to(repo / "node_modules")
    subprocess.run([SPIKE_HOOKS, "snapshot"], cwd=clone, check=True, capture_output=True)


def stage(clone: Path, file: Path, text: str) -> None:
    file.write_text(text, encoding="utf-8")
    subprocess.run(["git", "add", "--", file], cwd=clone, check=True)


def time_gate(clone: Path, file: Path, language: Language, rounds: int) -> bool:
    original = file.read_text("utf-8")

    def add_function(_number: int) -> None:
        # Go's build cache outlives the clone, so a name from an earlier run would cost nothing.
        stage(clone, file, original + language.new_function.format(random.getrandbits(48)))

    peer = " ".join(language.own_check)
    contenders = {
        "spike-hooks check": Contender([SPIKE_HOOKS, "check"], clone),
        peer: Contender(language.own_check, clone, exit_codes=(0, 1, 2)),
    }
    timings = side_by_side(contenders, rounds, add_function)
    for notice in json.loads(run(clone, SPIKE_HOOKS, "check", "--json").stdout)["notices"]:
        print(f"notice: {notice}")
    stage(clone, file, original)
    limit = FACTOR * timings[peer].seconds + ALLOWANCE_SECONDS
    is_met = timings["spike-hooks check"].seconds <= limit
    print(f"{table(timings)}\nlimit {limit:.3f} s: {'met' if is_met else 'MISSED'}")
    return is_met


def own_errors(clone: Path, language: Language) -> int:
    done = run(clone, *language.own_check)
    return len(re.findall(r"error TS\d+|(?m:^(?:vet: )?\S+\.go:\d+)", done.stdout + done.stderr))


def count_catches(clone: Path, suffix: str, deletions: int) -> None:
    """Rename definitions and leave their users. It is a break if the compiler's own check gains an error."""
    language = LANGUAGES[suffix]
    files = [clone / path for path in run(clone, "git", "ls-files", "-z", f"*{suffix}").stdout.split("\0")[:-1]]
    definitions = [
        (file, found) for file in files for found in re.finditer(language.definition, file.read_text("utf-8"))
    ]
    old_errors = own_errors(clone, language)
    breaks = caught = false_kills = 0
    for file, found in random.Random(0).sample(definitions, min(deletions, len(definitions))):
        stage(clone, file, f"{found.string[: found.end()]}Gone{found.string[found.end() :]}")
        is_break = own_errors(clone, language) > old_errors
        is_killed = run(clone, SPIKE_HOOKS, "check").returncode == 2
        if is_break != is_killed:
            print(f"{'missed' if is_break else 'false kill'}: {found[2]} in {file.relative_to(clone)}", flush=True)
        breaks += is_break
        caught += is_break and is_killed
        false_kills += is_killed and not is_break
        stage(clone, file, found.string)
    print(f"caught {caught} of {breaks} breaks, with {false_kills} false kills")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--deletions", type=int, default=0)
    options = parser.parse_args()
    if options.file.suffix not in LANGUAGES:
        parser.error("FILE must end in .ts or .go")
    with tempfile.TemporaryDirectory() as scratch:
        clone = Path(scratch, "clone")
        make_clone(options.repo.resolve(), clone)
        is_met = time_gate(clone, clone / options.file, LANGUAGES[options.file.suffix], options.rounds)
        if options.deletions:
            count_catches(clone, options.file.suffix, options.deletions)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
