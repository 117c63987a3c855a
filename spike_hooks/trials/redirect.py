"""Sets up `spike_imports.py` beside a checkout, and reads what it saw."""

import marshal
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spike_hooks.checkout.disposable import remove_folder, users_trees
from spike_hooks.git.repo import Repo

_SITECUSTOMIZE = """import os, spike_imports
spike_imports.install()
if "SPIKE_WITHHELD" in os.environ:
    __import__("spike_withheld").install()
spike_imports.run_hidden_sitecustomize()
"""
_MARSHAL_VERSION = 4  # what every Python since 3.4 reads
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_SOURCE_FOLDERS = ("src/", "lib/", "python/", "")
_NOT_INSTALLED = r"(^|/)(tests?|testing|testdata|fixtures|docs?|examples?|benchmarks?|templates?|vendor)(/|\.py$)"


class Imports(NamedTuple):
    """Where a run's Python processes got their code."""

    leaks: tuple[str, ...]  # files in the user's tree
    elsewhere: tuple[str, ...]  # other files and folders that outlast the checkout


def probe_folder(checkout: Path) -> Path:
    return checkout.parent.parent / "probe"


def record_folder(checkout: Path) -> Path:
    """Apart from the probe, which a sandbox keeps read-only."""
    return checkout.parent.parent / "imports"


def install_probe(repo: Repo, checkout: Path, modules: dict[str, str], venvs: Sequence[Path]) -> None:
    folder = probe_folder(checkout)
    folder.mkdir()
    record_folder(checkout).mkdir()
    # All that runs inside the project's Python.
    for module in Path(__file__).parent.rglob("spike_*.py"):
        shutil.copy(module, folder)
    shutil.copy(Path(__file__).with_name("confinement") / "spike_withheld.py", folder)
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE, encoding="utf-8")
    settings = {
        "checkout": str(checkout),
        "homes": [str(home) for home in users_trees(repo)],
        "venvs": [str(venv) for venv in venvs],
        "modules": modules,
        "record": str(record_folder(checkout) / "record"),
    }
    (folder / "settings").write_bytes(marshal.dumps(settings, _MARSHAL_VERSION))


def take_imports(checkout: Path) -> Imports:
    """What the probe has noted since the last call."""
    record = record_folder(checkout) / "record"
    lines: list[str] = []
    with suppress(OSError):
        lines = sorted(set(os.fsdecode(record.read_bytes().replace(b"\0", b"")).splitlines()))
    remove_folder(record)
    own = str(checkout.parent.parent)
    return Imports(
        tuple(line[5:] for line in lines if line.startswith("leak ")),
        tuple(line[5:] for line in lines if line.startswith("used ") and not line[5:].startswith(own)),
    )


def first_party_modules(repo: Repo, trees: Iterable[str], roots: Sequence[str]) -> dict[str, str]:
    """The file of each outermost module or package that one of `trees` could install, by its dotted name."""
    modules: dict[str, str] = {}
    for tree in trees:
        files = repo.files(tree)
        python = {path for path in files if path.endswith(".py")}
        outermost = sorted(path for path in python if _is_outermost(path, python))
        projects = [path.removesuffix(name) for path in files for name in _PROJECT_FILES if _is_project(path, name)]
        prefixes = {os.path.normpath(root).lstrip(".") + "/": "" for root in roots if os.path.normpath(root) != "."}
        for project in ("", *projects):
            prefixes |= _renamed_packages(repo, tree, project) if f"{project}pyproject.toml" in files else {}
            prefixes |= {project + folder: "" for folder in _SOURCE_FOLDERS if project + folder not in prefixes}
        for prefix, package in prefixes.items():
            for path in outermost:
                if name := _module_name(path, prefix, package):
                    modules.setdefault(name, path)
    return modules


def _is_project(path: str, name: str) -> bool:
    return path.endswith(f"/{name}") and not re.search(_NOT_INSTALLED, path)


def _is_outermost(path: str, python: set[str]) -> bool:
    folder = os.path.dirname(path.removesuffix("/__init__.py"))
    return not folder or f"{folder}/__init__.py" not in python or os.path.basename(folder) == "src"


def _module_name(path: str, prefix: str, package: str) -> str | None:
    if not path.startswith(prefix) or re.search(_NOT_INSTALLED, path[len(prefix) :]):
        return None
    parts = [*package.split("."), *path[len(prefix) : -3].split("/")]
    name = ".".join(part for part in parts if part not in ("", "__init__"))
    return None if name in ("setup", "conftest", "sitecustomize") else name


def _renamed_packages(repo: Repo, tree: str, project: str) -> dict[str, str]:
    """setuptools' `package-dir`: the package that each folder is installed as."""
    import tomllib

    try:
        settings = tomllib.loads((repo.read(tree, f"{project}pyproject.toml") or b"").decode("utf-8-sig"))
        folders = settings["tool"]["setuptools"]["package-dir"]
        return {f"{os.path.normpath(project + folder)}/": package for package, folder in folders.items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}
