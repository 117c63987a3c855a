"""Which Python a project uses, and how to put questions to it. None of them runs the project's code."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from posixpath import join
from typing import IO, TYPE_CHECKING, NamedTuple, cast

from spike_hooks.git.repo import Repo
from spike_hooks.names.python import paths

if TYPE_CHECKING:
    from spike_hooks.names.python.tree import Tree


class Interpreter(NamedTuple):
    minor: int  # every version here is the N of 3.N
    program: str


OURS = Interpreter(sys.version_info.minor, sys.executable)
_DEPLOYMENT_FILES = ("Dockerfile", "runtime.txt", ".tool-versions", "environment.yml")


class Versions(NamedTuple):
    used: int  # the one that runs the code
    oldest: int  # the oldest that has to
    newest: int  # the newest that some file may be written for
    is_pinned: bool  # by a venv or by .python-version


def _bounds(requires_python: str) -> tuple[int, int]:
    """The oldest and newest versions that a range admits, in PEP 440's form or in Poetry's."""
    floors, ceilings = [], []
    for operator, minor, patch in re.findall(r"([<>=!~^]*)\s*\b3\.(\d\d?)\b(\.[\d*]+)?", requires_python):
        if operator.startswith("<"):
            ceilings.append(int(minor) - (operator == "<" and patch in ("", ".0")))
        elif operator != "!=":
            floors.append(int(minor))
            is_exact = operator in ("", "==", "~") or (operator == "~=" and patch)
            ceilings += [int(minor)] if is_exact else []
    return min(floors, default=0), max(ceilings, default=99)


def _python_of(venv: Path) -> list[Interpreter]:
    with suppress(OSError):
        minors = re.findall(rb"(?m)^version(?:_info)? *= *3\.(\d\d?)", (venv / "pyvenv.cfg").read_bytes())
        return [Interpreter(int(minor), str(venv / "bin" / "python")) for minor in minors[:1]]
    return []


class Interpreters:
    """For one thread. Close it when done."""

    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._versions: dict[tuple[str, str], Versions] = {}
        self._found: dict[int, Interpreter | None] = {OURS.minor: OURS}
        self._children: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}

    def close(self) -> None:
        for child in self._children.values():
            with suppress(BrokenPipeError), child:
                pass

    def versions(self, tree: "Tree", path: str) -> Versions:
        """By the project's venv, else its .python-version, else its requires-python, else our own Python."""
        if (tree.oid, path) not in self._versions:
            self._versions[tree.oid, path] = self._work_out(tree, path)
        return self._versions[tree.oid, path]

    def _work_out(self, tree: "Tree", path: str) -> Versions:
        declared = [tree.declared(path), *tree.declared_around(path)]
        floor, ceiling = _bounds(next((one.requires_python for one in declared if one.requires_python), ""))
        pin_files = (tree.text(join(folder, ".python-version")) for folder in paths.ancestors(path))
        pins = [int(minor) for text in pin_files for minor in re.findall(r"(?m)^[a-z@-]*3\.(\d\d?)(?!\d)", text)]
        # One that the file's own project does not admit belongs to another project of the repository.
        pinned = [minor for minor in (*(venv.minor for venv in self._venvs), *pins) if minor >= floor]
        used = pinned[0] if pinned else max(floor, min(OURS.minor, ceiling))
        newest = max(used, *pins, *(one.newest_classifier for one in declared))
        return Versions(used, used if pinned else floor or newest, newest, bool(pinned))

    @cached_property
    def _venvs(self) -> list[Interpreter]:
        """The project's venv, if it has one. Choosing it costs imports and git calls, which most commits are spared."""
        repo = self._repo
        homes = {repo.root, repo.common_dir.parent} if repo.common_dir.name == ".git" else {repo.root}
        named = (repo.environment.get(name) for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"))
        folders = [repo.root / one for one in named if one and os.path.realpath(one) != os.path.realpath(sys.prefix)]
        folders += [file.parent for home in homes for file in home.glob("*/pyvenv.cfg")]
        minors = {python.minor for folder in folders for python in _python_of(folder)}
        if minors <= {OURS.minor}:
            return [OURS] if minors else []
        from spike_hooks.checkout.venvs import project_venv

        return _python_of(venv) if (venv := project_venv(repo)) else []

    def find(self, minor: int) -> Interpreter | None:
        """An interpreter of this version: ours, a venv's, or the one on PATH."""
        if minor not in self._found:
            usable = (one for one in self._candidates(minor) if os.access(one, os.X_OK) and not self._is_tracked(one))
            starting = (one for one in usable if self._starts(Interpreter(minor, one)))
            self._found[minor] = next((Interpreter(minor, one) for one in starting), None)
        return self._found[minor]

    def _candidates(self, minor: int) -> Iterator[str]:
        yield from (venv.program for venv in self._venvs if venv.minor == minor)
        folders = os.get_exec_path(dict(self._repo.environment))
        yield from (os.path.join(folder, f"python3.{minor}") for folder in folders if os.path.isabs(folder))

    def _is_tracked(self, program: str) -> bool:
        """The files around a Python steer it too."""
        from spike_hooks.checkout.venvs import is_tracked

        return is_tracked(self._repo, program) or is_tracked(self._repo, Path(program).parent.parent)

    def _starts(self, python: Interpreter) -> bool:
        """A version manager leaves a script under each name, whether or not it will start that version."""
        with suppress(OSError), open(python.program, "rb") as program:
            is_script = program.read(2) == b"#!"
            return not is_script or self.ask(python, ("-c", "print(input())"), b"up") == b"up"
        return False

    def ask(self, python: Interpreter, arguments: tuple[str, ...], line: bytes) -> bytes | None:
        """One line's answer from a program of ours, which stays up for more; None if it ended.

        Under `-I -S`, neither the judged tree nor any installed package can be imported.
        """
        command = (python.program, "-I", "-S", "-B", *arguments)
        with suppress(OSError):
            if command not in self._children:
                self._children[command] = subprocess.Popen(
                    command, cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
                )
            child = self._children[command]
            cast(IO[bytes], child.stdin).write(line + b"\n")
            cast(IO[bytes], child.stdin).flush()
            answer = cast(IO[bytes], child.stdout).readline()
            return answer[:-1] if answer.endswith(b"\n") else None
        return None

    def newest_syntax(self, tree: "Tree", path: str) -> int:
        """An application often names its Python only where it is deployed."""
        texts = (tree.text(join(folder, name)) for folder in paths.ancestors(path) for name in _DEPLOYMENT_FILES)
        minors = re.findall(r"(?i)python[_a-z]*[-:= ]3\.(\d\d?)(?!\d)", "\n".join(texts))
        return max([self.versions(tree, path).newest, *map(int, minors)])

    def parser(self, tree: "Tree", path: str) -> Interpreter:
        """The newest interpreter at hand that a file may be written for."""
        newer = (self.find(minor) for minor in range(self.newest_syntax(tree, path), OURS.minor, -1))
        return next(filter(None, newer), OURS)
