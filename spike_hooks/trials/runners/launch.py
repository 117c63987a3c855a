"""What a test runner offers the bench."""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Protocol, cast, runtime_checkable

from spike_hooks.checkout.process import Finished
from spike_hooks.record.edges import Edges
from spike_hooks.record.outcome import Outcome
from spike_hooks.record.trial import Selection
from spike_hooks.syntax.languages import Language, language_of


class Launch(NamedTuple):
    """One run, about to start."""

    command: str  # for `sh -c`
    environment: Mapping[str, str]
    checkout: Path
    scratch: Path  # an empty folder outside the checkout, for this run alone
    only: Selection | None  # a runner that cannot narrow a run may ignore it
    watch: Mapping[str, frozenset[int]] | None = None  # the changed lines of each changed program file
    results: tuple[str, ...] = ()  # patterns for the JUnit XML files that the command writes
    old_results: Mapping[Path, int] = MappingProxyType({})  # those that were there before, with their dates
    edges: Edges | None = None
    may_only_list: bool = False

    @property
    def progress(self) -> Path:
        """Runners add the line `[id, true]` to this file as a test or file starts, and `[id, false]` as it ends."""
        return self.scratch / "progress.jsonl"

    def share_of(self, language: str) -> Selection | None:
        """`only`, without the tests and files of other languages."""

        def may_be_its(test: str) -> bool:
            found = language_of(path := test.partition("::")[0])
            return not found or found.name == language or not os.path.isfile(self.checkout / path)

        return self.only and self.only._replace(
            tests=tuple(filter(may_be_its, self.only.tests)), files=tuple(filter(may_be_its, self.only.files))
        )


class Runner(Protocol):
    """Each runner is a module with these functions.

    `make test` does not say what it runs, so every runner sees every launch, and must leave other runners' alone.
    """

    def prepare(self, launch: Launch) -> Launch:
        """Arrange for per-test results, and for `launch.only`. A suite with no selected test must succeed."""

    def read(self, launch: Launch, finished: Finished) -> Outcome | None:
        """The results; None if this runner did not run."""


# A runner's module may also have the following function.


@runtime_checkable
class OutputReader(Protocol):
    def read_output(self, launch: Launch, finished: Finished) -> Outcome | None:
        """What the output alone shows, for a command that gave no results; None if this runner did not print it."""


def runner_of(language: Language) -> Runner:
    return cast(Runner, import_module(f"{__package__}.{language.name}"))
