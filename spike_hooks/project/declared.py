"""What the manifests of a whole tree declare."""

import posixpath
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from spike_hooks.git.files import TreeFiles
from spike_hooks.project.manifests import Manifest, manifests_of
from spike_hooks.project.paths import CHECKERS
from spike_hooks.project.steps import join
from spike_hooks.syntax.languages import Language, language_of_manifest

_SAMPLES = r"(^|/)(node_modules|vendor|testdata|fixtures|__fixtures__)/"


class Declaration(NamedTuple):
    path: str
    language: Language
    manifest: Manifest


def declarations(files: TreeFiles, paths: Iterable[str] | None = None) -> list[Declaration]:
    """The project's own manifests among `paths`, or in the whole tree. One that is absent declares nothing."""
    candidates = ((path, language_of_manifest(path)) for path in (files.all() if paths is None else paths))
    own = {path: language for path, language in candidates if language and not re.search(_SAMPLES, path)}
    files.load(own)
    return [
        Declaration(path, each, manifests_of(each).read(path, files.read(path) or b"")) for path, each in own.items()
    ]


def named_files(files: TreeFiles) -> dict[str, str]:
    """The files that a build reads, such as the readme, each with the manifest that names it. They may be absent."""
    return {
        join(posixpath.dirname(path), name): path
        for path, _, manifest in declarations(files)
        for name in manifest.files
        if "*" not in name
    }


def changes_only_checks(path: str, old: bytes, new: bytes) -> bool:
    """Whether an edit of a manifest stays within the settings of linters, type checkers and coverage."""

    def without_checks(table: Any) -> Any:
        kept = (key for key in table if not re.match(rf"(tool:)?({CHECKERS})", key))
        return {key: value for key in kept if (value := without_checks(table[key]) if key == "tool" else table[key])}

    language = language_of_manifest(path)
    before, after = (manifests_of(language).read(path, content).data if language else {} for content in (old, new))
    return bool(after) and before != after and without_checks(before) == without_checks(after)
