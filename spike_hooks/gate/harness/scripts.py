"""Tells a script that judges from a test file, and from the program under test."""

import posixpath
import re

from spike_hooks.gate.harness.programs import SHELLS
from spike_hooks.gate.harness.shell import join
from spike_hooks.git.files import TreeFiles
from spike_hooks.guard.paths import classify
from spike_hooks.policy import Policy

_TOOL_FOLDERS = ("scripts", "script", "tools", "ci", ".ci", "hack", ".github")
_PROJECT_LISTS = tuple(
    f"{stem}.{ending}"
    for stem in ("jest.config", "vitest.config", "vite.config", "vitest.workspace", "vitest.projects")
    for ending in ("js", "cjs", "mjs", "ts", "mts", "json")
)


def _is_among_tests(path: str) -> bool:
    return classify(path, Policy()) == "test"


def holds_tests(path: str, text: str) -> bool:
    definition = r"^[ \t]*(?:(?:async )?def test|(?:test|it|describe)\(|@test )"
    return (_is_among_tests(path) or "test" in posixpath.basename(path)) and bool(re.search(definition, text, re.M))


def is_shell(path: str, text: str) -> bool:
    if text.startswith("#!"):
        return any(posixpath.basename(word) in SHELLS for word in text[2:200].partition("\n")[0].split())
    return posixpath.splitext(path)[1] in ("", ".sh", ".bash") and "\0" not in text


def starts_runner(text: str) -> bool:
    """Whether a program in another language than the shell's seems to start a test runner."""
    call = r"pytest\.(?:console_)?main|unittest\.main|TextTestRunner|get_runner|from pytest import.*main|doctest\.test"
    return bool(re.search(rf"""{call}|["'](?:[\w/. -]* )?(?:pytest|unittest|jest|vitest|mocha|--test)["' ]""", text))


def named_files(path: str, text: str, folder: str) -> list[str]:
    """The scripts that a program may run or import."""
    quoted = re.findall(r"""(?<=["' ])[\w./-]{1,200}\.(?:sh|py|[cm]?js)(?=["' ])""", text)
    modules = re.findall(r"^[ \t]*(?:from|import) \.?(\w[\w.]*)", text, re.M)
    names = [*quoted, *(module.replace(".", "/") + ".py" for module in modules)]
    return [join(root, name) for name in names for root in (posixpath.dirname(path), folder)]


def is_referee(path: str, leads_to_runner: bool, is_direct: bool | None) -> bool:
    """`is_direct`: True if the command itself runs the file, False if a script does, None if one only mentions it."""
    name = posixpath.basename(path).lower()
    if name == "setup.py":  # mostly version and dependencies
        return False
    if leads_to_runner or is_direct is None:
        return leads_to_runner
    if _is_among_tests(path):
        # Among tests, only a driver is referee. The others hold checks, which a fix must be free to add to.
        return bool(re.match(r"run|all\b|.*runner", name)) or ("/" not in path and is_direct)
    return is_direct or path.partition("/")[0] in _TOOL_FOLDERS or bool(re.search(r"test|check|lint|verify", name))


def lists_projects(files: TreeFiles, folder: str) -> bool:
    """Whether jest or vitest, started in `folder`, also reads the settings of packages below it."""
    present = files.find(join(folder, name) for name in _PROJECT_LISTS)
    return any(".config." not in path or b"projects" in (files.read(path) or b"") for path in present)
