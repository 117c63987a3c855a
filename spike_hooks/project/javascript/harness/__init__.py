"""How JavaScript's tests are started, and which files decide what its runners run.

Every commit loads this, so the modules that parse files are imported only when a command or a path calls for them.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from spike_hooks.git.files import TreeFiles
from spike_hooks.project.javascript.harness.paths import CONFIGS, RUNNERS, setup_paths
from spike_hooks.project.steps import Command, Detected, Reader, Settings, Step, Version, join
from spike_hooks.syntax.javascript import SOURCE

SHADOWS = ()
DEFINES_TESTS = r"^[ \t]*(test|it|describe)\("
STARTS_RUNNER = r"""[(\[,]\s*+f?["']([\w/.{} -]{0,80} )?(jest|vitest|mocha|--test)["' ]"""

_INTERPRETERS = ("node", "tsx", "ts-node")
_SETUP_OPTIONS = ("-r", "--require", "--import", "--file", "--setupFiles", "--setupFilesAfterEnv", "--globalSetup")
_WRAPPERS = ("npx", "bunx", "cross-env", "c8", "nyc", "dotenv")
_PACKAGE_TOOLS = ("npm", "pnpm", "yarn", "bun", "turbo", "lerna", "nx")
_SCRIPT_LISTERS = ("npm-run-all", "npm-run-all2", "run-s", "run-p", "concurrently")


def detect(files: TreeFiles, tests: list[str], path: str) -> list[Detected]:
    tops = sorted({test.partition("/")[0] for test in tests})
    folders = [""] if "package.json" in files.all() else [top for top in tops if f"{top}/package.json" in files.all()]
    if not folders:
        return []
    from spike_hooks.project.javascript.harness.packages import test_command

    needs_a_site = bool(tests) and all(".cy." in test or "@playwright/test" in files.text(test) for test in tests)
    commands = ((folder, test_command(files, folder, path)) for folder in folders)
    return [Detected(folder, command, needs_a_site or bool(folder)) for folder, command in commands if command]


def detect_setup(files: TreeFiles, path: str) -> str:
    from spike_hooks.project.javascript.harness.packages import build_command

    return build_command(files, path)


def step(command: Command, files: TreeFiles) -> Step | None:
    folder, words, program = *command, command.program
    is_built_in = (
        words[1:2] == ["test"] if program in ("deno", "bun") else program in _INTERPRETERS and "--test" in words
    )
    if program in (*RUNNERS, "_mocha") or is_built_in:
        setup = [path for name in command.values(*_SETUP_OPTIONS) for path in setup_paths(folder, name)]
        named = command.paths("--config", *() if "mocha" in program else ["-c"])
        configs = dict.fromkeys(setup, SETUP) | dict.fromkeys(named, CONFIG)
        return Step(runs_tests=True, configs=configs, folders=[folder, *command.paths("--root")])
    if program == "react-scripts" and words[1:2] == ["test"]:
        return Step(runs_tests=True, configs=dict.fromkeys(setup_paths(folder, "src/setupTests"), SETUP))
    if program in _WRAPPERS:
        return Step(commands=[command.wrapped(("-e", "-p", "--package", "--reporter"))])
    if program in _PACKAGE_TOOLS:
        from spike_hooks.project.javascript.harness.packages import package_step

        return package_step(command, files)
    if program in _SCRIPT_LISTERS:
        # An operand names a script. For `concurrently` it may also be a command.
        lines = [re.sub(r"^(npm|pnpm|yarn|bun):", r"\1 run ", operand) for operand in command.operands()]
        prefix = [] if program == "concurrently" else ["npm", "run"]
        return Step(commands=[Command(folder, [*prefix, *line.split()]) for line in lines])
    return _interpreter(command) if program in _INTERPRETERS else None


def _interpreter(command: Command) -> Step:
    if scripts := command.values("--run"):
        return Step(commands=[Command(command.folder, ["npm", "run", scripts[0]])])
    target = command.wrapped(("-e", "--eval", "-p", "--loader", "--env-file", *_SETUP_OPTIONS)).words
    if target and "node_modules" in target[0]:
        name = posixpath.splitext(posixpath.basename(target[0]))[0]
        return Step(commands=[Command(command.folder, [name, *target[1:]])])
    return Step(programs=[join(command.folder, path + ending) for path in target[:1] for ending in ("", ".js")])


def readers(files: TreeFiles, steps: Sequence[Step]) -> Callable[[str], Sequence[Reader]]:
    @cache
    def in_use() -> dict[str, Reader]:
        from spike_hooks.project.javascript.harness.configs import loaded_files

        named = [path for step in steps for path, read in step.configs.items() if read is CONFIG]
        by_kind = {"package": PACKAGE, "config": CONFIG, "setup": SETUP}
        return {path: by_kind[kind] for path, kind in loaded_files(files, folders, named).items()}

    def of(path: str) -> Sequence[Reader]:
        folder, name = posixpath.split(path)
        if folder in folders and (name == "package.json" or name in CONFIGS):
            return [PACKAGE if name == "package.json" else CONFIG]
        may_be_loaded = steps and (name == "package.json" or name in CONFIGS or re.fullmatch(SOURCE, path))
        return [in_use()[path]] if may_be_loaded and path in in_use() else []

    folders = {""}.union(*(step.folders for step in steps))
    folders.update(posixpath.dirname(task.path) for step in steps for task in step.tasks)
    return of


def tightened(path: str, before: Version, after: Version) -> Iterable[str]:
    from spike_hooks.project.javascript.harness import stricter

    return stricter.tightened(path, before, after)


def _package(files: TreeFiles, path: str) -> Settings:
    from spike_hooks.project.javascript.harness.packages import package_settings

    return package_settings(files, path)


def _config(files: TreeFiles, path: str) -> Settings:
    from spike_hooks.project.javascript.harness.configs import runner_settings

    return runner_settings(path, files.text(path))


PACKAGE = Reader(_package, (b'test"', b'"jest"', b'"mocha"', b'"ava"', b"\\u"))
CONFIG = Reader(_config)
SETUP = Reader(lambda files, path: {"setup code": _config(files, path)})
