import pytest
from workspace import Workspace

from spike_hooks.git.repo import Repo


@pytest.fixture(scope="session")
def scratch(tmp_path_factory, isolated_environment):
    """A repository to make trees in."""
    return Repo.discover(Workspace.create(tmp_path_factory.mktemp("equal") / "repo").root)
