"""Which of tsc's errors are unresolved names, and which of those a dependency could explain."""

import re
from collections.abc import Iterator, Set
from functools import cached_property
from posixpath import dirname

from spike_hooks.names.compilers.diagnostics import Diagnostics, Rule, Unresolved, some
from spike_hooks.names.compilers.driver import NOT_GENERATED
from spike_hooks.names.javascript.facts import Import
from spike_hooks.names.javascript.packages import package_of
from spike_hooks.names.javascript.resolver import Resolver, is_relative
from spike_hooks.names.javascript.tree import locate
from spike_hooks.names.javascript.tsc import Project, TscError, TscRun

_MODULE_CODES = (2307, 2792, 2834, 2882)
_NOT_A_MODULE, _NOT_BUILT = 2306, 6305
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
_IN_MESSAGE = re.compile(r"(?:module|import of) '([^']+)'")
_SCRIPT_SUFFIX = re.compile(r"\.[cm]?[jt]sx?$")
_NO_MEMBERS = re.compile(r"on type '(never|\{\}|object|unknown|void)'")
_SURELY_CHECKED_SECONDS = 0.05


class RunReader:
    """`exact` are the files, beside the tracked ones, that are known to match the tree."""

    def __init__(self, project: Project, run: TscRun, resolver: Resolver, exact: Set[str]) -> None:
        self._project = project
        self._sources = project.sources
        self._resolver = resolver
        self._exact = exact
        self._errors = run.errors
        self._loaded = run.files
        self._may_have_stopped = bool(self._errors) and run.check_seconds < _SURELY_CHECKED_SECONDS

    def diagnose(self, files: Set[str]) -> Diagnostics:
        """The unresolved names in `files`, and the syntax errors anywhere."""
        config = self._project.config
        own = frozenset(files).intersection(self._loaded)
        if stops := self._stops():
            notice = f"tsc checked no names in {config}; fix this first: {_describe(stops[0])}"
            return Diagnostics(tuple(self._syntax_errors(stops)), skipped=own, notices=(notice,))
        trouble = [error for error in self._errors if _is_about_settings(error) or error.code == _NOT_BUILT]
        notices = [f"tsc may miss names in {config}; fix this first: {_describe(error)}" for error in trouble[:1]]
        found = [*self._missing_modules, *self._missing_names(notices)]
        return Diagnostics(tuple(name for name in found if name.path in own), own, notices=tuple(notices))

    def _stops(self) -> list[TscError]:
        """The errors for which tsc looked up no name. Its output does not say that it stopped."""
        if not self._may_have_stopped or any(error.code in (*_RULES, *_MODULE_CODES) for error in self._errors):
            return []
        if all(map(_is_about_settings, self._errors)):
            return self._errors
        return self._project.run("--noEmit", "--listFilesOnly").errors

    def _syntax_errors(self, stops: list[TscError]) -> Iterator[Unresolved]:
        doubt = self._not_installed if any("typescript" in names for names in self._behind) else ""
        first_of_each = {error.file: error for error in reversed(stops) if error.code < 5000 or error.code >= 8000}
        for path, error in first_of_each.items():
            if path in self._sources.tracked and not _is_about_settings(error):
                yield self._unresolved(error, "syntax-error", "", doubt)

    def _unresolved(self, error: TscError, rule: Rule, name: str, doubt: str) -> Unresolved:
        source = "".join(self._resolver.tree.text(error.file).split("\n")[error.line - 1 : error.line]).strip()
        return Unresolved(error.file, error.line, rule, name, error.message, doubt, source)

    @cached_property
    def _missing_modules(self) -> list[Unresolved]:
        errors = (error for error in self._errors if error.code in _MODULE_CODES)
        return list(filter(None, map(self._missing_module, errors)))

    def _import_at(self, error: TscError) -> Import | None:
        imports = self._resolver.tree.facts(error.file).imports
        return next((found for found in imports if found.line == error.line), None)

    def _missing_module(self, error: TscError) -> Unresolved | None:
        """None if the module is there, as a stylesheet or a picture can be."""
        statement, named = self._import_at(error), _IN_MESSAGE.search(error.message)
        specifier = (named[1] if named else statement.specifier if statement else "").partition("?")[0]
        found = self._unresolved(
            error._replace(message=f"Cannot find module '{specifier}'."), "missing-module", specifier, ""
        )
        packages, target = self._resolver.packages, self._resolver.resolve(error.file, specifier)
        places = [locate(dirname(error.file), specifier)] if is_relative(specifier) else self._aliased(specifier)
        stems = [_SCRIPT_SUFFIX.sub("", place) for place in places]
        if not specifier or (target.files and target.package is None):
            return None
        if specifier.startswith("node:") or (
            not is_relative(specifier) and packages.is_third_party(specifier, error.file)
        ):
            doubt = "it is not installed; install the project's dependencies"
        elif not places:
            is_own = package_of(specifier) in packages.own
            return found._replace(doubt="build that package first" if is_own else "if it is a dependency, install it")
        elif self._sources.may_come_from_elsewhere(*(stem + end for stem in stems for end in ("", ".ts", "/index.ts"))):
            doubt = NOT_GENERATED
        else:
            return found if all(self._resolver.at(place, is_typed=True).is_missing for place in places) else None
        # `import "package/style.css"` brings no names, and tsc is not meant to find it.
        return None if statement and statement.is_bare else found._replace(doubt=doubt, external=True)

    def _aliased(self, specifier: str) -> list[str]:
        """The places in the tree that `paths` or `baseUrl` give to a specifier."""
        options, tsconfig = self._project.options, self._project.tsconfig
        # A bare star matches every dependency as well.
        places = tsconfig.aliased(specifier, without="*")
        top, slash, _ = specifier.partition("/")
        if "baseUrl" in options and slash and self._resolver.tree.is_folder(locate(options["baseUrl"], top)):
            places.append(locate(options["baseUrl"], specifier))
        return places

    def _missing_names(self, notices: list[str]) -> Iterator[Unresolved]:
        bad_settings = "the project's settings have an error" if notices else ""
        for error in self._errors:
            if error.code == _NOT_A_MODULE:
                statement = self._import_at(error)
                name, line, _ = statement.uses[0] if statement and statement.uses else ("default", error.line, True)
                yield self._unresolved(error._replace(line=line), "missing-name", name, bad_settings)
            elif error.code in _RULES and not _NO_MEMBERS.search(error.message):
                rule, pattern = _RULES[error.code]
                if named := re.search(pattern, error.message):
                    yield self._unresolved(error, rule, named[1], bad_settings or self._doubt(error, rule, named[1]))

    def _doubt(self, error: TscError, rule: Rule, name: str) -> str:
        absent, outdated = self._behind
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

    @cached_property
    def _behind(self) -> tuple[list[str], list[str]]:
        return self._resolver.packages.behind(self._project.config)

    @property
    def _not_installed(self) -> str:
        names = [name for group in self._behind for name in group]
        return f"install {some(names)} as package.json asks, such as with `npm install`" if names else ""

    @cached_property
    def _inexact(self) -> list[str]:
        """Generated files that tsc read, and declarations that we could only guess how to build."""
        own = (path for path in self._loaded if not re.search(r"^/|(^|/)node_modules/", path))
        return [path for path in own if path not in self._sources.tracked and path not in self._exact]


def _is_about_settings(error: TscError) -> bool:
    return not error.file or error.file.endswith(".json")


def _describe(error: TscError) -> str:
    return f"{error.file}:{error.line}: {error.message}" if error.file else error.message
