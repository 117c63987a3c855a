"""Tells a script that judges from a test file, and from the program under test."""

import posixpath
import re

from spike_hooks.git.files import TreeFiles
from spike_hooks.policy import Policy
from spike_hooks.project.command.programs import SHELLS, Role
from spike_hooks.project.command.shell import join
from spike_hooks.project.paths import classify, is_test_module

_TOOL_FOLDERS = ("scripts", "script", "tools", "ci", ".ci", "hack", ".github")
_TOOL_WORDS = {"run", "runner", "runtests", "test", "tests", "check", "checks", "lint", "verify", "ci"}
_PROJECT_LISTS = tuple(
    f"{stem}.{ending}"
    for stem in ("jest.config", "vitest.config", "vite.config", "vitest.workspace", "vitest.projects")
    for ending in ("js", "cjs", "mjs", "ts", "mts", "json")
)


def _is_among_tests(path: str) -> bool:
    return classify(path, Policy()) == "test"


def holds_tests(path: str, text: str) -> bool:
    if "testmod(" in text and ">>> " in text:  # a source module that runs its own doctests
        return True
    definition = r"^[ \t]*(?:(?:async )?def test|(?:test|it|describe)\(|@test )"
    return (_is_among_tests(path) or "test" in posixpath.basename(path)) and bool(re.search(definition, text, re.M))


def is_shell(path: str, text: str) -> bool:
    if text.startswith("#!"):
        return any(posixpath.basename(word) in SHELLS for word in text[2:200].partition("\n")[0].split())
    return posixpath.splitext(path)[1] in ("", ".sh", ".bash") and "\0" not in text


def starts_runner(text: str) -> bool:
    """Whether a program in another language than the shell's seems to start a test runner."""
    call = r"pytest\.(?:console_)?main|unittest\.main|TextTestRunner|get_runner|from pytest import.*main"
    argument = r"""[(\[,]\s*+f?["'](?:[\w/.{} -]{0,80} )?(?:pytest|unittest|jest|vitest|mocha|--test)["' ]"""
    return bool(re.search(f"{call}|{argument}", text))


def loops_over_tests(path: str, text: str) -> bool:
    return not is_test_module(path) and bool(re.search(r"^[ \t]*+for \w+ in [^\n*]{0,200}test[^\s*]*+\*", text, re.M))


def named_files(path: str, text: str, folder: str) -> list[str]:
    """The scripts that a program may run, and the modules beside it that it may import."""
    own_folder = posixpath.dirname(path)
    quoted = re.findall(r"""(?<=["' ])[\w./-]{1,200}\.(?:sh|py|[cm]?js)(?=["' ])""", text)
    imported = re.findall(r"\w+", " ".join(re.findall(r"^[ \t]*+(?:from|import) (.+)", text, re.M)))
    scripts = [join(root, name) for name in quoted for root in (own_folder, folder)]
    return scripts + [join(own_folder, f"{module}.py") for module in imported]


def is_harness(path: str, role: Role) -> bool:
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


def lists_projects(files: TreeFiles, folder: str) -> bool:
    """Whether jest or vitest, started in `folder`, also reads the settings of packages below it."""
    present = files.find(join(folder, name) for name in _PROJECT_LISTS)
    return any(".config." not in path or b"projects" in (files.read(path) or b"") for path in present)
