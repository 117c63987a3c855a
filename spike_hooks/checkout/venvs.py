"""The project's virtual environments, and stand-ins for them that a test command cannot damage."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from spike_hooks.checkout.disposable import users_trees
from spike_hooks.checkout.process import run_command
from spike_hooks.git.repo import Repo

_USUAL_NAMES = (".venv", "venv", "env", ".env")
_VENV_QUERIES = {"poetry.lock": ("poetry", "env", "info", "--path"), "Pipfile.lock": ("pipenv", "--venv")}
_QUERY_SECONDS = 20
_LARGEST_SCRIPT = 64 * 1024


class Venvs(NamedTuple):
    active: Path | None  # the one that goes first on PATH
    in_tree: Mapping[str, Path]  # by their path below the user's tree

    @property
    def all(self) -> list[Path]:
        return [venv for venv in (self.active, *self.in_tree.values()) if venv]


def find_venvs(repo: Repo, command: str, environment: Mapping[str, str]) -> Venvs:
    """The active one is the activated venv, else the project's own, else the one whose `python` is on PATH."""
    named = re.findall(r"(?:^|[\s=;&|(\"'])(?:\./)?([\w.][\w./-]*)/bin/", command)
    folders = [f"{folder}/" for folder in re.findall(r"\bcd +([\w][\w./-]*)", command)]
    in_tree: dict[str, Path] = {}
    for home in users_trees(repo):
        usual = [folder + name for folder in (*folders, "") for name in _USUAL_NAMES]
        others = sorted(found.parent.name for found in home.glob("*/pyvenv.cfg"))
        for path in map(os.path.normpath, (*named, *usual, *others)):
            if _is_venv(home / path) and not path.startswith(".."):
                in_tree.setdefault(path, home / path)
    chosen = [environment.get(name) for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")]
    activated = [repo.root / path for path in chosen if path]
    # `uvx` and the like activate the venv that holds spike-hooks, which says nothing about the project.
    foreign = [venv for venv in activated if venv.resolve() != Path(sys.prefix).resolve()]
    candidates = [*foreign, *in_tree.values()] or _managed_elsewhere(repo, environment)
    candidates += activated
    if python := shutil.which("python", path=environment.get("PATH")):
        candidates.append(Path(python).absolute().parent.parent)
    return Venvs(next(filter(_is_venv, candidates), None), in_tree)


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
