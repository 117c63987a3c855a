"""A clone as each release left it. The files in a release's folder were written by that release: never regenerate them.

Its `main` holds, in order: the project, the adoption of the hooks, a sealed edit of harness/limits.txt, an edit of
harness/quotas.txt that skipped the gate and was sealed later, and attempt 2 of a running spike, whose receipt is
still queued. Attempt 1 was accepted and is under its ref. The branch `bypassed` has an ungated dangling name.
From 0.2.0 on, attempt 1 has two commits, and the branch `red` has a test for code that is yet to be written.
"""

import hashlib
import os
import sys
import time
import tomllib
from pathlib import Path

import pytest

import spike_hooks


@pytest.fixture(params=sorted(Path(__file__).parent.glob("[0-9]*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def offered(release):
    return tomllib.loads((release / "interface.toml").read_text())


@pytest.fixture
def upgraded(release, workspace, monkeypatch):
    """That clone, with today's code installed where the release was."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    assert workspace.run("git", "fast-import", stdin=(release / "history.txt").read_text()).returncode == 0
    workspace.git("reset", "-q", "--hard")
    values = {
        "@ROOT@": str(workspace.root),
        "@PYTHON@": sys.executable,
        "@PACKAGE@": str(Path(spike_hooks.__file__).parent),
        "@PATH@": os.environ["PATH"],
        "@NOW@": str(time.time()),
    }
    for name, text in tomllib.loads((release / "git-dir.toml").read_text()).items():
        for placeholder, value in values.items():
            text = text.replace(placeholder, value)
        if name.endswith("hypothesis.toml"):
            values["@RULES_HASH@"] = hashlib.sha256(text.encode()).hexdigest()
        workspace.write({f".git/{name}": text.encode()})
        if text.startswith("#!"):
            (workspace.root / ".git" / name).chmod(0o755)
    return workspace
