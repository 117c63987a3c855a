"""Paths in a tree, which always use slashes, and the module names that they suggest."""

from collections.abc import Iterator
from posixpath import basename, dirname

from spike_hooks.git.repo import Entry

PACKAGING_FILES = ("pyproject.toml", "setup.cfg")
PROJECT_FILES = (*PACKAGING_FILES, "setup.py")
MANIFESTS = (*PROJECT_FILES, "Pipfile", "pytest.ini", "pytest.toml", "tox.ini")
SOURCE_SUFFIXES = (".py", ".pyi", ".pyw")
_LAUNCH_NAMES = ("Dockerfile", "Containerfile", "Procfile", "Makefile")
_LAUNCH_SUFFIXES = (".sh", ".bash", ".yml", ".yaml", ".service", ".ini", ".conf", ".dockerfile", ".Dockerfile")


def ancestors(path: str) -> Iterator[str]:
    """The folders around a path, from its own out to the root, which is ""."""
    while path:
        path = dirname(path)
        yield path


def stem(path: str) -> str:
    return basename(path).partition(".")[0]


def module_name(path: str) -> str:
    """The last part of the dotted name of the module in a file."""
    return basename(dirname(path)) if stem(path) == "__init__" else stem(path)


def is_launch_file(path: str) -> bool:
    """Whether a file may hold commands, or settings that name code."""
    name = basename(path)
    return name.endswith(_LAUNCH_SUFFIXES) or name.startswith(_LAUNCH_NAMES)


def is_template(path: str) -> bool:
    return "templates/" in path and path.endswith((".html", ".htm", ".txt", ".xml", ".eml", ".js", ".json", ".md"))


def may_hold_names(path: str, entry: Entry | None) -> bool:
    if entry is None or not entry.is_file or "{{" in path:  # a project template
        return False
    if path.endswith(SOURCE_SUFFIXES):
        return True
    is_script = entry.mode == "100755" and "." not in basename(path)
    is_notebook = path.endswith(".ipynb") and ".ipynb_checkpoints/" not in path
    return basename(path) in PACKAGING_FILES or is_script or is_notebook or is_launch_file(path)
