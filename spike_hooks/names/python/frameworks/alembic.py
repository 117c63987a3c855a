"""Revision graphs that `alembic upgrade head` newly refuses: two heads, or a parent that is gone."""

import ast
from collections.abc import Iterator
from posixpath import join
from typing import Any, NamedTuple

from spike_hooks.model import Finding
from spike_hooks.names.python.pair import TreePair
from spike_hooks.names.python.tree import Tree
from spike_hooks.syntax.python.nodes import assigned_name
from spike_hooks.syntax.python.parsing import parse


class _Revision(NamedTuple):
    name: str  # "" if its links are not written out
    parents: list[str]
    is_labelled: bool  # it starts a branch on purpose
    line: int


def _read(source: bytes) -> tuple[Any, ...] | None:
    """None for a file that is no revision."""
    if b"down_revision" not in source:
        return None
    module = parse(source)
    nodes: dict[str, Any] = {assigned_name(one): getattr(one, "value", None) for one in (module.body if module else ())}
    try:
        name, parents = (ast.literal_eval(nodes[key]) for key in ("revision", "down_revision"))
        is_labelled = "branch_labels" in nodes and bool(ast.literal_eval(nodes["branch_labels"]))
        parents = [parents] if isinstance(parents, str) else list(map(str, parents or ()))
    except (KeyError, ValueError, TypeError):
        return "", [], False, 1
    return str(name), parents, is_labelled, nodes["down_revision"].lineno


class _Graph:
    def __init__(self, tree: Tree, folder: str) -> None:
        read = {path: tree.derived(path, _read) for path in tree.files(folder) if path.endswith(".py")}
        self.revisions = {path: _Revision._make(one) for path, one in read.items() if one}
        self.names = {one.name for one in self.revisions.values()}
        self.parents = {parent for one in self.revisions.values() for parent in one.parents}
        self.heads = sorted(path for path, one in self.revisions.items() if one.name not in self.parents)


def broken_revisions(pair: TreePair, changed: list[str]) -> Iterator[Finding]:
    for folder in sorted({join(f"/{path}".rpartition("/versions/")[0][1:], "versions") for path in changed}):
        old, new = _Graph(pair.old.tree, folder), _Graph(pair.new.tree, folder)
        # A parent outside the folder means that the graph goes on where we cannot follow.
        if "" in old.names | new.names or old.parents - old.names or pair.is_test(join(folder, "__init__.py")):
            continue
        for path, revision in new.revisions.items():
            for parent in (one for one in revision.parents if one not in new.names):
                namesakes = (pair.new.tree.derived(one, _read) for one in pair.words.spelling(parent))
                if not any(one and one[0] == parent for one in namesakes):
                    message = f"the revision {parent} {'no longer exists' if parent in old.names else 'does not exist'}"
                    yield Finding("names", "alembic-revision", path, revision.line, parent, message)
        is_branched = any(one.is_labelled for one in new.revisions.values())
        if len(old.heads) == 1 < len(new.heads) and new.parents <= new.names and not is_branched:
            heads = [new.revisions[path] for path in new.heads]
            message = (
                f"the migrations now have {len(heads)} heads: {', '.join(head.name for head in heads)};"
                " make one the `down_revision` of the other, or run `alembic merge heads`"
            )
            # The same place against either parent of a merge, which is how a conflict usually comes about.
            yield Finding("names", "alembic-revision", new.heads[-1], heads[-1].line, heads[-1].name, message)
