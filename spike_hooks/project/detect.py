"""The command that runs a tree's tests, and the one that builds what they need."""

import json
import re

from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import Change, Repo
from spike_hooks.policy import Policy
from spike_hooks.project.paths import MAKEFILES, is_test_module
from spike_hooks.project.steps import harness_of
from spike_hooks.store.cache import Cache
from spike_hooks.syntax.languages import LANGUAGES, language_of, language_of_manifest

_FOREIGN = r"(^|/)(node_modules|vendor|testdata|fixtures|examples?)/"


def test_command(repo: Repo, tree: str, policy: Policy, near: str | None = None) -> str:
    """The configured command, else the one that the tree calls for; "" if there is none.

    Detection lists the whole tree, unless the answer for a `near` one still holds.
    """
    if policy.test is not None:
        return policy.test
    # Which programs are installed bears on the answer.
    detected, search_path = Cache(repo, "test-command", version=3), repo.environment.get("PATH", "")
    if (stored := detected.get(tree + search_path)) is None:
        stored = detected.get(near + search_path) if near and all(map(_edits_code, repo.changes(near, tree))) else None
        stored = stored or json.dumps(_detect(TreeFiles(repo, tree), search_path)).encode()
        detected.put(tree + search_path, stored)
    return str(json.loads(stored))


def _edits_code(change: Change) -> bool:
    """Of a program file that is no test or manifest, detection sees only the name."""
    path, old, new = change
    return bool(old and new and language_of(path)) and not is_test_module(path) and not language_of_manifest(path)


def setup_command(repo: Repo, tree: str) -> str:
    """The command to propose as `setup`, where packages are used through their build; "" if none is needed."""
    files, search_path = TreeFiles(repo, tree), repo.environment.get("PATH", "")
    return " && ".join(filter(None, (harness_of(language).detect_setup(files, search_path) for language in LANGUAGES)))


def _detect(files: TreeFiles, search_path: str) -> str:
    tests = {path: language_of(path) for path in files.all() if is_test_module(path) and not re.search(_FOREIGN, path)}
    commands = (
        harness_of(each).detect(files, [x for x in tests if tests[x] is each], search_path) for each in LANGUAGES
    )
    # A runner goes before `make test`, whose recipe often installs or lints as well.
    if command := " && ".join(filter(None, commands)):
        return command
    return "make test" if any(re.search(r"(?m)^test\s*:(?!=)", files.text(name)) for name in MAKEFILES) else ""
