"""The npm packages of a tree: its own, those that it depends on, and what each exposes."""

import re
from functools import cache, cached_property
from posixpath import basename, dirname, join

from spike_hooks.git.files import TreeFiles
from spike_hooks.names.javascript.tree import Tree, folders_above, locate
from spike_hooks.project.javascript import manifests
from spike_hooks.project.manifests import Manifest
from spike_hooks.syntax.formats import leaves, values_at

Version = tuple[int, ...]
_TABLES = "dependencies devDependencies peerDependencies optionalDependencies"
_RESOLUTION_KEYS = ("name", "type", "main", "module", "types", "typings", "typesVersions", "exports", "imports")


def package_of(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])


def parse_version(text: object) -> Version:
    """The version at the start of a version or of a simple range; empty if there is none."""
    match = re.match(r"(?:Version |[\^~>=v ]*)(\d+(?:\.\d+)*)", str(text))
    return tuple(map(int, match[1].split("."))) if match else ()


def _is_met(wanted: str, version: object) -> bool:
    """Whether a version is in a simple range."""
    least, given = parse_version(wanted), parse_version(version)
    fixed = {"^": 2 if least[:1] == (0,) else 1, "~": 2, ">": 0}.get(wanted[:1], len(least))
    return wanted == "*" or bool(least and given >= least and given[:fixed] == least[:fixed])


def mapped(table: object, key: str) -> list[str]:
    """What `exports`, `imports` or `paths` give for a key, under every condition. The most specific pattern wins."""
    if not isinstance(table, dict):
        return []
    if key in table:
        return leaves(table[key])
    for pattern in sorted(table, key=lambda pattern: (len(pattern.partition("*")[0]), len(pattern)), reverse=True):
        head, star, tail = pattern.partition("*")
        if star and key.startswith(head) and key[len(head) :].endswith(tail):
            middle = key[len(head) : len(key) - len(tail)]
            return [target.replace("*", middle) for target in leaves(table[pattern])]
        if head.endswith("/") and not star and key.startswith(head):
            return [target + key[len(head) :] for target in leaves(table[pattern])]
    return []


def exported(manifest: Manifest, subpath: str) -> list[str]:
    """The files that a package's `exports` gives for `.` or for `./name`."""
    table = manifest.data.get("exports")
    has_subpaths = isinstance(table, dict) and any(key.startswith(".") for key in table)
    return mapped(table if has_subpaths else {".": table}, subpath)


class Packages:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._workspace = cache(self._read_workspace)

    def manifest(self, folder: str) -> Manifest:
        return manifests.read("package.json", self._tree.content(join(folder, "package.json")))

    def resolution_settings(self, folder: str) -> list[object]:
        """The parts of a package.json that decide where a specifier leads."""
        return [self.manifest(folder).data.get(key) for key in _RESOLUTION_KEYS]

    @cached_property
    def folders(self) -> list[str]:
        named = (path for path in self._tree.files if path.endswith("package.json") and "node_modules/" not in path)
        return [dirname(path) for path in named if basename(path) == "package.json"]

    def folder_of(self, path: str) -> str:
        """The folder of the package that holds a file."""
        return next((above for above in folders_above(path) if join(above, "package.json") in self._tree.files), "")

    @cached_property
    def own(self) -> dict[str, list[str]]:
        """The folders of the tree's own packages, by name."""
        found: dict[str, list[str]] = {}
        for folder in self.folders:
            found.setdefault(self.manifest(folder).name, []).append(folder)
        return found

    def declared(self, name: str, importer: str) -> tuple[str, str] | None:
        """The range that the nearest manifest above `importer` gives for a dependency, and that manifest's folder."""
        for folder in folders_above(importer):
            for table in values_at(self.manifest(folder).data, _TABLES):
                if table and name in table:
                    return table[name], folder
        return None

    def is_third_party(self, specifier: str, importer: str) -> bool:
        name = package_of(specifier)
        wanted, folder = self.declared(name, importer) or ("*", "")
        return wanted != "*" and name not in self.manifest(folder).local and name not in self.own

    def linked(self, name: str, importer: str) -> str | None:
        """The folder of the tree's own package that `importer` gets under this name, if it gets one."""
        home = self.folder_of(importer)
        wanted, declarer = self.declared(name, importer) or ("", "")
        if self.manifest(home).name == name and "exports" in self.manifest(home).data:
            return home
        if path := self.manifest(declarer).local.get(name):
            return locate(declarer, path) if locate(declarer, path) in self.folders else None
        for root in folders_above(importer) if name in self.own else ():
            members, links_ranges = self._workspace(root)
            for folder in members.intersection(self.own[name]):
                version = self.manifest(folder).data.get("version")
                if not wanted or wanted.startswith("workspace:") or (links_ranges and _is_met(wanted, version)):
                    return folder
        return None

    def _read_workspace(self, root: str) -> tuple[set[str], bool]:
        """The members of the workspace at a folder, and whether a plain range links to one. In pnpm it seldom does."""
        from spike_hooks.project.javascript.harness.packages import members

        pnpm = manifests.read("pnpm-workspace.yaml", self._tree.content(join(root, "pnpm-workspace.yaml")))
        globs = [*pnpm.members, *self.manifest(root).members]
        has_setting = "link-workspace-packages=true" in self._tree.text(join(root, ".npmrc")).replace(" ", "")
        links_ranges = not pnpm.data or has_setting or bool(pnpm.data.get("linkWorkspacePackages"))
        return set(members(TreeFiles(self._tree.repo, self._tree.oid), root, globs) if globs else ()), links_ranges

    def installed(self, path: str, importer: str) -> tuple[str, bytes] | None:
        """The path and content of a file of an installed package, in the nearest `node_modules` that has it."""
        for folder in folders_above(importer):
            place = join(folder, "node_modules", path)
            if (content := self._tree.installed(place)) is not None:
                return place, content
        return None

    def has_types(self, specifier: str, importer: str) -> bool:
        """Whether the package that a specifier names is installed, or the types of it or of Node's own module."""
        name = package_of(specifier.removeprefix("node:"))
        places = (f"{name}/package.json", f"@types/{name}/package.json", f"@types/node/{name}.d.ts")
        return not name.startswith(".") and any(self.installed(path, importer) for path in places)

    def behind(self, config: str) -> tuple[list[str], list[str]]:
        """A project's dependencies that are not installed, and those installed in an older version than it asks for."""
        absent, outdated = [], []
        for folder in folders_above(config):
            tables = values_at(self.manifest(folder).data, "dependencies devDependencies")
            for name, wanted in (item for table in tables if table for item in table.items()):
                if found := self.installed(f"{name}/package.json", join(folder, "package.json")):
                    if parse_version(manifests.read(*found).data.get("version", wanted)) < parse_version(wanted):
                        outdated.append(name)
                else:
                    absent.append(name)
        return absent, outdated
