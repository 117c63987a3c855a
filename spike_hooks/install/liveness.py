"""Will git, in this environment, really run our hooks? Where that harms nothing, we have it try."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from spike_hooks.errors import SpikeError
from spike_hooks.git.history import settings
from spike_hooks.git.repo import Repo
from spike_hooks.install import framework, hooks_path, launcher, lefthook, plain
from spike_hooks.install.agents import has_hook
from spike_hooks.install.files import Document
from spike_hooks.invocation import AGENTS, HOOK_IDS, PING, skipped_hook_ids, suggest
from spike_hooks.model import Problem


class Liveness(NamedTuple):
    hooks: dict[str, str | None]  # what runs us at each stage: "plain", "pre-commit", "lefthook" or nothing
    agents: tuple[str, ...]
    problems: tuple[Problem, ...]


def _switched_off(repo: Repo, runners: set[str | None]) -> Iterator[tuple[set[str], Problem]]:
    """The hook ids that this environment switches off, and how."""
    every_id = set(HOOK_IDS.values())
    instead = f"or use the agent's own hook: `{suggest('init --agent NAME')}`"
    if hooks_path.scope(repo) == "command":
        cause = "hooks are switched off in this environment: GIT_CONFIG_* variables override core.hooksPath"
        yield every_id, Problem(cause, f"unset them, {instead}")
    if skipped := skipped_hook_ids():
        cause = f"{', '.join(sorted(skipped))} is switched off in this environment by SKIP or PREK_SKIP"
        yield skipped, Problem(cause, "unset it")
    for name, is_used in (("HUSKY", ".husky" in hooks_path.hooks_dir(repo).parts), ("LEFTHOOK", "lefthook" in runners)):
        if is_used and os.environ.get(name) == "0":
            yield every_id, Problem(f"hooks are switched off in this environment by {name}=0", "unset it")


def _installed(repo: Repo, folder: Path, problems: list[Problem]) -> dict[str, str | None]:
    """What the files say should run us at each stage."""
    by_framework: list[str] = []
    by_lefthook: list[str] = []
    try:
        by_framework += framework.configured_stages(Document.read(repo, framework.CONFIG_FILE))
        by_lefthook += lefthook.configured_stages(lefthook.read_config(repo))
    except SpikeError as error:
        problems.append(Problem(str(error), "fix that file"))

    def runner(stage: str) -> str | None:
        if stage in by_framework and framework.runs_at(repo, folder, stage):
            return "pre-commit"
        if stage in by_lefthook and plain.is_lefthooks(folder / stage):
            return "lefthook"
        return "plain" if plain.is_installed(folder, stage) else None

    return {stage: runner(stage) for stage in HOOK_IDS}


def _git_runs(repo: Repo, stage: str, *arguments: str) -> bytes:
    """What git's hook file prints when pinged. Hooks that newer git takes from its config are left out."""
    names = {name.rpartition(".")[0] for _, name, _ in settings(repo, r"^hook\..*\.event$")}
    options = [word for name in names for word in ("-c", f"{name}.enabled=false")]
    done = repo.attempt(*options, "hook", "run", stage, "--", *arguments, extra_env={PING: "1"})
    return done.stdout + done.stderr


def _reaches_us(repo: Repo, folder: Path, stage: str, runner: str) -> bool:
    """Pinged, we answer and fail, so that nothing after us in the hook runs."""
    if runner == "lefthook":
        if lefthook.COMMAND in os.environ.get("LEFTHOOK_EXCLUDE", "").split(","):
            return False
        # At pre-commit lefthook would set unstaged edits aside. Its complaint about an option shows that it starts.
        options = [f"--{PING}"] if stage == "pre-commit" else ["--no-auto-install", f"--command={lefthook.COMMAND}"]
        return PING.encode() in _git_runs(repo, stage, *options)
    if runner == "pre-commit":  # The framework would do so at every stage.
        return framework.can_run_us(repo)
    if plain.is_frameworks(folder / stage) or not plain.stops_at_ping(folder, stage):
        return launcher.can_start(repo)
    return PING.encode() in _git_runs(repo, stage)


def _missing(repo: Repo, stages: list[str]) -> Problem:
    cause = f"no hook of ours runs at {', '.join(stages)}"
    if hooks_path.scope(repo):
        cause += f" (core.hooksPath sends git to {hooks_path.hooks_dir(repo)})"
    return Problem(cause, f"run `{suggest('init' if hooks_path.is_own(repo) else 'init --keep-shared-hooks')}`")


def _agents(repo: Repo, problems: list[Problem]) -> Iterator[str]:
    for name, agent in AGENTS.items():
        try:
            if has_hook(Document.read(repo, agent.settings_file), agent):
                yield name
        except SpikeError as error:
            problems.append(Problem(str(error), "fix that file"))


def check_liveness(repo: Repo) -> Liveness:
    problems: list[Problem] = []
    folder = hooks_path.hooks_dir(repo)
    hooks = _installed(repo, folder, problems)
    if (missing := [stage for stage, runner in hooks.items() if not runner]) and hooks_path.scope(repo) != "command":
        problems.append(_missing(repo, missing))
    for hook_ids, problem in _switched_off(repo, set(hooks.values())):
        hooks = {stage: None if HOOK_IDS[stage] in hook_ids else runner for stage, runner in hooks.items()}
        problems.append(problem)
    dead = [stage for stage, runner in hooks.items() if runner and not _reaches_us(repo, folder, stage, runner)]
    if not launcher.can_start(repo) and (dead or launcher.launcher_path(repo).exists()):
        cause = "the launcher is damaged, or the installation that the hooks call is gone"
        problems.append(Problem(cause, f"run `{suggest('init')}`"))
    elif dead:
        remedy = f"see what ends the hook in {folder} before our lines, then run `{suggest('init')}`"
        problems.append(Problem(f"git runs a hook at {', '.join(dead)}, but it does not reach spike-hooks", remedy))
    agents = tuple(_agents(repo, problems))
    return Liveness(hooks | dict.fromkeys(dead), agents, tuple(problems))
