"""One Go module, and what `go list -e -test -export` says about it."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from glob import glob
from pathlib import Path
from posixpath import basename, dirname, isabs

from spike_hooks.model import Json
from spike_hooks.names.compilers.diagnostics import Diagnostics, Rule, Unresolved, some
from spike_hooks.names.compilers.driver import NOT_GENERATED, Sources
from spike_hooks.names.compilers.programs import Output
from spike_hooks.project.go import manifests
from spike_hooks.syntax.treesitter import parse, text, walk

_PASSED_OVER = r"(^|/)([_.]|testdata/|vendor/)"
_DEFINITIONS = r"(function|method|field)_declaration|(type|const|var)_spec|type_alias|method_elem"


def definitions(path: str, content: bytes) -> set[str]:
    """The names that a file defines outside its functions' bodies, fields and methods too."""
    tops = parse("go", content).children if path.endswith(".go") else []
    nodes = (node for top in tops for node in ([top] if top.child_by_field_name("body") else walk(top)))
    defining = (node for node in nodes if re.fullmatch(_DEFINITIONS, node.type))
    return {text(name) for node in defining for name in node.children_by_field_name("name")}


def _imports(source: bytes) -> dict[str, int]:
    """The line of each import, by its path."""
    declarations = (top for top in parse("go", source).children if top.type == "import_declaration")
    specs = (node for top in declarations for node in walk(top) if node.type == "import_spec")
    return {text(spec.child_by_field_name("path"))[1:-1]: spec.start_point.row + 1 for spec in specs}


class Module:
    """The module whose `go.mod` is at `root`."""

    def __init__(self, sources: Sources, root: str, in_workspace: bool) -> None:
        self._sources = sources
        self._root = root
        self._in_workspace = in_workspace
        self.folder = (sources.root / root).parent
        self.manifest = manifests.read(root, sources.content(root))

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
        stem = f"{self._folder_of(package)}/{basename(package)}"
        external = self._sources.may_come_from_elsewhere(f"{stem}.go", f"{stem}.pb.go")
        message = f"there is no package {package} in this repository"
        for path in paths:
            if line := _imports(self._sources.content(path)).get(package):
                doubt, source = NOT_GENERATED if external else "", self._sources.line(path, line)
                yield Unresolved(path, line, "missing-module", package, message, doubt, source, external)

    def _folder_of(self, package: str) -> str | None:
        module = max((name for name in self._homes if f"{package}/".startswith(f"{name}/")), key=len, default="")
        home = self._homes.get(module)
        return None if home is None else self._sources.relative(self._sources.root, home + package[len(module) :])

    @cached_property
    def _homes(self) -> dict[str, str | None]:
        """The folder of each module that this one can import; None for one that go takes from its module cache."""
        sources = self._sources
        homes: dict[str, str | None] = dict.fromkeys(self.manifest.requires | self.manifest.indirect)
        roots = [path for path in sources.tracked if basename(path) == "go.mod"] if self._in_workspace else []
        for root in (*roots, self._root):
            if name := manifests.read(root, sources.content(root)).name:
                homes[name] = dirname(root) or "."
        return homes | {name: str(self.folder / path) for name, path in self.manifest.local.items()}


FIELDS = ("ImportPath", "Dir", "Export", "GoFiles", "Imports", "Error", "DepsErrors")

_POSITIONED = re.compile(r"(?P<path>\S.*?\.go):(?P<line>\d+)(?::\d+)?: (?P<message>.*)")
_RULES: tuple[tuple[Rule, str], ...] = (
    ("missing-name", r"undefined: \w+\.(\w+)|(?:name )?(\w+) not (?:exported|declared) by package"),
    ("undefined-name", r"(?:undefined|undeclared name): (\w+)|undefined array length (\w+)"),
    ("missing-attribute", r".*\.(\w+) undefined \(type .* has no (?:field or )?method|unknown field '?(\w+)"),
    (
        "syntax-error",
        r"syntax error|newline in (?:string|rune)|(?:string|comment) not terminated|invalid character"
        r"|expected .*, found|missing import path|import path must be|illegal |.* literal not terminated",
    ),
)
_DOWNLOAD = "fix that, or run `go mod download`"


def _classify(message: str) -> tuple[Rule | None, str]:
    """The rule and the name, if a compiler's message is about one."""
    for rule, pattern in _RULES:
        if match := re.match(pattern, message):
            return rule, "".join(filter(None, match.groups()))
    return None, ""


class Listing:
    """`outdated` says why this Go may be too old for the module, if it is."""

    def __init__(self, sources: Sources, module: Module, output: Output, outdated: str) -> None:
        self._sources = sources
        self._module = module
        self._outdated = outdated
        listed = json.loads("[" + output.stdout.replace("\n}\n{", "\n},{") + "]")
        # Go generates a package, into its cache, to start each test binary.
        self._packages = [each for each in listed if "Dir" in each and not any(map(isabs, each.get("GoFiles", ())))]
        self._errors = self._compiler_errors(output.stderr)

    def diagnose(self) -> Diagnostics:
        unresolved = list(self._unresolved_names())
        checked: set[str] = set()
        reasons: dict[str, str] = {}
        for package in self._packages:
            # Go names only one importer of a missing package, in words that depend on its version and on go.sum.
            for name in self._missing_imports(package):
                unresolved += self._module.imports_of(name, self._files(package))
            if reason := self._why_skipped(package):
                reasons |= dict.fromkeys(self._files(package), reason)
            else:
                checked.update(self._files(package))
        with_cgo = [path for path in self._ignored_files if "C" in _imports(self._sources.content(path))]
        reasons |= dict.fromkeys(with_cgo, "cgo is off, because it would pass the tree's own flags to a C compiler")
        by_reason: dict[str, list[str]] = {}
        for path, reason in reasons.items():
            if path not in checked:
                by_reason.setdefault(reason, []).append(path)
        notices = tuple(f"go skipped {some(paths)}: {reason}" for reason, paths in by_reason.items())
        cacheable = not any(_DOWNLOAD in notice for notice in notices)
        return Diagnostics(tuple(unresolved), frozenset(checked), frozenset(reasons), notices, cacheable=cacheable)

    def _compiler_errors(self, stderr: str) -> dict[str, list[re.Match[str]]]:
        """The errors in each package's own files. Go 1.19 prints them; later ones put them in the listing."""
        reports = [stderr]
        for package in self._packages:
            if error := package.get("Error"):
                reports.append(f"# {package['ImportPath']}\n" + ": ".join(filter(None, (error["Pos"], error["Err"]))))
        errors: dict[str, list[re.Match[str]]] = {}
        current = ""
        for line in "\n".join(reports).split("\n"):
            if line.startswith("# "):
                current = line[2:]
            elif match := _POSITIONED.match(line):
                errors.setdefault(current, []).append(match)
        return errors

    def _files(self, package: Json) -> list[str]:
        return [self._sources.relative(Path(package["Dir"]), name) for name in package.get("GoFiles", ())]

    @cached_property
    def _ignored_files(self) -> list[str]:
        """Files for other platforms, for other build tags, or for cgo."""
        return sorted(self._module.files.difference(*map(self._files, self._packages)))

    def _why_skipped(self, package: Json) -> str:
        errors = self._errors.get(package["ImportPath"], [])
        if any(_classify(error["message"])[0] == "syntax-error" for error in errors):
            return "the package has a syntax error; fix that first"
        if package.get("Export") or (errors and not package.get("Error", {}).get("Pos")):
            return ""
        if own := package.get("Error"):
            return f"{self._summary(own)}; fix that first"
        if missing := self._missing_imports(package):
            return f"the import {missing[0]} is missing; fix that first"
        for error in package.get("DepsErrors", ()):
            if not error["Err"].startswith("# "):
                return f"an import cannot be loaded ({self._summary(error)}); {_DOWNLOAD}"
        return "a package that is imported there does not compile; fix that first"

    def _summary(self, error: Json) -> str:
        return re.split(r"[;\n]", self._sources.tidy(error["Err"]))[0]

    def _unresolved_names(self) -> Iterator[Unresolved]:
        unparsed = set()
        for errors in self._errors.values():
            for error in errors:
                rule, name = _classify(error["message"])
                path, line = self._sources.relative(self._module.folder, error["path"]), int(error["line"])
                if rule and path in self._sources.tracked and path not in unparsed:
                    doubt = self._outdated or self._doubt(rule, name, path)
                    yield Unresolved(path, line, rule, name, error["message"], doubt, self._sources.line(path, line))
                if rule == "syntax-error":
                    unparsed.add(path)

    def _doubt(self, rule: Rule, name: str, path: str) -> str:
        for ignored in self._ignored_files if name else ():
            is_visible = rule != "undefined-name" or dirname(ignored) == dirname(path)
            source = self._sources.content(ignored)
            if is_visible and name.encode() in source and name in definitions(ignored, source):
                return f"{ignored} may define it, but is built only with cgo, with other tags or on another platform"
        return ""

    def _missing_imports(self, package: Json) -> list[str]:
        return list(filter(self._module.lacks, package.get("Imports", ()))) if "DepsErrors" in package else []
