"""What a test runner offers the guard."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Literal, NamedTuple, Protocol, runtime_checkable

from spike_hooks.checkout.process import Finished
from spike_hooks.languages.roles.additions import Additions

Outcome = Literal["passed", "failed", "skipped"]

# A test's id is `<file or package>::<name>`. A file or package that fails to load or compile is a failure under its
# own id, which stands for every test in it. Two more ids name no test:
EVERY_TEST = "*"  # the runner failed before it could load any
THE_COMMAND = ""  # the command failed, and its output does not say where

NO_TESTS = "no tests ran; add one, or check `test` in .spike.toml"


class Selection(NamedTuple):
    """The tests that matter in a run: these ids, and all in these files of the repository."""

    tests: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    stop_at_failure: bool = False  # and run `tests` in the order given, where the runner can


class Coverage(NamedTuple):
    """Which tests ran the watched lines. A line counts as run when the statement that holds it starts."""

    # By path, then by line. A line that is not here was not watched, and an empty set means that it never ran.
    # EVERY_TEST stands for code that ran outside any one test, as it does on import or in a shared fixture.
    tests: Mapping[str, Mapping[int, frozenset[str]]]
    unseen: frozenset[str] = frozenset()  # tests that may have run any line unseen, as in a child process


class Launch(NamedTuple):
    """One run, about to start."""

    command: str  # for `sh -c`
    environment: Mapping[str, str]
    checkout: Path
    scratch: Path  # an empty folder outside the checkout, for this run alone
    only: Selection | None  # a runner that cannot narrow a run may ignore it
    watch: Mapping[str, frozenset[int]] | None = None  # the changed lines of each changed program file


class Error(NamedTuple):
    """One error message, and the innermost place in the repository that led to it, if that is known."""

    text: str
    path: str = ""
    statement: str = ""


class Failure(NamedTuple):
    errors: tuple[Error, ...]  # the one that ended the test, then any that led to it
    seconds: float = 0.0
    is_unlisted: bool = False  # its runner names the tests that fail, but not those that pass


class Report(NamedTuple):
    outcomes: Mapping[str, Outcome]  # empty if the runner does not list the tests that pass
    failures: Mapping[str, Failure]
    problem: str | None = None  # why this run proves nothing, as "cause; remedy"
    coverage: Coverage | None = None  # None: the runner cannot tell
    durations: Mapping[str, float] = MappingProxyType({})  # in seconds, by test
    paths: Mapping[str, str] = MappingProxyType({})  # each test's file in the repository, unless its id starts so
    # For a test during which a watched file was read as text: that file, and the one whose code read it.
    reads: Mapping[str, tuple[str, str]] = MappingProxyType({})


class Hollowed(NamedTuple):
    content: bytes
    names: frozenset[str]  # of the emptied functions, and of the classes that hold them


class Runner(Protocol):
    """Each runner is a module with these functions.

    `make test` does not say what it runs, so every runner sees every launch, and must leave other runners' alone.
    """

    def prepare(self, launch: Launch) -> Launch:
        """Arrange for per-test results, and for `launch.only`."""

    def read(self, launch: Launch, finished: Finished) -> Report | None:
        """The results; None if this runner did not run."""

    def missing_name(self, error: Error, additions: Additions) -> str | None:
        """The name or file of the patch that a test could not find, if that is all that `error` says."""


# A runner's module may also have any of the following functions.


@runtime_checkable
class OutputReader(Protocol):
    def read_output(self, launch: Launch, finished: Finished) -> Report | None:
        """What the output alone shows, for a command that gave no results; None if this runner did not print it."""


@runtime_checkable
class Hollower(Protocol):
    def hollow(self, old: bytes, new: bytes) -> Hollowed | None:
        """`new` with an empty body for each function that `old` lacks; None if there is no such function."""


@runtime_checkable
class EditReader(Protocol):
    def edited_tests(self, path: str, old: bytes, new: bytes) -> frozenset[str] | None:
        """The names of the old tests that a change to a test file alters; None if it may alter any."""
