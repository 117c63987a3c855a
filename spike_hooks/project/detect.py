"""The command that runs a tree's tests, and the one that builds what they need."""

import json
import re
import shlex
from collections.abc import Iterator

from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import FileChange, Repo
from spike_hooks.policy import POLICY_FILE, Policy
from spike_hooks.project.paths import MAKEFILES, is_test_module
from spike_hooks.project.steps import Detected, harness_of, join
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
    detected, search_path = Cache(repo, "test-command", version=4), repo.environment.get("PATH", "")
    if (stored := detected.get(tree + search_path)) is None:
        stored = detected.get(near + search_path) if near and all(map(_edits_code, repo.changes(near, tree))) else None
        stored = stored or json.dumps(_detect(TreeFiles(repo, tree), search_path)).encode()
        detected.put(tree + search_path, stored)
    return str(json.loads(stored))


def _edits_code(change: FileChange) -> bool:
    """Of a program file that is no test or manifest, detection sees only the name."""
    path, old, new = change
    return bool(old and new and language_of(path)) and not is_test_module(path) and not language_of_manifest(path)


def setup_command(repo: Repo, tree: str) -> str:
    """The command to propose as `setup`, where packages are used through their build; "" if none is needed."""
    files, search_path = TreeFiles(repo, tree), repo.environment.get("PATH", "")
    return " && ".join(filter(None, (harness_of(language).detect_setup(files, search_path) for language in LANGUAGES)))


def questions(repo: Repo, tree: str, test: str) -> Iterator[str]:
    """What the owner must settle, because a tree leaves it open whether the detected command is right."""
    files = TreeFiles(repo, tree)
    found = _candidates(files, repo.environment.get("PATH", ""))
    chosen = _chosen(found)
    if test != _joined(chosen):
        return
    for other in (one for one in found if one not in chosen):
        yield f"Should `{_joined([other])}` run too? It may need setting up first, so it is yours to add to `test`."
    for folder, command, _ in chosen:
        if "pytest" in command and files.find([join(folder, "alembic.ini")]):
            migrating = _joined([Detected(folder, f"alembic upgrade head && {command}")])
            yield f'Do the tests need a migrated database? Then set test = "{migrating}" in {POLICY_FILE}.'
            yield 'Is it PostgreSQL? Then set database = "postgresql" too, and each run gets its own.'


def _candidates(files: TreeFiles, search_path: str) -> list[Detected]:
    tests = {path: language_of(path) for path in files.all() if is_test_module(path) and not re.search(_FOREIGN, path)}
    own = {language: [path for path in tests if tests[path] is language] for language in LANGUAGES}
    return [found for language in LANGUAGES for found in harness_of(language).detect(files, own[language], search_path)]


def _chosen(candidates: list[Detected]) -> list[Detected]:
    return [one for one in candidates if not one.is_doubtful] or candidates


def _joined(parts: list[Detected]) -> str:
    nested = "cd {} && {}" if len(parts) == 1 else "(cd {} && {})"
    return " && ".join(
        nested.format(shlex.quote(folder), command) if folder else command for folder, command, _ in parts
    )


def _detect(files: TreeFiles, search_path: str) -> str:
    # A runner goes before `make test`, whose recipe often installs or lints as well.
    chosen = _chosen(_candidates(files, search_path))
    has_target = any(re.search(r"(?m)^test\s*:(?!=)", files.text(name)) for name in MAKEFILES)
    return "make test" if has_target and all(one.is_doubtful and one.folder for one in chosen) else _joined(chosen)
