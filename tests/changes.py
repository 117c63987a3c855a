"""A change between two sets of files, with no commit and no checkout."""

from spike_hooks.change.change import Change
from spike_hooks.change.hollow import hollow_new_functions
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Entry
from spike_hooks.git.trees import overlay, write_blobs
from spike_hooks.policy import Policy
from spike_hooks.record.trial import edited


def tree_of(repo, files):
    contents = [text if isinstance(text, bytes) else text.encode() for text in files.values()]
    entries = {path: Entry("100644", blob) for path, blob in zip(files, write_blobs(repo, contents), strict=True)}
    return overlay(repo, repo.empty_tree, entries)


def change_of(repo, before, after, command="pytest", **policy):
    """A file that is None in `after` is deleted."""
    after = {path: text for path, text in (before | after).items() if text is not None}
    return Change(Patch(repo, tree_of(repo, before), tree_of(repo, after)), Policy(command, **policy), command)


def left_in(change):
    """The files in which something still differs, or is listed, once the base has followed each refactor."""
    return sorted({file.path for file in change.differing if file.changed} | {it[0] for it in change.equal.listed})


def text_in(change, variant, path):
    content = change.patch.repo.read(variant.tree, path) or b""
    return edited(content, [edit for edit in variant.edits if edit.path == path]).decode()


def hollowed(repo, path, old, new):
    """The names of the new functions, and the file with those hollow."""
    change = change_of(repo, {path: old}, {path: new})
    edits, names = hollow_new_functions(change.source_files)
    return names, edited(new.encode(), edits).decode()
