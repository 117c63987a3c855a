"""What a project declares in pyproject.toml, package.json, go.mod and their kin."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

from spike_hooks.syntax.formats import UNREADABLE
from spike_hooks.syntax.languages import Language

_LARGEST = 1_000_000


class Manifest(NamedTuple):
    """What one file declares. Paths start from its folder, and are as the file spells them."""

    name: str = ""
    requires: frozenset[str] = frozenset()  # the packages that it takes from outside the tree
    indirect: frozenset[str] = frozenset()  # those that it pins only because the others need them
    local: Mapping[str, str] = {}  # the packages that it takes from the tree, each with its folder if that is given
    members: tuple[str, ...] = ()  # globs for the folders of a workspace; `!` excludes
    roots: Mapping[str, str] = {}  # the folders that imports start from, each with the package it installs as, or ""
    runtimes: tuple[str, ...] = ()  # the versions of the language that it asks for, such as ">=3.11"
    entry_points: tuple[str, ...] = ()  # `package.module:function` in Python, and paths in JavaScript
    generated: tuple[str, ...] = ()  # the paths and dotted names of modules that a build writes
    files: tuple[str, ...] = ()  # the files that a build reads, such as the readme
    data: Mapping[str, Any] = {}  # the whole document, where it has keys
    error: str = ""  # why it cannot be read, in which case it declares nothing


class ManifestReader(Protocol):
    MAY_DECLARE: tuple[str, ...]  # git's patterns for the files in which a bare mention may make a module importable

    def read(self, path: str, content: bytes) -> Manifest:
        """Never raises. The name in `path` says which format it is."""

    def canonical(self, package: str) -> str:
        """One spelling for all the names that stand for the same package."""

    def imports(self, path: str, text: str) -> set[str]:
        """The outermost names of the modules that a file needs, but for optional ones and the standard library's."""

    def modules_of(self, package: str) -> list[str]:
        """The names under which a package is most likely imported."""

    def may_supply(self, package: str, module: str) -> bool:
        """True also when in doubt."""


def manifest_reader(parse: Callable[[str, str], Manifest]) -> Callable[[str, bytes], Manifest]:
    """Makes a language's `read` from a function that takes the path and the text, and may raise."""

    @lru_cache(maxsize=256)
    def read(path: str, content: bytes) -> Manifest:
        if b"\0" in content:
            return Manifest(error="it is not UTF-8 text")
        if len(content) > _LARGEST:
            return Manifest(error="it is larger than 1 MB")
        text = "\n".join(content.decode("utf-8-sig", "replace").splitlines())
        try:
            return parse(path, text) if text.strip() else Manifest()
        except UNREADABLE as error:
            return Manifest(error=f"it does not parse: {error}".partition("\n")[0])

    return read


def manifests_of(language: Language) -> ManifestReader:
    return cast(ManifestReader, import_module(f"{__package__}.{language.name}.manifests"))
