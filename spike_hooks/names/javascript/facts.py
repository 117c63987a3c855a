"""What one file imports and exports."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

ANY_NAME = "*"

ImportKind = Literal[
    "import",  # a statement of an ES module
    "require",  # a call that runs whenever the file is loaded
    "lazy",  # `() => import("./page")`
    "conditional",  # a call that may never run
    "optional",  # the code is ready for it to fail
    "mock",
    "virtual",  # a mock that needs no file
    "url",  # `new URL("./data.bin", import.meta.url)`
]


class Use(NamedTuple):
    """A name that a file takes from a module."""

    name: str
    line: int
    is_needed: bool  # it is imported by name, called or extended, so the file cannot do with `undefined`


class Import(NamedTuple):
    specifier: str
    line: int
    kind: ImportKind
    uses: Sequence[Use] = ()
    assigns: Sequence[str] = ()  # the names that this file adds to the module; perhaps ANY_NAME
    is_bare: bool = False  # as in `import "./style.css"`


class Exports(NamedTuple):
    system: Literal["esm", "commonjs", ""] = ""
    names: Sequence[str] = ()
    stars: Sequence[str] = ()  # the specifiers of the modules whose every name it passes on
    is_open: bool = False  # it may have more names than we can see


class Facts(NamedTuple):
    imports: Sequence[Import] = ()
    exports: Exports = Exports(is_open=True)
    is_parsed: bool = False
    is_global: bool = False  # it declares something that other files see without importing it
    has_ts_check: bool = False


def is_typescript(path: str) -> bool:
    return path.endswith((".ts", ".tsx", ".mts", ".cts"))


def is_declaration(path: str) -> bool:
    return path.endswith((".d.ts", ".d.mts", ".d.cts"))
