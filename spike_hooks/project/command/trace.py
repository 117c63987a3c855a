"""Follows the test command through the scripts, Makefiles and tasks that it runs.

A command that runs none of them is settled from its words, without a call to git.
"""

import posixpath
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import SYMLINK_MODE
from spike_hooks.languages.roles.harness import UNREADABLE, Pieces, dig, ini_sections
from spike_hooks.project.command import programs
from spike_hooks.project.command.programs import Role
from spike_hooks.project.command.shell import commands, join, operands, option_values

if TYPE_CHECKING:
    from spike_hooks.project.command.tasks import Task

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_MAKE_VALUE_OPTIONS = {"-C", "--directory", "-f", "--file", "--makefile", "-I", "-o", "-W"}
# Task runners whose file is harness as a whole, with the option that names another file.
_TASK_FILES = {
    "nox": (("noxfile.py",), ("-f", "--noxfile")),
    "just": (("justfile", "Justfile", ".justfile"), ("-f", "--justfile")),
    "task": (("Taskfile.yml", "Taskfile.yaml"), ("-t", "--taskfile")),
    "invoke": (("tasks.py",), ()),
}
_PYPROJECT_RUNNERS = ("pdm", "hatch", "rye", "poe", "pixi")
_WORKSPACE_RUNNERS = ("turbo", "lerna", "nx")
_INSTALLED_FOLDERS = {"node_modules", ".venv", "venv", ".tox"}
_INSTALLED_MODULES = ("coverage", "tox", "nox", "pip", "mypy", "ruff", "flake8", "compileall")
_PYTEST_VALUE_OPTIONS = {"-c", "-k", "-m", "-p", "--cov", "--deselect", "--ignore"}
_COMPARERS = {"diff", "cmp", "grep"}
_MOST_DEPTH = 12


class Reach:
    """What the test command brings into play, by path from the root."""

    def __init__(self, files: TreeFiles) -> None:
        self._files = files
        self.scripts: set[str] = set()
        self.tasks: dict[str, Pieces] = {}
        self.pytest_folders = {"", "tests", "test"}  # where pytest may look for its settings
        self.pytest_configs: set[str] = set()
        self.pytest_plugins: set[str] = set()
        self.js_folders = {""}
        self.js_configs: set[str] = set()
        self.runs_workspaces = False

    def covers_nested_packages(self) -> bool:
        from spike_hooks.project.command.scripts import lists_projects

        return self.runs_workspaces or any(lists_projects(self._files, folder) for folder in self.js_folders)


def find_reach(files: TreeFiles, test: str) -> Reach:
    walk = _Walk(files)
    walk.shell(test, "", "run")
    return walk.reach


def _any_of_all(steps: Iterable[bool]) -> bool:
    """`any` would stop walking at the first test runner."""
    return sum(steps) > 0


def _module_paths(folder: str, module: str, *endings: str) -> list[str]:
    stem = module.replace(".", "/")
    return [join(root, stem + ending) for root in (folder, join(folder, "src")) for ending in endings]


class _Walk:
    """Each step returns whether it leads to a test runner."""

    def __init__(self, files: TreeFiles) -> None:
        self._files = files
        self._results: dict[object, bool] = {}
        self._depth = 0
        self.reach = Reach(files)

    def shell(self, text: str, folder: str, role: Role, script: str = "") -> bool:
        found = list(commands(text, folder, script))
        # A program whose output is compared is the one under test.
        if any(words[0] in _COMPARERS for _, words in found):
            role = "called" if role == "run" else "mentioned"
        return self._once((text, folder, role), lambda: _any_of_all(self._command(*each, role) for each in found))

    def _once(self, key: object, step: Callable[[], bool]) -> bool:
        """Scripts can call each other in circles."""
        if key not in self._results and self._depth < _MOST_DEPTH:
            self._results[key] = False
            self._depth += 1
            self._results[key] = step()
            self._depth -= 1
        return self._results.get(key, False)

    def _command(self, folder: str, words: list[str], role: Role) -> bool:
        if words[0] in (".", "source") and words[1:]:
            return self._file(join(folder, words[1]), folder, role if role == "mentioned" else "run")
        if "/" in words[0] and _INSTALLED_FOLDERS.isdisjoint(words[0].split("/")):
            if self._file(join(folder, words[0]), folder, role):
                return True
        elif words[0].endswith(".py"):  # after `uv run`
            return self._file(join(folder, words[0]), folder, role)
        if programs.is_test_runner(words):
            self._runner(folder, words)
            return True
        if call := programs.package_script(folder, words):
            return self._package_script(call, words)
        if run := programs.interpreted(words):
            return self._interpreted(folder, run, role)
        return self._task_runner(folder, words, role)

    def _interpreted(self, folder: str, run: programs.Interpreted, role: Role) -> bool:
        if run.kind == "shell text":
            return self.shell(run.target, folder, role)
        if run.kind == "file":
            if "node_modules" in run.target:
                name = posixpath.splitext(posixpath.basename(run.target))[0]
                return self._command(folder, [name, *run.arguments], role)
            return self._file(join(folder, run.target), folder, role)
        paths = _module_paths(folder, run.target, ".py", "/__main__.py")
        words = [run.target, *run.arguments]
        if programs.is_test_runner(words) or run.target in _INSTALLED_MODULES:
            # Installed, unless a module of the same name stands in for it.
            self.reach.scripts.update([*paths, *_module_paths(folder, run.target, "/__init__.py")])
            return self._command(folder, words, role)
        return any(self._file(path, folder, role) for path in self._files.find(paths))

    def _runner(self, folder: str, words: list[str]) -> None:
        program, reach = posixpath.basename(words[0]), self.reach
        if program in programs.PYTEST:
            reach.pytest_configs.update(join(folder, path) for path in option_values(words, "-c", "--config-file"))
            reach.scripts.update(join(folder, word[1:]) for word in words if word.startswith("@"))  # more arguments
            for plugin in option_values(words, "-p"):
                reach.pytest_plugins.update(_module_paths(folder, plugin, ".py", "/__init__.py"))
            for argument in [".", *operands(words[1:], _PYTEST_VALUE_OPTIONS)]:
                parts = join(folder, argument.partition("::")[0]).split("/")
                reach.pytest_folders.update("/".join(parts[: end + 1]) for end in range(len(parts)))
        elif program in programs.JS_RUNNERS:
            reach.js_configs.update(join(folder, path) for path in option_values(words, "-c", "--config"))
            reach.js_folders.update(join(folder, path) for path in [".", *option_values(words, "--root")])

    def _file(self, path: str, folder: str, role: Role) -> bool:
        from spike_hooks.project.command import scripts

        entry = self._files.find([path]).get(path)
        if entry is None:
            return False
        text = self._files.text(path)
        if role == "called" and self._files.find([join(posixpath.dirname(path), "__init__.py")]):
            role = "mentioned"  # part of a source package
        if entry.mode == SYMLINK_MODE:
            leads = self._once(path, lambda: self._file(join(posixpath.dirname(path), text), folder, role))
        elif scripts.holds_tests(path, text):
            return False
        elif scripts.is_shell(path, text):
            leads = self.shell(text, folder, "called" if scripts.is_harness(path, role) else "mentioned", path)
            leads = leads or scripts.loops_over_tests(path, text)
        else:
            named = self._files.find(scripts.named_files(path, text, folder))
            leads = self._once(path, lambda: _any_of_all(self._file(each, folder, "mentioned") for each in named))
            leads = leads or scripts.starts_runner(text)
        if path != "setup.py" and (leads or scripts.is_harness(path, role)):  # a version bump must ship
            self.reach.scripts.add(path)
        return leads

    def _task_runner(self, folder: str, words: list[str], role: Role) -> bool:
        program = programs.program_name(words[0])
        if program in ("make", "gmake"):
            return self._make(folder, words[1:])
        if program == "tox":
            return self._tox(folder, words[1:])
        if program in _PYPROJECT_RUNNERS:
            return self._pyproject_task(folder, program, words[1:], role)
        if program in _TASK_FILES:
            names, options = _TASK_FILES[program]
            self.reach.scripts.update(join(folder, name) for name in option_values(words, *options) or names)
        elif program in _WORKSPACE_RUNNERS:
            self.reach.runs_workspaces = True
        return program in (*_TASK_FILES, *_WORKSPACE_RUNNERS)

    def _make(self, folder: str, arguments: list[str]) -> bool:
        from spike_hooks.project.command.makefiles import Makefile

        for step in option_values(arguments, "-C", "--directory"):
            folder = join(folder, step)
        paths = [join(folder, name) for name in option_values(arguments, "-f", "--file", "--makefile")]
        paths = paths or list(self._files.find(join(folder, name) for name in _MAKEFILES))[:1]
        makefile = Makefile()
        for path in paths:  # grows as includes are found
            text = self._files.text(path)
            if any(entry.mode == SYMLINK_MODE for entry in self._files.find([path]).values()):
                named = [join(posixpath.dirname(path), text)]
            else:
                named = [join(folder, name) for name in makefile.read(text)]
            paths += [name for name in named if name not in paths]
        self.reach.scripts.update(paths)
        goals = [word for word in operands(arguments, _MAKE_VALUE_OPTIONS) if "=" not in word and not word.isdigit()]
        return self._lines(makefile.commands(goals), folder)

    def _lines(self, lines: list[str], folder: str) -> bool:
        return _any_of_all(self.shell(line, folder, "called") for line in lines)

    def _task(self, path: str, folder: str, read: Callable[[str], "Task"]) -> bool | None:
        """Follow the task that `read` finds in a settings file; None if it finds none."""
        with suppress(*UNREADABLE):
            task = read(self._files.text(path))
            if task.pieces:
                self.reach.tasks.setdefault(path, {}).update(task.pieces)
                return self._lines(task.lines, folder)
        return None

    def _package_script(self, call: programs.PackageScript, words: list[str]) -> bool:
        import json

        from spike_hooks.project.command.tasks import package_scripts

        self.reach.js_folders.add(call.folder)
        if call.in_workspaces:
            self.reach.runs_workspaces = True
            return True
        path = join(call.folder, "package.json")
        leads = self._task(path, call.folder, lambda text: package_scripts(json.loads(text), call.name))
        if leads is None and call.name in programs.JS_RUNNERS:  # `yarn jest` runs the installed program
            return self._command(call.folder, words[words.index(call.name) :], "called")
        return bool(leads)

    def _pyproject_task(self, folder: str, tool: str, arguments: list[str], role: Role) -> bool:
        import tomllib

        from spike_hooks.project.command.tasks import pyproject_task

        words = arguments[1:] if arguments[:1] == ["run"] else arguments
        if not words:
            return False
        path = join(folder, "pyproject.toml")
        leads = self._task(path, folder, lambda text: pyproject_task(tomllib.loads(text), tool, words[0]))
        return self._command(folder, words, role) if leads is None else leads

    def _tox(self, folder: str, arguments: list[str]) -> bool:
        import tomllib

        from spike_hooks.project.command.tasks import tox_sections, tox_task

        def read(name: str, text: str) -> "Task":
            if not name.endswith(".toml"):
                return tox_task(ini_sections(text), environments)
            table = dig(tomllib.loads(text), "tool", "tox") if name == "pyproject.toml" else tomllib.loads(text)
            if legacy := dig(table, "legacy_tox_ini"):
                return read("tox.ini", legacy)
            return tox_task(tox_sections(table), environments)

        environments = option_values(arguments, "-e")
        for name in option_values(arguments, "-c", "--conf") or ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"):
            self._task(join(folder, name), folder, partial(read, name))
        return True
