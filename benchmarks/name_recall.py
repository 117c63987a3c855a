"""Breaks a real project on purpose, and counts the breaks that the gate catches.

    python benchmarks/name_recall.py REPO [--breaks 100]

Each break renames one top-level function or class that another file imports by name. The importers are found here by a
plain reading of `from ... import` statements, which shares no code with the gate. A break is caught if the gate names
every one of them. The repository gains loose objects, and nothing else in it changes.
"""

import argparse
import ast
import random
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from spike_hooks.gate.names import check_names
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Entry, Repo
from spike_hooks.git.trees import overlay, write_blob
from spike_hooks.policy import Policy


def module_of(path: str) -> str:
    return path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def imported_module(path: str, node: ast.ImportFrom) -> str:
    package = path.removeprefix("src/").split("/")[: -node.level] if node.level else []
    return ".".join(filter(None, [*package, node.module]))


def imported_definitions(sources: dict[str, bytes]) -> list[tuple[str, str, set[str]]]:
    """(file, a name that it defines once, the files that import it at their top level)"""
    importers, definitions = defaultdict(set), []
    for path, source in sources.items():
        with suppress(SyntaxError, ValueError):
            body = ast.parse(source).body
            names = [node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
            definitions += [(path, name) for name in names if names.count(name) == 1]
            for node in body:
                for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                    importers[imported_module(path, node), alias.name].add(path)
    return [(path, name, users) for path, name in definitions if (users := importers[module_of(path), name])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--breaks", type=int, default=100)
    options = parser.parse_args()
    repo = Repo.discover(options.repo)
    tree = repo.tree_of("HEAD")
    files = {path: entry for path, entry in repo.files(tree).items() if path.endswith(".py") and entry.is_file}
    blobs = dict(repo.blobs(entry.oid for entry in files.values()))
    sources = {path: blobs[entry.oid] for path, entry in files.items()}
    candidates = imported_definitions(sources)
    breaks = random.Random(0).sample(candidates, min(options.breaks, len(candidates)))
    caught = 0
    for path, name, users in breaks:
        renamed = re.sub(rb"(?m)^(def|class) %s\b" % name.encode(), rb"\g<0>_renamed", sources[path])
        broken = overlay(repo, tree, {path: Entry("100644", write_blob(repo, renamed))})
        findings = check_names([Patch(repo, tree, broken)], Policy()).findings
        missed = users - {finding.path for finding in findings if finding.name == name}
        caught += not missed
        if missed:
            print(f"missed {path}: {name}, imported by {min(missed)}", flush=True)
    print(f"{options.repo.name}: caught {caught} of {len(breaks)} breaks")


if __name__ == "__main__":
    main()
