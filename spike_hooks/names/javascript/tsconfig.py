"""A tsconfig.json or jsconfig.json with all that it extends, read without starting a compiler."""

from contextlib import suppress
from posixpath import dirname, join
from typing import NamedTuple

from spike_hooks.model import Json
from spike_hooks.names.javascript.packages import Packages, exported, mapped, package_of
from spike_hooks.names.javascript.tree import Tree, anchored, locate
from spike_hooks.policy import path_matcher
from spike_hooks.project.javascript import manifests
from spike_hooks.syntax.formats import UNREADABLE, parse_settings, strings_at

_FOLDER_OPTIONS = ("baseUrl", "rootDir", "outDir", "declarationDir")
_PATHS_BASE = "pathsBasePath"  # as tsc calls the folder of the file that sets `paths`
_OWN_FOLDER = "${configDir}"
_DEEPEST_CHAIN = 20


class Tsconfig(NamedTuple):
    """Each path in it starts from the root of the tree."""

    path: str
    options: Json
    lists: dict[str, list[str]]  # those of `files`, `include` and `exclude` that are set
    references: list[str]
    is_complete: bool  # False if it, or a file that it extends, cannot be read

    def includes(self, paths: list[str]) -> list[str]:
        """Those of `paths` that it names, or that its patterns take in."""
        named = set(self.lists.get("files", ()))
        include = self.lists.get("include", [] if "files" in self.lists else [dirname(self.path)])
        outputs = [self.options[key] for key in ("outDir", "declarationDir") if self.options.get(key)]
        is_included = path_matcher(tuple(map(anchored, include)))
        is_excluded = path_matcher(tuple(map(anchored, self.lists.get("exclude", outputs))))
        starts = tuple(glob.partition("*")[0].partition("?")[0] for glob in include)
        return [
            path
            for path in paths
            if path in named or (path.startswith(starts) and is_included(path) and not is_excluded(path))
        ]

    def aliased(self, specifier: str, without: str = "") -> list[str]:
        """The places that `paths` gives to a specifier, by any pattern but `without`."""
        base: str = self.options["baseUrl"] if "baseUrl" in self.options else self.options.get(_PATHS_BASE, "")
        table = {key: targets for key, targets in self.options.get("paths", {}).items() if key != without}
        return [_place(target, base, self.path) for target in mapped(table, specifier)]


def _place(written: str, folder: str, config: str) -> str:
    if written.startswith(_OWN_FOLDER):
        return locate(dirname(config), written.replace(_OWN_FOLDER, "."))
    return locate(folder, written)


class Tsconfigs:
    def __init__(self, tree: Tree, packages: Packages) -> None:
        self._tree = tree
        self._packages = packages
        self._read: dict[str, Tsconfig] = {}

    def __getitem__(self, path: str) -> Tsconfig:
        if path not in self._read:
            self._read[path] = self._merged(path, path, self._tree.content(path), ())
        return self._read[path]

    def with_references(self, paths: list[str]) -> list[Tsconfig]:
        """Those of the tree's projects that are at `paths`, or that one of these references, however indirectly."""
        found: dict[str, Tsconfig] = {}
        pending = paths[::-1]
        while pending:
            if (path := pending.pop()) not in found and path in self._tree.files:
                found[path] = self[path]
                pending += found[path].references
        return list(found.values())

    def _merged(self, config: str, path: str, content: bytes, chain: tuple[str, ...]) -> Tsconfig:
        """The file at `path`, as the project `config` sees it."""
        written, is_complete = {}, False
        with suppress(*UNREADABLE):
            written, is_complete = dict(parse_settings(".json", content.decode("utf-8-sig").strip() or "{}")), True
        options: Json = {}
        lists: dict[str, list[str]] = {}
        for specifier in strings_at(written, "extends"):
            found = self._extended(specifier, path)
            if found and found[0] not in chain and len(chain) < _DEEPEST_CHAIN:
                base = self._merged(config, *found, (*chain, path))
                options, lists, is_complete = (
                    options | base.options,
                    lists | base.lists,
                    is_complete and base.is_complete,
                )
            else:
                is_complete = False
        folder = dirname(path)
        own = written["compilerOptions"] if isinstance(written.get("compilerOptions"), dict) else {}
        options |= own
        if "paths" in own:
            options |= {"paths": own["paths"] if isinstance(own["paths"], dict) else {}, _PATHS_BASE: folder}
        for key in own.keys() & _FOLDER_OPTIONS:
            if isinstance(options.pop(key), str):
                options[key] = _place(own[key], folder, config)
        for key in written.keys() & ("files", "include", "exclude"):
            lists[key] = [_place(glob, folder, config) for glob in strings_at(written, key)]
        referenced = (locate(folder, place) for place in strings_at(written, "references.*.path"))
        references = [place if place.endswith(".json") else join(place, "tsconfig.json") for place in referenced]
        return Tsconfig(config, options, lists, references, is_complete)

    def _extended(self, specifier: str, path: str) -> tuple[str, bytes] | None:
        """The path and content of the file that `extends` names."""
        if specifier.startswith("."):
            return self._first([locate(dirname(path), specifier)])
        name = package_of(specifier)
        subpath = f".{specifier[len(name) :]}"
        if (folder := self._packages.linked(name, path)) is not None:
            manifest = self._packages.manifest(folder)
        elif installed := self._packages.installed(f"{name}/package.json", path):
            folder, manifest = dirname(installed[0]), manifests.read(*installed)
        else:
            return None
        return self._first([locate(folder, target) for target in (*exported(manifest, subpath), subpath)])

    def _first(self, places: list[str]) -> tuple[str, bytes] | None:
        for place in places:
            for path in (place, f"{place}.json", join(place, "tsconfig.json")):
                content = self._tree.installed(path) if "node_modules/" in path else self._tree.content(path)
                if content and path.endswith(".json"):
                    return path, content
        return None
