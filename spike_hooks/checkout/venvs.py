"""The project's virtual environments, and stand-ins for them that a test command cannot damage."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from spike_hooks.checkout.disposable import users_trees, without_git_variables
from spike_hooks.checkout.process import run_command
from spike_hooks.git.program import run_git
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import users_environment

_USUAL_NAMES = (".venv", "venv", "env", ".env")
_VENV_CODE = ("pyvenv.cfg", "bin/python", "lib", "lib64")  # what starting its Python depends on
_VENV_QUERIES = {"poetry.lock": ("poetry", "env", "info", "--path"), "Pipfile.lock": ("pipenv", "--venv")}
_QUERY_SECONDS = 20
_LARGEST_SCRIPT = 64 * 1024


class Venvs(NamedTuple):
    active: Path | None  # the one that goes first on PATH
    in_tree: Mapping[str, Path]  # by their path below the user's tree

    @property
    def all(self) -> list[Path]:
        return [venv for venv in (self.active, *self.in_tree.values()) if venv]


def is_tracked(repo: Repo, path: Path | str, parts: Sequence[str] = _VENV_CODE) -> bool:
    """Whether git tracks this program or venv, or a link on the way to it. A branch could have put anything there.

    Of a folder, only `parts` count.
    """
    spellings = (Path(os.path.abspath(path)), Path(path).resolve())
    environment = without_git_variables(repo, repo.environment)
    for home in users_trees(repo):
        inside = [place for place in spellings if place.is_relative_to(home)]
        links = [step for place in inside for step in place.parents if step.is_relative_to(home) and step.is_symlink()]
        below = [place / name for place in inside if place.is_dir() for name in parts]
        named = [*links, *below, *(place for place in inside if place.is_symlink() or not place.is_dir())]
        if named and run_git(["--literal-pathspecs", "ls-files", "--", *map(str, named)], home, environment).stdout:
            return True
    return False


def project_venv(repo: Repo) -> Path | None:
    """The activated venv, else the project's own. This runs nothing of the project's, so the gate may ask."""
    environment = users_environment()
    candidates = (*_activated(repo, environment, is_ours=False), *_in_tree(repo, "").values())
    return _first_usable(repo, candidates)


def _first_usable(repo: Repo, candidates: Iterable[Path]) -> Path | None:
    for venv in filter(_is_venv, candidates):
        if not is_tracked(repo, venv) and not is_tracked(repo, venv / "bin/python"):
            return venv
    return None


def find_venvs(repo: Repo, command: str, environment: Mapping[str, str]) -> Venvs:
    """The active one is the activated venv, else the project's own, else the one whose `python` is on PATH."""
    in_tree = {path: venv for path, venv in _in_tree(repo, command).items() if not is_tracked(repo, venv)}
    candidates = [*_activated(repo, environment, is_ours=False), *in_tree.values()]
    candidates = candidates or _managed_elsewhere(repo, environment)
    candidates += _activated(repo, environment, is_ours=True)
    if python := shutil.which("python", path=environment.get("PATH")):
        candidates.append(Path(python).absolute().parent.parent)
    return Venvs(_first_usable(repo, candidates), in_tree)


def _activated(repo: Repo, environment: Mapping[str, str], is_ours: bool) -> list[Path]:
    """`uvx` and the like activate the venv that holds spike-hooks, which says nothing about the project."""
    venvs = [repo.root / path for path in map(environment.get, ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")) if path]
    return [venv for venv in venvs if (venv.resolve() == Path(sys.prefix).resolve()) == is_ours]


def _in_tree(repo: Repo, command: str) -> dict[str, Path]:
    named = re.findall(r"(?:^|[\s=;&|(\"'])(?:\./)?([\w.][\w./-]*)/bin/", command)
    folders = [f"{folder}/" for folder in re.findall(r"\bcd +([\w][\w./-]*)", command)]
    found: dict[str, Path] = {}
    for home in users_trees(repo):
        usual = [folder + name for folder in (*folders, "") for name in _USUAL_NAMES]
        others = sorted(settings.parent.name for settings in home.glob("*/pyvenv.cfg"))
        for path in map(os.path.normpath, (*named, *usual, *others)):
            if _is_venv(home / path) and not path.startswith(".."):
                found.setdefault(path, home / path)
    return found


def _managed_elsewhere(repo: Repo, environment: Mapping[str, str]) -> list[Path]:
    """Poetry and Pipenv name a venv after its project's path, so they would not find it from a checkout."""
    not_activated = {name: value for name, value in environment.items() if name != "VIRTUAL_ENV"}
    answers = [
        run_command(query, home, not_activated, _QUERY_SECONDS).output
        for home in users_trees(repo)
        for lock_file, query in _VENV_QUERIES.items()
        if (home / lock_file).exists()
    ]
    return [Path(line) for answer in answers for line in answer.splitlines() if line.startswith("/")]


def _is_venv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") and os.path.exists(folder / "bin/python")


def make_stand_in(venv: Path, stand_in: Path, probe: Path) -> None:
    """A venv that sees all packages of `venv`. What a test command installs goes into it, and no further."""
    (stand_in / "bin").mkdir(parents=True)
    (stand_in / ".gitignore").write_text("*\n", encoding="utf-8")
    shutil.copyfile(venv / "pyvenv.cfg", stand_in / "pyvenv.cfg")
    for program in (venv / "bin").iterdir():
        _add_program(program, venv, stand_in)
    for packages in venv.glob("lib/*/site-packages"):
        own = stand_in / packages.relative_to(venv)
        own.mkdir(parents=True)
        # This loads the probe also under `python -I`, and when the command replaces PYTHONPATH.
        steps = f"site.addsitedir({str(packages)!a}); sys.path.append({str(probe)!a})"
        line = f"import site, sys; {steps}; import spike_imports; spike_imports.install()\n"
        (own / "spike.pth").write_text(line, encoding="ascii")
    for shared in ("share", "etc"):
        if (venv / shared).is_dir():
            (stand_in / shared).symlink_to(venv / shared)


def _add_program(program: Path, venv: Path, stand_in: Path) -> None:
    target = stand_in / "bin" / program.name
    if program.is_symlink() or not program.is_file() or program.stat().st_size > _LARGEST_SCRIPT:
        target.symlink_to(program.resolve())
        return
    content = program.read_bytes()
    if content.startswith(b"#!") or program.name.startswith("activate"):
        spellings = b"|".join(re.escape(os.fsencode(path)) for path in (venv, venv.resolve()))
        content = re.sub(spellings, lambda _: os.fsencode(stand_in), content)
    target.write_bytes(content)
    shutil.copymode(program, target)
