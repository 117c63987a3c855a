"""What a tree's packaging files declare."""

import posixpath
import re
import sys
from collections.abc import Iterator

from spike_hooks.languages.python.names import paths
from spike_hooks.languages.python.names.tree import Tree

_MARKERS = ("pyproject.toml", "setup.cfg", "setup.py")
_ROOT_SETTING = (
    r"(?:pythonpath|where|package[-_]dir|python-source|\bfrom)\s*=[ \t]*(\[[^\]]*\]|\{[^}]*\}|.*(?:\n[ \t]+.*)*)"
)
_PYTHON_VERSIONS = (
    r"Programming Language :: Python :: 3\.(\d+)",
    r"""(?:requires-python|python_requires|\bpython)\s*=\s*["']?(?:[<!][^,\n]*,\s*)*(?:>=?|[=~]=|[~^])?\s*3\.(\d+)""",
)
_BUILD_FILES = (*_MARKERS, "meson.build", "CMakeLists.txt", "Cargo.toml", "hatch.toml")
_BUILD_OUTPUT = (
    r"""(?:write_to|version[-_]file|versionfile_source|module-name|target|\{\s*name|Extension\(|extension_module\("""
    r"""|add_module\(|\[lib\]\s*name)["']?\s*(?:name)?\s*[=:]?\s*["']?([\w./]+)"""
)


def is_project(tree: Tree, folder: str) -> bool:
    listing = tree.folder(folder)
    return not folder or "pyproject.toml" in listing or (not is_package(tree, folder) and _has_marker(tree, folder))


def _has_marker(tree: Tree, folder: str) -> bool:
    return any(name in tree.folder(folder) for name in _MARKERS)


def is_package(tree: Tree, folder: str) -> bool:
    return "__init__.py" in tree.folder(folder) or "__init__.pyi" in tree.folder(folder)


def _texts(tree: Tree, folder: str, names: tuple[str, ...]) -> str:
    return "\n".join(tree.text(paths.join(folder, name)) for name in names)


def import_roots(tree: Tree, project: str) -> list[str]:
    settings = re.findall(_ROOT_SETTING, _texts(tree, project, (*_MARKERS, "pytest.ini", "tox.ini")))
    declared = [posixpath.normpath(paths.join(project, word)) for word in re.findall(r"[\w./-]+", " ".join(settings))]
    folders = dict.fromkeys((*declared, paths.join(project, "src"), paths.join(project, "lib")))
    return [project, *(one for one in folders if tree.folder(one) and (not is_package(tree, one) or one == "src"))]


def newer_python(tree: Tree, path: str) -> str | None:
    """The newest Python that the projects around a file declare, if it is newer than ours."""
    minors = []
    for folder in paths.ancestors(path):
        text = _texts(tree, folder, _MARKERS)
        minors += [minor for pattern in _PYTHON_VERSIONS for minor in re.findall(pattern, text)]
        minors += re.findall(r"(?m)^[a-z@-]*3\.(\d+)", tree.text(paths.join(folder, ".python-version")))
    minors += re.findall(r"(?m)^# " + _PYTHON_VERSIONS[1], tree.text(path))  # a script's inline metadata
    newest = max((int(minor) for minor in minors if len(minor) < 4), default=0)
    return f"3.{newest}" if newest > sys.version_info.minor else None


def _requirement_lists(tree: Tree, folder: str) -> Iterator[str]:
    nested = (path for path in tree.files(paths.join(folder, "requirements")))
    for path in (*(paths.join(folder, name) for name in tree.folder(folder)), *nested):
        if ("requirements" in path[len(folder) :] and path.endswith((".txt", ".in"))) or path.endswith("Pipfile"):
            yield tree.text(path)
    text = _texts(tree, folder, _MARKERS)
    yield from re.findall(r"(?s)(?:dependencies|requires?)\s*=\s*\[(.*?)\]\s*[,)]?\s*(?:\n|$)", text)
    yield from re.findall(r"install_requires\s*=(.*(?:\n[ \t]+.*)*)", text)
    yield from re.findall(r"(?m)^\[.*(?:dependencies|dependency-groups|extras_require)\]((?:\n(?!\[).*)*)", text)


def _distribution(module: str) -> str:
    return re.escape(module).replace("_", "[-_.]")


def depends_on(tree: Tree, path: str, module: str) -> bool:
    """Whether a project around a file requires a distribution that seems to supply a top-level module."""
    name = _distribution(module)
    requirement = re.compile(rf"""(?im)(?:^|["'])\s*(?:python-|py)?{name}(?:-py|-python)?\s*(?:$|["'\[(<>=~!;@#])""")
    lists = (text for folder in paths.ancestors(path) for text in _requirement_lists(tree, folder))
    return any(map(requirement.search, lists))


def publishes(tree: Tree, path: str, module: str) -> bool:
    """Whether a project around a file is itself named after a top-level module."""
    name = re.compile(rf"""(?im)^\s*name\s*=\s*["']?{_distribution(module)}["']?,?\s*$""")
    return any(name.search(_texts(tree, folder, _MARKERS)) for folder in paths.ancestors(path))


def builds(tree: Tree, location: str) -> bool:
    """Whether a build writes the module that would be at `location`, a path without its suffix."""
    for folder in paths.ancestors(location):
        for output in re.findall(_BUILD_OUTPUT, _texts(tree, folder, _BUILD_FILES)):
            if f"/{location}".endswith("/" + output.removesuffix(".py").replace(".", "/")):
                return True
    return False


def ignores(tree: Tree, location: str) -> bool:
    """Whether git ignores the module that would be at `location`, so that it is generated or private."""
    for folder in paths.ancestors(location):
        if lines := tree.text(paths.join(folder, ".gitignore")).splitlines():
            relative = location[len(folder) :].lstrip("/")
            if any(_matches(lines, relative + ending) for ending in (".py", "/__init__.py")):
                return True
    return False


def _matches(lines: list[str], path: str) -> bool:
    from fnmatch import fnmatchcase

    # Looser than git, which errs towards silence. Importing pathspec would double the cost of a kill.
    parts = path.split("/")
    is_ignored = False
    for line in filter(None, map(str.strip, lines)):
        pattern = line.removeprefix("!").removeprefix("**/").rstrip("/")
        is_anchored = "/" in pattern and "**/" not in line
        starts = range(1 if is_anchored else len(parts))
        ends = range(1, len(parts) + (not line.endswith("/")))
        spans = ("/".join(parts[start:end]) for start in starts for end in ends if start < end)
        if any(fnmatchcase(span, pattern.lstrip("/").replace("/**/", "/*")) for span in spans):
            is_ignored = not line.startswith("!")
    return is_ignored
