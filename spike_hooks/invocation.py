"""How this installation is started, by git, by agents, by itself and by the user."""

import os
import sys
from typing import NamedTuple

# The flags keep the project's files and PYTHONPATH from shadowing our modules.
OWN_ARGV = (sys.executable, "-P", "-E", "-m", "spike_hooks")

# The hook id that serves each git stage.
HOOK_IDS = {
    "post-checkout": "spike-snapshot",
    "pre-commit": "spike-gate",
    "prepare-commit-msg": "spike-gate",
    "post-commit": "spike-receipt",
    "post-merge": "spike-receipt",
    "post-rewrite": "spike-receipt",
}

OLD_STAGE_NAMES = {"commit": "pre-commit", "merge-commit": "pre-merge-commit", "push": "pre-push"}


# With this variable set, a hook only prints the variable's name and fails. `status` tries the hooks so.
# Installed hook files spell it out, so the name cannot change.
PING = "SPIKE_HOOKS_PROBE"
# How often an agent is sent back in a row, if it does not say itself that it was sent back before.
MOST_FOLLOW_UPS = 5


class Agent(NamedTuple):
    settings_file: str
    events: tuple[str, ...]  # the end of a turn, and of a subagent's
    settings: dict[str, int | str]  # of our entry, besides its command
    hook: str = "agent"  # our arguments, after `hook`
    command_key: str = "command"
    file_version: int | None = None  # files that have one list their hooks directly, and the others in groups


AGENTS = {
    "claude": Agent(".claude/settings.json", ("Stop", "SubagentStop"), {"timeout": 120}),
    "codex": Agent(".codex/hooks.json", ("Stop", "SubagentStop"), {"timeout": 120}),
    # Gemini counts milliseconds, and calls a hook that has no name by its whole command.
    "gemini": Agent(".gemini/settings.json", ("AfterAgent",), {"name": "spike-hooks", "timeout": 120_000}),
    "cursor": Agent(
        ".cursor/hooks.json",
        ("stop", "subagentStop"),
        {"timeout": 120, "loop_limit": MOST_FOLLOW_UPS},
        "agent cursor",
        "command",
        1,
    ),
    "copilot": Agent(
        ".github/hooks/spike-hooks.json", ("agentStop", "subagentStop"), {"timeoutSec": 120}, "agent copilot", "bash", 1
    ),
}


def is_agent_hook(command: str) -> bool:
    return "spike-hooks" in command and "hook agent" in command


def skipped_hook_ids() -> set[str]:
    """Plain hooks honour the frameworks' variables too, so that `SKIP` means the same under every runner."""
    listed = f"{os.environ.get('SKIP', '')},{os.environ.get('PREK_SKIP', '')}".split(",")
    return {name.strip() for name in listed} & set(HOOK_IDS.values())


def under_framework() -> bool:
    """Whether pre-commit or prek started us, and so may be holding the user's unstaged edits."""
    return os.environ.get("PRE_COMMIT") == "1"


def users_environment() -> dict[str, str]:
    """Our environment, less the venv that pre-commit or prek put in front of the user's own."""
    environment = dict(os.environ)
    venv = environment.get("VIRTUAL_ENV")
    if under_framework() and venv and _is_framework_venv(venv):
        del environment["VIRTUAL_ENV"]
        hook_bin = os.path.join(venv, "bin")
        folders = environment.get("PATH", "").split(os.pathsep)
        environment["PATH"] = os.pathsep.join(folder for folder in folders if folder != hook_bin)
    return environment


def _is_framework_venv(venv: str) -> bool:
    # A `language: system` hook can run from the user's own activated venv, which must stay.
    is_ours = os.path.realpath(venv) == os.path.realpath(sys.prefix)
    return is_ours and os.path.basename(venv).startswith(("py_env-", "python-"))


def suggest(arguments: str) -> str:
    """A spike-hooks command line that works when typed into the user's shell."""
    import shlex
    import shutil

    script = os.path.join(os.path.dirname(sys.executable), "spike-hooks")
    if shutil.which("spike-hooks", path=users_environment().get("PATH", "")):
        program = "spike-hooks"
    elif os.access(script, os.X_OK):
        program = shlex.quote(script)
    else:
        program = shlex.join(OWN_ARGV)
    return f"{program} {arguments}"
