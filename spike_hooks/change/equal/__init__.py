"""Rewrites the base towards the patch, by steps that each keep what the program does.

The patch only suggests which steps to take. What still differs afterwards is the change proper.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from spike_hooks.change.equal import (
    extraction,
    files,
    imports,
    inert,
    members,
    moves,
    nodes,
    order,
    renames,
    settings,
    unused,
)
from spike_hooks.change.equal.javascript.module import ScriptModule
from spike_hooks.change.equal.module import Module
from spike_hooks.change.equal.python.reflection import PythonModule
from spike_hooks.change.equal.python.spellings import respell
from spike_hooks.change.equal.rewrite import Place, Rewrite, Status
from spike_hooks.change.equal.tree import Tree
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Entry
from spike_hooks.git.trees import overlay, write_blobs
from spike_hooks.model import PathClass
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.languages import language_of

_STEPS = (
    settings.copy_inert_settings,
    renames.rename_top_level,
    members.rename_members,
    files.move_files,
    moves.move_definitions,
    renames.rename_locals,
    inert.find_read,  # once the definitions of the two sides have the same names and files
    extraction.inline_and_extract,
    respell,
    imports.arrange_imports,
    order.reorder_methods,
    order.reorder_definitions,
    # These two only hide text, so nothing may be rewritten after them.
    settings.copy_versions,
    unused.hide_unused,
)
_INERT: Status = ("inert", "comments, layout, docstrings or types")


class Equal:
    def __init__(self, patch: Patch, rewrite: Rewrite) -> None:
        self._patch = patch
        self._rewrite = rewrite
        self.listed = sorted({*rewrite.listed})  # path and line in the patch, and why it must be read all the same

    @cached_property
    def tree(self) -> str:
        """The rewritten base."""
        base, repo = self._rewrite.base, self._patch.repo
        before = {new: old for old, new in base.moved.items()}
        found = base.files.find(before.get(path, path) for path in base.written)
        entries: dict[str, Entry | None] = dict.fromkeys(base.moved)
        for path, blob in zip(base.written, write_blobs(repo, [*base.written.values()]), strict=True):
            entries[path] = found.get(before.get(path, path), Entry("100644", ""))._replace(oid=blob)
        return overlay(repo, self._patch.base, entries) if entries else self._patch.base

    def code(self, path: str, is_new: bool) -> bytes:
        """A file of the patch or of `tree`, with spaces in place of what is not to be compared."""
        tree = self._rewrite.patch if is_new else self._rewrite.base
        module = tree.module(path)
        return inert.code(self._rewrite, module) if module else tree.content(path)

    def origin(self, path: str, line: int) -> Place | None:
        """Where a line of `tree` is in the true base."""
        return self._rewrite.origin(path, line)

    def status(self, path: str, line: int, is_added: bool) -> Status:
        """Of a changed line, of the patch or of the true base, that is in no part."""
        return (self._rewrite.added if is_added else self._rewrite.removed).get((path, line), _INERT)


def _read(tree: Tree, path: str, content: bytes) -> Module | None:
    is_script = content.startswith(b"#!") and b"python" in content.partition(b"\n")[0]
    language = language_of("script.py" if is_script and not os.path.splitext(path)[1] else path)
    # To Python a lone carriage return ends a line, and to git it does not.
    if not language or language.name == "go" or b"\r" in content.replace(b"\r\n", b""):
        return None
    is_python = language.name == "python"
    root = nodes.parse("python" if is_python else grammar_of(path), content)
    return (PythonModule if is_python else ScriptModule)(tree, path, content, root) if root else None


def equalize(patch: Patch, class_of: Callable[[str], PathClass]) -> Equal:
    changes = [change for change in patch.changes if all(not entry or entry.is_file for entry in change[1:])]
    pairs = {change.path: change.path for change in changes}
    for new_path, old_path in patch.renames.items():
        if pairs.pop(new_path, None) and old_path in pairs:
            pairs[old_path] = new_path
    base, patched = (Tree(patch.repo, tree, class_of, _read) for tree in (patch.base, patch.tree))
    base.files.load(filter(language_of, pairs))
    patched.files.load(filter(language_of, pairs.values()))
    rewrite = Rewrite(base, patched, pairs)
    for step in _STEPS:
        with suppress(RecursionError):
            step(rewrite)
    return Equal(patch, rewrite)
