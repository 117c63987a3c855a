"""The user's environment and test command, turned towards a checkout."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from spike_hooks.checkout.disposable import is_real_folder, remove_folder, users_trees, without_git_variables
from spike_hooks.checkout.venvs import Venvs, make_stand_in
from spike_hooks.git.repo import Repo
from spike_hooks.trials.redirect import probe_folder

# What a hook framework, our own caller or an outer test run has set.
_NOT_THE_USERS = (
    r"PRE_COMMIT(_(?!HOME).*)?|PREK_HOOK_STAGE|SKIP|SPIKE_(LABEL|TOKENS|RUN|WITHHELD)"
    r"|PYTEST_(CURRENT_TEST|XDIST_WORKER.*)|OLDPWD|_"
)
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")
# For a command that nobody chose. Each of these tools would otherwise fetch what it finds missing.
NO_INSTALLS = {
    "UV_NO_SYNC": "1",
    "UV_PYTHON_DOWNLOADS": "never",
    "npm_config_yes": "false",
    "npm_config_manage_package_manager_versions": "false",
    "COREPACK_ENABLE_NETWORK": "0",
    "COREPACK_ENABLE_AUTO_PIN": "0",
}
# pnpm would take the copied packages for another project's, and install them again.
_PACKAGES_ARE_CURRENT = {f"{tool}_config_verify_deps_before_run": "false" for tool in ("npm", "pnpm")}


def committers_environment(repo: Repo, environment: Mapping[str, str]) -> dict[str, str]:
    """The environment as it was before git and the hooks added to it."""
    clean = without_git_variables(repo, environment)
    git_programs = clean.pop("GIT_EXEC_PATH", None)
    folders = clean.get("PATH", os.defpath).split(os.pathsep)
    clean["PATH"] = os.pathsep.join(folder for folder in folders if folder != git_programs)
    return {name: value for name, value in clean.items() if not re.fullmatch(_NOT_THE_USERS, name)}


def checkout_environment(repo: Repo, checkout: Path, venvs: Venvs, base: Mapping[str, str]) -> dict[str, str]:
    """Give the checkout its stand-in venvs, and return the environment that uses them."""
    environment = {**base, **_PACKAGES_ARE_CURRENT, "PWD": str(checkout)}
    # A shared folder of bytecode would outlive the checkout, and could hold another tree's.
    for name in ("PYTHONPYCACHEPREFIX", "UV_PROJECT_ENVIRONMENT", "UV_SYSTEM_PYTHON", "VIRTUAL_ENV"):
        environment.pop(name, None)
    active = _place_stand_ins(checkout, venvs)
    for name in _SEARCH_PATHS:
        if environment.get(name):
            entries = environment[name].split(os.pathsep)
            environment[name] = os.pathsep.join(_twin(repo, checkout, entry, name != "PATH") for entry in entries)
    if active:
        # Without both settings, `uv run` would reinstall the project, or build an environment without it.
        environment |= {"VIRTUAL_ENV": str(active), "UV_PROJECT_ENVIRONMENT": str(active), "UV_NO_SYNC": "1"}
    _prepend(environment, "PATH", (active or _own_venv(checkout)) / "bin")
    _prepend(environment, "PYTHONPATH", probe_folder(checkout))
    _provide_python(environment, probe_folder(checkout) / "bin")
    return environment


def checkout_command(repo: Repo, checkout: Path, command: str) -> str:
    """`command`, kept out of the user's tree, and with the probe kept on any PYTHONPATH that it sets."""
    for home in users_trees(repo):
        command = re.sub(rf"(?<![\w./-]){re.escape(str(home))}(?![\w.-])", lambda _: str(checkout), command)
    for word in re.findall(r"[\w.@+/-]*/[\w.@+-]+", command):
        _link_ignored_program(repo, checkout, os.path.relpath(checkout / word, checkout))
    probe = shlex.quote(str(probe_folder(checkout)))
    return re.sub(r"(?<![\w$])PYTHONPATH=(?=\S)", lambda found: f"{found[0]}{probe}:", command)


def _own_venv(checkout: Path) -> Path:
    """For the stand-in of a venv outside the user's tree or, if there is no venv, for what pip installs."""
    return probe_folder(checkout).with_name("venv")


def _prepend(environment: dict[str, str], name: str, folder: Path) -> None:
    environment[name] = os.pathsep.join(filter(None, (str(folder), environment.get(name))))


def _place_stand_ins(checkout: Path, venvs: Venvs) -> Path | None:
    """Each stand-in goes where the user has the venv, since scripts and Makefiles name it by that path."""
    active = None
    probe = probe_folder(checkout)
    # The folder itself stays, since a command that is still running has it in its confinement.
    own = _own_venv(checkout)
    for entry in list(own.iterdir()) if is_real_folder(own) else [own]:
        remove_folder(entry)
    for path, venv in venvs.in_tree.items():
        if not os.path.lexists(checkout / path) and (checkout / path).resolve().is_relative_to(checkout):
            make_stand_in(venv, checkout / path, probe)
            if venvs.active and venv.samefile(venvs.active):
                active = checkout / path
    if venvs.active and not active:
        active = _own_venv(checkout)
        make_stand_in(venvs.active, active, probe)
    return active


def _twin(repo: Repo, checkout: Path, entry: str, even_if_absent: bool) -> str:
    if not os.path.isabs(entry):
        return entry
    for home in users_trees(repo):
        if Path(entry).resolve().is_relative_to(home):
            path = Path(entry).resolve().relative_to(home)
            is_the_projects = even_if_absent and not _is_ignored(repo, str(path))
            return str(checkout / path) if is_the_projects or (checkout / path).exists() else entry
    return entry


def _is_ignored(repo: Repo, path: str) -> bool:
    return repo.attempt("check-ignore", "-q", "--", path).returncode == 0


def _link_ignored_program(repo: Repo, checkout: Path, path: str) -> None:
    target = checkout / path
    if os.path.lexists(target) or not target.resolve().is_relative_to(checkout):
        return
    program = next(filter(None, (shutil.which(home / path) for home in users_trees(repo))), None)
    if program and _is_ignored(repo, path):
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(program)


def _provide_python(environment: dict[str, str], folder: Path) -> None:
    """A committed `python -m pytest` has to work on machines that only have `python3`."""
    if shutil.which("python", path=environment["PATH"]):
        return
    folder.mkdir(exist_ok=True)
    (folder / "python").write_text('#!/bin/sh\nexec python3 "$@"\n', encoding="utf-8")
    (folder / "python").chmod(0o755)
    environment["PATH"] += f"{os.pathsep}{folder}"
