"""Breaks a real project on purpose, and counts the breaks that the gate catches, and that ty does.

    python benchmarks/name_recall.py REPO [--breaks 100] [--kind KIND]... [--ty PATH]

Each break renames something where it is defined, and nowhere else:

    definition  a top-level function or class that another file imports by name
    parameter   a parameter that some call passes by keyword
    method      a method that is called on something other than `self`
    fixture     a pytest fixture that some test asks for

Only names that the project defines once are chosen, so their users are found by a plain reading that shares no code
with the gate. A break is caught if there is a new finding that spells the old name, in a file that uses it. The
repository gains loose objects, and nothing else in it changes.
"""

import argparse
import ast
import io
import random
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spike_hooks.gate.names import check_names
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Entry, Repo
from spike_hooks.git.trees import overlay, write_blob
from spike_hooks.policy import NamesPolicy, Policy

KINDS = ("definition", "parameter", "method", "fixture")
FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
# A call of one of these may well be on a builtin.
COMMON_METHODS = {name for kind in (dict, list, set, str, bytes, io.TextIOWrapper, Path) for name in dir(kind)}
POLICY = Policy(names=NamesPolicy(checkers=("python",)))


class Break(NamedTuple):
    path: str
    name: str
    lines: range  # where it is renamed
    users: set[str]


def last_name(node: ast.AST) -> str:
    node = getattr(node, "func", node)
    return getattr(node, "attr", getattr(node, "id", ""))


def users_of(modules: dict[str, ast.Module]) -> dict[tuple[str, ...], set[str]]:
    users = defaultdict(set)
    for path, module in modules.items():
        for node in ast.walk(module):
            if isinstance(node, ast.ImportFrom):
                keys = [("definition", (node.module or "").rpartition(".")[2], one.name) for one in node.names]
            elif isinstance(node, ast.Call):
                keys = [("parameter", last_name(node), keyword.arg) for keyword in node.keywords]
                if isinstance(node.func, ast.Attribute) and getattr(node.func.value, "id", "") not in ("self", "cls"):
                    keys.append(("method", node.func.attr))
            elif isinstance(node, FUNCTIONS) and node.name.startswith("test"):
                keys = [("fixture", parameter.arg) for parameter in node.args.args]
            else:
                continue
            for key in keys:
                users[key].add(path)
    return users


def definitions(node: ast.Module | ast.ClassDef) -> Iterator[tuple[ast.AST, ast.AST]]:
    for child in node.body:
        if isinstance(child, FUNCTIONS | ast.ClassDef):
            yield node, child
        if isinstance(child, ast.ClassDef):
            yield from definitions(child)


def possible_breaks(modules: dict[str, ast.Module]) -> Iterator[tuple[str, Break]]:
    users = users_of(modules)
    nodes = (node for module in modules.values() for node in ast.walk(module))
    counts = Counter(node.name for node in nodes if isinstance(node, FUNCTIONS | ast.ClassDef))
    for path, module in modules.items():
        stem = Path(path.removesuffix("/__init__.py")).stem
        for parent, node in definitions(module):
            called = getattr(parent, "name", "") if node.name == "__init__" else node.name
            if counts[called] != 1 or called in COMMON_METHODS:
                continue
            first_line, whole = range(node.lineno, node.lineno + 1), range(node.lineno, node.end_lineno + 1)
            if "fixture" in map(last_name, node.decorator_list):
                if not any(one.arg == "name" for mark in node.decorator_list for one in getattr(mark, "keywords", ())):
                    yield "fixture", Break(path, node.name, first_line, users["fixture", node.name])
            elif parent is module:
                yield "definition", Break(path, node.name, first_line, users["definition", stem, node.name] - {path})
            elif isinstance(node, FUNCTIONS) and node.name != "__init__":
                yield "method", Break(path, node.name, first_line, users["method", node.name])
            if isinstance(node, FUNCTIONS) and not node.args.kwarg:
                for parameter in (*node.args.args, *node.args.kwonlyargs):
                    yield "parameter", Break(path, parameter.arg, whole, users["parameter", called, parameter.arg])


def renamed(source: bytes, kind: str, one: Break) -> bytes:
    lines = source.splitlines(keepends=True)
    if kind == "parameter":
        nodes = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name | ast.arg))
        uses = [
            node for node in nodes if getattr(node, "id", None) == one.name or getattr(node, "arg", None) == one.name
        ]
        ends = [(node.lineno, node.col_offset + len(one.name)) for node in uses if node.lineno in one.lines]
    else:
        ends = [(one.lines[0], re.search(rb"(def|class) +\w+", lines[one.lines[0] - 1]).end())]
    for line, column in sorted(ends, reverse=True):
        lines[line - 1] = lines[line - 1][:column] + b"_renamed" + lines[line - 1][column:]
    return b"".join(lines)


def ty_findings(ty: str, folder: Path) -> Counter[tuple[str, str]]:
    done = subprocess.run([ty, "check", "--output-format=concise"], cwd=folder, capture_output=True, text=True)
    return Counter(re.findall(r"(?m)^([^:\n]+):\d+:\d+: (.*)", done.stdout))


def is_caught(one: Break, findings: list[tuple[str, str]]) -> bool:
    return any(path in one.users and re.search(rf"\b{one.name}\b", message) for path, message in findings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--breaks", type=int, default=100, help="of each kind")
    parser.add_argument("--kind", action="append", choices=KINDS)
    parser.add_argument("--ty")
    options = parser.parse_args()
    repo = Repo.discover(options.repo)
    tree = repo.tree_of("HEAD")
    files = {path: entry for path, entry in repo.files(tree).items() if path.endswith(".py") and entry.is_file}
    blobs = dict(repo.blobs(entry.oid for entry in files.values()))
    sources, modules = {path: blobs[entry.oid] for path, entry in files.items()}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for path, source in sources.items():
            Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, path).write_bytes(source)
            with suppress(SyntaxError, ValueError):
                modules[path] = ast.parse(source)
        known = ty_findings(options.ty, Path(scratch)) if options.ty else Counter()
        possible = [(kind, one) for kind, one in possible_breaks(modules) if one.users]
        for kind in options.kind or KINDS:
            candidates = [one for its_kind, one in possible if its_kind == kind]
            breaks = random.Random(0).sample(candidates, min(options.breaks, len(candidates)))
            ours = theirs = 0
            for one in breaks:
                source = renamed(sources[one.path], kind, one)
                broken = overlay(repo, tree, {one.path: Entry("100644", write_blob(repo, source))})
                findings = check_names([Patch(repo, tree, broken)], POLICY).findings
                caught = is_caught(one, [(found.path, found.message) for found in findings])
                ours += caught
                if not caught:
                    print(f"missed {kind} {one.path}:{one.lines[0]}: {one.name}, used by {min(one.users)}", flush=True)
                if options.ty:
                    Path(scratch, one.path).write_bytes(source)
                    theirs += is_caught(one, list(ty_findings(options.ty, Path(scratch)) - known))
                    Path(scratch, one.path).write_bytes(sources[one.path])
            print(f"{options.repo.name}, {kind}: caught {ours} of {len(breaks)}" + f"; ty {theirs}" * bool(options.ty))


if __name__ == "__main__":
    main()
