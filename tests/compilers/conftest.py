"""Real compilers and test runners, from where `.ci/install-tools` puts them."""

import os
import shutil
from pathlib import Path

import pytest

from spike_hooks.gate.names.checkers import check_names
from spike_hooks.policy import parse_policy

TOOLS = Path(__file__).parents[2] / ".tools"


def require(is_there, tool):
    if not is_there:
        give_up = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
        give_up(f"{tool} is not installed; run .ci/install-tools")


@pytest.fixture
def go():
    require(shutil.which("go"), "Go")


@pytest.fixture
def npm_install(workspace):
    """Give the workspace an ignored node_modules with some of the sets in .tools."""

    def install(*sets, folder="."):
        require(shutil.which("node") and shutil.which("npm"), "Node.js")
        (workspace.root / ".git/info").mkdir(exist_ok=True)
        (workspace.root / ".git/info/exclude").write_text("node_modules\n")
        target = workspace.root / folder / "node_modules"
        (target / ".bin").mkdir(parents=True, exist_ok=True)
        for name in sets:
            require((TOOLS / name / "installed").exists(), name)
            source = TOOLS / name / "node_modules"
            for entry in (*source.glob("[!.]*"), *source.glob(".bin/*")):
                link = target / entry.relative_to(source)
                if not link.exists():
                    link.symlink_to(entry)

    return install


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


@pytest.fixture
def receipt(workspace):
    """Commit two sets of files, and take the second commit's receipt."""

    def take(before, after, command=None):
        workspace.commit(before)
        workspace.commit(after)
        return workspace.json("receipt", "HEAD", *(["--test", command] if command else []))

    return take
