"""How many of rope's refactors are found equal, and whether any still is with one more token altered.

    pip install rope
    python benchmarks/refactors.py REPO... [--each 5] [--seed 0]
    python benchmarks/refactors.py --wide 125 250 500

Each refactor is made at a random place in the source of HEAD. `--wide` times a rename across so many files.
"""

import argparse
import ast
import os
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from repositories import git
from rope.base.exceptions import RopeError
from rope.base.project import Project
from rope.refactor import extract, inline, move, rename

from spike_hooks.change.change import Change
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Entry, Repo
from spike_hooks.git.trees import overlay, write_blobs
from spike_hooks.policy import Policy
from spike_hooks.project.paths import classify

KINDS = ("rename local", "rename function", "rename member", "move", "extract local", "extract helper", "inline local")


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("_")


def running(node: ast.AST) -> Iterator[ast.AST]:
    """What lies below a node, less its types."""
    is_cast = isinstance(node, ast.Call) and ast.unparse(node.func).endswith("cast")
    for field, value in ast.iter_fields(node):
        if field not in ("annotation", "returns", "decorator_list") and not is_cast:
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield child
                    yield from running(child)


def places(kind: str, module: ast.Module) -> list[ast.AST]:
    functions = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]
    nodes = [node for function in functions for statement in function.body for node in running(statement)]
    if kind in ("rename function", "move"):
        return [node for node in functions if node in module.body and is_private(node.name)]
    if kind == "rename member":
        stores = (node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))
        methods = [node for node in functions if node.col_offset and is_private(node.name)]
        return [*methods, *(node for node in stores if is_private(node.attr))]
    if kind.startswith("extract"):
        return [node for node in nodes if isinstance(node, ast.Call | ast.BinOp) and node.lineno == node.end_lineno]
    return [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def span(text: str, node: ast.AST) -> tuple[int, int]:
    lines = text.split("\n")
    return tuple(
        sum(len(line) + 1 for line in lines[: row - 1]) + len(lines[row - 1].encode()[:column].decode())
        for row, column in ((node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset))
    )


def refactored(project: Project, kind: str, path: str, node: ast.AST) -> dict[str, str]:
    file = project.get_file(path)
    start, end = span(file.read(), node)
    name = start + len("def ") if isinstance(node, ast.FunctionDef) else end - 1
    if kind.startswith("rename"):
        changes = rename.Rename(project, file, name).get_changes("fresh" if "local" in kind else "_fresh")
    elif kind == "move":
        (target := Path(file.real_path).with_name("_moved.py")).touch()
        try:
            changes = move.MoveGlobal(project, file, name).get_changes(file.parent.get_child(target.name))
        finally:
            target.unlink()
    elif kind == "extract local":
        changes = extract.ExtractVariable(project, file, start, end).get_changes("fresh")
    elif kind == "extract helper":
        changes = extract.ExtractMethod(project, file, start, end).get_changes("_fresh", global_=True)
    else:
        changes = inline.create_inline(project, file, name).get_changes()
    files = {change.resource.path: change.new_contents for change in changes.changes}
    if not files:
        raise RopeError("nothing changed")
    for text in files.values():
        ast.parse(text)
    return files


def altered(files: dict[str, str], project: Project, rng: random.Random) -> dict[str, str]:
    """With one name or number replaced, on a line that the refactor wrote if there is one."""
    choices = []
    for path, text in files.items():
        old = {*project.get_file(path).read().split("\n")} if project.get_file(path).exists() else set()
        functions = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef))
        for node in (node for function in functions for node in running(function)):
            is_name = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
            if is_name or (isinstance(node, ast.Constant) and type(node.value) is int):
                choices.append((text.split("\n")[node.lineno - 1] not in old, rng.random(), path, node))
    *_, path, node = max(choices, key=lambda choice: choice[:2])
    start, end = span(files[path], node)
    token = ("id" if node.id != "id" else "len") if isinstance(node, ast.Name) else str(node.value + 1)
    return files | {path: files[path][:start] + token + files[path][end:]}


def tree_with(repo: Repo, tree: str, files: dict[str, str]) -> str:
    blobs = write_blobs(repo, [text.encode() for text in files.values()])
    return overlay(repo, tree, {path: Entry("100644", blob) for path, blob in zip(files, blobs, strict=True)})


def judged(repo: Repo, base: str, files: dict[str, str]) -> tuple[str, Change]:
    change = Change(Patch(repo, base, tree_with(repo, base, files)), Policy(), "")
    differs = any(file.changed for file in change.differing)
    return "differs" if differs else "listed once" if change.equal.listed else "equal", change


def measure(source: Path, scratch: Path, each: int, rng: random.Random, counts: Counter[tuple[str, str]]) -> None:
    git(scratch, "clone", "-q", str(source.resolve()), source.name)
    repo = Repo.discover(scratch / source.name)
    base, project = repo.tree_of("HEAD"), Project(str(repo.root), ropefolder=None)
    paths = [path for path in repo.files(base) if path.endswith(".py") and classify(path, Policy()) == "source"]
    modules = {path: ast.parse(project.get_file(path).read()) for path in paths}
    for kind in KINDS:
        found = [(path, node) for path, module in modules.items() for node in places(kind, module)]
        for path, node in rng.sample(found, min(each, len(found))):
            try:
                files = refactored(project, kind, path, node)
            except (RopeError, SyntaxError, AttributeError, ValueError):
                continue  # rope declines, or fails
            result, change = judged(repo, base, files)
            counts[kind, result] += 1
            counts[kind, "altered, yet equal"] += judged(repo, base, altered(files, project, rng))[0] == "equal"
            if result != "equal":
                why = [detail for _, _, detail in change.equal.listed]
                print(f"{source.name}/{path}:{node.lineno}: {kind}: {result} {why or ''}", flush=True)


def time_wide_rename(scratch: Path, width: int) -> None:
    def files(name: str) -> dict[str, str]:
        body = "".join(f"\n\ndef total_{number}(rows):\n    return {name}(rows) + {number}\n" for number in range(20))
        users = {f"shop/part_{number}.py": f"from shop.core import {name}\n{body}" for number in range(width)}
        return {"shop/core.py": f"def {name}(rows):\n    return sum(rows)\n", **users}

    git(scratch, "init", "-q")
    repo = Repo.discover(scratch)
    base = tree_with(repo, repo.empty_tree, files("_net"))
    started = sum(os.times()[:4])
    result, change = judged(repo, base, files("_subtotal"))
    seconds = sum(os.times()[:4]) - started
    sentences = {change.equal.status(file.path, hunk.line, True)[1] for file in change.files for hunk in file.hunks}
    print(f"{width} files: {result} in {seconds:.1f} CPU seconds; {sorted(sentences)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repos", type=Path, nargs="*")
    parser.add_argument("--each", type=int, default=5, help="refactors of each kind in each repository")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--wide", type=int, nargs="+", default=[])
    arguments = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for source in arguments.repos:
            measure(source, Path(scratch), arguments.each, random.Random(arguments.seed), counts)
        for width in arguments.wide:
            time_wide_rename(Path(scratch), width)
    for kind in KINDS if counts else ():
        results = ("equal", "listed once", "differs", "altered, yet equal")
        print(f"{kind}: " + ", ".join(f"{counts[kind, result]} {result}" for result in results))


if __name__ == "__main__":
    main()
