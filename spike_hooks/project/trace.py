"""Follows the test command through the scripts, Makefiles and tasks that it runs.

A command that runs none of them is settled from its words, without a call to git.
"""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import filter as matching
from typing import Literal

from spike_hooks.git.files import TreeFiles
from spike_hooks.git.repo import SYMLINK_MODE, Repo
from spike_hooks.policy import Policy
from spike_hooks.project.paths import MAKEFILES, classify, is_test_module
from spike_hooks.project.steps import SHELLS, UNKNOWN, Command, Reader, Settings, Step, Task, harness_of, join
from spike_hooks.store.cache import Cache
from spike_hooks.syntax.languages import LANGUAGES, language_of

# How a file comes up: the test command runs it, a script calls it, or it may just be what a script tests.
_Role = Literal["run", "called", "mentioned"]

_WRAPPERS = ("env", "exec", "command", "time", "nice", "nohup", "timeout", "xvfb-run", "stdbuf")
_MAKE_VALUE_OPTIONS = ("-C", "--directory", "-f", "--file", "--makefile", "-I", "-o", "-W")
# Task runners whose file is harness as a whole, with the options that name another file.
_TASK_FILES = {
    "just": (("justfile", "Justfile", ".justfile"), ("-f", "--justfile")),
    "task": (("Taskfile.yml", "Taskfile.yaml"), ("-t", "--taskfile")),
}
_INSTALLED_FOLDERS = {"node_modules", ".venv", "venv", ".tox"}
_TOOL_FOLDERS = ("scripts", "script", "tools", "ci", ".ci", "hack", ".github")
_TOOL_WORDS = {"run", "runner", "runtests", "test", "tests", "check", "checks", "lint", "verify", "ci"}
_MOST_DEPTH = 12


class Trace:
    """What a test command runs in one tree, by path from the root. Each method says if it leads to a test runner."""

    def __init__(self, repo: Repo, files: TreeFiles, command: str, base: "Trace | None" = None) -> None:
        """Given the trace of a `base`, this one leaves out the tasks and commands that merely come on top of those."""
        self.scripts: set[str] = set()  # harness as a whole
        self.test_files: set[str] = set()  # run directly
        self.tasks: dict[str, Settings] = {}
        self.configs: dict[str, Reader] = {}
        self.steps = {language.name: list[Step]() for language in LANGUAGES}
        self._base = base
        self._repo = repo
        self._files = files
        self._results: dict[object, bool] = {}
        self._searched: set[str] = set()
        self._depth = 0
        self._is_unsure = False  # about the script or Makefile that is being read
        self._shell(command, "", "run")

    def _once(self, key: object, follow: Callable[[], Iterable[bool]]) -> bool:
        """Scripts can call each other in circles."""
        if key not in self._results and self._depth < _MOST_DEPTH:
            self._results[key] = False
            self._depth += 1
            self._results[key] = sum(follow()) > 0
            self._depth -= 1
        return self._results.get(key, False)

    def _shell(self, text: str, folder: str, role: _Role, path: str = "") -> bool:
        commands, captured = read_shell(self._repo, text, folder, path)
        # A program whose output is compared or captured is the one under test.
        if any(words[:1] in (["diff"], ["cmp"], ["grep"]) for _, words in commands):
            role = "called" if role == "run" else "mentioned"

        def follow() -> Iterable[bool]:
            yield from (self._command(command, role) for command in commands)
            yield from (self._command(command, "mentioned") for command in captured)

        return self._once((text, folder, role, path), follow)

    def _command(self, command: Command, role: _Role) -> bool:
        folder, words = command
        while words and "=" in words[0] and words[0].partition("=")[0].isidentifier():
            words = words[1:]
        if not words:
            return False
        if re.fullmatch(rf"{UNKNOWN}[a-z]\w*", words[0]):  # as `$(QUIET)pytest` in a Makefile
            words = [words[0][1:], *words[1:]]
        command = Command(folder, words)
        if words[0] in (".", "source") and words[1:]:
            return self._file(join(folder, words[1]), folder, role if role == "mentioned" else "run")
        is_path = "/" in words[0] and _INSTALLED_FOLDERS.isdisjoint(words[0].split("/"))
        if is_path and self._file(join(folder, words[0]), folder, role):
            return True
        if (
            UNKNOWN in command.program
            or command.program in ("eval", "xargs", "parallel", "run-parts")
            or "-exec" in words
        ):
            # `$PYTHON -m pytest` and `$RUN pytest` can still be told.
            leads = command.program == UNKNOWN and self._command(command.wrapped(), role)
            self._is_unsure |= not leads and words[1:2] != ["-m"] and role != "mentioned"
            return leads
        if command.program in ("make", "gmake"):
            return self._make(command)
        if command.program in SHELLS:
            return self._subshell(command, role)
        for language in LANGUAGES:
            if step := harness_of(language).step(command, self._files):
                step = step._replace(tasks=list(filter(None, map(self._without_additions, step.tasks))))
                self.steps[language.name].append(step)
                return self._take(step, folder, role)
        return self._take(_other_tool(command), folder, role)

    def _without_additions(self, task: Task) -> Task | None:
        if self._base is None:
            return task
        earlier = self._base.tasks.get(task.path, {})
        if task.is_optional and earlier.keys().isdisjoint(task.settings):
            return None
        for label, words in task.settings.items():
            if _only_appends(earlier.get(label), words):
                lines = [" ".join(earlier[label]) if line.split() == words else line for line in task.lines]
                task = task._replace(settings=task.settings | {label: earlier[label]}, lines=lines)
        return task

    def _take(self, step: Step, folder: str, role: _Role) -> bool:
        self.scripts.update(step.files)
        self.configs.update(step.configs)
        leads = [self._command(command, role) for command in step.commands]
        leads += [self._file(path, folder, role) for path in step.programs]
        for task in step.tasks:
            self.tasks.setdefault(task.path, {}).update(task.settings)
            leads += [self._shell(line, posixpath.dirname(task.path), "called") for line in task.lines]
        return step.runs_tests or any(leads)

    def _subshell(self, command: Command, role: _Role) -> bool:
        words = command.words[1:]
        while words[1:] and words[0].startswith("-"):
            if re.fullmatch(r"-\w*c", words[0]):
                return self._shell(words[1], command.folder, role)
            words = words[2 if re.fullmatch(r"-\w*o", words[0]) else 1 :]
        return bool(words) and self._file(join(command.folder, words[0]) or UNKNOWN, command.folder, role)

    def _file(self, path: str, folder: str, role: _Role) -> bool:
        entry = self._files.find([path]).get(path)
        if entry is None:
            self._is_unsure |= role != "mentioned" and (path == UNKNOWN or (path.endswith(".sh") and path[0] != "/"))
            return False
        text, own_folder = self._files.text(path), posixpath.dirname(path)
        if role == "called" and self._files.find([join(own_folder, "__init__.py")]):
            role = "mentioned"  # part of a source package
        if entry.mode == SYMLINK_MODE:
            leads = self._once(path, lambda: [self._file(join(own_folder, text), folder, role)])
        elif _holds_tests(path, text) or ("testmod(" in text and ">>> " in text):
            self.test_files.update([path] if _holds_tests(path, text) else ())
            return False
        elif _is_shell(path, text):
            inner: _Role = "called" if _judges(path, role) else "mentioned"
            leads = self._or_named_scripts([path], folder, lambda: self._shell(text, folder, inner, path))
            leads |= not is_test_module(path) and bool(
                re.search(r"(?m)^[ \t]*+for \w+ in .{0,200}test[^\s*]*+\*", text)
            )
        else:
            named = self._files.find(_named_by_program(path, text, folder))
            leads = self._once(path, lambda: (self._file(each, folder, "mentioned") for each in named))
            leads |= any(re.search(harness_of(language).STARTS_RUNNER, text) for language in LANGUAGES)
        if path != "setup.py" and (leads or _judges(path, role)):  # a version bump must ship
            self.scripts.add(path)
        return leads

    def _make(self, command: Command) -> bool:
        from spike_hooks.project.makefiles import Makefile

        folder = command.folder
        for step in command.values("-C", "--directory"):
            folder = join(folder, step)
        paths = command._replace(folder=folder).paths("-f", "--file", "--makefile")
        paths = paths or list(self._files.find(join(folder, name) for name in MAKEFILES))[:1]
        operands = command.operands(_MAKE_VALUE_OPTIONS)
        makefile = Makefile(word for word in operands if "=" in word)
        for path in paths:  # grows as includes are found
            text = self._files.text(path)
            if any(entry.mode == SYMLINK_MODE for entry in self._files.find([path]).values()):
                named = [join(posixpath.dirname(path), text)]
            else:
                named = [found for name in makefile.read(text) for found in self._expanded(join(folder, name))]
            paths += [name for name in named if name not in paths]
        self.scripts.update(paths)
        lines = makefile.commands(word for word in operands if "=" not in word and not word.isdigit())
        return self._or_named_scripts(paths, folder, lambda: sum(self._shell(x, folder, "called") for x in lines) > 0)

    def _expanded(self, pattern: str) -> list[str]:
        if "*" not in pattern:
            return [pattern]
        return [path for path in matching(self._files.all(), pattern) if path.count("/") == pattern.count("/")]

    def _or_named_scripts(self, paths: list[str], folder: str, follow: Callable[[], bool]) -> bool:
        """Follow some files. If that leaves a doubt about what they run, take every script that they name."""
        outer, self._is_unsure = self._is_unsure, False
        leads = follow()
        for path in set(paths) - self._searched if self._is_unsure else ():
            self._searched.add(path)
            words = re.findall(r"[\w./*+-]+", re.sub(r"\$(\w+|[({]\w+[)}])", " ", self._files.text(path)))
            roots = dict.fromkeys((folder, posixpath.dirname(path), ""))
            patterns = {join(root, word.lstrip("/")) for word in set(words) if word.strip("*/.") for root in roots}
            for name, entry in self._files.find(sorted(x for each in patterns for x in self._expanded(each))).items():
                if name not in paths and _is_script(name, entry.mode, self._files.text(name)):
                    leads |= self._file(name, folder, "run")
        self._is_unsure = outer
        return leads


def read_shell(repo: Repo, text: str, folder: str, path: str = "") -> list[list[Command]]:
    """The commands of a script, and those whose output it captures. Only a new script costs the import of a parser."""
    if set(text).isdisjoint(";&|()<>$`#{}!\n") and not text.startswith(("cd ", "export ")):
        with suppress(ValueError):
            return [[Command(folder, shlex.split(text))], []]
    cache, key = Cache(repo, "shell", version=1, keep=1000), json.dumps([text, folder, path])
    if (stored := cache.get(key)) is None:
        from spike_hooks.project.shell import Script

        script = Script(text, folder, path)
        cache.put(key, stored := json.dumps([script.commands, script.captured]).encode())
    return [[Command(*command) for command in commands] for commands in json.loads(stored)]


def _only_appends(old: object, new: object) -> bool:
    """Whether the words `new` are `old && more`, where `more` runs after a success and cannot undo a failure."""
    if not (isinstance(old, list) and isinstance(new, list) and new[: len(old) + 1] == [*old, "&&"]):
        return False
    return not re.search(r"[;|&]", " ".join(map(str, new[len(old) :])).replace("&&", ""))


def _other_tool(command: Command) -> Step:
    folder, words, program = *command, command.program
    if program in _WRAPPERS or words[:2] == ["bundle", "exec"]:
        return Step(commands=[command.wrapped(("-u", "-n", "-s", "-k"), "exec" if program == "bundle" else "")])
    if program in ("ruby", "perl") and "-e" not in words:
        return Step(programs=[join(folder, path) for path in command.operands(("-r", "-I"))[:1]])
    if program in _TASK_FILES:
        names, options = _TASK_FILES[program]
        return Step(runs_tests=True, files=command.paths(*options) or [join(folder, name) for name in names])
    return Step(runs_tests=program in ("bats", "ctest") or (program == "cargo" and words[1:2] == ["test"]))


def _is_among_tests(path: str) -> bool:
    return classify(path, Policy()) == "test"


def _holds_tests(path: str, text: str) -> bool:
    patterns = (r"^@test ", *(harness_of(language).DEFINES_TESTS for language in LANGUAGES))
    is_named_so = _is_among_tests(path) or "test" in posixpath.basename(path)
    return is_named_so and any(re.search(pattern, text, re.MULTILINE) for pattern in patterns)


def _is_shell(path: str, text: str) -> bool:
    if text.startswith("#!"):
        return any(posixpath.basename(word) in SHELLS for word in text[2:200].partition("\n")[0].split())
    return posixpath.splitext(path)[1] in ("", ".sh", ".bash") and "\0" not in text


def _is_script(path: str, mode: str, text: str) -> bool:
    """As opposed to a module of the source, or to data."""
    if language_of(path):
        return _judges(path, "called") and ("/" not in path or path.partition("/")[0] in _TOOL_FOLDERS)
    return path.endswith((".sh", ".bash")) or text.startswith("#!") or mode == "100755"


def _named_by_program(path: str, text: str, folder: str) -> list[str]:
    """The scripts that a program may run, and the modules beside it that it may import."""
    own_folder = posixpath.dirname(path)
    quoted = re.findall(r"""(?<=["' ])[\w./-]{1,200}\.(?:sh|py|[cm]?js)(?=["' ])""", text)
    imported = re.findall(r"\w+", " ".join(re.findall(r"^[ \t]*+(?:from|import) (.+)", text, re.MULTILINE)))
    scripts = [join(root, name) for name in quoted for root in (own_folder, folder)]
    return scripts + [join(own_folder, f"{module}.py") for module in imported]


def _judges(path: str, role: _Role) -> bool:
    """Whether a file that starts no test runner still judges the code, going by its role and its name."""
    name = posixpath.basename(path).lower()
    if role == "mentioned":
        return False
    if path.partition("/")[0] in _TOOL_FOLDERS:
        return True
    if _is_among_tests(path):
        # Only a driver. The others hold checks, which a fix must be free to add to.
        return bool(re.match(r"run|all\b|.*runner", name))
    is_named_like_tool = not _TOOL_WORDS.isdisjoint(re.findall("[a-z]+", name))
    return role == "run" or (is_named_like_tool and not path.startswith(("src/", "lib/")))
