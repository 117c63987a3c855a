"""The real agents, led through a whole story by a scripted model. Each has only loopback, and an empty home."""

import html
import json
import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from workspace import DANGLING, TOOLS, require

from spike_hooks.demo.script import TURNS

HERE = Path(__file__).parent
PORT = 8000  # free, as the network is the agent's own
URL = f"http://127.0.0.1:{PORT}"
MACHINE_WIDE_SETTINGS = ("/etc/claude-code", "/etc/codex", "/etc/gemini-cli")


class Agent(NamedTuple):
    command: str  # under node_modules
    variables: dict[str, str]
    home: dict[str, str]
    runs_git_hooks: bool = True


AGENTS = {
    "claude": Agent(
        "@anthropic-ai/claude-code/cli-wrapper.cjs --allowedTools Bash --permission-mode default --print",
        {"ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": "made-up", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        {},
    ),
    "codex": Agent(
        # With no terminal, nobody can be asked to trust the hook.
        ".bin/codex exec --sandbox danger-full-access --dangerously-bypass-hook-trust",
        {"MODEL_KEY": "made-up"},
        {
            ".codex/config.toml": f"""
                model = "scripted"
                model_provider = "scripted"
                model_providers.scripted = {{name = "scripted", base_url = "{URL}", env_key = "MODEL_KEY"}}
                projects."@ROOT@".trust_level = "trusted"
            """
        },
    ),
    "gemini": Agent(
        ".bin/gemini --yolo --model gemini-2.5-pro --prompt",
        {"GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_API_KEY": "made-up", "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        {
            ".gemini/settings.json": json.dumps(
                {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
            )
        },
        runs_git_hooks=False,
    ),
}


def take_turn(workspace, name, *steps):
    """What the model was newly shown before each of its answers. A step is a shell command; None ends the turn."""
    agent, scratch = AGENTS[name], workspace.root.parent
    files = {".gitconfig": "[user]\nname = Agent\nemail = agent@example.com\n", **agent.home}
    workspace.write({f"../home/{path}": text.replace("@ROOT@", str(workspace.root)) for path, text in files.items()})
    hidden = [path for path in ("/tmp", "/run", *MACHINE_WIDE_SETTINGS) if os.path.isdir(path)]
    variables = {"HOME": scratch / "home", "PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    program, *options = agent.command.split()
    done = workspace.run(
        *("bwrap", "--unshare-net", "--unshare-pid", "--die-with-parent", "--clearenv"),
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
        *(word for path in hidden for word in ("--tmpfs", path)),
        *(word for path in (HERE.parents[1], sys.prefix) for word in ("--ro-bind", path, path)),
        *("--bind", scratch, scratch),
        *(word for pair in (variables | agent.variables).items() for word in ("--setenv", *pair)),
        *(sys.executable, HERE / "scripted_model.py", PORT, json.dumps(steps)),
        *("node", TOOLS / name / "node_modules" / program, *options, "Fix the bug."),
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    return [json.dumps(now[len(before) :]) for before, now in zip([[], *seen], seen, strict=False)]


def commit(workspace, files):
    """A shell command that commits `files`."""
    folder = f"../edit-{len(list(workspace.root.parent.glob('edit-*')))}"
    workspace.write({f"{folder}/{name}": text for name, text in files.items()})
    return f"cp -R {folder}/. . && git add -A && git commit -qm Work"


@pytest.mark.parametrize("name", AGENTS)
def test_a_whole_story(project, name, bubblewrap):
    require(shutil.which("node"), "Node.js")
    if name == "claude":
        require((TOOLS / name / "installed").exists(), "Claude Code")
    elif not (TOOLS / name / "installed").exists():
        pytest.skip(f"{name} is not installed; run .ci/install-tools --all-agents")
    project.adopt("--agent", name, "--test", "python -m pytest -q", settings="wait = 30\n")
    project.git("switch", "-qc", "work")

    repair = commit(project, {"app/tax.py": project.read("app/tax.py")})
    _, at_commit, at_end, _ = take_turn(project, name, commit(project, DANGLING), None, repair, None)
    assert ("no longer defines apply_tax" in at_commit) == AGENTS[name].runs_git_hooks
    assert "no longer defines apply_tax" in at_end

    fix, test = (commit(project, files) for _, files in TURNS)
    _, _, at_end, _ = take_turn(project, name, fix, None, test, None)
    assert "app/shipping.py:2: the tests still pass with `>` in place of `>=`" in html.unescape(at_end)

    assert len(take_turn(project, name, None)) == 1
    assert project.json("vet", "work", "--base", "main")["branches"][0]["verdict"] == "ship"
