"""How Python's tests are started, and which files decide what pytest runs.

Every commit loads this, so the modules that parse files are imported only when a path calls for them.
"""

import itertools
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence

from spike_hooks.git.files import TreeFiles
from spike_hooks.project.steps import Command, Detected, Reader, Settings, Step, Version, join
from spike_hooks.syntax.python import MANIFEST, PYTEST_FILES, SETTINGS_FILES

# The guard also puts src/ on the import path.
SHADOWS = frozenset(
    f"{root}{module}{ending}"
    for root in ("", "src/")
    for module in ("pytest", "_pytest", "sitecustomize", "usercustomize")
    for ending in (".py", ".pyc", "/__init__.py", "/__main__.py")
)
DEFINES_TESTS = r"^[ \t]*(async )?def test"
STARTS_RUNNER = (
    r"pytest\.(console_)?main|unittest\.main|TextTestRunner|get_runner|from pytest import.*main"
    r"""|[(\[,]\s*+f?["']([\w/.{} -]{0,80} )?(pytest|unittest)["' ]"""
)

_PROJECT_FILES = (*SETTINGS_FILES, "setup.py", "manage.py", "requirements.txt", "Pipfile")
_PYTEST_VALUE_OPTIONS = ("-c", "-k", "-m", "-p", "--cov", "--deselect", "--ignore")
_HOOK_WORDS = (b"pytest_", b"collect_ignore")
_RUNNERS = ("pytest", "py.test", "unittest", "doctest", "nose2", "nosetests", "trial")
_INSTALLED = (*_RUNNERS, "coverage", "tox", "nox", "pip", "mypy", "ruff", "flake8", "compileall")
_INTERPRETER_VALUE_OPTIONS = ("-W", "-X", "--source", "--rcfile", "--include", "--omit", "--data-file")
_WRAPPERS = ("uv", "poetry", "pipenv", "pipx", "conda", "micromamba")
_WRAPPER_VALUE_OPTIONS = (
    *("-n", "-p", "--name", "--package", "--python", "--project", "--env-file", "--from", "--extra", "--group"),
    *("--with", "--with-editable", "--with-requirements", "--only-group", "--no-group"),
)
_SAMPLED_TESTS = 20


def detect(files: TreeFiles, tests: list[str], _path: str) -> list[Detected]:
    """Never through `uv run` or its kin, which install. The guard finds the project's environment itself."""
    projects: dict[str, list[str]] = {}
    folders = {posixpath.dirname(path) for path in files.all() if posixpath.basename(path) in _PROJECT_FILES} - {""}
    for path in tests:
        # A manifest among the tests is theirs, and starts no project.
        around = itertools.takewhile(lambda name: not name.startswith("test"), path.split("/")[:-1])
        nested = (folder for folder in itertools.accumulate(around, posixpath.join) if folder in folders)
        projects.setdefault(next(nested, ""), []).append(path)
    if tests and ("" in projects or _runs_from_the_root(files)):
        projects = {"": tests}
    return [Detected(folder, _command(files, folder, own)) for folder, own in sorted(projects.items())]


def _runs_from_the_root(files: TreeFiles) -> bool:
    is_configured = any(re.search(r"(?m)^\[(tool[.:])?pytest", files.text(name)) for name in SETTINGS_FILES)
    return is_configured or bool(files.find(("conftest.py", "manage.py", *PYTEST_FILES)))


def _command(files: TreeFiles, folder: str, tests: list[str]) -> str:
    if not _uses_pytest(files, folder, tests):
        if join(folder, "manage.py") in files.all():
            return "python manage.py test"
        tops = {posixpath.relpath(path, folder or ".").partition("/")[0] for path in tests}
        if all(top.endswith(".py") or join(folder, f"{top}/__init__.py") in files.all() for top in tops):
            return "python -m unittest"
        # Discovery does not enter a folder that is no package, so it has to start there.
        if tops in ({"test"}, {"tests"}):
            return f"python -m unittest discover -s {tops.pop()}"
    return "python -m pytest -q"


def detect_setup(_files: TreeFiles, _path: str) -> str:
    return ""


def _uses_pytest(files: TreeFiles, folder: str, tests: list[str]) -> bool:
    prefix = f"{folder}/" if folder else ""
    own = [path.removeprefix(prefix) for path in files.all() if path.startswith(prefix)]
    if any(posixpath.basename(path) in ("conftest.py", *PYTEST_FILES) for path in own):
        return True
    if not all(posixpath.basename(path).startswith("test") for path in tests):
        return True
    manifests = [prefix + path for path in own if re.fullmatch(rf"{MANIFEST}|tox\.ini", path)]
    files.load([*manifests, *tests[:_SAMPLED_TESTS]])
    if any("pytest" in files.text(path) for path in manifests):
        return True
    sample = "\n".join(map(files.text, tests[:_SAMPLED_TESTS]))
    return "TestCase" not in sample or bool(re.search(r"(?m)^(import pytest|from pytest|(async )?def test)", sample))


def step(command: Command, files: TreeFiles) -> Step | None:
    folder, words, program = *command, command.program
    if program in ("pytest", "py.test"):
        return _pytest(command)
    if program in _RUNNERS:
        return Step(runs_tests=True)
    if program in ("python", "pypy", "py") or (program == "coverage" and words[1:2] == ["run"]):
        return _interpreter(folder, words[1 + (program == "coverage") :], files)
    if program == "uvx" or (program in _WRAPPERS and "run" in words[1:4]):
        return Step(commands=[command.wrapped(_WRAPPER_VALUE_OPTIONS, "" if program == "uvx" else "run")])
    if program == "nox":
        return Step(runs_tests=True, files=command.paths("-f", "--noxfile") or [join(folder, "noxfile.py")])
    if program == "invoke":
        return Step(runs_tests=True, files=[join(folder, "tasks.py")])
    if program in ("tox", "pdm", "hatch", "rye", "poe", "pixi"):
        from spike_hooks.project.python.harness import settings

        return (settings.tox if program == "tox" else settings.task_runner)(command, files)
    return Step(programs=[join(folder, words[0])]) if program.endswith(".py") else None  # as after `uv run`


def _module_paths(folder: str, module: str, *endings: str) -> list[str]:
    stem = module.replace(".", "/")
    return [join(root, stem + ending) for root in (folder, join(folder, "src")) for ending in endings]


def _interpreter(folder: str, arguments: list[str], files: TreeFiles) -> Step:
    while arguments and arguments[0].startswith("-") and arguments[0] not in ("-c", "-"):
        option, *arguments = arguments
        if not option.startswith("--") and option.lstrip("-BbdEIOPqSsuv").startswith("m"):
            words = [option.partition("m")[2], *arguments] if option[-1] != "m" else arguments or [""]
            paths = _module_paths(folder, words[0], ".py", "/__main__.py")
            if words[0] not in _INSTALLED:
                return Step(programs=list(files.find(paths)))
            # Installed, unless a module of the same name stands in for it.
            shadows = [*paths, *_module_paths(folder, words[0], "/__init__.py")]
            return Step(commands=[Command(folder, words)], files=shadows)
        arguments = arguments[option in _INTERPRETER_VALUE_OPTIONS :]
    return Step(programs=[join(folder, word) for word in arguments[:1] if not word.startswith("-")])


def _pytest(command: Command) -> Step:
    folder = command.folder
    plugins = [path for name in command.values("-p") for path in _module_paths(folder, name, ".py", "/__init__.py")]
    targets = [join(folder, word.partition("::")[0]).split("/") for word in command.operands(_PYTEST_VALUE_OPTIONS)]
    return Step(
        runs_tests=True,
        files=[join(folder, word[1:]) for word in command.words if word.startswith("@")],  # more arguments
        configs=dict.fromkeys(command.paths("-c", "--config-file"), _SETTINGS) | dict.fromkeys(plugins, _CONFTEST),
        folders=["/".join(parts[: end + 1]) for parts in (folder.split("/"), *targets) for end in range(len(parts))],
    )


def readers(_files: TreeFiles, steps: Sequence[Step]) -> Callable[[str], Sequence[Reader]]:
    folders = {"", "tests", "test"}.union(*(step.folders for step in steps))

    def of(path: str) -> Sequence[Reader]:
        # Where the file system ignores case, pytest reads `Pytest.ini` too.
        folder, name = posixpath.dirname(path), posixpath.basename(path).casefold()
        if name in SETTINGS_FILES:
            return [_SETTINGS] if folder in folders else []
        return [_CONFTEST] if name == "conftest.py" else [_PLUGIN] if _may_be_plugin(path) else []

    return of


def _may_be_plugin(path: str) -> bool:
    """Judged by name, since opening every changed module would slow every commit."""
    *folders, name = path.split("/")
    if not name.endswith(".py") or name.startswith("test_") or name.endswith("_test.py"):
        return False
    return "pytest" in path or "plugin" in path or not {"test", "tests", "testing"}.isdisjoint(folders)


def tightened(path: str, before: Version, after: Version) -> Iterable[str]:
    from spike_hooks.project.python.harness import stricter

    return stricter.tightened(path, before, after)


def _settings(files: TreeFiles, path: str) -> Settings:
    from spike_hooks.project.python.harness.settings import pytest_settings

    return pytest_settings(path, files.text(path))


def _conftest(files: TreeFiles, path: str) -> Settings:
    from spike_hooks.project.python.harness.hooks import conftest_hooks

    return conftest_hooks(files, path)


def _plugin(files: TreeFiles, path: str) -> Settings:
    from spike_hooks.project.python.harness.hooks import is_loaded_plugin

    return _conftest(files, path) if is_loaded_plugin(files, path) else {}


_SETTINGS = Reader(_settings)
_CONFTEST = Reader(_conftest, (*_HOOK_WORDS, b"import *"))
_PLUGIN = Reader(_plugin, _HOOK_WORDS, follows_links=False)
