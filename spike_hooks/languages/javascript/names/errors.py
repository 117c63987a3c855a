"""Which of tsc's errors are unresolved names, and which of those a dependency could explain."""

import re
from collections.abc import Iterator, Set
from functools import cached_property
from glob import escape, glob
from posixpath import basename, dirname, isdir, isfile, splitext

from spike_hooks.languages.compilers.diagnostics import Diagnostics, Rule, Unresolved, some
from spike_hooks.languages.compilers.driver import NOT_GENERATED, Sources
from spike_hooks.languages.javascript import grammar_of
from spike_hooks.languages.javascript.names.packages import Packages, package_of
from spike_hooks.languages.javascript.names.tsc import Error, Project, Run
from spike_hooks.languages.treesitter import Node, parse, text, walk

_MODULE_CODES = (2307, 2792, 2834, 2882)
_NOT_A_MODULE, _NOT_BUILT, _NO_INPUTS = 2306, 6305, (18002, 18003)
_RULES: dict[int, tuple[Rule, str]] = {
    **dict.fromkeys((2304, 2503, 2552, 2662, 2663, 2833, 18004), ("undefined-name", r"'([^']+)'")),
    **dict.fromkeys((2305, 2614, 2694, 2724), ("missing-name", r"exported member (?:named )?'([^']+)'")),
    **dict.fromkeys((2459, 2460), ("missing-name", r"declares '([^']+)'")),
    **dict.fromkeys((1192, 2613), ("missing-name", r"has no (default) export")),
    **dict.fromkeys((2339, 2551), ("missing-attribute", r"^Property '(.+?)' does not")),
}
# Globals that packages declare. For others, such as `describe` and `process`, tsc has codes of its own.
_AMBIENT = re.compile(
    r"expect|(before|after)(Each|All)?|[xf](it|describe|test)|context|jest|vi|jasmine|spyOn|fail|cy|Cypress|chrome"
    r"|browser|__dirname|__filename|global|exports|(set|clear)(Immediate|Timeout|Interval)|NodeJS|BufferEncoding"
    r"|URL(SearchParams)?|Text(En|De)coder|Abort(Controller|Signal)|fetch|Request|Response|Headers|crypto|performance"
    r"|Deno|Bun|JSX|React|Express"
)
_NO_MEMBERS = re.compile(r"on type '(never|\{\}|object|unknown|void)'")
_SURELY_CHECKED_SECONDS = 0.05


class RunReader:
    """`exact` are the files, beside the tracked ones, that are known to match the tree."""

    def __init__(self, project: Project, run: Run, packages: Packages, exact: Set[str]) -> None:
        self._project = project
        self._sources = project.sources
        self._packages = packages
        self._exact = exact
        self._errors = self._located(run.errors)
        self._loaded = [self._sources.relative(project.tsc.cwd, file) for file in run.files]
        self._may_have_stopped = bool(self._errors) and run.check_seconds < _SURELY_CHECKED_SECONDS

    def _located(self, errors: list[Error]) -> list[Error]:
        sources, cwd = self._sources, self._project.tsc.cwd
        return [
            error._replace(file=error.file and sources.relative(cwd, error.file), message=sources.tidy(error.message))
            for error in errors
            if error.code not in _NO_INPUTS
        ]

    def diagnose(self) -> Diagnostics:
        config = self._project.config
        own = frozenset(
            path for path in self._loaded if path in self._sources.tracked and self._project.is_checked(path)
        )
        if stops := self._stops():
            notice = f"tsc checked no names in {config}; fix this first: {_describe(stops[0])}"
            return Diagnostics(tuple(self._syntax_errors(stops)), skipped=own, notices=(notice,))
        trouble = [error for error in self._errors if _is_about_settings(error) or error.code == _NOT_BUILT]
        notices = [f"tsc may miss names in {config}; fix this first: {_describe(error)}" for error in trouble[:1]]
        found = [*self._missing_modules, *self._missing_names(notices)]
        return Diagnostics(tuple(name for name in found if name.path in own), own, notices=tuple(notices))

    def _stops(self) -> list[Error]:
        """The errors for which tsc looked up no name. Its output does not say that it stopped."""
        if not self._may_have_stopped or any(error.code in (*_RULES, *_MODULE_CODES) for error in self._errors):
            return []
        if all(map(_is_about_settings, self._errors)):
            return self._errors
        return self._located(self._project.run("--noEmit", "--listFilesOnly").errors)

    def _syntax_errors(self, stops: list[Error]) -> Iterator[Unresolved]:
        doubt = (
            self._not_installed
            if any("typescript" in names for names in self._packages.behind(self._project.config))
            else ""
        )
        first_of_each = {error.file: error for error in reversed(stops) if error.code < 5000 or error.code >= 8000}
        for path, error in first_of_each.items():
            if path in self._sources.tracked and not _is_about_settings(error):
                yield self._unresolved(error, "syntax-error", "", doubt)

    def _unresolved(self, error: Error, rule: Rule, name: str, doubt: str) -> Unresolved:
        source = self._sources.line(error.file, error.line)
        return Unresolved(error.file, error.line, rule, name, error.message, doubt, source)

    @cached_property
    def _missing_modules(self) -> list[Unresolved]:
        errors = [error for error in self._errors if error.code in _MODULE_CODES]
        found = (self._unresolved(error, "missing-module", "", "") for error in errors)
        return list(filter(None, (_missing_module(self._project, self._packages, each) for each in found)))

    def _missing_names(self, notices: list[str]) -> Iterator[Unresolved]:
        bad_settings = "the project's settings have an error" if notices else ""
        for error in self._errors:
            if error.code == _NOT_A_MODULE:
                statement = _import_at(self._sources, error.file, error.line)
                names = (text(node.child_by_field_name("name")) for node in statement if "_specifier" in node.type)
                yield self._unresolved(error, "missing-name", next(names, "default"), bad_settings)
            elif error.code in _RULES and not _NO_MEMBERS.search(error.message):
                rule, pattern = _RULES[error.code]
                if named := re.search(pattern, error.message):
                    yield self._unresolved(error, rule, named[1], bad_settings or self._doubt(error, rule, named[1]))

    def _doubt(self, error: Error, rule: Rule, name: str) -> str:
        absent, outdated = self._packages.behind(self._project.config)
        if rule == "undefined-name":
            is_ambient = _AMBIENT.fullmatch(name) or f"@types/{name.lower()}" in absent
            return self._not_installed if is_ambient else ""
        if rule == "missing-attribute" and "does not exist on type" in error.details:
            return "only some types of a union lack it, which is a type error"
        unresolved = [module for module in self._missing_modules if module.doubt]
        if rule == "missing-name" and re.search(r"""'"?\.\.?[/"]""", error.message):
            # A module of the tree's own has no other exports than we can see, unless it passes on those of a package.
            unresolved = [module for module in unresolved if module.source.startswith("export *")]
        elif outdated or any(package.startswith("@types/") for package in absent):
            return self._not_installed
        elif self._inexact:
            return f"the project relies on {some(self._inexact)}, which may not match this tree"
        return f"it may come from {some(module.name for module in unresolved)}, which is missing" if unresolved else ""

    @property
    def _not_installed(self) -> str:
        names = [name for group in self._packages.behind(self._project.config) for name in group]
        return f"install {some(names)} as package.json asks, such as with `npm install`" if names else ""

    @cached_property
    def _inexact(self) -> list[str]:
        """Generated files that tsc read, and declarations that we could only guess how to build."""
        own = (path for path in self._loaded if not re.search(r"^/|(^|/)node_modules/", path))
        return [path for path in own if path not in self._sources.tracked and path not in self._exact]


def _is_about_settings(error: Error) -> bool:
    return not error.file or error.file.endswith(".json")


def _describe(error: Error) -> str:
    return f"{error.file}:{error.line}: {error.message}" if error.file else error.message


_IN_MESSAGE = re.compile(r"(?:module|import of) '([^']+)'")
_SCRIPT_SUFFIX = re.compile(r"\.[cm]?[jt]sx?$")


def _import_at(sources: Sources, path: str, line: int) -> list[Node]:
    """The nodes of the import or re-export whose specifier is on a line."""
    for statement in parse(grammar_of(path), sources.content(path)).children:
        if (source := statement.child_by_field_name("source")) and source.start_point.row + 1 == line:
            return list(walk(statement))
    return []


def _missing_module(project: Project, packages: Packages, found: Unresolved) -> Unresolved | None:
    """`found` with its name and its doubt; None if the module is there, as a stylesheet or a picture can be."""
    sources = project.sources
    statement = _import_at(sources, found.path, found.line)
    written = _IN_MESSAGE.findall(found.message) or [text(node) for node in statement if node.type == "string_fragment"]
    if not written:
        return None
    specifier = written[0].partition("?")[0]
    found = found._replace(name=specifier, message=f"Cannot find module '{specifier}'.")

    def elsewhere(doubt: str) -> Unresolved | None:
        # `import "package/style.css"` brings no names, and tsc is not meant to find it.
        is_bare = [node.type for node in statement[1:3]] == ["import", "string"]
        return None if is_bare else found._replace(doubt=doubt, external=True)

    if re.match(r"\.\.?(/|$)", specifier):
        targets = [sources.relative(sources.root / dirname(found.path), specifier)]
    elif specifier.startswith("node:") or packages.is_third_party(specifier, found.path):
        return elsewhere("it is not installed; install the project's dependencies")
    else:
        targets = _alias_targets(project, specifier)
    if any(_exists(sources, target) for target in targets) or _is_asset(sources, specifier):
        return None
    if not targets:
        is_own = package_of(specifier) in packages.own
        return found._replace(doubt="build that package first" if is_own else "if it is a dependency, install it")
    stems = [_SCRIPT_SUFFIX.sub("", target) for target in targets]
    if sources.may_come_from_elsewhere(*(stem + ending for stem in stems for ending in ("", ".ts", "/index.ts"))):
        return elsewhere(NOT_GENERATED)
    return found


def _alias_targets(project: Project, specifier: str) -> list[str]:
    """The places in the tree that `paths` or `baseUrl` give to a specifier."""
    options = project.options
    base = project.folder / options.get("baseUrl", ".")
    targets = []
    for pattern, replacements in options.get("paths", {}).items():
        match = re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)"), specifier)
        # A bare star matches every dependency as well.
        if match and pattern != "*":
            targets += [str(replacement).replace("*", "".join(match.groups())) for replacement in replacements]
    if "baseUrl" in options and "/" in specifier and isdir(base / specifier.partition("/")[0]):
        targets.append(specifier)
    return [project.sources.relative(base, target) for target in targets]


def _exists(sources: Sources, target: str) -> bool:
    path = sources.root / target
    with_suffix = any(splitext(file)[0] == str(path) for file in glob(f"{escape(str(path))}.*"))
    return isfile(path) or with_suffix or bool(glob("index.*", root_dir=path)) or isfile(path / "package.json")


def _is_asset(sources: Sources, specifier: str) -> bool:
    """An alias may be inherited from a tsconfig in another folder, so an asset is known by its name alone."""
    name = basename(specifier)
    if specifier.startswith(".") or "." not in name or _SCRIPT_SUFFIX.search(name):
        return False
    return any(basename(path) == name for path in sources.tracked)
