"""Finds the merged changes that may have brought in a bug, as candidates for real_bugs.toml.

A fix is a small commit that changes both code and tests. Blame, which looks through moves and white space, names the
change that wrote the lines. Each candidate must then be read: many fixes are features, and many blamed changes only
reformat. A row is the fix, the change, the path and the lines.
"""

import argparse
import ast
import io
import re
import tokenize
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from repositories import changed_lines, is_python_source, output

MOST_FIX_LINES = 40
_NO_CODE = (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)


def code_lines(repo: Path, commit: str, path: str) -> set[int]:
    """The lines that are not blank, a comment or a docstring."""
    text = output(repo, "git", "show", f"{commit}:{path}")
    tokens = (token for token in tokenize.generate_tokens(io.StringIO(text).readline) if token.type not in _NO_CODE)
    lines = {line for token in tokens for line in range(token.start[0], token.end[0] + 1)}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            lines -= set(range(node.lineno, node.end_lineno + 1))
    return lines


def blame(repo: Path, commit: str, path: str, *options: str) -> Iterator[tuple[int, tuple[str, str, int]]]:
    """Each line's number, with the commit, path and line where it was written."""
    report = output(repo, "git", "blame", "--line-porcelain", "-w", "-M", "-C", *options, commit, "--", path)
    for origin, there, here, old_path in re.findall(r"(?ms)^([0-9a-f]{40}) (\d+) (\d+).*?^filename (.*?)$", report):
        yield int(here), (origin, old_path, int(there))


@cache
def merged_as(repo: Path) -> dict[str, str]:
    """The merge of the pull request that holds each commit."""
    merges = {}
    for merge in output(repo, "git", "rev-list", "--merges", "--topo-order", "--grep=#[0-9]", "HEAD").split():
        merges |= dict.fromkeys(output(repo, "git", "rev-list", f"{merge}^..{merge}^2").split(), merge)
    return merges


def fixes(repo: Path, since: str) -> Iterator[tuple[str, dict[str, int]]]:
    for commit in output(repo, "git", "rev-list", "--no-merges", f"--since={since}", "HEAD").split():
        python = changed_lines(repo, commit)
        source = {path: lines for path, lines in python.items() if is_python_source(path)}
        if 0 < sum(source.values()) <= MOST_FIX_LINES and len(source) < len(python):
            yield commit, source


def suspects(repo: Path, fix: str, path: str) -> dict[tuple[str, str], list[int]]:
    """The lines of code that the fix changes, by the merged change that wrote them, and as that change numbers them."""
    spans = re.findall(r"(?m)^@@ -(\d+),?(\d*)", output(repo, "git", "diff", "-U0", "-w", f"{fix}^", fix, "--", path))
    removed = {line for start, count in spans for line in range(int(start), int(start) + int(count or 1))}
    ranges = [f"-L{line},{line}" for line in removed & code_lines(repo, f"{fix}^", path)]
    origins = {origin for _, origin in blame(repo, f"{fix}^", path, *ranges)} if ranges else set()
    found = {}
    for change, old_path in {(merged_as(repo).get(commit, commit), old_path) for commit, old_path, _ in origins}:
        if change != merged_as(repo).get(fix):
            written = blame(repo, f"{change}^..{change}", old_path)
            found[change, old_path] = [line for line, origin in written if origin in origins]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path)
    parser.add_argument("--since", default="2019-01-01", help="older suites seldom run on today's Python")
    parser.add_argument("--most-lines", type=int, default=300, help="of Python source, in the blamed change")
    options = parser.parse_args()
    repo = options.repo
    recent = set(output(repo, "git", "rev-list", f"--since={options.since}", "HEAD").split())
    for fix, paths in fixes(repo, options.since):
        for path in paths:
            for (change, old_path), lines in suspects(repo, fix, path).items():
                size = sum(count for name, count in changed_lines(repo, change).items() if is_python_source(name))
                if lines and change in recent and size <= options.most_lines:
                    print(fix[:10], change[:10], old_path, *lines, flush=True)


if __name__ == "__main__":
    main()
