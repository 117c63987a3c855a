"""Whether a module that tsc cannot find is one that the tree should hold."""

import re
from glob import escape, glob
from posixpath import basename, dirname, isdir, isfile, splitext

from spike_hooks.languages.compilers.sources import NOT_GENERATED, Sources
from spike_hooks.languages.compilers.survey import Unresolved
from spike_hooks.languages.javascript.names.packages import Packages
from spike_hooks.languages.javascript.names.project import Project

_IN_MESSAGE = re.compile(r"(?:module|import of) '([^']+)'")
_IN_SOURCE = re.compile(r"""["'](\.[^"']*)["']""")
_SCRIPT_SUFFIX = re.compile(r"\.[cm]?[jt]sx?$")


def missing_module(project: Project, packages: Packages, found: Unresolved) -> Unresolved | None:
    """`found` with its name and its doubt; None if the module is there, as a stylesheet or a picture can be."""
    named = _IN_MESSAGE.search(found.message) or _IN_SOURCE.search(found.source)
    if not named:
        return None
    sources = project.sources
    specifier = named[1].partition("?")[0]
    found = found._replace(name=specifier, message=f"Cannot find module '{specifier}'.")
    if re.match(r"\.\.?(/|$)", specifier):
        targets = [sources.relative(sources.root / dirname(found.path), specifier)]
    elif specifier.startswith("node:") or packages.is_third_party(specifier, found.path):
        return _elsewhere(found, "it is not installed; install the project's dependencies")
    else:
        targets = _alias_targets(project, specifier)
    if any(_exists(sources, target) for target in targets) or _is_asset(sources, specifier):
        return None
    if not targets:
        remedy = "build that package first" if packages.is_own(specifier) else "if it is a dependency, install it"
        return found._replace(doubt=remedy)
    stems = [_SCRIPT_SUFFIX.sub("", target) for target in targets]
    if sources.may_come_from_elsewhere(*(stem + ending for stem in stems for ending in ("", ".ts", "/index.ts"))):
        return _elsewhere(found, NOT_GENERATED)
    return found


def _elsewhere(found: Unresolved, doubt: str) -> Unresolved | None:
    # `import "package/style.css"` brings no names, and tsc is not meant to find it.
    return None if re.match(r"""import\s*["']""", found.source) else found._replace(doubt=doubt, external=True)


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
