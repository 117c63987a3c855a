"""Which import paths of a Go module lead into the tree."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from glob import glob
from posixpath import basename, dirname

from spike_hooks.languages.compilers.sources import NOT_GENERATED, Sources
from spike_hooks.languages.compilers.survey import Unresolved

_PASSED_OVER = r"(^|/)([_.]|testdata/|vendor/)"
_NAME = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_REQUIRED = re.compile(r'^(?:require)?\s*"?([^\s"]+)"?\s+v\d', re.MULTILINE)
_REPLACED_LOCALLY = re.compile(r'^(?:replace)?\s*"?([^\s"]+)"?(?:\s+v\S+)?\s+=>\s+"?(\.[^\s"]*)', re.MULTILINE)


class Module:
    """The module whose `go.mod` is at `root`."""

    def __init__(self, sources: Sources, root: str, in_workspace: bool) -> None:
        self._sources = sources
        self._root = root
        self._in_workspace = in_workspace
        self.folder = (sources.root / root).parent

    @cached_property
    def files(self) -> frozenset[str]:
        """Its own Go files, whether or not they are built here."""
        inside = self._root.removesuffix("go.mod")
        below = [path[len(inside) :] for path in self._sources.tracked if path.startswith(inside)]
        nested = tuple(path.removesuffix("go.mod") for path in below if path.endswith("/go.mod"))
        own = (path for path in below if path.endswith(".go") and not path.startswith(nested))
        return frozenset(inside + path for path in own if not re.search(_PASSED_OVER, path))

    def lacks(self, package: str) -> bool:
        """Whether this is the import path of a first-party package that the tree does not have."""
        folder = self._folder_of(package)
        return folder is not None and not glob("*.go", root_dir=self._sources.root / folder)

    def imports_of(self, package: str, paths: Iterable[str]) -> Iterator[Unresolved]:
        """Where some files import a package that the tree lacks."""
        imports = re.compile(rf'\s*(?:import\s*\(?\s*)?(?:[\w.]+\s+)?["`]{re.escape(package)}["`]')
        stem = f"{self._folder_of(package)}/{basename(package)}"
        external = self._sources.may_come_from_elsewhere(f"{stem}.go", f"{stem}.pb.go")
        message = f"there is no package {package} in this repository"
        for path in paths:
            lines = enumerate(self._sources.text(path).split("\n"), 1)
            if found := next(((number, line.strip()) for number, line in lines if imports.match(line)), None):
                doubt = NOT_GENERATED if external else ""
                yield Unresolved(path, found[0], "missing-module", package, message, doubt, found[1], external)

    def _folder_of(self, package: str) -> str | None:
        module = max((name for name in self._homes if f"{package}/".startswith(f"{name}/")), key=len, default="")
        home = self._homes.get(module)
        return None if home is None else self._sources.relative(self._sources.root, home + package[len(module) :])

    @cached_property
    def _homes(self) -> dict[str, str | None]:
        """The folder of each module that this one can import; None for one that go takes from its module cache."""
        sources = self._sources
        go_mod = sources.text(self._root)
        homes: dict[str, str | None] = dict.fromkeys(_REQUIRED.findall(go_mod))
        roots = [path for path in sources.tracked if basename(path) == "go.mod"] if self._in_workspace else []
        for root in (*roots, self._root):
            homes |= dict.fromkeys(_NAME.findall(sources.text(root)), dirname(root) or ".")
        return homes | {name: str(self.folder / path) for name, path in _REPLACED_LOCALLY.findall(go_mod)}
