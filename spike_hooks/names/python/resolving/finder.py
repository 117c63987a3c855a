"""Which file a module's name means, from where it is imported."""

import sys
from posixpath import basename, dirname, join

from spike_hooks.git.objects import is_folder
from spike_hooks.names.python import paths
from spike_hooks.names.python.facts import EDITS_SYS_PATH, RUNS_AS_SCRIPT, Ref
from spike_hooks.names.python.resolving import Module, Standard, projects
from spike_hooks.names.python.search import WordIndex
from spike_hooks.names.python.tree import Tree

# A file with one of these endings is, or is built into, a module of its name.
BUILT_SUFFIXES = (".pyx", ".so", ".pyd", ".pyc", ".c", ".cc", ".cpp", ".rs", ".f90", ".i", ".py.in", ".py.tpl", ".ui")
_SAMPLE_FOLDERS = {"test", "tests", "testing", "example", "examples", "doc", "docs", "fixtures", "testdata", "stubs"}
_OPAQUE = Module("", is_opaque=True)


class ModuleFinder:
    def __init__(self, tree: Tree, index: WordIndex, configured_roots: tuple[str, ...]) -> None:
        self._tree = tree
        self._index = index
        self._configured = [
            "/".join(part for part in root.split("/") if part not in ("", ".")) for root in configured_roots
        ]
        self.orphan_stubs: set[str] = set()  # left behind by a deleted module, so they stand for nothing
        self._project_roots: dict[str, list[str]] = {}
        self._children: dict[tuple[str, str], Module | None] = {}
        self._tops: dict[tuple[str, str], Module | Standard | None] = {}

    def child(self, folders: tuple[str, ...], name: str) -> Module | None:
        """The module of this name in any of some folders. Folders without `__init__` merge, and come last."""
        for folder in folders:
            if (folder, name) not in self._children:
                self._children[folder, name] = self._find_child(folder, name)
        return _first_or_merged([module for folder in folders if (module := self._children[folder, name])])

    def _find_child(self, folder: str, name: str) -> Module | None:
        listing, location = self._tree.folder(folder), join(folder, name)
        entry = listing.get(name)
        if projects.is_package(self._tree, location):
            return self.package(location)
        if f"{name}.py" in listing or (f"{name}.pyi" in listing and f"{location}.pyi" not in self.orphan_stubs):
            return self._file(location)
        if (
            self._is_built(folder, name)
            or self._is_protobuf(name)
            or (entry and not entry.is_file and not is_folder(entry))
        ):
            return _OPAQUE
        if any(path.endswith((*paths.SOURCE_SUFFIXES, ".pyx", ".proto")) for path in self._tree.files(location)):
            return self.package(location)
        # Any folder inside a package can be imported, which is how data files are found.
        return Module("", (location,)) if is_folder(entry) and projects.is_package(self._tree, folder) else None

    def _is_protobuf(self, name: str) -> bool:
        proto = name.removesuffix("_grpc").removesuffix("_pb2")
        folders = self._index.holding(proto) if "_pb2" in name else ()
        return any(f"{proto}.proto" in self._tree.folder(folder) for folder in folders)

    def _is_built(self, folder: str, name: str) -> bool:
        start = f"{name}."
        return any(file.startswith(start) and file.endswith(BUILT_SUFFIXES) for file in self._tree.folder(folder))

    def _file(self, location: str, folders: tuple[str, ...] = ()) -> Module:
        source = f"{location}.py" if self._tree.entry(f"{location}.py") else f"{location}.pyi"
        entry = self._tree.entry(source)
        return Module(source, folders) if entry and entry.is_file else Module("", folders, is_opaque=True)

    def package(self, folder: str) -> Module:
        if projects.is_package(self._tree, folder):
            return self._file(join(folder, "__init__"), (folder,))
        return Module("", (folder,), is_opaque=self._is_built(folder, "__init__"))

    def module_of(self, path: str) -> Module:
        return Module(path, (dirname(path),) if paths.stem(path) == "__init__" else ())

    def project_roots(self, project: str) -> list[str]:
        if project not in self._project_roots:
            self._project_roots[project] = projects.import_roots(self._tree, project)
        return self._project_roots[project]

    def _roots(self, importer: str) -> list[str]:
        """The folders that may be on sys.path when a file runs, the likeliest first."""
        roots = []
        for folder in paths.ancestors(importer):
            if projects.is_project(self._tree, folder):
                roots += (self._configured if not folder else []) + self.project_roots(folder)
            elif not projects.is_package(self._tree, folder):
                roots.append(folder)
        return list(dict.fromkeys(roots))

    def top(self, name: str, importer: str) -> Module | Standard | None:
        """What `import name` means in a file; None if it is third party, or nothing."""
        if (name, importer) not in self._tops:
            self._tops[name, importer] = self._find_top(name, importer)
        return self._tops[name, importer]

    def _find_top(self, name: str, importer: str) -> Module | Standard | None:
        near = [
            module
            for root in self._roots(importer)
            if (module := self.child((root,), name)) and (module.source != importer or module.folders)
        ]
        regular = [module for module in near if not module.is_namespace]
        if name in sys.stdlib_module_names:
            return regular[0]._replace(is_guess=True) if regular else Standard((name,), 1)
        namespaces = [module for module in near if module.is_namespace]
        regular = [one for one in regular if not any(self._outranks(other, one, importer) for other in namespaces)]
        if regular:
            is_contested = len(regular) > 1 or (self._edits_path(importer) and len(self._anywhere(name)) > 1)
            is_guess = is_contested or self._seems_submodule(regular[0], importer)
            return self._with_namesakes(regular[0], name)._replace(is_guess=is_guess)
        return _first_or_merged([module for module in self._far(name, importer) if module not in near] + namespaces)

    def _outranks(self, namespace: Module, namesake: Module, importer: str) -> bool:
        """With `corp/corp.py` and no `corp/__init__.py`, what follows `corp.` in a file tells which one it means."""
        if not namesake.source.startswith(f"{namespace.folders[0]}/"):
            return False
        refs = self._refs_into(namespace.short_name, importer)
        if not namesake.folders and any(ref.kind == "import" and "." in ref.module for ref in refs):
            return True
        words, names = {ref.parts[1] for ref in refs}, self._tree.facts(namesake.source).names
        in_namesake = [word for word in words if word in names or self.child(namesake.folders, word)]
        return len([word for word in words if self.child(namespace.folders, word)]) > len(in_namesake)

    def _seems_submodule(self, module: Module, importer: str) -> bool:
        """Whether a file's folder looks like a namespace package, and so is unlikely to be on sys.path."""
        folder = dirname(module.source)
        if module.folders or folder in self._configured or self._is_project_root(folder):
            return False
        name = basename(folder)
        if any(self.child((folder,), ref.parts[1]) for ref in self._refs_into(name, importer)):
            return True
        is_script = self._tree.facts(importer).dynamics & RUNS_AS_SCRIPT
        return not is_script and projects.publishes(self._tree, module.source, name)

    def _refs_into(self, name: str, importer: str) -> list[Ref]:
        refs = self._tree.facts(importer).refs
        return [ref for ref in refs if ref.module.partition(".")[0] == name and len(ref.parts) > 1]

    def _with_namesakes(self, module: Module, name: str) -> Module:
        """A package that extends its `__path__` takes in its namesakes."""
        if "__path__" not in self._tree.facts(module.source).names:
            return module
        others = (folder for other in self._anywhere(name).values() for folder in other.folders)
        return module._replace(folders=tuple(dict.fromkeys((*module.folders, *others))))

    def _edits_path(self, importer: str) -> bool:
        conftests = (join(folder, "conftest.py") for folder in paths.ancestors(importer))
        return any(self._tree.facts(path).dynamics & EDITS_SYS_PATH for path in (importer, *conftests))

    def _anywhere(self, name: str) -> dict[str, Module]:
        return {
            folder: module for folder in sorted(self._index.holding(name)) if (module := self.child((folder,), name))
        }

    def _far(self, name: str, importer: str) -> list[Module]:
        """Modules of this name that are outside the importer's own roots, and that it can plausibly import."""
        found = {folder: module for folder, module in self._anywhere(name).items() if module.source != importer}
        if not found:
            return []
        if dirname(importer) in found and self._tree.facts(importer).dynamics & RUNS_AS_SCRIPT:
            return [found[dirname(importer)]._replace(is_guess=True)]
        modules = self._importable(found, importer)
        regular = [module for module in modules if not module.is_namespace]
        if len(regular) > 1 and "__path__" not in self._tree.facts(regular[0].source).names:
            return [_OPAQUE]
        return [
            self._with_namesakes(module, name)._replace(is_guess=module.is_guess or not module.folders)
            for module in modules
        ]

    def _importable(self, found: dict[str, Module], importer: str) -> list[Module]:
        foreign_samples = _SAMPLE_FOLDERS.difference(importer.split("/"))
        usable = {folder: module for folder, module in found.items() if foreign_samples.isdisjoint(folder.split("/"))}
        if declared := [module for folder, module in usable.items() if self._is_project_root(folder)]:
            return declared
        packages = (
            one for folder, one in usable.items() if one.source and one.folders and not self._is_in_package(folder)
        )
        return [
            module._replace(is_guess=True) for module in (found.values() if self._edits_path(importer) else packages)
        ]

    def _is_in_package(self, folder: str) -> bool:
        return any(one and projects.is_package(self._tree, one) for one in (folder, *paths.ancestors(folder)))

    def _is_project_root(self, folder: str) -> bool:
        around = (one for one in (folder, *paths.ancestors(folder)) if projects.is_project(self._tree, one))
        return any(folder in self.project_roots(project) for project in around)

    def is_main_package(self, module: Module) -> bool:
        return bool(module.source and module.folders) and self._is_project_root(dirname(module.folders[0]))

    def dotted(self, path: str) -> str:
        """The name by which a file or a folder is most likely imported."""
        location = path if self._tree.folder(path) else join(dirname(path), paths.stem(path))
        for folder in paths.ancestors(location):
            is_above_package = projects.is_package(self._tree, "/".join(location.split("/")[: folder.count("/") + 2]))
            if folder in self._configured or self._is_project_root(folder):
                break
            if is_above_package and not self._is_in_package(folder):
                break
        return location[len(folder) :].lstrip("/").removesuffix("/__init__").replace("/", ".") if location else ""


def _first_or_merged(modules: list[Module]) -> Module | None:
    regular = next((module for module in modules if not module.is_namespace), None)
    if regular or not modules:
        return regular
    return Module("", tuple(dict.fromkeys(folder for module in modules for folder in module.folders)))
