"""The clone that an unattended agent works in. It has the project's environment, and nothing newer than its base."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from spike_hooks.checkout.disposable import remove_folder, users_trees, without_git_variables
from spike_hooks.errors import SpikeError
from spike_hooks.git import history
from spike_hooks.git.repo import SUBMODULE_MODE, Repo
from spike_hooks.git.trees import overlay, working_tree
from spike_hooks.policy import Policy
from spike_hooks.record.trial import Variant
from spike_hooks.trials.prepared import PreparedCheckout

_QUIET = ("-c", f"core.hooksPath={os.devnull}", "-c", "gc.auto=0", "-c", "maintenance.auto=false")
_HANDED_IN = "refs/spike/attempt"
_ALTERNATES = "objects/info/alternates"


def _open(repo: Repo, root: Path) -> Repo:
    environment = without_git_variables(repo, repo.environment)
    return Repo(root, root / ".git", root / ".git", environment | {"GIT_DIR": str(root / ".git")}, repo.object_format)


def _cut_off(clone: Repo) -> None:
    """A checkout borrows every object and tag. Keep a copy of those that HEAD descends from, and lose the rest."""
    ancestral = clone.run("for-each-ref", "--merged=HEAD", "--format=%(objectname) %(refname)", "refs/tags")
    (clone.git_dir / "packed-refs").write_bytes(ancestral)
    if clone.attempt(*_QUIET, "repack", "-adq").returncode:
        # A partial clone lacks the files of older commits, so the agent gets the base alone.
        (clone.git_dir / "shallow").write_text(f"{clone.commit('HEAD')}\n", encoding="ascii")
        (clone.git_dir / "packed-refs").write_bytes(b"")
        clone.run(*_QUIET, "repack", "-adq")
    (clone.git_dir / _ALTERNATES).unlink()
    for path, entry in clone.files(clone.tree_of("HEAD")).items():
        if entry.mode == SUBMODULE_MODE and (clone.root / path / ".git").is_dir():
            _cut_off(_open(clone, clone.root / path))


def _towards(root: Path, repo: Repo, value: str) -> str:
    """A variable that names a place in the user's tree names the clone's instead, if the clone has it."""
    for home in users_trees(repo):
        if f"{value}/".startswith(f"{home}/") and os.path.exists(twin := f"{root}{value[len(str(home)) :]}"):
            return twin
    return value


class AgentClone:
    def __init__(self, repo: Repo, base: str, checkout: PreparedCheckout, policy: Policy) -> None:
        self._repo = repo
        self._base = base
        root, environment, self.scratch = checkout.switch_to(Variant(repo.tree_of(base)), is_real=True)
        self.root = root
        self.environment = {name: _towards(root, repo, value) for name, value in environment.items()}
        self._clone = clone = _open(repo, root)
        _cut_off(clone)
        remove_folder(self.scratch.with_name("git"))  # The checkout's own git dir still borrows everything.
        clone.run(*_QUIET, "switch", "-qc", "attempt")
        for name in ("user.name", "user.email"):
            clone.run("config", name, repo.text("config", "--default=spike-hooks", "--get", name))
        if policy.setup:
            done = checkout.run(checkout.localize(policy.setup), self.environment, policy.timeout)
            if done.rc != 0:
                last_line = done.output.strip().rpartition("\n")[2]
                raise SpikeError(f"`setup` failed on {base[:10]}, so no agent was started: {last_line}")
        # What we brought or built is not the agent's work, even where the base does not ignore it.
        self._provided = clone.changes(repo.tree_of(base), working_tree(clone))

    def _repair(self) -> None:
        """The agent may have done anything to its repository, but its files still count."""
        clone = self._clone
        if not clone.git_dir.is_dir() or clone.head() is None:
            remove_folder(clone.git_dir)
            clone.git_dir.mkdir(parents=True)
            clone.run("init", "-q", "--template=", f"--object-format={clone.object_format}")
        (clone.git_dir / _ALTERNATES).write_bytes(os.fsencode(self._repo.objects_dir) + b"\n")
        if clone.head() is None:
            clone.run(*_QUIET, "reset", "-q", self._base)

    def hand_in(self, ref: str, message: str) -> str:
        """Keep all that the agent left under `ref` in the user's repository, on top of the commits that it made."""
        self._repair()
        clone = self._clone
        tree = working_tree(clone)
        files = clone.files(tree)
        untouched = {change.path: change.old for change in self._provided if files.get(change.path) == change.new}
        commit = history.commit_tree(clone, overlay(clone, tree, untouched), [clone.commit("HEAD")], message)
        clone.run(*_QUIET, "update-ref", _HANDED_IN, commit)
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        self._repo.run(
            *_QUIET, "-c", "protocol.file.allow=always", "fetch", *options, str(self.root), f"+{_HANDED_IN}:{ref}"
        )
        return commit


@contextmanager
def agent_clone(repo: Repo, base: str, policy: Policy, environment: Mapping[str, str]) -> Iterator[AgentClone]:
    # HEAD's modules are named too, so that an installed copy of one cannot stand in for what the base lacks.
    trees = [repo.tree_of(base), repo.tree_of(repo.head())]
    with PreparedCheckout(repo, trees, policy.test or "", policy, environment, base) as checkout:
        yield AgentClone(repo, base, checkout, policy)
