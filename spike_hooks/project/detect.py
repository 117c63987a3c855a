"""The command that runs a tree's tests."""

import json
import re
from collections.abc import Mapping

from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Entry, Repo
from spike_hooks.policy import Policy
from spike_hooks.project.paths import is_test_module
from spike_hooks.store.cache import Cache

_PYTEST_FILES = ("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_PYTHON_MANIFEST = r"pyproject\.toml|setup\.(cfg|py)|tox\.ini|Pipfile|[^/]*requirements[^/]*\.txt|requirements/.*"
_FOREIGN = r"(^|/)(node_modules|vendor|testdata|fixtures|examples?)/"
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_MARKERS = ("__init__.py", "manage.py", "uv.lock", "go.mod", "go.work", "package.json")
_UV_RUN = "uv run "
_SAMPLED_TESTS = 20


def test_command(repo: Repo, tree: str, policy: Policy) -> str:
    """The configured command, else the one that the tree calls for; "" if there is none."""
    if policy.test is not None:
        return policy.test
    detected = _detected(repo)
    if (stored := detected.get(tree)) is None:
        stored = json.dumps(_detect(repo, repo.files(tree))).encode()
        detected.put(tree, stored)
    command: str = json.loads(stored)
    return command.removeprefix(_UV_RUN) if command.startswith(_UV_RUN) and not _has_uv(repo) else command


def carry_detection(patch: Patch) -> None:
    """Detection reads the whole tree. Spare the patched tree that, if the patch cannot change the answer."""
    detected = _detected(patch.repo)
    paths = (change.path for change in patch.changes)
    if (stored := detected.get(patch.base)) and not any(map(_bears_on_detection, paths)):
        detected.put(patch.tree, stored)


def _detected(repo: Repo) -> Cache:
    return Cache(repo, "test-command", version=1)


def _bears_on_detection(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in (*_PYTEST_FILES, *_MAKEFILES, *_MARKERS) or is_test_module(path) or _is_python_manifest(path)


def _is_python_manifest(path: str) -> bool:
    return bool(re.fullmatch(_PYTHON_MANIFEST, path))


def _has_uv(repo: Repo) -> bool:
    import shutil

    return shutil.which("uv", path=repo.environment.get("PATH")) is not None


def _detect(repo: Repo, files: Mapping[str, Entry]) -> str:
    tests = [path for path in files if is_test_module(path) and not re.search(_FOREIGN, path)]
    python_tests = [path for path in tests if path.endswith(".py")]
    commands = [_python(repo, files, python_tests), _go(files, tests), _javascript(repo, files)]
    # A runner goes before `make test`, whose recipe often installs or lints as well.
    return " && ".join(filter(None, commands)) or _make(repo, files)


def _contents(repo: Repo, files: Mapping[str, Entry], paths: list[str]) -> list[bytes]:
    oids = [files[path].oid for path in paths if path in files and files[path].is_file]
    return [content for _, content in repo.blobs(oids)]


def _python(repo: Repo, files: Mapping[str, Entry], tests: list[str]) -> str:
    if not tests:
        return ""
    python = f"{_UV_RUN}python" if "uv.lock" in files else "python"
    if _uses_pytest(repo, files, tests):
        return f"{python} -m pytest -q"
    if "manage.py" in files:
        return f"{python} manage.py test"
    top = tests[0].partition("/")[0]
    if all("/" not in path or f"{path.partition('/')[0]}/__init__.py" in files for path in tests):
        return f"{python} -m unittest"
    # Discovery does not enter a folder that is no package, so it has to start there.
    if top in ("test", "tests") and all(path.startswith(f"{top}/") for path in tests):
        return f"{python} -m unittest discover -s {top}"
    return f"{python} -m pytest -q"


def _uses_pytest(repo: Repo, files: Mapping[str, Entry], tests: list[str]) -> bool:
    if any(path.rpartition("/")[2] in _PYTEST_FILES for path in files):
        return True
    if not all(path.rpartition("/")[2].startswith("test") for path in tests):
        return True
    manifests = list(filter(_is_python_manifest, files))
    if any(b"pytest" in content for content in _contents(repo, files, manifests)):
        return True
    sample = b"\n".join(_contents(repo, files, tests[:_SAMPLED_TESTS]))
    return b"TestCase" not in sample or bool(re.search(rb"(?m)^(import pytest|from pytest|(async )?def test)", sample))


def _go(files: Mapping[str, Entry], tests: list[str]) -> str:
    if not any(path.endswith(".go") for path in tests):
        return ""
    if "go.mod" in files:
        return "go test ./..."
    if "go.work" in files:
        return "go test $(go list -m -f '{{.Path}}/...')"
    return ""


def _javascript(repo: Repo, files: Mapping[str, Entry]) -> str:
    try:
        script = json.loads(b"".join(_contents(repo, files, ["package.json"])))["scripts"]["test"]
    except (ValueError, KeyError, TypeError):
        return ""
    if not isinstance(script, str) or not script.strip() or "no test specified" in script:
        return ""
    return "npm test"


def _make(repo: Repo, files: Mapping[str, Entry]) -> str:
    makefiles = _contents(repo, files, list(_MAKEFILES))
    return "make test" if any(re.search(rb"(?m)^test\s*:(?!=)", content) for content in makefiles) else ""
