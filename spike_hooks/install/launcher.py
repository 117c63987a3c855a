"""How a hook finds spike-hooks.

Hook files and settings may be committed, so they hold no path of one machine. They call a launcher in the git dir,
which does, and otherwise look on PATH. With neither, the user gets one line and the commit goes through.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import spike_hooks
from spike_hooks.checkout.venvs import is_tracked
from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.invocation import OWN_ARGV, PING
from spike_hooks.store.audit import LATEST_PASS
from spike_hooks.store.files import write_atomically

_NAME = "spike-launcher"
_NOT_INSTALLED = (
    "spike-hooks is not installed, or its launcher is damaged, so nothing was checked. "
    "To install it, run pip install . in a clone of spike-hooks, then spike-hooks init here."
)
_TRACKED = "git tracks files of the Python that runs spike-hooks, so a branch could replace it; use git rm --cached"
_FROM_PATH = (
    'if spike_hooks=$(command -v spike-hooks) && ! git ls-files --error-unmatch "$spike_hooks" >/dev/null 2>&1; '
    'then exec "$spike_hooks" "$@"; fi'
)
# Spares a second start of Python when pre-commit has just passed this very tree.
_ALREADY_JUDGED = f"""\
if [ "$2" = prepare-commit-msg ] && [ -z "${PING}" ] &&
    passed=$(git rev-parse --git-path spike/{LATEST_PASS}) && [ -s "$passed" ]; then
    read -r judged <"$passed"
    : >"$passed"
    [ "$judged" != "$(git rev-parse -q --verify HEAD) $(git write-tree)" ] || exit 0
fi
"""


def _notice(hook: str) -> str:
    """On exit 0 an agent shows its user nothing of stderr, so there the notice is also JSON on stdout."""
    on_stderr = f'echo "{_NOT_INSTALLED}" >&2'
    if not hook.startswith("agent"):
        return on_stderr
    is_copilot = hook == "agent copilot"
    reply = {"type": "progress", "message": _NOT_INSTALLED} if is_copilot else {"systemMessage": _NOT_INSTALLED}
    return f"{on_stderr}; echo {json.dumps(json.dumps(reply))}"


def shell_lines(hook: str, with_notice: bool = True) -> list[str]:
    """Shell code that replaces its process with `spike-hooks hook HOOK "$@"`.

    It sources the launcher, and a whole one never returns. So one that is empty or cut short cannot pass for success.
    """
    # An agent may have changed directory into another repository.
    git = 'git -C "${CLAUDE_PROJECT_DIR:-.}"' if hook == "agent" else "git"
    return [
        f'set -- hook {hook} "$@"',
        f'spike_hooks="$({git} rev-parse --path-format=absolute --git-common-dir)/{_NAME}"',
        'if sh -n "$spike_hooks" 2>/dev/null; then . "$spike_hooks"; fi',
        _FROM_PATH,
        *([_notice(hook)] if with_notice else []),
    ]


def one_liner(hook: str, with_notice: bool = True) -> str:
    """A command for a settings file."""
    return shlex.join(["sh", "-c", "; ".join(shell_lines(hook, with_notice))])


def launcher_path(repo: Repo) -> Path:
    return repo.common_dir / _NAME


def _python_in_worktree(repo: Repo) -> list[str]:
    """The files that decide what our interpreter runs, as far as a checkout could overwrite them."""
    paths = (Path(sys.executable), Path(sys.prefix, "pyvenv.cfg"), Path(sysconfig.get_path("purelib")))
    places = (path.parent.resolve() / path.name for path in paths)
    return [f":(literal){place.relative_to(repo.root)}" for place in places if place.is_relative_to(repo.root)]


def refuse_tracked_python(repo: Repo) -> None:
    if is_tracked(repo, sys.prefix):
        raise SpikeError(f"{_TRACKED} on {sys.prefix}, or install spike-hooks outside the repository")


def write_launcher(repo: Repo) -> None:
    checks = ""
    if paths := _python_in_worktree(repo):
        listing = shlex.join(["git", "-C", str(repo.root), "ls-files", "--", *paths])
        complaint = shlex.quote(f"spike-hooks: {_TRACKED} on {sys.prefix}")
        checks = (
            f'    if [ -n "$(unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; {listing})" ]; then\n'
            f"        printf '%s\\n' {complaint} >&2\n        exit 1\n    fi\n"
        )
    script = f"""#!/bin/sh
# Written by `spike-hooks init`: where spike-hooks is installed on this machine.
{_ALREADY_JUDGED}\
if [ -x {shlex.quote(OWN_ARGV[0])} ] && [ -f {shlex.quote(spike_hooks.__file__)} ]; then
{checks}\
    exec {shlex.join(OWN_ARGV)} "$@"
fi
{_FROM_PATH}
# Several hooks fire for one commit; one of them speaks.
case "$2 $3" in
    prepare-commit-msg*) {_notice("gate")} ;;
    "agent copilot") {_notice("agent copilot")} ;;
    agent*) {_notice("agent")} ;;
esac
exit 0
"""
    write_atomically(launcher_path(repo), os.fsencode(script), mode=0o777)


def can_start(repo: Repo) -> bool:
    """Whether the launcher starts us; with no launcher, whether we are on PATH."""
    if not launcher_path(repo).exists():
        return shutil.which("spike-hooks") is not None
    done = subprocess.run(["sh", launcher_path(repo), "--version"], cwd=repo.root, capture_output=True)
    return done.stdout.startswith(b"spike-hooks")
