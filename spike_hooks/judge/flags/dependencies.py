"""`dependency-added` and `import-undeclared`: what a patch does to the packages that the project needs."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from spike_hooks.git.files import TreeFiles
from spike_hooks.judge.flags.edits import Edits, flags_by_path, is_borrowed
from spike_hooks.model import Flag
from spike_hooks.project.declared import Declaration, declarations
from spike_hooks.project.manifests import manifests_of
from spike_hooks.project.paths import classify
from spike_hooks.syntax.languages import LANGUAGES, Language, language_of

# What lies here is not installed with the project, and often needs more than it does.
_ASIDE = r"(^|/)(examples?|samples?|demos?|bench(marks?)?|scripts|tools|templates?|playgrounds?|\.\w+)/|(^|/)setup\.py$"


def added_dependencies(edits: Edits) -> list[Flag]:
    """A package that no manifest of the project named before."""
    changed = declarations(edits.after, (change.path for change in edits.changes))
    unreadable = [(path, f"cannot tell what it adds, as {each.error}") for path, _, each in changed if each.error]
    return flags_by_path("dependency-added", [*unreadable, *_only_in(changed, edits.before)])


def _only_in(manifests: list[Declaration], other: TreeFiles) -> list[tuple[str, str]]:
    """The packages that some manifests require and that no manifest of the other tree knows, each after its path."""
    left = [(path, each, name) for path, each, manifest in manifests for name in sorted(manifest.requires)]
    # The same files in the other tree mostly settle it, without opening the rest.
    for paths in ([each.path for each in manifests], None):
        found = declarations(other, paths) if left else []
        known = {(each.language, name) for each in found for name in _known(other, each)}
        left = [
            (path, each, name) for path, each, name in left if (each, manifests_of(each).canonical(name)) not in known
        ]
    return [(path, name) for path, _, name in left]


def _known(files: TreeFiles, declaration: Declaration) -> set[str]:
    """Where a manifest does not parse, any word in it may be a package."""
    path, language, manifest = declaration
    words = re.findall(r"[\w@][\w@./~-]*", files.text(path).replace("\0", "")) if manifest.error else ()
    return set(map(manifests_of(language).canonical, (*manifest.requires, *manifest.indirect, *manifest.local, *words)))


def undeclared_imports(edits: Edits) -> list[Flag]:
    """Source imports a package that nothing declares, because the import is new or the declaration is gone."""
    return flags_by_path("import-undeclared", (found for each in LANGUAGES for found in _undeclared(edits, each)))


def _undeclared(edits: Edits, language: Language) -> Iterator[tuple[str, str]]:
    def changed(files: TreeFiles) -> list[Declaration]:
        found = declarations(files, (change.path for change in edits.changes))
        return [each for each in found if each.language is language]

    new = [
        (after.path, module)
        for before, after, _ in edits.files
        if language_of(after.path) is language and after.path_class == "source" and not re.search(_ASIDE, after.path)
        if (modules := manifests_of(language).imports(after.path, after.text))
        for module in sorted(modules - manifests_of(language).imports(after.path, before.text))
    ]
    dropped = [package for _, package in _only_in(changed(edits.before), edits.after)]
    if not new and not dropped:
        return
    reader = manifests_of(language)
    manifests = [each for each in declarations(edits.after) if each.language is language]
    # We cannot know what a package installs, so one that comes with the import may well be its home.
    added = {package for _, package in _only_in(changed(edits.after), edits.before)}
    if any(each.manifest.error for each in manifests) or any(
        not any(reader.may_supply(package, module) for _, module in new) for package in added
    ):
        return
    declared = {name for *_, each in manifests for name in (each.name, *each.requires, *each.indirect, *each.local)}
    declared.update(posixpath.basename(name) for *_, each in manifests for name in each.generated)
    own = {
        part.partition(".")[0] for files in (edits.before, edits.after) for x in files.all() for part in x.split("/")
    }
    homes = tuple(
        path.removesuffix(posixpath.basename(path)) for path, _, each in manifests if each.name or each.requires
    )

    def is_undeclared(module: str) -> bool:
        return module not in own and not any(reader.may_supply(package, module) for package in filter(None, declared))

    for path, module in new:
        if path.startswith(homes) and is_undeclared(module) and not _is_mentioned(edits.after, language, module):
            yield from [] if any(_importers(edits, edits.before, language, module)) else [(path, module)]
    for module in filter(is_undeclared, (module for package in dropped for module in reader.modules_of(package))):
        yield from ((path, module) for path in _importers(edits, edits.after, language, module))


def _is_mentioned(files: TreeFiles, language: Language, module: str) -> bool:
    """By its name, or by an alias for its whole scope, such as `"@lib/*"`."""
    name, scope = re.escape(module).replace("_", "[-_]"), re.escape(module.partition("/")[0])
    word = re.compile(rf"""(?<![\w-])({name}(?![\w-])|{scope}/?[*"'])""")
    start = re.split("[_/]", module)[0] or module
    return any(word.search(files.text(path)) for path in files.containing(start, manifests_of(language).MAY_DECLARE))


def _importers(edits: Edits, files: TreeFiles, language: Language, module: str) -> Iterable[str]:
    for path in files.containing(module, ()):
        is_source = classify(path, edits.policy) == "source" and not is_borrowed(path) and not re.search(_ASIDE, path)
        if (
            is_source
            and language_of(path) is language
            and module in manifests_of(language).imports(path, files.text(path))
        ):
            yield path
