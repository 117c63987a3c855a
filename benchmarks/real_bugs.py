"""How often `vet` lists the faulty line of a merged change that turned out to hold a bug.

CLONES holds a clone of each project in real_bugs.toml, under its name there. Each change is checked out and installed
with uv in a folder of WORK, and its report is kept there. --resume reuses the reports. Needs bubblewrap.
"""

import argparse
import json
import math
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from find_bugs import code_lines
from repositories import changed_lines, forget, git, is_python_source, output, vet

UV = Path(sys.executable).with_name("uv")


class Score(NamedTuple):
    is_listed: bool
    ships: bool
    is_shown_by_a_call: bool
    chance: float  # that as many added lines of code, picked at random, hold a faulty one
    lines_listed: int
    lines_changed: int


def install(clone: Path, repo: Path, change: str, packages: list[str]) -> None:
    git(clone, "clone", "--no-checkout", ".", str(repo))
    git(repo, "checkout", change)
    (repo / ".git/info/exclude").write_text(".venv\n")
    subprocess.run([UV, "venv", "-q", "-p", sys.executable], cwd=repo, check=True)
    subprocess.run([UV, "pip", "install", "-q", "-p", ".venv", "pytest<8", *packages, "-e", "."], cwd=repo, check=True)


def added_code(repo: Path, change: str, path: str) -> set[int]:
    diff = output(repo, "git", "diff", "-U0", f"{change}^", change, "--", path)
    spans = re.findall(r"(?m)^@@ \S+ \+(\d+),?(\d*)", diff)
    added = {line for start, count in spans for line in range(int(start), int(start) + int(count or 1))}
    return added & code_lines(repo, change, path)


def covered(places: list[dict]) -> set[tuple[str, int]]:
    return {(place["path"], line) for place in places for line in range(place["line"], place["last_line"] + 1)}


def score(repo: Path, bug: dict, branch: dict) -> Score:
    """A run that decided nothing is a miss, although it lists every line."""
    source = {path: lines for path, lines in changed_lines(repo, bug["change"]).items() if is_python_source(path)}
    added = {(path, line) for path in source for line in added_code(repo, bug["change"], path)}
    faulty = {(bug["path"], line) for line in bug["lines"]}
    places = [place for place in branch["read"] if place["path"] in source]
    is_decided = branch["verdict"] != "kill" and branch["guard"] != "inconclusive"
    listed = covered(places) & added if is_decided else set()
    return Score(
        is_listed=bool(faulty & listed),
        ships=branch["verdict"] == "ship",
        is_shown_by_a_call=bool(faulty & covered([place for place in places if place.get("call")])),
        chance=1 - math.comb(len(added - faulty), len(listed)) / math.comb(len(added), len(listed)),
        lines_listed=sum(place["lines"] for place in places) if is_decided else sum(source.values()),
        lines_changed=sum(source.values()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, metavar="CLONES")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--only", default="", metavar="TEXT", help="the bugs with this in PROJECT-CHANGE")
    parser.add_argument("--resume", action="store_true")
    options = parser.parse_args()
    plan = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    scores = []
    for bug in plan["bug"]:
        bug = plan["projects"][bug["project"]] | bug
        repo = options.work.resolve() / f"{bug['project']}-{bug['change']}"
        report = repo.with_suffix(".json")
        if options.only not in repo.name:
            continue
        if not repo.exists():
            install(options.clones / bug["project"], repo, bug["change"], bug["install"])
        if not (options.resume and report.exists()):
            forget(repo)
            # A harness edit would end the run before any line is judged.
            branch = vet(repo, bug["change"], f"python -m pytest -q {bug.get('test', '')}", "--allow-harness")
            report.write_text(json.dumps(branch))
        branch = json.loads(report.read_text())
        scores.append(it := score(repo, bug, branch))
        state = f"{'listed' if it.is_listed else 'MISSED'} {branch['verdict']:6} {branch['guard']!s:12}"
        print(f"{repo.name:22} {state} {it.lines_listed:3} of {it.lines_changed:3}  {bug['what']}", flush=True)
    listed, ships, shown, chance, lines_listed, lines_changed = map(sum, zip(*scores, strict=True))
    print(f"{len(scores)} bugs")
    for name, count in {"listed": listed, "by chance": chance, "shown by a call": shown, "ship": ships}.items():
        print(f"  {name}: {count:.3g}, {count / len(scores):.0%}")
    print(f"changed source lines listed: {lines_listed} of {lines_changed}, {lines_listed / lines_changed:.0%}")


if __name__ == "__main__":
    main()
