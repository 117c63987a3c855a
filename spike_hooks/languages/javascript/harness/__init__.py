"""How JavaScript's tests are started, and which files decide what its runners run.

Every commit loads this, so the module that parses configs is imported only when a path calls for it.
"""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache

from spike_hooks.git.files import TreeFiles
from spike_hooks.languages.formats import UNREADABLE, dig
from spike_hooks.languages.roles.harness import Command, Reader, Settings, Step, Task, join

SHADOWS = ()
DEFINES_TESTS = r"^[ \t]*(test|it|describe)\("
STARTS_RUNNER = r"""[(\[,]\s*+f?["']([\w/.{} -]{0,80} )?(jest|vitest|mocha|--test)["' ]"""

_RUNNERS = ("jest", "vitest", "mocha", "ava")
_INTERPRETERS = ("node", "tsx", "ts-node")
_INTERPRETER_VALUE_OPTIONS = ("-r", "--require", "--import", "--loader", "--env-file")
_WRAPPERS = ("npx", "bunx", "cross-env", "c8", "nyc", "dotenv")
_WRAPPER_VALUE_OPTIONS = ("-e", "-p", "--package", "--reporter")
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_WORKSPACE_VALUE_OPTIONS = ("-w", "--workspace", "--filter", "-F", "workspace")
_WORKSPACE_WORDS = (*_WORKSPACE_VALUE_OPTIONS, "-ws", "--workspaces", "-r", "--recursive", "workspaces")
_SCRIPT_LISTERS = ("npm-run-all", "npm-run-all2", "run-s", "run-p", "concurrently")
_CONFIG_STEMS = ("jest.config", "vitest.config", "vite.config", "vitest.workspace", "vitest.projects", ".mocharc")
_CONFIG_ENDINGS = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts", ".json", ".jsonc", ".yml", ".yaml")
_CONFIGS = tuple(stem + ending for stem in _CONFIG_STEMS for ending in _CONFIG_ENDINGS)
_SAMPLE_FOLDERS = {"example", "examples", "fixtures", "__fixtures__", "testdata", "templates", "node_modules"}
_EVERY_PACKAGE = "**"


def detect(files: TreeFiles, _tests: list[str]) -> str:
    return "npm test" if "scripts.test" in _task(files, "package.json", "test").settings else ""


def step(command: Command, files: TreeFiles) -> Step | None:
    folder, words, program = *command, command.program
    if program in _RUNNERS:
        configs = dict.fromkeys(command.paths("-c", "--config"), _CONFIG)
        return Step(runs_tests=True, configs=configs, folders=[folder, *command.paths("--root")])
    if (program in ("deno", "bun", "react-scripts") and words[1:2] == ["test"]) or (
        program in _INTERPRETERS and "--test" in words
    ):
        return Step(runs_tests=True)
    if program in _WRAPPERS or (program in _PACKAGE_MANAGERS and "exec" in words[1:4]):
        return Step(commands=[command.wrapped(_WRAPPER_VALUE_OPTIONS, "" if program in _WRAPPERS else "exec")])
    if program in ("turbo", "lerna", "nx") or (program in _PACKAGE_MANAGERS and _is_for_workspaces(command)):
        packages = [path for path in files.all() if path.endswith("/package.json") and not _is_sample(path)]
        files.load(packages)
        return Step(True, tasks=[_task(files, path, "test") for path in packages], folders=[folder, _EVERY_PACKAGE])
    if program in _SCRIPT_LISTERS:
        # An operand names a script. For `concurrently` it may also be a command.
        lines = [re.sub(r"^(npm|pnpm|yarn|bun):", r"\1 run ", operand) for operand in command.operands()]
        prefix = [] if program == "concurrently" else ["npm", "run"]
        return Step(commands=[Command(folder, [*prefix, *line.split()]) for line in lines])
    if call := _called_script(command):
        return _script(*call, words, files)
    if program not in _INTERPRETERS or {"-e", "-c", "-"} & set(words):
        return None
    target = command.wrapped(_INTERPRETER_VALUE_OPTIONS).words
    if target and "node_modules" in target[0]:
        return Step(commands=[Command(folder, [posixpath.splitext(posixpath.basename(target[0]))[0], *target[1:]])])
    return Step(programs=[join(folder, path) for path in target[:1]])


def _own_words(command: Command) -> Command:
    words = command.words
    return command._replace(words=words[: words.index("--", 1)] if "--" in words[1:] else words)


def _is_for_workspaces(command: Command) -> bool:
    return any(word.partition("=")[0] in _WORKSPACE_WORDS for word in _own_words(command).words)


def _called_script(command: Command) -> tuple[str, str] | None:
    """The folder and the name of the package.json script that a command asks for."""
    if command.program == "node" and (names := command.values("--run")):
        return command.folder, names[0]
    own = _own_words(command)
    operands = own.operands((*_FOLDER_OPTIONS, *_WORKSPACE_VALUE_OPTIONS))
    names = [name for name in operands if name not in ("run", "run-script", "workspace", "workspaces", "foreach")]
    if command.program not in _PACKAGE_MANAGERS or not names:
        return None
    return [command.folder, *own.paths(*_FOLDER_OPTIONS)][-1], "test" if names[0] in ("t", "tst") else names[0]


def _script(folder: str, name: str, words: list[str], files: TreeFiles) -> Step:
    task = _task(files, join(folder, "package.json"), name)
    # Without such a script, `yarn jest` runs the installed program.
    installed = [Command(folder, words[words.index(name) :])] if name in _RUNNERS and not task.lines else []
    return Step(commands=installed, tasks=[task], folders=[folder])


def _task(files: TreeFiles, path: str, pattern: str) -> Task:
    """The scripts that a name or a pattern selects, with their pre and post scripts."""
    found = {}
    with suppress(*UNREADABLE):
        scripts = json.loads(files.text(path)).get("scripts") or {}
        names = (f"{when}{name}" for name in scripts if _selects(pattern, name) for when in ("pre", "", "post"))
        found = {name: scripts[name] for name in names if scripts.get(name, "").strip()}
    found = {name: line for name, line in found.items() if "no test specified" not in line}
    return Task(path, {f"scripts.{name}": line.split() for name, line in found.items()}, list(found.values()))


def _selects(pattern: str, script: str) -> bool:
    """npm-run-all takes globs. pnpm takes /patterns/, of which we read anchors and `.*`."""
    if pattern.startswith("/"):
        pattern = f"*{pattern.strip('/').replace('.*', '*')}*".replace("*^", "").replace("$*", "")
    return fnmatchcase(script, pattern)


def _is_sample(path: str) -> bool:
    return not _SAMPLE_FOLDERS.isdisjoint(path.split("/"))


def readers(files: TreeFiles, folders: Collection[str]) -> Callable[[str], Sequence[Reader]]:
    @cache
    def covers_every_package() -> bool:
        configs = files.find(join(folder, name) for folder in ("", *folders) for name in _CONFIGS)
        lists_projects = (
            ("vitest." in path and ".config." not in path) or "projects" in files.text(path) for path in configs
        )
        return _EVERY_PACKAGE in folders or any(lists_projects)

    def of(path: str) -> Sequence[Reader]:
        folder, name = posixpath.split(path)
        if name != "package.json" and name not in _CONFIGS:
            return []
        if folder and folder not in folders and (_is_sample(folder) or not covers_every_package()):
            return []
        return [_PACKAGE if name == "package.json" else _CONFIG]

    return of


def _package(files: TreeFiles, path: str) -> Settings:
    package = json.loads(files.text(path))
    tables = {runner: table for runner in _RUNNERS if isinstance(table := dig(package, runner), dict)}
    settings = {f"{runner}.{key}": value for runner, table in tables.items() for key, value in table.items()}
    if isinstance(config_path := dig(package, "jest"), str):
        settings["jest"] = config_path
    return settings | _task(files, path, "test").settings


def _config(files: TreeFiles, path: str) -> Settings:
    from spike_hooks.languages.javascript.harness.configs import runner_settings

    return runner_settings(path, files.text(path))


_PACKAGE = Reader(_package, (b'test"', b'"jest"', b'"mocha"', b'"ava"', b"\\u"))
_CONFIG = Reader(_config)
