"""The name checker for Go."""

from collections.abc import Callable

from spike_hooks.git.patch import Patch
from spike_hooks.names import NameReport
from spike_hooks.names.compilers import project_files
from spike_hooks.policy import Policy

PATHS = r"\.go$|(^|/)go\.(mod|work)$"


def compare(patch: Patch, policy: Policy, is_test: Callable[[str], bool]) -> NameReport:
    in_either_tree = [*patch.repo.files(patch.tree), *(change.path for change in patch.changes)]
    if not project_files(in_either_tree, "go.mod", policy):
        return NameReport(
            uncovered=tuple(change.path for change in patch.changes if change.new and change.path.endswith(".go"))
        )
    from spike_hooks.names.go.toolchain import ask_go

    return ask_go(patch, policy)
