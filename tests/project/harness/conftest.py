import pytest

from spike_hooks.gate.clone_state import CloneState
from spike_hooks.gate.harness import check_harness
from spike_hooks.policy import Policy
from spike_hooks.project.harness import harness_entries


@pytest.fixture
def edited(workspace):
    """The parts of harness that differ once `after` is written over `before`, as `path` or `path:part`."""

    def differences(before, after, test="python -m pytest -q", policy=None):
        workspace.commit(before)
        workspace.commit(after)
        patch = workspace.patch()
        paths = [change.path for change in patch.changes]
        digests = []
        for tree in (patch.base, patch.tree):
            digests.append(harness_entries(patch.repo, tree, policy or Policy(), test, paths))
            # The snapshot reads the whole tree, and must agree with the gate.
            whole = harness_entries(patch.repo, tree, policy or Policy(), test)
            assert digests[-1] == {key: digest for key, digest in whole.items() if key.path in paths}
        return sorted({f"{key.path}:{key.part}".rstrip(":") for key, _ in digests[0].items() ^ digests[1].items()})

    return differences


@pytest.fixture
def refused(workspace):
    """The files that the gate names once `after` is written over `before`."""

    def paths(before, after, test="python -m pytest -q"):
        workspace.commit(before)
        workspace.commit(after)
        report = check_harness(
            [workspace.git("rev-parse", "HEAD^")], workspace.patch(), Policy(test=test), CloneState()
        )
        return sorted({finding.path for finding in report.findings})

    return paths
