"""Which folder git takes its hooks from, and giving a repository its own where that folder is shared."""

import os
import shlex
import shutil
from pathlib import Path

from spike_hooks.errors import SpikeError
from spike_hooks.git.history import settings
from spike_hooks.git.repo import Repo
from spike_hooks.install.files import rewrite
from spike_hooks.invocation import HOOK_IDS, suggest

_SETTING = "core.hooksPath"
_REPLACED = "spike.replacedHooksPath"
# Forwarded even if the shared folder lacks them today. The rest cost time or change git's behaviour just by existing.
_COMMON_HOOKS = (*HOOK_IDS, "commit-msg", "pre-merge-commit", "pre-push", "pre-rebase")


def _values(repo: Repo) -> list[tuple[str, str]]:
    """The scope and value of each core.hooksPath, the one in force first."""
    return [(scope, value) for scope, _, value in reversed(settings(repo, r"^core\.hookspath$"))]


def hooks_dir(repo: Repo) -> Path:
    return (repo.root / repo.text("rev-parse", "--git-path", "hooks")).resolve()


def scope(repo: Repo) -> str | None:
    """Where core.hooksPath is set, if it is: `command` means the environment."""
    return next((scope for scope, _ in _values(repo)), None)


def _is_global_folder(scope: str, value: str) -> bool:
    return scope in ("global", "system") and value.startswith(("/", "~"))


def is_own(repo: Repo) -> bool:
    if any(_is_global_folder(*setting) for setting in _values(repo)[:1]):
        return False
    homes = [repo.root, repo.common_dir.parent if repo.common_dir.name == ".git" else repo.common_dir]
    return any(hooks_dir(repo).is_relative_to(home.resolve()) for home in homes)


def refuse_shared(repo: Repo, may_forward: bool) -> None:
    if scope(repo) == "command":
        raise SpikeError(
            "the environment overrides core.hooksPath; run this from a shell without GIT_CONFIG_* variables"
        )
    if not may_forward and not is_own(repo):
        raise SpikeError(
            f"core.hooksPath or a link sends hooks to {hooks_dir(repo)}, which other repositories may share; "
            f"`{suggest('init --keep-shared-hooks')}` gives this one its own hooks, which go on to run the shared ones"
        )


def _forwarding_dir(repo: Repo) -> Path:
    # Not hooks/: what lies there is switched off today, and some shared hooks call it themselves.
    return repo.common_dir / "spike-forwarding"


def _shared_dir(repo: Repo) -> Path | None:
    if not is_own(repo) and hooks_dir(repo).name != _forwarding_dir(repo).name:
        return hooks_dir(repo)
    return next((Path(value).expanduser() for scope, value in _values(repo) if _is_global_folder(scope, value)), None)


def _write_forwarders(folder: Path, shared: Path) -> None:
    present = (path.name for path in shared.glob("*") if path.is_file() and os.access(path, os.X_OK))
    for name in {*_COMMON_HOOKS, *present}:
        if not (folder / name).exists():
            script = f'#!/bin/sh\nshared={shlex.quote(str(shared / name))}\n[ ! -x "$shared" ] || exec "$shared" "$@"\n'
            rewrite(folder / name, os.fsencode(script), executable=True)


def forward_to_shared(repo: Repo) -> list[Path]:
    """Point this repository at a folder of hooks that each run their shared namesake, and return what changed."""
    folder = _forwarding_dir(repo)
    if shared := _shared_dir(repo):
        _write_forwarders(folder, shared)
    if not folder.is_dir() or hooks_dir(repo) == folder.resolve():
        return []
    for scope, value in _values(repo):
        if scope == "local" and Path(value).name != folder.name:
            repo.run("config", _REPLACED, value)
    repo.run("config", _SETTING, str(folder))
    return [repo.common_dir / "config"]


def stop_forwarding(repo: Repo) -> list[Path]:
    folder = _forwarding_dir(repo)
    if not folder.is_dir():
        return []
    if hooks_dir(repo).name == folder.name:
        replaced = os.fsdecode(repo.attempt("config", "--local", _REPLACED).stdout).removesuffix("\n")
        repo.run("config", *((_SETTING, replaced) if replaced else ("--unset", _SETTING)))
    repo.attempt("config", "--unset", _REPLACED)
    shutil.rmtree(folder)
    return [repo.common_dir / "config"]
