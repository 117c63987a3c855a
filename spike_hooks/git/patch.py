"""The difference between two trees."""

from functools import cached_property

from spike_hooks.git.repo import Repo, split_nul


class Patch:
    """From the tree `base` to the tree `tree`; both are tree ids."""

    def __init__(self, repo: Repo, base: str, tree: str) -> None:
        self.repo = repo
        self.base = base
        self.tree = tree
        self.changes = repo.changes(base, tree)

    @cached_property
    def renames(self) -> dict[str, str]:
        """The old path of each renamed file, by its new path."""
        if all(change.old for change in self.changes) or all(change.new for change in self.changes):
            return {}
        query = ("diff-tree", "-r", "-z", "-M30%", "--diff-filter=R", "--name-status", self.base, self.tree)
        fields = split_nul(self.repo.run(*query))
        return dict(zip(fields[2::3], fields[1::3], strict=True))

    @cached_property
    def diff(self) -> bytes:
        """What `git diff --binary` prints with default settings."""
        return self.repo.run("diff-tree", "-p", "-M", "--binary", self.base, self.tree)

    @property
    def diff_lines(self) -> int:
        return self.diff.count(b"\n")

    @property
    def file_count(self) -> int:
        """A renamed file counts once, as it does in the diff."""
        return (b"\n" + self.diff).count(b"\ndiff --git ")
