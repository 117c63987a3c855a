"""The imports, mocks and entry points that a patch leaves without a file or an export. No compiler is needed."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from posixpath import basename, dirname, join
from typing import Literal, NamedTuple

from spike_hooks.git.patch import Patch
from spike_hooks.model import Finding
from spike_hooks.names.javascript.facts import ANY_NAME, Import, is_typescript
from spike_hooks.names.javascript.resolver import UNKNOWN, Resolution, Resolver
from spike_hooks.names.javascript.tree import is_source, locate
from spike_hooks.syntax.formats import leaves, values_at
from spike_hooks.syntax.javascript import SETTINGS

# Files here are often copied or served from somewhere else, or are broken on purpose.
_SAMPLES = (
    r"(?i)(^|/)_*(vendor|third[-_]party|testdata|[\w-]*(fixture|template|snapshot)s?[\w-]*|blueprints?|boilerplates?"
    r"|stubs?|scaffolds?|generators?|schematics|snippets?|samples?|docs?|public|static|dist|build|expected|cases)_*/"
)
_ADDED_BY_TOOLS = "__"  # as in __esModule, and in what babel-plugin-rewire adds

# `missing` kills wherever it is new. `gone` is not so sure, and kills only where the base had the very same thing.
State = Literal["found", "unknown", "gone", "missing"]


class Reference(NamedTuple):
    """A file's need for a module or, with a `name`, for one of its exports."""

    path: str
    line: int
    specifier: str
    name: str
    state: State
    message: str

    def as_finding(self) -> Finding:
        rule = "missing-name" if self.name else "missing-module"
        return Finding("names", rule, self.path, self.line, self.name or self.specifier, self.message)


def newly_dangling(patch: Patch, old: Resolver, new: Resolver, is_test: Callable[[str], bool]) -> tuple[Finding, ...]:
    changed = [change.path for change in patch.changes]
    suspects = sorted({*filter(new.tree.has_source, changed), *_users_of_what_is_lost(patch, old, new)})
    references = [found for path in suspects for found in _references(new, path, is_test)]
    if any(change.new is None or basename(change.path) == "package.json" for change in patch.changes):
        references += (found for folder in new.packages.folders for found in _entry_points(new, folder, old))
    dangling = [found for found in references if found.state in ("gone", "missing")]
    if not dangling:
        return ()

    def on_base(paths: Iterable[str]) -> Iterator[Reference]:
        for path in paths:
            is_manifest = basename(path) == "package.json"
            yield from _entry_points(old, dirname(path), old) if is_manifest else _references(old, path, is_test)

    old_paths = {found.path: patch.renames.get(found.path, found.path) for found in dangling}
    states = {(found.path, found.specifier, found.name): found.state for found in on_base(set(old_paths.values()))}
    # Code that moves takes its errors along, and spells its specifiers differently in the new place.
    moved = {(basename(found.specifier), found.name) for found in on_base(changed) if found.state != "found"}

    def is_new(found: Reference) -> bool:
        if before := states.get((old_paths[found.path], found.specifier, found.name)):
            return before == "found"
        return found.state == "missing" and (basename(found.specifier), found.name) not in moved

    findings = {found.as_finding() for found in _not_added_elsewhere(new, list(filter(is_new, dangling)))}
    return tuple(sorted(findings, key=lambda found: (found.path, found.line, found.name)))


def _users_of_what_is_lost(patch: Patch, old: Resolver, new: Resolver) -> set[str]:
    """The unchanged files that the patch could break, and perhaps others. Each must spell out what it has lost."""
    words: set[str] = set()
    modules, users = [], set()
    for change in patch.changes:
        path = change.path
        if re.fullmatch(SETTINGS, path) and change.old and _settings(old, path) != _settings(new, path):
            words.add(old.packages.manifest(dirname(path)).name)
            users.update(_sources_below(new, dirname(path)))
        if change.old and change.new is None:
            modules.append(path)
        elif change.old and is_source(path) and old.tree.facts(path).exports != new.tree.facts(path).exports:
            lost = old.names((path,)).known - new.names((path,)).known
            words.update(lost - {"default"})
            modules += [path] * ("default" in lost)
    stems = {path: _stem(path) for path in modules}
    words.update(*map(_spellings, modules))
    for folder in {dirname(path) for path, stem in stems.items() if stem == "index"}:
        users.update(_sources_below(new, folder))
    for alias, targets, folder in _aliases(old) if stems else ():
        if any(stem in targets or (stem == "index" and path.startswith(folder)) for path, stem in stems.items()):
            words.add(alias.partition("*")[0])
            if alias == old.packages.manifest(folder).name:
                users.update(_sources_below(new, folder))  # inside a package, `..` names it too
    return users.union(new.tree.mentioning(words))


def _settings(resolver: Resolver, path: str) -> list[object]:
    """What a package.json or a tsconfig says about where specifiers lead."""
    if basename(path) == "package.json":
        return resolver.packages.resolution_settings(dirname(path))
    return [resolver.tsconfigs[path].options.get(key) for key in ("paths", "baseUrl") if path.endswith(".json")]


def _sources_below(resolver: Resolver, folder: str) -> list[str]:
    return [path for path in resolver.tree.sources if path.startswith(join(folder, ""))]


def _aliases(resolver: Resolver) -> Iterator[tuple[str, str, str]]:
    """The names that lead to a file without spelling it. Each comes with its targets, and the folder that sets it."""
    for folder in resolver.packages.folders:
        manifest = resolver.packages.manifest(folder)
        yield manifest.name, " ".join(manifest.entry_points), folder
        for table in values_at(manifest.data, "imports"):
            yield from ((key, str(table[key]), folder) for key in (table if isinstance(table, dict) else ()))
    for path in resolver.tree.files:
        if "config" in path and re.fullmatch(SETTINGS, path):
            table = resolver.tsconfigs[path].options.get("paths", {})
            yield from ((key, str(table[key]), dirname(path)) for key in table if "*" not in key)


def _references(resolver: Resolver, path: str, is_test: Callable[[str], bool]) -> Iterator[Reference]:
    facts = resolver.tree.facts(path)
    is_ordinary = facts.is_parsed and not re.search(_SAMPLES, path)
    mocked = {resolver.resolve(path, found.specifier).files for found in facts.imports if found.kind == "mock"}
    for found in facts.imports:
        specifier = found.specifier.partition("?")[0]
        target = UNKNOWN if found.kind in ("optional", "virtual") else _target(resolver, path, found)
        is_sure = is_ordinary and target.is_certain
        # A test may first write the file that it goes on to load.
        always_loads = found.kind in ("import", "require", "mock") or (found.kind == "lazy" and not is_test(path))
        state = _state(bool(target.files), target.is_missing, is_sure and always_loads)
        what = "the mocked module" if found.kind == "mock" else "the file" if found.kind == "url" else "module"
        yield Reference(path, found.line, specifier, "", state, f"Cannot find {what} '{specifier}'.")
        # A query such as ?raw or ?worker makes a bundler put another module in its place.
        if found.uses and target.files and specifier == found.specifier:
            yield from _names(resolver, path, found, target.files, is_sure and target.files not in mocked)


def _state(is_found: bool, is_absent: bool, is_sure: bool) -> State:
    if is_found or not is_absent:
        return "found" if is_found else "unknown"
    return "missing" if is_sure else "gone"


def _target(resolver: Resolver, path: str, found: Import) -> Resolution:
    if found.kind != "url":
        return resolver.resolve(path, found.specifier)
    place = locate(dirname(path), found.specifier)
    return UNKNOWN if resolver.tree.is_folder(place) else resolver.at(place, is_typed=False)


def _names(resolver: Resolver, path: str, found: Import, files: tuple[str, ...], is_sure: bool) -> Iterator[Reference]:
    manual_mocks = (join(dirname(file), "__mocks__", basename(file)) for file in files)
    names = resolver.names((*files, *filter(resolver.tree.has_source, manual_mocks)))
    for use in found.uses:
        is_default = use.name == "default"
        is_found = use.name in names.known or (is_default and names.is_commonjs)
        # Loaders make up a default export, JSDoc exports types, and compilers differ on `require` of an ES module.
        is_plain = (
            bool(names.known)
            and not (is_default and any("worker" in basename(file).lower() for file in files))
            and (not is_typescript(path) or all(map(is_typescript, files)))
            and (names.is_commonjs or found.kind != "require")
            and not use.name.startswith(_ADDED_BY_TOOLS)
        )
        state = _state(is_found, not names.is_open, is_sure and is_plain and use.is_needed)
        lacks = "default export" if is_default else f"export named '{use.name}'"
        yield Reference(path, use.line, found.specifier, use.name, state, f"Module '{found.specifier}' has no {lacks}.")


def _not_added_elsewhere(resolver: Resolver, dangling: list[Reference]) -> list[Reference]:
    """CommonJS lets any file assign a name to a module, and TypeScript lets any file declare one for it."""
    targets = {found: resolver.resolve(found.path, found.specifier).files for found in dangling if found.name}
    words = {found.name for found in targets} | {
        word for files in targets.values() for file in files for word in _spellings(file)
    }
    added = {
        (resolver.resolve(path, found.specifier).files, name)
        for path in resolver.tree.mentioning(words)
        for found in resolver.tree.facts(path).imports
        for name in found.assigns
    }
    return [found for found in dangling if not added & {(targets.get(found), name) for name in (found.name, ANY_NAME)}]


def _stem(path: str) -> str:
    return basename(path).lstrip(".").partition(".")[0]


def _spellings(path: str) -> list[str]:
    """A specifier that leads to this file holds one of these words, unless it is `..` or an alias."""
    return [_stem(path), basename(dirname(path))] if _stem(path) == "index" else [_stem(path)]


def _entry_points(resolver: Resolver, folder: str, old: Resolver) -> Iterator[Reference]:
    path, manifest = join(folder, "package.json"), resolver.packages.manifest(folder)
    imports = [target for target in leaves(manifest.data.get("imports")) if target.startswith("./")]
    # `npm init` names an index.js that is not there, and a build may write files that nothing ignores.
    scripts = list(manifest.data["scripts"]) if isinstance(manifest.data.get("scripts"), dict) else []
    former = old.packages.manifest(folder).entry_points
    is_sure = not re.search("build|compile|bundle|prepa|prepub", " ".join(scripts)) and not re.search(_SAMPLES, path)
    for entry in dict.fromkeys((*manifest.entry_points, *imports)):
        target = _entry_target(resolver, folder, entry)
        state = _state(bool(target.files), target.is_missing, is_sure and target.is_certain)
        if state == "missing" and not (former and all(_entry_target(old, folder, each).files for each in former)):
            state = "gone"
        text = resolver.tree.text(path)
        line = text.count("\n", 0, max(text.find(json.dumps(entry, ensure_ascii=False)), 0)) + 1
        yield Reference(path, line, entry, "", state, f"The entry point '{entry}' names no file.")


def _entry_target(resolver: Resolver, folder: str, entry: str) -> Resolution:
    place = locate(folder, entry)
    if "*" not in place and not entry.endswith("/"):
        return resolver.at(place, is_typed=False, follows_main=False)
    # A pattern needs only its folder.
    place = dirname(place.partition("*")[0]) if "*" in place else place
    return Resolution((place,)) if resolver.tree.is_folder(place) else resolver.at(join(place, "index.js"), False)
