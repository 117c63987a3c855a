"""A patch as pairs of texts, which is what every detector reads."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from spike_hooks.git.files import TreeFiles
from spike_hooks.git.patch import Patch
from spike_hooks.model import Flag, FlagKind
from spike_hooks.policy import Policy
from spike_hooks.project.paths import Folders, classify
from spike_hooks.syntax.hints import SourceFile
from spike_hooks.syntax.languages import language_of

_MOST_LISTED = 3
_LONGEST_ITEM = 80
SHELL_SCRIPTS = (".sh", ".bash")
_SAMPLES = r"(^|/)(node_modules|vendor|testdata|__fixtures__)/"


class EditedFile(NamedTuple):
    """A changed file; a renamed one is a single edit."""

    old: SourceFile
    new: SourceFile
    is_deleted: bool


class Edits:
    def __init__(self, patch: Patch, policy: Policy, proving_tests: Sequence[str] = ()) -> None:
        self.patch = patch
        self.policy = policy
        self.proving_tests = proving_tests
        self.before = TreeFiles(patch.repo, patch.base)
        self.after = TreeFiles(patch.repo, patch.tree)
        self.changes = [change for change in patch.changes if not is_borrowed(change.path)]

    @cached_property
    def files(self) -> list[EditedFile]:
        renames = self.patch.renames
        moved_away = {renames[change.path] for change in self.changes if change.path in renames}
        changes = [change for change in self.changes if change.path not in moved_away]
        old = self._versions(self.before, [renames.get(change.path, change.path) for change in changes])
        new = self._versions(self.after, [change.path for change in changes])
        return [
            EditedFile(before, after._replace(is_added=not change.old and change.path not in renames), not change.new)
            for change, before, after in zip(changes, old, new, strict=True)
        ]

    def _versions(self, files: TreeFiles, paths: list[str]) -> list[SourceFile]:
        code = {path for path in paths if language_of(path) or path.endswith(SHELL_SCRIPTS)}
        files.load(code)
        folders = Folders(files.all(), files.read)
        texts = {path: text for path in code if "\0" not in (text := files.text(path))}
        return [SourceFile(path, texts.get(path, ""), classify(path, self.policy, folders)) for path in paths]


def is_borrowed(path: str) -> bool:
    """Whether a file is another project's code, or a sample that tests read."""
    return bool(re.search(_SAMPLES, path))


def flags_by_path(kind: FlagKind, findings: Iterable[tuple[str, str]]) -> list[Flag]:
    """One flag for each path, which lists the first few things found there."""
    grouped: dict[str, dict[str, None]] = {}
    for path, item in findings:
        line = " ".join(item.split())
        grouped.setdefault(path, {})[line if len(line) <= _LONGEST_ITEM else f"{line[:_LONGEST_ITEM]}..."] = None
    return [Flag(kind, path, _listed(list(items))) for path, items in sorted(grouped.items())]


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_LISTED
    return "; ".join(items[:_MOST_LISTED]) + (f"; and {more} more" if more > 0 else "")
