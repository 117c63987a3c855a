"""What a simple command starts, read from its words alone."""

import posixpath
from typing import Literal, NamedTuple

from spike_hooks.project.command.shell import join, operands, option_values

# How a file comes up: the test command runs it, a script calls it, or it may just be what a script tests.
Role = Literal["run", "called", "mentioned"]

SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
JS_RUNNERS = ("jest", "vitest", "mocha", "ava")
PYTEST = ("pytest", "py.test")
_OTHER_RUNNERS = ("unittest", "doctest", "nose2", "nosetests", "trial", "gotestsum", "bats", "ctest")
_INTERPRETERS = ("python", "pypy", "py", "node", "tsx", "ts-node", "ruby", "perl", "coverage", *SHELLS)
_INTERPRETER_VALUE_OPTIONS = {
    *("-W", "-X", "-o", "-r", "--require", "--import", "--loader", "--env-file"),
    *("--source", "--rcfile", "--include", "--omit", "--data-file"),
}
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_PACKAGE_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_WORKSPACE_VALUE_OPTIONS = ("-w", "--workspace", "--filter", "-F")
_WORKSPACE_WORDS = (*_WORKSPACE_VALUE_OPTIONS, "-ws", "--workspaces", "-r", "--recursive", "workspace", "workspaces")


class Interpreted(NamedTuple):
    """What an interpreter is asked to run."""

    kind: str  # "file", "module" or "shell text"
    target: str
    arguments: list[str]


class PackageScript(NamedTuple):
    folder: str
    name: str
    in_workspaces: bool


def program_name(word: str) -> str:
    """`python` for `.venv/bin/python3.12`."""
    return posixpath.basename(word).rstrip("0123456789.") or word


def is_test_runner(words: list[str]) -> bool:
    program = program_name(words[0])
    return (
        posixpath.basename(words[0]) in (*PYTEST, *JS_RUNNERS, *_OTHER_RUNNERS)
        or (program in ("go", "cargo", "deno", "bun", "react-scripts") and words[1:2] == ["test"])
        or (program in ("node", "tsx") and "--test" in words)
    )


def interpreted(words: list[str]) -> Interpreted | None:
    program = program_name(words[0])
    if program not in _INTERPRETERS or (program == "coverage" and words[1:2] != ["run"]):
        return None
    index = 2 if program == "coverage" else 1
    while index < len(words) and words[index].startswith("-"):
        option, rest = words[index], words[index + 1 :]
        is_short = not option.startswith("--")
        if program in SHELLS:
            if is_short and option.endswith("c") and rest:
                return Interpreted("shell text", rest[0], [])
            index += is_short and option.endswith("o")
        elif option in ("-c", "-e", "-"):
            return None
        elif is_short and option.lstrip("-BbdEIOPqSsuv").startswith("m"):
            module, *arguments = [option.partition("m")[2], *rest] if option[-1] != "m" else rest or [""]
            return Interpreted("module", module, arguments)
        else:
            index += option in _INTERPRETER_VALUE_OPTIONS
        index += 1
    return Interpreted("file", words[index], words[index + 1 :]) if index < len(words) else None


def package_script(folder: str, words: list[str]) -> PackageScript | None:
    """The package.json script that a command asks for."""
    if program_name(words[0]) == "node" and (names := option_values(words, "--run")):
        return PackageScript(folder, names[0], False)
    if program_name(words[0]) not in _PACKAGE_MANAGERS:
        return None
    own = words[1 : words.index("--")] if "--" in words else words[1:]
    names = operands(own, {*_PACKAGE_FOLDER_OPTIONS, *_WORKSPACE_VALUE_OPTIONS, "workspace"})
    names = [name for name in names if name not in ("run", "run-script", "workspace", "workspaces", "foreach")]
    if not names:
        return None
    folder = join(folder, "".join(option_values(own, *_PACKAGE_FOLDER_OPTIONS)[-1:]))
    in_workspaces = any(word.partition("=")[0] in _WORKSPACE_WORDS for word in own)
    return PackageScript(folder, "test" if names[0] in ("t", "tst") else names[0], in_workspaces)
