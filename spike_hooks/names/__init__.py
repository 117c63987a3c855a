"""Each language's name checker, and what they all offer."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from spike_hooks.git.patch import Patch
from spike_hooks.model import Finding, Removed
from spike_hooks.policy import Policy
from spike_hooks.syntax.languages import Language


class NameReport(NamedTuple):
    findings: tuple[Finding, ...] = ()
    removed: tuple[Removed, ...] = ()
    notices: tuple[str, ...] = ()
    uncovered: tuple[str, ...] = ()  # changed files in the checker's language that it cannot check


class NameChecker(Protocol):
    """Each checker is a module with this function. None of them runs code that a judged tree supplies."""

    PATHS: str  # a pattern to search for in the paths whose change can leave one of its names unresolved

    def compare(self, patch: Patch, policy: Policy, is_test: Callable[[str], bool]) -> NameReport:
        """The names that are unresolved in `patch.tree` and were not in `patch.base`."""


def checker_of(language: Language) -> NameChecker:
    return cast(NameChecker, import_module(f"{__package__}.{language.name}"))
