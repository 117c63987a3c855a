"""Starting git so that it answers the same on every machine, whatever the user has configured."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from spike_hooks.errors import SpikeError
from spike_hooks.git import is_in_worktree

# Git's defaults for each setting that changes what the commands that we use print.
_OUTPUT_SETTINGS = (
    "i18n.logOutputEncoding=UTF-8 i18n.commitEncoding=UTF-8 log.showSignature=false core.quotePath=true "
    "color.ui=never color.diff=never color.grep=never grep.lineNumber=false grep.column=false "
    "diff.renameLimit=1000 diff.suppressBlankEmpty=false diff.indentHeuristic=true"
)
_OUTPUT_VARIABLES = {"GIT_DIFF_OPTS", *(f"GIT_{how}_PATHSPECS" for how in ("GLOB", "NOGLOB", "ICASE", "LITERAL"))}
# Hooks may get these as relative paths, which would break once we run git from the root.
_PATH_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
# What `git rev-parse --local-env-vars` prints. Git is asked only if a variable is set that is not known here.
LOCAL_VARIABLES = frozenset(
    {
        *_PATH_VARIABLES,
        *("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT", "GIT_PREFIX"),
        *("GIT_IMPLICIT_WORK_TREE", "GIT_GRAFT_FILE", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE"),
        *("GIT_INTERNAL_SUPER_PREFIX", "GIT_SHALLOW_FILE"),
    }
)
KNOWN_VARIABLES = (
    *LOCAL_VARIABLES,
    *("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_EDITOR", "GIT_EXEC_PATH", "GIT_OPTIONAL_LOCKS", "GIT_REFLOG_ACTION"),
    *("GIT_PAGER", "GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_TERMINAL_PROMPT"),
)


def git_environment(users: Mapping[str, str]) -> dict[str, str]:
    environment = {name: value for name, value in users.items() if name not in _OUTPUT_VARIABLES}
    environment |= {name: os.path.abspath(users[name]) for name in _PATH_VARIABLES if users.get(name)}
    # Replacement refs could show us other objects than the ones committed, and we read git's errors in English.
    return environment | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", "LANGUAGE": "en"}


@cache
def _command(search_path: str) -> tuple[str, ...]:
    candidates = [os.path.join(folder, "git") for folder in search_path.split(os.pathsep) if os.path.isabs(folder)]
    programs = [program for program in candidates if os.path.isfile(program) and os.access(program, os.X_OK)]
    if not programs:
        raise SpikeError("git is not on PATH; install git 2.38 or newer")
    # With a folder of the project on PATH, a branch could bring its own `git`.
    program = next((program for program in programs if not is_in_worktree(program)), programs[0])
    return (program, *(word for setting in _OUTPUT_SETTINGS.split() for word in ("-c", setting)))


def git_command(environment: Mapping[str, str]) -> tuple[str, ...]:
    """The words that come before git's subcommand."""
    return _command(environment.get("PATH", os.defpath))


def run_git(
    arguments: Iterable[str], cwd: Path | None, environment: Mapping[str, str], stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    command = [*git_command(environment), *arguments]
    return subprocess.run(command, cwd=cwd, env=environment, input=stdin, capture_output=True)


def complaint(stderr: bytes) -> str:
    """The line of git's error output that names the cause."""
    lines = stderr.decode(errors="replace").strip().splitlines() or ["no reason given"]
    return next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[0])
