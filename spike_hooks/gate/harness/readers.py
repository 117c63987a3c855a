"""The table of files in which only some pieces are harness, and who reads each kind."""

import posixpath
from collections.abc import Callable
from typing import NamedTuple

from spike_hooks.git.files import TreeFiles
from spike_hooks.invocation import AGENTS
from spike_hooks.languages.roles.harness import OUR_HOOKS, Pieces
from spike_hooks.project.command.trace import Reach

_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_FRAMEWORK_FILES = (".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml")
_AGENT_FILES = {agent.settings_file for agent in AGENTS.values()}
_JS_RUNNER_STEMS = ("jest.config", "vitest.config", "vitest.workspace", "vitest.projects", ".mocharc")
_JS_CONFIG_ENDINGS = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".json", ".jsonc", ".yml", ".yaml")
_SAMPLE_FOLDERS = {"example", "examples", "fixtures", "__fixtures__", "testdata", "templates", "node_modules"}
_HOOK_WORDS = (b"pytest_", b"collect_ignore")
_PACKAGE_WORDS = (b'test"', b'"jest"', b'"mocha"', b'"ava"', b"\\u")


class Reader(NamedTuple):
    read: Callable[[TreeFiles, str, str], Pieces]  # given the tree, the path and the file's text
    words: tuple[bytes, ...] = (b"",)  # a file with none of these holds no piece, and is not parsed
    part_if_unreadable: str = ""
    follows_links: bool = True  # whether a symlink at the path counts as harness


def readers_for(path: str, reach: Reach) -> list[Reader]:
    found = [pick(path, reach) for pick in (_our_hooks, _pytest_settings, _pytest_hooks, _javascript, _tasks)]
    return [reader for reader in found if reader]


def _our_hooks(path: str, _reach: Reach) -> Reader | None:
    if path not in _FRAMEWORK_FILES and path not in _AGENT_FILES:
        return None
    from spike_hooks.gate.harness import our_hooks

    if path in _AGENT_FILES:
        return Reader(our_hooks.in_agent_settings, (b"hook agent",), OUR_HOOKS, follows_links=False)
    return Reader(our_hooks.in_framework_config, our_hooks.HOOK_ID_BYTES, OUR_HOOKS, follows_links=False)


def _pytest_settings(path: str, reach: Reach) -> Reader | None:
    folder, name = posixpath.split(path)
    is_found_by_name = name in _PYTEST_FILES and folder in reach.pytest_folders
    if not is_found_by_name and path not in reach.pytest_configs:
        return None
    from spike_hooks.languages.python.harness.settings import pytest_settings

    return Reader(pytest_settings)


def _pytest_hooks(path: str, reach: Reach) -> Reader | None:
    if posixpath.basename(path) == "conftest.py" or path in reach.pytest_plugins:
        return Reader(_conftest_hooks, (*_HOOK_WORDS, b"import *"))
    return Reader(_plugin_hooks, _HOOK_WORDS, follows_links=False) if _may_be_plugin(path) else None


def _may_be_plugin(path: str) -> bool:
    """Judged by name, since opening every changed module would slow every commit."""
    *folders, name = path.split("/")
    if not name.endswith(".py") or name.startswith("test_") or name.endswith("_test.py"):
        return False
    return "pytest" in path or "plugin" in path or not {"test", "tests", "testing"}.isdisjoint(folders)


def _conftest_hooks(files: TreeFiles, path: str, text: str) -> Pieces:
    from spike_hooks.languages.python.harness.plugins import conftest_pieces

    return conftest_pieces(files, path, text)


def _plugin_hooks(files: TreeFiles, path: str, text: str) -> Pieces:
    from spike_hooks.languages.python.harness.plugins import plugin_pieces

    return plugin_pieces(files, path, text)


def _javascript(path: str, reach: Reach) -> Reader | None:
    folder, name = posixpath.split(path)
    stem, ending = posixpath.splitext(name)
    is_config = stem in (*_JS_RUNNER_STEMS, "vite.config") and ending in _JS_CONFIG_ENDINGS
    is_used = (is_config or name == "package.json") and _is_tested_package(folder, reach)
    if not is_used and path not in reach.js_configs:
        return None
    from spike_hooks.languages.javascript import harness as javascript

    if name == "package.json":
        return Reader(javascript.package_settings, _PACKAGE_WORDS)
    return Reader(javascript.vite_test_block if stem == "vite.config" else javascript.runner_config)


def _is_tested_package(folder: str, reach: Reach) -> bool:
    is_sample = not _SAMPLE_FOLDERS.isdisjoint(folder.split("/"))
    return folder in reach.js_folders or (not is_sample and reach.covers_nested_packages())


def _tasks(path: str, reach: Reach) -> Reader | None:
    return Reader(lambda _files, _path, _text: reach.tasks[path]) if path in reach.tasks else None
