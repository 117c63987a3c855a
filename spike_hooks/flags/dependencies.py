"""`dependency-added`: a package that no manifest of the project named before."""

import re

from spike_hooks.flags.edits import Edits, flags_by_path, is_borrowed
from spike_hooks.git.files import TreeFiles
from spike_hooks.languages.table import Language, language_of_manifest
from spike_hooks.model import Flag


def added_dependencies(edits: Edits) -> list[Flag]:
    added, unreadable = [], []
    for path, language in _manifests([change.path for change in edits.changes]):
        manifest = language.manifests.read(path, edits.after.read(path) or b"")
        if manifest.error:
            unreadable.append((path, f"cannot tell what it adds, as {manifest.error}"))
        packages = set(map(language.manifests.canonical, manifest.requires))
        added += [(path, language, name) for name in sorted(packages - _known(edits.before, path, language))]
    # Only an addition makes it worth opening the manifests that the patch left alone.
    earlier = _manifests(list(edits.before.all())) if added else []
    edits.before.load(path for path, _ in earlier)
    known = {(language, name) for path, language in earlier for name in _known(edits.before, path, language)}
    new = [(path, name) for path, language, name in added if (language, name) not in known]
    return flags_by_path("dependency-added", unreadable + new)


def _manifests(paths: list[str]) -> list[tuple[str, Language]]:
    own = (path for path in paths if not is_borrowed(path) and "/fixtures/" not in path)
    return [(path, language) for path in own if (language := language_of_manifest(path))]


def _known(files: TreeFiles, path: str, language: Language) -> set[str]:
    """Where a manifest does not parse, any word in it may be a package."""
    manifest = language.manifests.read(path, files.read(path) or b"")
    words = re.findall(r"[\w@][\w@./~-]*", files.text(path).replace("\0", "")) if manifest.error else ()
    return set(map(language.manifests.canonical, (*manifest.requires, *manifest.indirect, *manifest.local, *words)))
