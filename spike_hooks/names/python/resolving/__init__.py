"""Follows references through one tree. This module says what they can lead to."""

from enum import Enum
from posixpath import basename
from typing import NamedTuple

from spike_hooks.names.python import paths
from spike_hooks.names.python.facts import Ref, Shape


class Module(NamedTuple):
    source: str  # the file with its names; "" if it has none that we can read
    folders: tuple[str, ...] = ()  # where its submodules are
    is_opaque: bool = False  # compiled, generated, a symlink or a submodule: it may have any name
    is_guess: bool = False  # the import may well mean something else

    @property
    def is_namespace(self) -> bool:
        return not self.source and not self.is_opaque

    @property
    def short_name(self) -> str:
        return paths.module_name(self.source) if self.source else basename("".join(self.folders[:1]))


class Class(NamedTuple):
    path: str
    name: str  # qualified

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


class Standard(NamedTuple):
    """Something in the standard library, not yet checked."""

    parts: tuple[str, ...]
    module_size: int  # how many of the parts must be modules


class Shaped(NamedTuple):
    """A function whose parameters we know, or an instance whose class we may."""

    path: str
    name: str  # qualified
    shape: Shape


class Vague(Enum):
    VALUE = "it exists, but we cannot look into it"
    DYNAMIC = "a first-party module may make it at run time"
    UNKNOWN = "we cannot tell"


class Missing(NamedTuple):
    name: str
    owner: Module | Class | Standard | None  # None: no import root has it, so it may be third party
    is_module: bool = False
    is_tentative: bool = False  # it counts only if it was there before the patch
    depth: int = 0  # its position in the reference's parts


class Fault(NamedTuple):
    """A reference that a patch leaves unresolved."""

    path: str
    ref: Ref
    missing: Missing
    was_there: bool  # before the patch


Target = Module | Class | Standard | Shaped | Vague
Outcome = Target | Missing


def exists(outcome: Outcome) -> bool:
    return isinstance(outcome, Module | Class | Shaped) or outcome is Vague.VALUE
