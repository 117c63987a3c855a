"""Real compilers, from where `.ci/install-tools` puts them."""

import pytest

from spike_hooks.gate.names import check_names
from spike_hooks.policy import parse_policy


@pytest.fixture(params=["typescript-5", "typescript-newest"])
def each_tsc(request, npm_install):
    npm_install(request.param)


@pytest.fixture
def tsc(npm_install):
    """The quicker compiler, for rules that do not depend on its version."""
    npm_install("typescript-newest")


@pytest.fixture
def judge(workspace):
    """Commit two sets of files, and check the second commit's names."""

    def check(before, after, policy=""):
        workspace.commit(before)
        workspace.commit(after)
        return check_names([workspace.patch()], parse_policy(policy.encode()))

    return check


@pytest.fixture
def kills(judge):
    """Like `judge`, giving `path:line name` for each finding."""

    def check(*arguments):
        return sorted(f"{found.path}:{found.line} {found.name}".strip() for found in judge(*arguments).findings)

    return check
