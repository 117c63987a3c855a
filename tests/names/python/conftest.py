import pytest
from workspace import Workspace

from spike_hooks.git.patch import Patch
from spike_hooks.names import python as checker
from spike_hooks.names.python.comparison import PatchCheck
from spike_hooks.names.python.pair import open_pair
from spike_hooks.policy import Policy
from spike_hooks.project.paths import classify

DEFAULTS = Policy()


def is_test(path):
    return classify(path, DEFAULTS) == "test"


class Trees:
    """Patches between trees that are written straight into a repository, which is much quicker than committing."""

    def __init__(self, workspace):
        self.repo = workspace.repo()

    def tree(self, files):
        """A value is text, bytes, or (mode, text)."""
        stream = b"commit refs/heads/scratch\ncommitter T <t@example.com> 0 +0000\ndata 0\n"
        for path, content in files.items():
            mode, content = content if isinstance(content, tuple) else ("100644", content)
            content = content if isinstance(content, bytes) else content.encode()
            stream += f"M {mode} inline {path}\ndata {len(content)}\n".encode() + content + b"\n"
        self.repo.run("fast-import", "--force", "--quiet", stdin=stream)
        return self.repo.tree_of("scratch")

    def patch(self, before, after):
        return Patch(self.repo, self.tree(before), self.tree(after))

    def compare(self, patch, policy=DEFAULTS):
        return checker.compare(patch, policy, is_test)

    def report(self, before, changes, policy=DEFAULTS):
        """None in `changes` deletes a file."""
        after = {path: content for path, content in (before | changes).items() if content is not None}
        return self.compare(self.patch(before, after), policy)

    def full_report(self, patch):
        """The answer with no shortcuts: every reference of every file is looked at."""
        with open_pair(patch, DEFAULTS, is_test) as pair:
            return PatchCheck(pair, DEFAULTS).report({path: ({None},) for path in pair.new.tree.files()})


@pytest.fixture
def trees(workspace):
    return Trees(workspace)


@pytest.fixture(scope="module")
def shared_trees(tmp_path_factory):
    """One repository for many tests, so its caches hold what unrelated trees left there."""
    return Trees(Workspace.create(tmp_path_factory.mktemp("names") / "repo"))
