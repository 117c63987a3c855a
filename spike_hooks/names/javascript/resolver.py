"""Where a specifier leads, and which names are there.

Node, tsc and each bundler resolve a little differently. A module is missing only if none of them could find it.
"""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from posixpath import dirname, join, splitext
from typing import NamedTuple

from spike_hooks.git.objects import ObjectReader
from spike_hooks.git.patch import Patch
from spike_hooks.names.javascript.facts import is_declaration, is_typescript
from spike_hooks.names.javascript.facts_cache import FactsCache
from spike_hooks.names.javascript.packages import Packages, exported, mapped, package_of
from spike_hooks.names.javascript.tree import Tree, folders_above, is_source, locate
from spike_hooks.names.javascript.tsconfig import Tsconfig, Tsconfigs
from spike_hooks.syntax.formats import strings_at

_SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".d.ts", ".json", ".node")
# TypeScript wants a module named by the file that it compiles to.
_COMPILED_FROM = {
    ".js": (".ts", ".tsx", ".jsx", ".d.ts"),
    ".jsx": (".tsx",),
    ".mjs": (".mts", ".d.mts"),
    ".cjs": (".cts", ".d.cts"),
}
_PLATFORM_VARIANT = r"(\.(ios|android|native|web|windows|macos|browser|node|electron)|@[\d.]+x)\..*"
_NO_MODULE = r"\.((test|spec|stories)\..*|.*\.(snap|map)|md|html|s?css|sass|less|styl|svg|png|txt|ya?ml)"
_OUTPUT_FOLDER = r"dist\b.*|build|out|output|lib|es|esm|cjs|umd|types|pkg|target|_*generated_*|gen|\..*"


class Resolution(NamedTuple):
    """With no files and `is_missing` false, we cannot know: it may be installed, generated or virtual."""

    files: tuple[str, ...] = ()  # every file that some tool might take
    is_missing: bool = False
    is_certain: bool = False  # no setting that we do not read is likely to lead elsewhere
    package: str | None = None  # the folder of the workspace package that it goes through


UNKNOWN = Resolution()
_MISSING = Resolution(is_missing=True, is_certain=True)
_PERHAPS_MISSING = Resolution(is_missing=True)


class Names(NamedTuple):
    """The exports of a module, with those that it passes on."""

    known: frozenset[str] = frozenset()
    is_open: bool = False
    is_commonjs: bool = False


def is_relative(specifier: str) -> bool:
    return specifier.partition("/")[0] in (".", "..")


def _any_of(options: list[Resolution]) -> Resolution:
    files = tuple(dict.fromkeys(path for option in options for path in option.files))
    is_certain = all(option.is_certain for option in options)
    return Resolution(files, bool(options) and all(option.is_missing for option in options), is_certain)


class Resolver:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.packages = Packages(tree)
        self.tsconfigs = Tsconfigs(tree, self.packages)
        self.former_packages: set[str] = set()  # the names of workspace packages that the patch takes away
        self._resolve = cache(self._resolve_from)
        self._governing = cache(self._configs_for)

    def resolve(self, importer: str, specifier: str) -> Resolution:
        return self._resolve(dirname(importer), is_typescript(importer), specifier.partition("?")[0])

    def _resolve_from(self, folder: str, is_typed: bool, specifier: str) -> Resolution:
        if not specifier or re.search(r"[!*:%\\]|.#|^/", specifier):
            return UNKNOWN  # a loader, a glob or a URL
        if not is_relative(specifier):
            return self._bare(folder, is_typed, specifier)
        place = locate(folder, specifier)
        found = self.at(place, is_typed)
        if found.is_missing and self._is_replaced_in_browsers(place):
            return UNKNOWN
        configs = self._governing(folder) if found.is_missing else []
        return (
            _PERHAPS_MISSING if any("rootDirs" in each.options or not each.is_complete for each in configs) else found
        )

    def _is_replaced_in_browsers(self, place: str) -> bool:
        home = self.packages.folder_of(place)
        table = self.packages.manifest(home).data.get("browser")
        return isinstance(table, dict) and any(locate(home, key).startswith(splitext(place)[0]) for key in table)

    def _configs_for(self, folder: str) -> list[Tsconfig]:
        for above in folders_above(join(folder, "file")):
            if found := self.tsconfigs.with_references([join(above, f"{kind}config.json") for kind in ("ts", "js")]):
                return [config for config in found if dirname(config.path) == above]
        return []

    def _bare(self, folder: str, is_typed: bool, specifier: str) -> Resolution:
        importer, name = join(folder, "file"), package_of(specifier)
        configs = self._governing(folder)
        aliased = _any_of([self.at(place, is_typed) for config in configs for place in config.aliased(specifier)])
        if aliased.files:
            return aliased._replace(is_certain=is_typed or not re.match(r"@?\w", specifier))
        if specifier.startswith("#"):
            home = self.packages.folder_of(importer)
            if targets := mapped(self.packages.manifest(home).data.get("imports"), specifier):
                return _any_of([self._entry(home, to, is_typed) if is_relative(to) else UNKNOWN for to in targets])
            return _PERHAPS_MISSING
        if (package := self.packages.linked(name, importer)) is not None:
            return self._in_package(package, f".{specifier[len(name) :]}", is_typed)._replace(package=package)
        wanted, _ = self.packages.declared(name, importer) or ("", "")
        if name in self.former_packages and (wanted in ("", "*") or wanted.startswith("workspace:")):
            return _PERHAPS_MISSING
        if wanted:
            return UNKNOWN
        if aliased.is_missing:
            # Other patterns, such as `*`, may match a package that is installed but not declared.
            is_alias = specifier.startswith(("@/", "~/", "src/"))
            # A package below the tsconfig may give the alias another meaning in its bundler's settings.
            is_ours = self.packages.folder_of(configs[0].path) == self.packages.folder_of(importer)
            return aliased._replace(is_certain=aliased.is_certain and is_alias and is_ours)
        bases = [config.options["baseUrl"] for config in configs if "baseUrl" in config.options]
        return _any_of([self.at(locate(base, specifier), is_typed) for base in bases])._replace(is_certain=False)

    def _in_package(self, folder: str, subpath: str, is_typed: bool) -> Resolution:
        manifest = self.packages.manifest(folder)
        if manifest.error:
            return UNKNOWN
        if manifest.data.get("exports") is None:
            return self._main(folder, is_typed) if subpath == "." else self._entry(folder, subpath, is_typed)
        if targets := exported(manifest, subpath):
            return _any_of([self._entry(folder, target, is_typed) for target in targets])
        # A test runner's alias often leads past `exports`.
        return _PERHAPS_MISSING

    def _main(self, folder: str, is_typed: bool) -> Resolution:
        entries = strings_at(self.packages.manifest(folder).data, "main module browser source types typings")
        options = [self._entry(folder, entry, is_typed) for entry in entries if locate(folder, entry) != folder]
        index = self._file(join(folder, "index"), is_typed)
        if not options:
            return index._replace(is_certain=bool(index.files))
        return _any_of([*options, index] if index.files and not any(each.files for each in options) else options)

    def _entry(self, folder: str, target: str, is_typed: bool) -> Resolution:
        """A file that a package.json names. One that is not built yet is stood in for by its likely source."""
        found = self.at(locate(folder, target), is_typed, follows_main=False)
        if found.files or (found.is_missing and found.is_certain):
            return found
        parts = re.sub(r"(\.d)?\.[cm]?[jt]s$", "", locate("", target)).split("/")
        guesses = (self._file(join(folder, "src", *parts[depth:]), is_typed) for depth in range(len(parts)))
        return next((Resolution(guess.files) for guess in guesses if guess.files), found)

    def at(self, place: str, is_typed: bool, follows_main: bool = True) -> Resolution:
        """The module at a path, which may lack its suffix or be a folder."""
        found = self._file(place, is_typed)
        if not self.tree.is_folder(place):
            return found
        has_main = follows_main and join(place, "package.json") in self.tree.files
        inside = self._main(place, is_typed) if has_main else self._file(join(place, "index"), is_typed)
        options = [option for option in (found, inside) if option.files]
        return _any_of(options or [found, inside])

    def _file(self, place: str, is_typed: bool) -> Resolution:
        if self.tree.is_opaque(place):
            return UNKNOWN
        stem, suffix = splitext(place)
        spellings = [place, *(stem + other for other in _COMPILED_FROM.get(suffix, ()))]
        spellings += [place + other for other in _SUFFIXES]
        present = [path for path in spellings if path in self.tree.files]
        if files := tuple(path for path in present if is_typed or path == place or not is_declaration(path)):
            return Resolution(files, is_certain=True)
        likely = (
            (place, *spellings[1:2]) if suffix in _SUFFIXES else (*spellings, f"{place}/index.js", f"{place}/index.ts")
        )
        # Where tsc writes beside its sources, every .js file is ignored, and none is there without its source.
        is_compiled = is_typed and self.tree.ignores(join(dirname(place), "any.js"))
        if self.tree.ignores(*(path for path in likely if not (is_compiled and path.endswith(".js")))):
            return UNKNOWN
        return self._absent(place)

    def _absent(self, place: str) -> Resolution:
        """How sure we are that no tool makes a module of the files that lie beside a missing one."""
        folder, _, name = place.rpartition("/")
        stem, suffix = splitext(name)
        beside = self.tree.names_in(folder)
        longer = [other[len(name) :] for other in beside if other.startswith(f"{name}.")]
        similar = [other[len(stem) :] for other in beside if other.startswith((f"{stem}.", f"{stem}@"))]
        if any(re.fullmatch(_PLATFORM_VARIANT, ending) for ending in (*longer, *similar)):
            return UNKNOWN
        if any(ending.count(".") == 1 and not re.fullmatch(_NO_MODULE, ending) for ending in longer):
            return UNKNOWN  # such as Button.vue
        unbuilt = (step for step in (place, *folders_above(place)) if not self.tree.is_folder(step))
        if any(re.fullmatch(_OUTPUT_FOLDER, step.rpartition("/")[2]) for step in unbuilt):
            return _PERHAPS_MISSING
        is_script = suffix in _COMPILED_FROM
        others = [ending for ending in similar if not re.match(r"\.(test|spec|stories)\.", ending)]
        return _PERHAPS_MISSING if any(not (is_script and is_source(other)) for other in others) else _MISSING

    def names(self, files: tuple[str, ...]) -> Names:
        known: set[str] = set()
        is_open = is_commonjs = False
        seen, pending = set(files), [(path, True) for path in files]
        while pending:
            path, has_default = pending.pop()
            exports = self.tree.facts(path).exports
            known.update(name for name in exports.names if has_default or name != "default")
            is_open |= exports.is_open
            is_commonjs |= exports.system == "commonjs"
            for star in exports.stars:
                passed_on = self.resolve(path, star)
                is_open |= not passed_on.files
                pending += [(file, exports.system == "commonjs") for file in passed_on.files if file not in seen]
                seen.update(passed_on.files)
        return Names(frozenset(known), is_open, is_commonjs)


@contextmanager
def open_resolvers(patch: Patch) -> Iterator[tuple[Resolver, Resolver]]:
    """For the base, and for the patched tree."""
    with closing(ObjectReader(patch.repo)) as objects, closing(FactsCache(patch.repo, objects)) as facts:
        old, new = (Resolver(Tree(patch.repo, tree, objects, facts)) for tree in (patch.base, patch.tree))
        changed = [dirname(change.path) for change in patch.changes if change.path.endswith("package.json")]
        if changed and not any(new.packages.manifest(folder).error for folder in changed):
            new.former_packages = old.packages.own.keys() - new.packages.own.keys()
        yield old, new
