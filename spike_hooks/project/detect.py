"""The command that runs a tree's tests."""

import json
import re

from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import Repo
from spike_hooks.languages.table import LANGUAGES, language_of
from spike_hooks.policy import Policy
from spike_hooks.project.paths import MAKEFILES, is_test_module
from spike_hooks.store.cache import Cache

_FOREIGN = r"(^|/)(node_modules|vendor|testdata|fixtures|examples?)/"


def test_command(repo: Repo, tree: str, policy: Policy) -> str:
    """The configured command, else the one that the tree calls for; "" if there is none."""
    if policy.test is not None:
        return policy.test
    detected = Cache(repo, "test-command", version=2)
    if (stored := detected.get(tree)) is None:
        stored = json.dumps(_detect(TreeFiles(repo, tree))).encode()
        detected.put(tree, stored)
    return str(json.loads(stored))


def _detect(files: TreeFiles) -> str:
    tests = {path: language_of(path) for path in files.all() if is_test_module(path) and not re.search(_FOREIGN, path)}
    commands = (each.harness.detect(files, [path for path in tests if tests[path] is each]) for each in LANGUAGES)
    # A runner goes before `make test`, whose recipe often installs or lints as well.
    if command := " && ".join(filter(None, commands)):
        return command
    return "make test" if any(re.search(r"(?m)^test\s*:(?!=)", files.text(name)) for name in MAKEFILES) else ""
