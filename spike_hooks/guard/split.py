"""A patch, split into its source side and its test side."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterable
from functools import cached_property, lru_cache

from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Change, Entry
from spike_hooks.git.trees import overlay
from spike_hooks.languages.depth import Depth, depth_of_change
from spike_hooks.languages.roles.additions import Additions
from spike_hooks.model import PathClass
from spike_hooks.policy import Policy, path_matcher
from spike_hooks.project.paths import Folders, classify, is_test_module

_PROGRAM = r"(?:^|[;&|(])\s*(?:env +|\w+=\S* +|(?:ba|z|da)?sh +(?:-\w+ +)*|(?:python3?|node) +)*(?:\./)?([\w./-]+)"
_HELPER = r"(^|/)(tests?|test_(utils?|helpers?|base|common|support|data|fixtures|settings|config))\.py$"
_TESTING = rb"def test|class Test|TestCase|assert|pytest|unittest|doctest"


class SplitPatch:
    def __init__(self, patch: Patch, policy: Policy, command: str) -> None:
        self.patch = patch
        self._policy = policy
        self._blob = lru_cache(maxsize=64)(patch.repo.blob)
        self._programs = set(re.findall(_PROGRAM, command))
        if "make" in self._programs:
            self._programs |= {"Makefile", "makefile", "GNUmakefile"}
        self._changes = {change.path: change for change in patch.changes}
        self._layout = Folders({*patch.repo.files(patch.tree), *self._changes})
        self.source: list[Change] = []
        self.tests: list[Change] = []
        for change in patch.changes:
            path_class = self.class_of(change.path)
            if path_class == "test" or (path_class == "source" and self._changes_runner(change)):
                self.tests.append(change)
            elif path_class == "source":
                self.source.append(change)
        self.additions = Additions(patch.repo, patch.tree, self.source, self.class_of)

    def class_of(self, path: str) -> PathClass:
        # What runs the tests stays with them: a run that fails for want of it proves nothing.
        if path in self._programs or path_matcher(self._policy.harness)(path):
            return "test"
        return "source" if self._only_sounds_like_a_test(path) else classify(path, self._policy, self._layout)

    def _only_sounds_like_a_test(self, path: str) -> bool:
        """As `app/ab_test.py` does: it stands among the source, and tests nothing."""
        change = self._changes.get(path)
        if not change or not path.endswith(".py") or not is_test_module(path) or re.search(_HELPER, path):
            return False
        neighbour = f"{path.removesuffix('.py')}/module.py"
        if path_matcher(self._policy.tests)(path) or classify(neighbour, self._policy, self._layout) != "source":
            return False
        return not re.search(_TESTING, self.content(change.old) + self.content(change.new))

    def content(self, entry: Entry | None) -> bytes:
        return self._blob(entry.oid) if entry and entry.is_file else b""

    def without(self, changes: Iterable[Change]) -> str:
        """The patched tree with `changes` undone."""
        return overlay(self.patch.repo, self.patch.tree, {change.path: change.old for change in changes})

    @cached_property
    def depth(self) -> Depth:
        """How far the deepest change to the source goes."""
        deepest: Depth = "comments"
        for depth in map(self.depth_of, self.source):
            if depth == "code":
                return depth
            deepest = depth if depth == "docstrings" else deepest
        return deepest

    def depth_of(self, change: Change) -> Depth:
        old, new = change.old, change.new
        if not (old and new and old.is_file and old.mode == new.mode):
            return "code"
        return depth_of_change(change.path, self.content(old), self.content(new))

    @property
    def changes_doctests(self) -> bool:
        return self.depth == "docstrings" and any(b">>>" in self.content(change.new) for change in self.source)

    def _changes_runner(self, change: Change) -> bool:
        name = change.path.rpartition("/")[2]
        if name not in ("pyproject.toml", "setup.cfg", "package.json"):
            return False
        return _runner_settings(name, self.content(change.old)) != _runner_settings(name, self.content(change.new))


def _runner_settings(name: str, content: bytes) -> object:
    try:
        text = content.decode("utf-8-sig")
        if name == "pyproject.toml":
            return tomllib.loads(text).get("tool", {}).get("pytest")
        if name == "package.json":
            manifest = json.loads(text)
            return [manifest.get("scripts", {}).get("test"), manifest.get("jest"), manifest.get("mocha")]
        parser = configparser.RawConfigParser()
        parser.read_string(text)
        return parser.items("tool:pytest")
    except (ValueError, AttributeError, configparser.Error):
        return None
