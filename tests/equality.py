"""Runs `equalize` on two sets of files, and says what it leaves."""

from dataclasses import dataclass

from spike_hooks.change.equal import Equal, equalize
from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Entry, Repo
from spike_hooks.git.trees import overlay, write_blobs
from spike_hooks.policy import Policy
from spike_hooks.project.paths import classify
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.treesitter import parse, walk


@dataclass
class Left:
    equal: Equal
    differing: set[str]

    @property
    def listed(self):
        return {path for path, _, _ in self.equal.listed}

    @property
    def paths(self):
        return self.differing | self.listed


def tree_of(repo, files):
    contents = [text if isinstance(text, bytes) else text.encode() for text in files.values()]
    entries = {path: Entry("100644", blob) for path, blob in zip(files, write_blobs(repo, contents), strict=True)}
    return overlay(repo, repo.empty_tree, entries)


def words(path, content, code):
    if not path.endswith((".py", "js", "ts", "sx")):
        return content
    nodes = walk(parse("python" if path.endswith(".py") else grammar_of(path), content))
    leaves = (node for node in nodes if not node.children and not node.is_extra and node.type not in "(),;")
    return [leaf.text for leaf in leaves if code[leaf.start_byte : leaf.end_byte].strip()]


def left_of(repo: Repo, before, after):
    """A file that is None in `after` is deleted."""
    after = {path: text for path, text in (before | after).items() if text is not None}
    patch = Patch(repo, tree_of(repo, before), tree_of(repo, after))
    equal = equalize(patch, lambda path: classify(path, Policy()))
    sides = ((equal.tree, False), (patch.tree, True))
    differing = set()
    for path, _, _ in repo.changes(equal.tree, patch.tree):
        old, new = (words(path, repo.read(tree, path) or b"", equal.code(path, is_new)) for tree, is_new in sides)
        differing |= {path} if old != new else set()
    return Left(equal, differing)
