"""The npm packages of a checkout: its own, and those that it depends on."""

import re
from functools import cache
from pathlib import PurePosixPath
from posixpath import basename, dirname, join

from spike_hooks.languages.compilers.driver import Sources
from spike_hooks.languages.formats import leaves, values_at
from spike_hooks.languages.javascript import SOURCE, manifests
from spike_hooks.languages.javascript.names.tsc import parse_version
from spike_hooks.languages.roles.manifests import Manifest


def package_of(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def _folders_above(path: str) -> list[str]:
    """The nearest first; the root is empty."""
    return ["/".join(parent.parts) for parent in PurePosixPath(path).parents]


class Packages:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        folders = [dirname(path) for path in sources.tracked if basename(path) == "package.json"]
        self.own = {self._manifest(folder).name: folder for folder in folders}
        self.behind = cache(self._behind)

    def _manifest(self, folder: str) -> Manifest:
        return manifests.read("package.json", self._sources.content(join(folder, "package.json")))

    def is_third_party(self, specifier: str, importer: str) -> bool:
        """Whether a manifest above `importer` takes this package from a registry."""
        name = package_of(specifier)
        is_required = any(name in self._manifest(folder).requires for folder in _folders_above(importer))
        return is_required and name not in self.own

    def to_build_for(self, config: str) -> list[str]:
        """The folders of the tree's own packages that a project depends on and sees only through build products."""
        nearest = next((found for found in map(self._manifest, _folders_above(config)) if found.data), Manifest())
        folders = [self.own[name] for name in sorted({*nearest.requires, *nearest.local}) if name in self.own]
        return [folder for folder in folders if not self._exports_source(folder)]

    def _exports_source(self, folder: str) -> bool:
        entries = leaves([self._manifest(folder).data.get(key) for key in ("types", "typings", "main", "exports")])
        paths = [path for path in entries if re.fullmatch(SOURCE, path)]
        return all(re.search(r"(?<!\.d)\.[cm]?tsx?$", path) for path in paths)

    def _behind(self, config: str) -> tuple[list[str], list[str]]:
        """A project's dependencies that are not installed, and those installed in an older version than it asks for."""
        absent, outdated = [], []
        for folder in _folders_above(config):
            places = [join(above, "node_modules") for above in _folders_above(join(folder, "package.json"))]
            tables = values_at(self._manifest(folder).data, "dependencies devDependencies")
            for name, wanted in (item for table in tables if table for item in table.items()):
                installed = next(filter(None, (self._manifest(join(place, name)).data for place in places)), None)
                if installed is None:
                    absent.append(name)
                elif parse_version(installed.get("version", wanted)) < parse_version(wanted):
                    outdated.append(name)
        return absent, outdated
