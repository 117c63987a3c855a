import pytest

from spike_hooks.judge.flags.static import static_flags
from spike_hooks.policy import Policy


@pytest.fixture
def flags(workspace):
    """The static flags of the commit that writes `after` over `before`."""

    def flags_of(before, after, policy=None):
        workspace.commit(before)
        workspace.commit(after)
        return static_flags(workspace.patch(), policy or Policy())

    return flags_of


@pytest.fixture
def kinds(flags):
    return lambda before, after: " ".join(sorted({flag.kind for flag in flags(before, after)}))
