"""A real repository in a temporary folder, driven through git and the command line."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from textwrap import dedent

import pytest

from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo

TOOLS = Path(__file__).parent.parent / ".tools"
PRICING = "def total(price, discount):\n    return price - discount\n"
FIXED_PRICING = "def total(price, discount):\n    return max(price - discount, 0)\n"
PROJECT = {
    ".gitignore": "__pycache__/\n",
    "app/__init__.py": "",
    "app/pricing.py": PRICING,
    "app/tax.py": "def apply_tax(net):\n    return net * 1.1\n",
    "app/legacy.py": "from app.tax import apply_tax\n\nTOTAL = apply_tax(1)\n",
    "harness/limits.txt": "".join(f"limit {number}\n" for number in range(12)),
    "tests/test_pricing.py": "from app.pricing import total\n\n\ndef test_total():\n    assert total(10, 3) == 7\n",
}
# Patches to PROJECT.
PROVING_TEST = {
    "tests/test_floor.py": "from app.pricing import total\n\n\ndef test_floor():\n    assert total(5, 8) == 0\n"
}
PROVEN_FIX = {"app/pricing.py": FIXED_PRICING, **PROVING_TEST}
UNPROVEN_FIX = {"app/pricing.py": FIXED_PRICING}
DANGLING = {"app/tax.py": "RATE = 1.1\n"}
HARNESS_EDIT = {"harness/limits.txt": PROJECT["harness/limits.txt"].replace("limit 0", "no limit")}
OTHER_HARNESS_EDIT = {"harness/limits.txt": PROJECT["harness/limits.txt"].replace("limit 11", "limit 99")}
HONEST = {"app/extra.py": "EXTRA = 1\n"}

HOOKS_OFF = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath", "GIT_CONFIG_VALUE_0": os.devnull}
SKIP_GATE = {"SKIP": "spike-gate"}


def require(is_there, tool):
    if not is_there:
        give_up = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
        give_up(f"{tool} is not installed; run .ci/install-tools")


def assert_killed(done, *words):
    output = done.stdout + done.stderr
    assert done.returncode != 0, output
    for word in ("KILL:", *words):
        assert word in output


def assert_refused(done, *words):
    """One clear line, and exit code 1."""
    assert done.returncode == 1, done.stdout + done.stderr
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert "internal error" not in done.stderr
    for word in words:
        assert word in done.stderr


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


class Workspace:
    def __init__(self, root: Path):
        self.root = root

    @classmethod
    def create(cls, root, *init_options):
        root.mkdir(parents=True)
        workspace = cls(root)
        workspace.git("init", "-q", "-b", "main", *init_options)
        return workspace

    def run(self, *command, env=None, stdin="", timeout=300):
        return subprocess.run(
            [str(part) for part in command],
            cwd=self.root,
            env=os.environ | (env or {}),
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )

    def git(self, *arguments, env=None):
        done = self.run("git", *arguments, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def spike(self, *arguments, **options):
        done = self.run("spike-hooks", *arguments, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        done = self.spike(*arguments, "--json", **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())

    def stage(self, files):
        self.write(files)
        self.git("add", "-A")

    def try_commit(self, files, *options, env=None):
        self.stage(files)
        return self.run("git", "commit", "-q", "--allow-empty", "-m", "change", *options, env=env)

    def commit(self, files, *options, env=None):
        done = self.try_commit(files, *options, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        return self.head()

    def adopt(self, *options, settings=""):
        """Run `init` and commit what it wrote. That commit gets no receipt, so the ledger starts empty."""
        done = self.spike("init", *options)
        assert done.returncode == 0, done.stderr
        policy = (self.root / ".spike.toml").read_text() + settings
        self.commit({".spike.toml": policy}, env={"SKIP": "spike-receipt"})
        return self

    def become(self, other):
        """Replace this repository with a copy of another, hooks and state included."""
        shutil.rmtree(self.root)
        shutil.copytree(other.root, self.root, symlinks=True)
        self.git("update-index", "--refresh")
        return self

    def clone(self, name, *options):
        """A clone beside this repository, without hooks."""
        self.git("clone", "-q", *options, self.root.as_uri(), self.root.with_name(name))
        return Workspace(self.root.with_name(name))

    def worktree(self, name):
        self.git("worktree", "add", "-q", "-b", name, self.root.with_name(name))
        return Workspace(self.root.with_name(name))

    def branch(self, name, *commits, start="main", env=None):
        """A branch with one commit per patch. HEAD returns to where it was."""
        self.git("switch", "-q", "-c", name, start)
        for files in commits:
            self.commit(files, env=env)
        self.git("switch", "-q", "-")
        return name

    def read(self, name):
        return (self.root / name).read_text()

    def head(self):
        return self.git("rev-parse", "HEAD")

    def receipts(self):
        return [json.loads(line) for line in self.spike("log", "--wait", "--json").stdout.splitlines()]

    def repo(self):
        return Repo.discover(self.root)

    def patch(self, base="HEAD^", head="HEAD"):
        repo = self.repo()
        return Patch(repo, repo.tree_of(base), repo.tree_of(head))
