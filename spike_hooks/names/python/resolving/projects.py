"""The projects of a tree: where they are, and what their manifests and ignore rules say about modules."""

import re
from collections.abc import Iterator
from posixpath import join, normpath

from spike_hooks.names.python import paths
from spike_hooks.names.python.tree import Tree
from spike_hooks.project.manifests import manifests_of
from spike_hooks.syntax.languages import LANGUAGES
from spike_hooks.syntax.python import MANIFEST

(_PYTHON,) = (one for one in LANGUAGES if one.name == "python")  # which loads the readers when they are needed
# The build files of other languages, and what in them names a Python module.
_BUILD_FILES = ("meson.build", "CMakeLists.txt", "Cargo.toml", "hatch.toml")
_BUILD_OUTPUT = r"""(?:version-file|extension_module\(|add_module\(|\[lib\]\s*name)\s*=?\s*["']?([\w./]+)"""


def is_project(tree: Tree, folder: str) -> bool:
    listing = tree.folder(folder)
    has_setup = "setup.cfg" in listing or "setup.py" in listing
    return not folder or "pyproject.toml" in listing or (has_setup and not is_package(tree, folder))


def is_package(tree: Tree, folder: str) -> bool:
    return "__init__.py" in tree.folder(folder) or "__init__.pyi" in tree.folder(folder)


def import_roots(tree: Tree, project: str) -> list[str]:
    roots = (root for name in paths.MANIFESTS for root in tree.declared(join(project, name)).roots)
    folders = dict.fromkeys(normpath(join(project, root)) for root in (*roots, "src", "lib"))
    return [project, *(one for one in folders if tree.folder(one) and (not is_package(tree, one) or one == "src"))]


def _manifests(tree: Tree, folder: str) -> Iterator[str]:
    files = (
        *(join(folder, name) for name in tree.folder(folder)),
        *tree.files(join(folder, "requirements")),
    )
    return (path for path in files if re.fullmatch(MANIFEST, path[len(folder) :].lstrip("/")))


def depends_on(tree: Tree, path: str, module: str) -> bool:
    """Whether a project around a file requires a distribution that seems to supply a top-level module."""
    name = manifests_of(_PYTHON).canonical(module)
    spellings = {f"{start}{name}{end}" for start in ("", "py", "python-") for end in ("", "-py", "-python")}
    manifests = (one for folder in paths.ancestors(path) for one in _manifests(tree, folder))
    return any(spellings & tree.declared(one).requires for one in manifests)


def publishes(tree: Tree, path: str, module: str) -> bool:
    """Whether a project around a file is itself named after a top-level module."""
    return any(one.name and one.name == manifests_of(_PYTHON).canonical(module) for one in tree.declared_around(path))


def builds(tree: Tree, location: str) -> bool:
    """Whether a build writes the module that would be at `location`, a path without its suffix."""
    outputs = [output for one in tree.declared_around(location) for output in one.generated]
    for folder in paths.ancestors(location):
        outputs += re.findall(_BUILD_OUTPUT, "\n".join(tree.text(join(folder, name)) for name in _BUILD_FILES))
    return any(f"/{location}".endswith("/" + output.removesuffix(".py").replace(".", "/")) for output in outputs)


def ignores(tree: Tree, *files: str) -> bool:
    from spike_hooks.syntax.formats import is_ignored

    return any(is_ignored(file, tree.text) for file in files)
