"""Times a warm gate beside the compiler's own check, and counts how many deleted definitions the gate catches.

    python benchmarks/compiler_gate.py REPO FILE [--replace OLD NEW] [--factor 1.3] [--rounds 7] [--deletions 0]

REPO is a TypeScript project with its node_modules, or a Go module. FILE is a source file in it. Each round adds a
function to it or, with --replace, puts NEW in place of OLD, with a fresh number for each `{}` in NEW. The gate may take
--factor times as long as the project's own check. All work happens in a scratch clone beside REPO.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from repositories import SPIKE_HOOKS
from timing import Contender, side_by_side, table

GO_ALLOWANCE_SECONDS = 0.3  # `go vet` can be quicker than Python is to start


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
    for manifest in run(clone, "git", "ls-files", "-z", "package.json", "*/package.json").stdout.split("\0")[:-1]:
        if (repo / (packages := Path(manifest).with_name("node_modules"))).is_dir():
            # A copy, so that the links to workspace packages lead into the clone.
            shutil.copytree(repo / packages, clone / packages, symlinks=True, copy_function=os.link)
    subprocess.run([SPIKE_HOOKS, "snapshot"], cwd=clone, check=True, capture_output=True)


def stage(clone: Path, file: Path, text: str) -> None:
    file.write_text(text, encoding="utf-8")
    subprocess.run(["git", "add", "--", file], cwd=clone, check=True)


def time_gate(clone: Path, file: Path, language: Language, options: argparse.Namespace) -> bool:
    original = file.read_text("utf-8")

    def edit(_number: int) -> None:
        # Go's build cache outlives the clone, so a name from an earlier run would cost nothing.
        number = str(random.getrandbits(48))
        if options.replace:
            stage(clone, file, original.replace(options.replace[0], options.replace[1].replace("{}", number), 1))
        else:
            stage(clone, file, original + language.new_function.format(number))

    peer = " ".join(language.own_check)
    contenders = {
        "spike-hooks check": Contender([SPIKE_HOOKS, "check"], clone, exit_codes=(0, 2)),
        peer: Contender(language.own_check, clone, exit_codes=(0, 1, 2)),
    }
    timings = side_by_side(contenders, options.rounds, edit, options.warm_ups)
    answer = json.loads(run(clone, SPIKE_HOOKS, "check", "--json").stdout)
    print(f"verdict: {answer['verdict']}", *(f"notice: {notice}" for notice in answer["notices"]), sep="\n")
    stage(clone, file, original)
    ours, theirs = timings["spike-hooks check"], timings[peer]
    limit = options.factor * theirs.seconds + GO_ALLOWANCE_SECONDS * (file.suffix == ".go")
    is_met = ours.seconds <= limit
    ratios = f"{ours.seconds / theirs.seconds:.2f}x the time, {ours.cpu_seconds / theirs.cpu_seconds:.2f}x the CPU"
    print(f"{table(timings)}\n{ratios}; limit {limit:.3f} s: {'met' if is_met else 'MISSED'}")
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
    parser.add_argument("--replace", nargs=2, metavar=("OLD", "NEW"))
    parser.add_argument("--factor", type=float, default=1.3)
    parser.add_argument("--warm-ups", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--deletions", type=int, default=0)
    options = parser.parse_args()
    if options.file.suffix not in LANGUAGES:
        parser.error("FILE must end in .ts or .go")
    if options.replace and options.replace[0] not in (options.repo / options.file).read_text("utf-8"):
        parser.error("FILE does not hold OLD")
    with tempfile.TemporaryDirectory(dir=options.repo.resolve().parent) as scratch:
        clone = Path(scratch, "clone")
        make_clone(options.repo.resolve(), clone)
        is_met = time_gate(clone, clone / options.file, LANGUAGES[options.file.suffix], options)
        if options.deletions:
            count_catches(clone, options.file.suffix, options.deletions)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
