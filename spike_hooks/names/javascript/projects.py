"""The TypeScript projects of a tree: which one judges a file, and which files a patch can affect."""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from posixpath import basename, dirname, join

from spike_hooks.git.patch import Patch
from spike_hooks.names.compilers import project_files
from spike_hooks.names.javascript.facts import is_declaration, is_typescript
from spike_hooks.names.javascript.packages import package_of
from spike_hooks.names.javascript.resolver import Resolver, is_relative
from spike_hooks.names.javascript.tree import is_source
from spike_hooks.policy import Policy
from spike_hooks.syntax.formats import leaves, strings_at
from spike_hooks.syntax.javascript import SETTINGS

_ANY_FILE = "*"


def closure(start: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(start)
    pending = list(found)
    while pending:
        fresh = set(neighbours(pending.pop())) - found
        found |= fresh
        pending += fresh
    return found


class Projects:
    """A project is named by the path of its tsconfig."""

    def __init__(self, resolver: Resolver, policy: Policy) -> None:
        self.resolver = resolver
        self.tree = resolver.tree
        self._policy = policy
        self.included = cache(self._included)
        self.members = cache(self._members)

    @cached_property
    def configs(self) -> list[str]:
        roots = project_files(self.tree.files, "tsconfig.json", self._policy)
        return [config.path for config in self.resolver.tsconfigs.with_references(roots)]

    def _loads(self, config: str, path: str) -> bool:
        options = self.resolver.tsconfigs[config].options
        return is_typescript(path) or bool(options.get("allowJs", options.get("checkJs")))

    def checks(self, config: str, path: str) -> bool:
        """Whether tsc would look up the names of this file, if the project held it."""
        is_asked = is_typescript(path) or self.resolver.tsconfigs[config].options.get("checkJs")
        return self._loads(config, path) and bool(is_asked or self.tree.facts(path).has_ts_check)

    def _included(self, config: str) -> set[str]:
        return {
            path for path in self.resolver.tsconfigs[config].includes(self.tree.sources) if self._loads(config, path)
        }

    def _members(self, config: str) -> set[str]:
        return self.with_imports(config, self.included(config))

    def with_imports(self, config: str, paths: Iterable[str]) -> set[str]:
        """These files, and those that tsc loads because of them."""

        def imported(path: str) -> Iterable[str]:
            targets = (self.resolver.resolve(path, found.specifier) for found in self.tree.facts(path).imports)
            files = (file for target in targets for file in target.files)
            return (file for file in files if self.tree.has_source(file) and self._loads(config, file))

        return closure(paths, imported)

    def owners(self, paths: Iterable[str]) -> dict[str, set[str]]:
        """The files that each project judges. That is the nearest one: a tsconfig further up has the wrong settings."""
        owned: dict[str, set[str]] = {}
        for path in filter(self.tree.has_source, paths):
            by_depth: dict[int, list[str]] = {}
            for config in self.configs:
                by_depth.setdefault(config.count("/") if _holds(config, path) else -1, []).append(config)
            for depth in sorted(by_depth, reverse=True):
                able = [config for config in by_depth[depth] if self.checks(config, path)]
                having = [config for config in able if path in self.included(config)]
                for config in (having := having or [config for config in able if path in self.members(config)]):
                    owned.setdefault(config, set()).add(path)
                if having:
                    break
        return self._joined(owned)

    def _joined(self, owned: dict[str, set[str]]) -> dict[str, set[str]]:
        """One run for several projects, where a tsconfig above them lists all their files with the same settings."""
        tsconfigs = self.resolver.tsconfigs
        for above in (tsconfigs[path] for path in self.configs if len(owned) > 1):
            if (
                "include" in above.lists
                and "types" in above.options  # or each folder would add those of its own node_modules
                and all(_holds(above.path, config) and tsconfigs[config].options == above.options for config in owned)
                and not any(map(self.dependencies, (above.path, *owned)))
                and all(self.included(config) <= self.included(above.path) for config in owned)
                and all(
                    self.resolver.packages.has_types(name, above.path) for name in strings_at(above.options, "types")
                )
            ):
                return {above.path: set().union(*owned.values())}
        return owned

    def dependencies(self, config: str) -> list[str]:
        """The projects whose declarations this one reads: its references, and the workspace packages that are built."""
        packages = self.resolver.packages
        manifest = packages.manifest(packages.folder_of(config))
        names = sorted({*manifest.requires, *manifest.local} & packages.own.keys())
        built = (join(packages.own[name][0], "tsconfig.json") for name in names if not self._sees_source(config, name))
        return [path for path in (*self.resolver.tsconfigs[config].references, *built) if path in self.tree.files]

    def _sees_source(self, config: str, package: str) -> bool:
        tsconfig = self.resolver.tsconfigs[config]
        data = self.resolver.packages.manifest(self.resolver.packages.own[package][0]).data
        entries = filter(is_source, leaves([data.get(key) for key in ("types", "typings", "main", "exports")]))
        return (
            any(self.resolver.at(place, is_typed=True).files for place in tsconfig.aliased(package))
            or any(repr(name) in repr(data.get("exports")) for name in strings_at(tsconfig.options, "customConditions"))
            or all(is_typescript(entry) and not is_declaration(entry) for entry in entries)
        )

    def dependants(self, paths: set[str]) -> set[str]:
        """The files that import one of these, however indirectly, or that see its global declarations."""
        packages = self.resolver.packages
        users: dict[str, set[str]] = {}
        for path in set().union(*map(self.members, self.configs)):
            for needed in self._needs(path):
                users.setdefault(needed, set()).add(path)

        def seeing(path: str) -> Iterable[str]:
            yield from users.get(path, ())
            yield from users.get(join(packages.folder_of(path), _ANY_FILE), ())
            yield from users.get(f"/{_ANY_FILE}", ())

        found = closure(paths, seeing)
        declaring = {path for path in found if self.tree.facts(path).is_global}
        return found.union(*(members for members in map(self.members, self.configs) if members & declaring))

    def _needs(self, path: str) -> Iterable[str]:
        """The files that a file imports. Where we cannot tell, that is any file of a package, or of the tree."""
        facts = self.tree.facts(path)
        yield from () if facts.is_parsed else [f"/{_ANY_FILE}"]
        for found in facts.imports:
            target = self.resolver.resolve(path, found.specifier)
            yield from target.files
            if is_relative(found.specifier):
                yield from () if target.files else [f"/{_ANY_FILE}"]
            elif not (target.files and target.is_certain):
                folders = self.resolver.packages.own.get(package_of(found.specifier), ())
                yield from (join(folder, _ANY_FILE) for folder in folders)


def _holds(config: str, path: str) -> bool:
    return path.startswith(join(dirname(config), ""))


def affected_files(patch: Patch, old: Projects, new: Projects) -> set[str]:
    """The files in which tsc could find a name unresolved that was not before."""
    from spike_hooks.names.javascript.reading.interface import only_adds

    affected = {change.path for change in patch.changes if new.tree.has_source(change.path)}
    altered: set[str] = set()  # the base's files whose users may see something else now
    for path in (change.path for change in patch.changes if change.old):
        if basename(path) == "package.json":
            before, after = (each.resolver.packages.resolution_settings(dirname(path)) for each in (old, new))
            if before != after:
                altered.update(file for file in old.tree.sources if _holds(path, file))
        elif old.tree.has_source(path) and new.tree.has_source(path):
            if not only_adds(path, old.tree.content(path), new.tree.content(path), old.tree.facts(path).is_global):
                altered.add(path)
        elif is_source(path) or (path.endswith(".json") and not re.fullmatch(SETTINGS, path)):
            altered.add(path)
    affected.update(*map(new.members, changed_projects(patch, new, old)))
    return affected | (old.dependants(altered) if altered else set())


def changed_projects(patch: Patch, these: Projects, others: Projects) -> list[str]:
    """Those of one tree's projects that the other tree lacks, or has with other settings."""
    if not any(re.fullmatch(SETTINGS, change.path) for change in patch.changes):
        return []
    mine, theirs = these.resolver.tsconfigs, others.resolver.tsconfigs
    return [config for config in these.configs if config not in others.configs or mine[config] != theirs[config]]
