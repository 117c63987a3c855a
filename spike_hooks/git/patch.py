"""The difference between two trees."""

import subprocess
from functools import cached_property

from spike_hooks.git.program import git_command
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

    def _diff_command(self, *options: str) -> tuple[str, ...]:
        return ("diff-tree", "-p", "-M", "--ignore-submodules=none", *options, self.base, self.tree)

    @cached_property
    def diff(self) -> bytes:
        """What `git diff` prints with default settings. A binary file is only named."""
        return self.repo.run(*self._diff_command())

    @cached_property
    def diff_lines(self) -> int:
        """The lines of `git diff --binary`, which can be far too many to hold."""
        if b"\nBinary files " not in self.diff:
            return self.diff.count(b"\n")
        command = [*git_command(self.repo.environment), *self._diff_command("--binary")]
        with subprocess.Popen(command, cwd=self.repo.root, env=self.repo.environment, stdout=subprocess.PIPE) as git:
            return sum(1 for _ in git.stdout or ())

    @property
    def file_count(self) -> int:
        """A renamed file counts once, as it does in the diff."""
        return (b"\n" + self.diff).count(b"\ndiff --git ")
