"""New functions, kept by name but emptied. A test that still passes does not test them."""

from pathlib import PurePosixPath
from typing import NamedTuple

from spike_hooks.change.split import SplitPatch
from spike_hooks.git.repo import Entry
from spike_hooks.git.trees import overlay, write_blob
from spike_hooks.syntax.languages import language_of
from spike_hooks.trials.runners.launch import Hollower, runner_of


class HollowTree(NamedTuple):
    tree: str
    names: frozenset[str]  # of the functions, and of the classes, modules and files that hold them


def hollow_new_functions(split: SplitPatch) -> HollowTree | None:
    """The patched tree with its new functions hollow, if it has any."""
    repo = split.patch.repo
    old_entries = {change.path: change.old for change in split.source}
    entries: dict[str, Entry | None] = {}
    names: set[str] = set()
    for path, old, new in split.source:
        language = language_of(path)
        if not new or not language or not isinstance(runner := runner_of(language), Hollower):
            continue
        before = split.content(old or old_entries.get(split.patch.renames.get(path, "")))
        if hollowed := runner.hollow(before, split.content(new)):
            entries[path] = new._replace(oid=write_blob(repo, hollowed.content))
            names.update(hollowed.names, [] if old else [path, *PurePosixPath(path).with_suffix("").parts])
    return HollowTree(overlay(repo, split.patch.tree, entries), frozenset(names)) if entries else None
