"""Paths in a tree, which always use slashes, and the module names that they suggest."""

from collections.abc import Iterator

from spike_hooks.git.repo import Entry

PACKAGING_FILES = ("pyproject.toml", "setup.cfg")
PROJECT_FILES = (*PACKAGING_FILES, "setup.py")
MANIFESTS = (*PROJECT_FILES, "Pipfile", "pytest.ini", "pytest.toml", "tox.ini")
SOURCE_SUFFIXES = (".py", ".pyi", ".pyw")


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def ancestors(path: str) -> Iterator[str]:
    """The folders around a path, from its own out to the root, which is ""."""
    while path:
        path = parent(path)
        yield path


def stem(path: str) -> str:
    return base_name(path).partition(".")[0]


def module_name(path: str) -> str:
    """The last part of the dotted name of the module in a file."""
    return base_name(parent(path)) if stem(path) == "__init__" else stem(path)


def may_be_script(path: str, entry: Entry) -> bool:
    return entry.mode == "100755" and "." not in base_name(path)


def may_hold_names(path: str, entry: Entry | None) -> bool:
    if entry is None or not entry.is_file or "{{" in path:  # a project template
        return False
    return path.endswith(SOURCE_SUFFIXES) or base_name(path) in PACKAGING_FILES or may_be_script(path, entry)
