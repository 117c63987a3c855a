"""Variants a second, beside mutmut, irradiate and catchscore, on the same functions and tests.

PEERS is a venv with those three and pytest. In a new repository, one commit fills in every function of MODULE, which
lies in the folder PACKAGE. Each tool makes variants of its own, with one worker, in the same confinement. Its whole run
is timed.
"""

import argparse
import ast
import json
import os
import re
import resource
import shutil
import tempfile
from collections.abc import Callable
from math import inf
from pathlib import Path

from repositories import commit_all, git

from spike_hooks.change.change import Change
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.judge.judgement import Terms, judge
from spike_hooks.policy import Policy
from spike_hooks.record.record import Record
from spike_hooks.record.trial import Variant
from spike_hooks.trials.bench import Bench, Setting
from spike_hooks.trials.confinement.choice import for_branches

TEST = "python -m pytest -q"
# Each one's command, and how many variants its output says that it ran.
PEERS: dict[str, tuple[str, Callable[[str], int]]] = {
    "mutmut": (
        "mutmut run --max-children 1 >/dev/null; mutmut results --all true",
        lambda output: len(re.findall(r": (killed|survived|timeout)", output)),
    ),
    "irradiate": (
        "irradiate run {module} --workers 1 --covered-only --report json -o report.json >/dev/null; cat report.json",
        lambda output: len(re.findall(r'"status": *"(Killed|Survived|Timeout)"', output)),
    ),
    "catchscore": (
        "catchscore --base HEAD^ --max-mutants 1000 --json 2>/dev/null",
        lambda output: json.loads(output)["injected"],
    ),
}


def build(root: Path, package: Path, module: str, tests: Path) -> Repo:
    shutil.copytree(package, root / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    (root / "setup.cfg").write_text(f"[mutmut]\nsource_paths = {package.name}\nonly_mutate = {module}\n")
    (root / "conftest.py").touch()
    tree = ast.parse(source := (root / module).read_text())
    lines = source.splitlines(keepends=True)
    for function in reversed([node for node in tree.body if isinstance(node, ast.FunctionDef)]):
        lines[function.body[0].lineno - 1 : function.end_lineno] = ["    pass\n"]
    (root / module).write_text("".join(lines))
    commit_all(root)
    (root / module).write_text(source)
    (root / "tests").mkdir()
    shutil.copy(tests, root / "tests")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Fill in the functions")
    return Repo.discover(root, dict(os.environ))


def cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def count_variants(tool: str, change: Change, module: str, setting: Setting) -> int:
    with Bench(change, setting) as bench:
        if tool in PEERS:
            command, count = PEERS[tool]
            environment = bench.checkout.switch_to(Variant(change.patch.tree), is_real=True).environment
            return count(bench.checkout.run(command.format(module=module), environment, 600).output)
        judge(change, record := Record(bench.run), Terms(may_vary=True, is_vetting=True))
    variants = {trial.variant for trial in record.outcomes}
    return sum(bool(it.edits) and it != change.control_of(it) for it in variants)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, metavar="PEERS")
    parser.add_argument("package", type=Path, metavar="PACKAGE")
    parser.add_argument("module", metavar="MODULE")
    parser.add_argument("tests", type=Path, metavar="TEST_FILE")
    parser.add_argument("--tools", nargs="+", default=["spike-hooks", *PEERS])
    options = parser.parse_args()
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment["VIRTUAL_ENV"] = str(options.peers.resolve())
    module = f"{options.package.name}/{options.module}"
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as logs:
        repo = build(Path(root), options.package, module, options.tests)
        change = Change(Patch(repo, repo.tree_of("HEAD^"), repo.tree_of("HEAD")), Policy(TEST), TEST, repo.head())
        for tool in options.tools:
            started = cpu_seconds()
            count = count_variants(
                tool, change, module, Setting(environment, Path(logs), for_branches(repo, None), True, inf)
            )
            seconds = cpu_seconds() - started
            print(f"{tool:12} {count:4} variants in {seconds:5.1f} CPU s: {count / seconds:4.1f} a second", flush=True)


if __name__ == "__main__":
    main()
