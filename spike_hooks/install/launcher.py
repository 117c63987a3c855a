"""How a hook finds spike-hooks.

Hook files and settings may be committed, so they hold no path of one machine. They call a launcher in the git dir,
which does, and otherwise look on PATH. With neither, the user gets one line and the commit goes through.
"""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import spike_hooks
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import OWN_ARGV
from spike_hooks.store.files import write_atomically

_NAME = "spike-launcher"
NOT_INSTALLED = (
    'echo "spike-hooks is not installed, so nothing was checked. '
    'To install it, run pip install . in a clone of spike-hooks, then spike-hooks init here." >&2'
)
# Sets $spike_hooks, and fails if there is nothing to run.
FIND = (
    f'spike_hooks="$(git rev-parse --git-common-dir)/{_NAME}"; '
    '[ -x "$spike_hooks" ] || spike_hooks=$(command -v spike-hooks)'
)


def one_liner(hook: str) -> str:
    """A command for a settings file."""
    return shlex.join(["sh", "-c", f'if {FIND}; then exec "$spike_hooks" hook {hook}; fi; {NOT_INSTALLED}'])


def launcher_path(repo: Repo) -> Path:
    return repo.common_dir / _NAME


def write_launcher(repo: Repo) -> None:
    package = shlex.quote(str(Path(spike_hooks.__file__)))
    script = f"""#!/bin/sh
# Written by `spike-hooks init`: where spike-hooks is installed on this machine.
if [ -x {shlex.quote(OWN_ARGV[0])} ] && [ -f {package} ]; then exec {shlex.join(OWN_ARGV)} "$@"; fi
if command -v spike-hooks >/dev/null; then exec spike-hooks "$@"; fi
# Several hooks fire for one commit; one of them speaks.
case "$2" in prepare-commit-msg | agent) {NOT_INSTALLED} ;; esac
"""
    write_atomically(launcher_path(repo), os.fsencode(script), mode=0o777)


def can_launch(repo: Repo) -> bool:
    if not os.access(launcher_path(repo), os.X_OK):
        return shutil.which("spike-hooks") is not None
    return subprocess.run([launcher_path(repo), "--version"], capture_output=True).stdout.startswith(b"spike-hooks")
