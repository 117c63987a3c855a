"""The npm packages of a checkout: its own, and those that it depends on."""

import json
import re
from functools import cached_property
from pathlib import PurePosixPath
from posixpath import basename, dirname, join

from spike_hooks.languages.compilers.sources import Sources
from spike_hooks.languages.javascript.names.program import parse_version
from spike_hooks.model import Json

_SECTIONS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_LOCAL_RANGE = r"\*$|(workspace|file|link|portal):"


def package_of(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def _folders_above(path: str) -> list[str]:
    """The nearest first; the root is empty."""
    return ["/".join(parent.parts) for parent in PurePosixPath(path).parents]


def _as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


class Packages:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def _manifest(self, folder: str) -> Json:
        try:
            return _as_object(json.loads(self._sources.text(join(folder, "package.json"))))
        except (ValueError, RecursionError):
            return {}

    @cached_property
    def _own(self) -> dict[str, str]:
        """The folder of each of the tree's own packages, by name."""
        folders = [dirname(path) for path in self._sources.tracked if basename(path) == "package.json"]
        return {str(self._manifest(folder).get("name")): folder for folder in folders}

    def _declared(self, folder: str, sections: tuple[str, ...] = _SECTIONS) -> Json:
        manifest = self._manifest(folder)
        return {name: wanted for key in sections for name, wanted in _as_object(manifest.get(key)).items()}

    def is_own(self, specifier: str) -> bool:
        return package_of(specifier) in self._own

    def is_third_party(self, specifier: str, importer: str) -> bool:
        """Whether a manifest above `importer` takes this package from a registry."""
        name = package_of(specifier)
        ranges = [self._declared(folder).get(name) for folder in _folders_above(importer)]
        return name not in self._own and any(wanted and not re.match(_LOCAL_RANGE, str(wanted)) for wanted in ranges)

    def to_build_for(self, config: str) -> list[str]:
        """The folders of the tree's own packages that a project depends on and sees only through build products."""
        nearest = next(filter(self._manifest, _folders_above(config)), "")
        folders = [self._own[name] for name in self._declared(nearest) if name in self._own]
        return [folder for folder in folders if not self._exports_source(folder)]

    def _exports_source(self, folder: str) -> bool:
        entries = [self._manifest(folder).get(key) for key in ("types", "typings", "main", "exports")]
        paths = re.findall(r'"([^"]+\.[cm]?[jt]sx?)"', json.dumps(entries))
        return all(re.search(r"(?<!\.d)\.[cm]?tsx?$", path) for path in paths)

    def behind(self, config: str) -> tuple[list[str], list[str]]:
        """A project's dependencies that are not installed, and those installed in an older version than it asks for."""
        absent, outdated = [], []
        for folder in _folders_above(config):
            places = [join(above, "node_modules") for above in _folders_above(join(folder, "package.json"))]
            for name, wanted in self._declared(folder, _SECTIONS[:2]).items():
                installed = next(filter(None, (self._manifest(join(place, name)) for place in places)), None)
                if installed is None:
                    absent.append(name)
                elif parse_version(installed.get("version", wanted)) < parse_version(wanted):
                    outdated.append(name)
        return absent, outdated
