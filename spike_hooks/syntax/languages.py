"""The table of languages. To add one, make its folder here and list it.

A folder's `__init__.py` holds only patterns for paths. What a layer knows of a language is in that layer, under the
language's name, and is imported when it is first asked for: a commit pays only for what it needs.
"""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

if TYPE_CHECKING:
    from spike_hooks.syntax.hints import HintReader
    from spike_hooks.syntax.source import SyntaxReader
    from spike_hooks.syntax.tests import TestReader


class Language(Protocol):
    name: str  # of its folder
    CHECKER: str  # what `names.checkers` in .spike.toml calls it
    SOURCE: str  # a pattern for the whole path of a file in this language
    MANIFEST: str  # patterns for the end of a path: the files that declare a project and its dependencies,
    LOCK_FILE: str  # those that pin what is installed,
    TEST_MODULE: str  # those in which a runner looks for tests,
    TEST_SUPPORT: str  # and those that only tests and their runner use
    TEST_CODE: str  # found in the text of every real test module; "" where the name is enough

    dialect: "SyntaxReader"
    tests: "TestReader"
    hints: "HintReader"


class _Folder:
    def __init__(self, name: str) -> None:
        self.name = name

    def __getattr__(self, attribute: str) -> Any:
        package = f"{__package__}.{self.name}"
        if attribute.isupper():
            return getattr(import_module(package), attribute)
        return import_module(f"{package}.{attribute}")


LANGUAGES = tuple(cast(Language, _Folder(name)) for name in ("python", "go", "javascript"))


def language_of(path: str) -> Language | None:
    return next((language for language in LANGUAGES if re.fullmatch(language.SOURCE, path, re.DOTALL)), None)


def language_of_manifest(path: str) -> Language | None:
    return next((language for language in LANGUAGES if re.search(rf"(^|/)({language.MANIFEST})$", path)), None)
