"""`dependency-added`: a package that no manifest of the project named before."""

import ast
import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from spike_hooks.flags.edits import LARGEST_PARSED, Edits, flags_by_path, is_borrowed, parse_python, read_text
from spike_hooks.git.files import TreeFiles
from spike_hooks.model import Flag

_UNREADABLE = (ValueError, TypeError, AttributeError, RecursionError, configparser.Error)
_SETUP_KEYS = ("install_requires", "extras_require", "setup_requires", "tests_require")
_PYPROJECT_LISTS = (
    *("project.dependencies", "project.optional-dependencies.*", "dependency-groups.*", "build-system.requires"),
    *("tool.uv.dev-dependencies", "tool.rye.dev-dependencies", "tool.pdm.dev-dependencies.*"),
    *("tool.hatch.envs.*.dependencies", "tool.hatch.envs.*.extra-dependencies"),
    *("tool.flit.metadata.requires", "tool.flit.metadata.requires-extra.*"),
    *("tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group.*.dependencies"),
)
# By its own label, as an archive of a hosted repository, as a release file, or by its last word.
_NAMES_IN_ADDRESSES = (r"egg=([\w.-]+)", r"/([\w-]+)/archive/", r"/([\w-]+?)-\d[^/]*$", r"/([\w-]*)[^/]*/?$")
_PACKAGE_TABLES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


class _Manifest(NamedTuple):
    paths: str
    registry: str
    read: Callable[[str], Iterable[str]]


def added_dependencies(edits: Edits) -> list[Flag]:
    changed = {change.path: kind for change in edits.changes if (kind := _manifest_at(change.path))}
    added = {
        (path, kind.registry, name)
        for path, kind in changed.items()
        for name in (_names(edits.after, path, kind) or set()) - _known(edits.before, path, kind)
    }
    if not added:
        return []
    # Only now is it worth opening the manifests that the patch left alone.
    earlier = {path: kind for path in edits.before.all() if (kind := _manifest_at(path))}
    edits.before.load(earlier)
    known = {(kind.registry, name) for path, kind in earlier.items() for name in _known(edits.before, path, kind)}
    new = [(path, name) for path, registry, name in sorted(added) if (registry, name) not in known]
    return flags_by_path("dependency-added", new)


def _manifest_at(path: str) -> _Manifest | None:
    if not _ANY_MANIFEST.search(path) or is_borrowed(path) or "/fixtures/" in path:
        return None
    return next(kind for kind in _MANIFESTS if re.search(rf"(^|/)({kind.paths})$", path))


def _names(files: TreeFiles, path: str, kind: _Manifest) -> set[str] | None:
    text = read_text(files, path)
    try:
        return set(kind.read(text)) if 0 < len(text) <= LARGEST_PARSED else set()
    except _UNREADABLE:
        return None


def _known(files: TreeFiles, path: str, kind: _Manifest) -> set[str]:
    """With the indirect packages that a manifest pins. Where it does not parse, any word may be a package."""
    text, names = read_text(files, path), _names(files, path, kind)
    if names is not None and kind.read is _requirements_file:
        return set(_requirements(text.split("\n")))
    if names is not None and kind.read is not _go_mod:
        return names
    words = re.findall(r"[\w@][\w@./~-]*", text)
    return {*words, *map(_python_name, words), *map(_go_module, words)}


def _python_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _requirements(lines: Iterable[Any]) -> Iterator[str]:
    for line in lines:
        requirement = re.sub(r"^(-e|--editable)[ =]+", "", line.strip()) if isinstance(line, str) else ""
        if address := re.match(r"[\w+]++://\S{1,500}", requirement):
            yield _python_name(next(filter(None, (re.search(form, address[0]) for form in _NAMES_IN_ADDRESSES)))[1])
        elif name := re.match(r"([A-Za-z0-9][\w.-]*+)\s*+($|[\[(<>=!~;@#\\,-])", requirement):
            yield _python_name(name[1])


def _requirements_file(text: str) -> Iterator[str]:
    # A compiled file also pins what its packages need, and says so under each: `# via flask`.
    entries = re.split(r"\n(?![ \t]++(?:#|--hash))", text)
    direct = [entry for entry in entries if "# via" not in entry or re.search(r"-r \S+\.in\b|\(\S+\.\w+\)", entry)]
    return _requirements(entry.partition("\n")[0] for entry in direct)


def _values_at(table: Any, dotted: str) -> list[Any]:
    found = [table]
    for key in dotted.split("."):
        tables = [item for item in found if isinstance(item, dict)]
        found = [value for item in tables for name, value in item.items() if key in (name, "*")]
    return found


def _pyproject(text: str) -> set[str]:
    document = tomllib.loads(text)
    listed = (item for dotted in _PYPROJECT_LISTS for items in _values_at(document, dotted) for item in items)
    return set(_requirements(listed)) - {"python", *_requirements(_values_at(document, "project.name"))}


def _pipfile(text: str) -> Iterator[str]:
    tables = tomllib.loads(text)
    return _requirements(name for key, table in tables.items() if key.endswith("packages") for name in table)


def _setup_cfg(text: str) -> Iterator[str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    values = [parser.get("options", key, fallback="") for key in _SETUP_KEYS]
    if parser.has_section("options.extras_require"):
        values += parser["options.extras_require"].values()
    return _requirements(line for value in values for line in value.splitlines())


def _setup_py(text: str) -> Iterator[str]:
    module = parse_python(text)
    if module is None:
        raise ValueError("not Python")
    values: dict[str, list[ast.expr]] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.keyword) and node.arg in _SETUP_KEYS:
            values.setdefault(node.arg, []).append(node.value)
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            values.setdefault(getattr(getattr(target, "value", target), "id", ""), []).append(node.value)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("append", "extend"):
            values.setdefault(getattr(getattr(node.func, "value", None), "id", ""), []).extend(node.args)
    return _requirements(_strings([value for key in _SETUP_KEYS for value in values.pop(key, [])], values))


def _strings(nodes: Iterable[ast.expr], variables: dict[str, list[ast.expr]]) -> Iterator[str]:
    """The strings in literal lists and tables. A call may read a file, whose name is no package."""
    for node in nodes:
        if isinstance(node, ast.Constant):
            yield from str(node.value).splitlines()
        elif isinstance(node, ast.Name):
            yield from _strings(variables.pop(node.id, []), variables)
        elif isinstance(node, ast.BinOp):
            yield from _strings([node.left, node.right], variables)
        elif isinstance(node, ast.Dict):
            yield from _strings(node.values, variables)
        elif isinstance(node, ast.List | ast.Tuple | ast.Set):
            yield from _strings(node.elts, variables)


def _package_json(text: str) -> Iterator[str]:
    package = json.loads(text)
    for table in _PACKAGE_TABLES:
        for name, version in (package.get(table) or {}).items():
            if alias := re.match(r"npm:(@?[^@]+)", version):
                yield alias[1]
            elif not version.startswith(("workspace:", "file:", "link:")):
                yield name


def _go_module(path: str) -> str:
    return re.sub(r"[/.]v\d+$", "", path)  # a new major version is still a version bump


def _go_mod(text: str) -> Iterator[str]:
    local = re.findall(r"^(?:replace)?[ \t]*+(\S++)[^\n=]*+=> *\.", text, re.M)
    for block, line in re.findall(r"^require *(?:\(((?:.*+\n(?![ \t]*\)))*+.*+)|(.*))", text, re.M):
        for entry in (block or line).splitlines():
            words = entry.partition("//")[0].split()
            if len(words) == 2 and "// indirect" not in entry and words[0] not in local:
                yield _go_module(words[0].strip('"'))


_MANIFESTS = (
    _Manifest(r"([^/]*[-_.])?requirements[^/]*\.(txt|in)|requirements/.*\.(txt|in)", "python", _requirements_file),
    _Manifest(r"pyproject\.toml", "python", _pyproject),
    _Manifest(r"setup\.cfg", "python", _setup_cfg),
    _Manifest(r"setup\.py", "python", _setup_py),
    _Manifest(r"Pipfile", "python", _pipfile),
    _Manifest(r"package\.json", "npm", _package_json),
    _Manifest(r"go\.mod", "go", _go_mod),
)
_ANY_MANIFEST = re.compile(rf"(^|/)({'|'.join(kind.paths for kind in _MANIFESTS)})$")
