"""What a language's tools do with a test command, and which of their settings decide how the tests end."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

from spike_hooks.git.files import TreeFiles
from spike_hooks.syntax.languages import Language

# Stands in a word for whatever only a running shell could know.
UNKNOWN = "\x01"

SHELLS = ("sh", "bash", "dash", "zsh", "ksh")

# The settings that a file holds, by label. A value is anything that JSON can write.
Settings = dict[str, Any]


def join(folder: str, path: str) -> str:
    """`path` from the repository's root. One that starts from an unknown folder is taken to start there."""
    if UNKNOWN in path:
        folder, path = "", path.rpartition(UNKNOWN)[2].lstrip("/")
    joined = posixpath.normpath(posixpath.join(folder, path))
    return "" if joined == "." else joined


class Command(NamedTuple):
    """A program with its arguments, and the folder in which it starts."""

    folder: str
    words: list[str]

    @property
    def program(self) -> str:
        """`python` for `.venv/bin/python3.12`."""
        name = posixpath.basename(self.words[0])
        return name.rstrip("0123456789.") if name.startswith(("python", "pypy")) else name

    def values(self, *options: str) -> list[str]:
        """The values given as `-f X`, `-fX` or `--file=X`."""
        values = []
        for word, following in zip(self.words, [*self.words[1:], ""], strict=False):
            for option in options:
                prefix = f"{option}=" if option.startswith("--") else option
                if word == option or word.startswith(prefix):
                    values.append(following if word == option else word.removeprefix(prefix))
        return values

    def paths(self, *options: str) -> list[str]:
        return [join(self.folder, value) for value in self.values(*options)]

    def operands(self, value_options: Collection[str] = ()) -> list[str]:
        """The arguments that are neither options nor their values."""
        pairs = zip(self.words, self.words[1:], strict=False)
        return [word for previous, word in pairs if not word.startswith("-") and previous not in value_options]

    def wrapped(self, value_options: Collection[str] = (), after: str = "") -> "Command":
        """What a wrapper such as `env` runs: the words past its options, which may follow the subcommand `after`."""
        words = self.words
        start = words.index(after) + 1 if after else 1
        while start < len(words) and words[start][:1] in "-0123456789" and words[start] != "-m":
            start += 2 if words[start] in (*value_options, "-C", "--chdir", "--directory") else 1
        folders = Command(self.folder, words[:start]).paths("-C", "--chdir", "--directory")
        rest = ["python", *words[start:]] if words[start : start + 1] == ["-m"] else words[start:]
        return Command(folders[-1] if folders else self.folder, rest)


class Detected(NamedTuple):
    """A shell command that runs some of a tree's tests, and the folder in which it must start."""

    folder: str
    command: str
    is_doubtful: bool = (
        False  # it may need what we cannot see, such as a running site, so it is only ever a last resort
    )


class Task(NamedTuple):
    """A named task in a settings file, such as a script in package.json."""

    path: str
    settings: Settings
    lines: list[str]  # the shell commands that it runs, in the file's folder
    is_optional: bool = False  # whether the command passes over a file that lacks it, as a workspace run does


class Reader(NamedTuple):
    """Reads a file in which only some settings are harness."""

    read: Callable[[TreeFiles, str], Settings]
    words: tuple[bytes, ...] = (b"",)  # a file with none of these holds no setting, and is not parsed
    label_if_unreadable: str = ""
    follows_links: bool = True  # whether a symlink at the path counts as harness


class Step(NamedTuple):
    """What one command does."""

    runs_tests: bool = False
    commands: Sequence[Command] = ()  # those that it hands over to
    programs: Sequence[str] = ()  # the files that it starts
    tasks: Sequence[Task] = ()
    files: Sequence[str] = ()  # those that are harness as a whole
    configs: Mapping[str, Reader] = {}  # the settings files that it names
    folders: Sequence[str] = ()  # where it looks for settings files


class Version(NamedTuple):
    """The settings of one file, before or after a patch."""

    files: TreeFiles
    settings: Settings


def differs_only_by(before: list[Any], after: list[Any], added: str = "(?!)", removed: str = "(?!)") -> bool:
    """Whether a list keeps its order, and gains and loses only items that start as the two patterns say."""

    def kept(items: list[Any], other: list[Any], pattern: str) -> list[Any]:
        return [item for item in items if item in other or not (isinstance(item, str) and re.match(pattern, item))]

    return kept(before, after, removed) == kept(after, before, added)


class HarnessReader(Protocol):
    SHADOWS: Collection[str]  # paths that would be loaded in place of the test runner, or before it
    DEFINES_TESTS: str  # patterns to search for in a program's text
    STARTS_RUNNER: str

    def detect(self, files: TreeFiles, tests: list[str], path: str) -> list[Detected]:
        """The commands that run `tests`, the tree's test modules in this language. `path` is the user's PATH."""

    def detect_setup(self, files: TreeFiles, path: str) -> str:
        """The command that builds what the tests need, or ""."""

    def step(self, command: Command, files: TreeFiles) -> Step | None:
        """None for a program that is no tool of this language."""

    def readers(self, files: TreeFiles, steps: Sequence[Step]) -> Callable[[str], Sequence[Reader]]:
        """The readers for each path, given what the test command does with this language's tools."""

    def tightened(self, path: str, before: Version, after: Version) -> Iterable[str]:
        """The labels of the settings whose edit can neither hide a test nor turn its failure into a pass."""


def harness_of(language: Language) -> HarnessReader:
    return cast(HarnessReader, import_module(f"{__package__}.{language.name}.harness"))
