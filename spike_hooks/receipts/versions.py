"""The versions that a receipt records."""

import re
import shutil
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from spike_hooks import __version__
from spike_hooks.checkout.process import run_command
from spike_hooks.checkout.venvs import find_venvs
from spike_hooks.git.repo import Repo
from spike_hooks.trials.environment import committers_environment

_SECONDS = 10
_TOOLS_BY_FILE = {
    "package.json": "node",
    "package-lock.json": "npm",
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "go.mod": "go",
    "go.work": "go",
    "uv.lock": "uv",
    "poetry.lock": "poetry",
}
_NO_DOWNLOADS = {"GOTOOLCHAIN": "local", "COREPACK_ENABLE_NETWORK": "0", "npm_config_update_notifier": "false"}


def runtime_versions(repo: Repo, tree: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Ours, git's, and those of the runtimes and package managers that `tree` calls for and this machine has."""
    clean = committers_environment(repo, environment) | _NO_DOWNLOADS
    names = {path.rpartition("/")[2] for path in repo.files(tree)}
    programs = {"git": "git"}
    if any(name.endswith(".py") for name in names):
        venv = find_venvs(repo, "", clean).active
        on_path = shutil.which("python", path=clean["PATH"]) or "python3"
        programs["python"] = str(venv / "bin/python") if venv else on_path
    programs |= {tool: tool for name, tool in _TOOLS_BY_FILE.items() if name in names}

    def version(program: str) -> str | None:
        finished = run_command([program, "version" if program == "go" else "--version"], repo.root, clean, _SECONDS)
        found = re.search(r"\d+\.\d+[\w.]*", finished.output)
        return found[0] if found and finished.rc == 0 else None

    with ThreadPoolExecutor() as pool:
        versions = dict(zip(programs, pool.map(version, programs.values()), strict=True))
    return {"spike-hooks": __version__} | {tool: found for tool, found in versions.items() if found}
