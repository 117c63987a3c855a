"""Will git, in this environment, really run our hooks?"""

import os
from collections.abc import Iterator
from typing import NamedTuple

from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.install import framework, plain
from spike_hooks.install.agents import has_hook
from spike_hooks.install.files import Document
from spike_hooks.install.launcher import can_launch
from spike_hooks.invocation import AGENTS, HOOK_IDS, skipped_hook_ids, suggest
from spike_hooks.model import Problem


class Liveness(NamedTuple):
    hooks: dict[str, str | None]  # what runs us at each stage: "plain", "pre-commit" or nothing
    agents: tuple[str, ...]
    problems: tuple[Problem, ...]


def _switched_off(repo: Repo) -> Iterator[tuple[set[str], Problem]]:
    """The hook ids that this environment switches off, and how."""
    every_id = set(HOOK_IDS.values())
    instead = f"or use the agent's own hook: `{suggest('init --agent NAME')}`"
    if plain.hooks_path_scope(repo) == "command":
        cause = "hooks are switched off in this environment: GIT_CONFIG_* variables override core.hooksPath"
        yield every_id, Problem(cause, f"unset them, {instead}")
    if skipped := skipped_hook_ids():
        cause = f"{', '.join(sorted(skipped))} is switched off in this environment by SKIP or PREK_SKIP"
        yield skipped, Problem(cause, "unset it")
    if os.environ.get("HUSKY") == "0" and ".husky" in plain.hooks_dir(repo).parts:
        yield every_id, Problem("hooks are switched off in this environment by HUSKY=0", "unset it")


def _runners(repo: Repo, configured: set[str]) -> dict[str, str | None]:
    folder = plain.hooks_dir(repo)

    def runner(stage: str) -> str | None:
        if stage in configured and framework.runs_at(repo, folder, stage):
            return "pre-commit"
        return "plain" if plain.is_installed(folder, stage) else None

    return {stage: runner(stage) for stage in HOOK_IDS}


def _missing(repo: Repo, stages: list[str]) -> Problem:
    cause = f"no hook of ours runs at {', '.join(stages)}"
    if plain.hooks_path_scope(repo):
        cause += f" (core.hooksPath sends git to {plain.hooks_dir(repo)})"
    first = "" if plain.is_own_hooks_dir(repo) else "set core.hooksPath to a folder of this repository, then "
    return Problem(cause, f"{first}run `{suggest('init')}`")


def check_liveness(repo: Repo) -> Liveness:
    problems = []
    configured: set[str] = set()
    agents: list[str] = []
    try:
        configured.update(framework.configured_stages(Document.read(repo, framework.CONFIG_FILE)))
        agents += [name for name, agent in AGENTS.items() if has_hook(Document.read(repo, agent.settings_file), agent)]
    except SpikeError as error:
        problems.append(Problem(str(error), "fix that file"))
    hooks = _runners(repo, configured)
    if "plain" in hooks.values() and not can_launch(repo):
        hooks = {stage: None if runner == "plain" else runner for stage, runner in hooks.items()}
        problems.append(Problem("the installation that the hooks call is gone", f"run `{suggest('init')}`"))
    elif (missing := [stage for stage, runner in hooks.items() if not runner]) and plain.hooks_path_scope(
        repo
    ) != "command":
        problems.append(_missing(repo, missing))
    for hook_ids, problem in _switched_off(repo):
        hooks = {stage: None if HOOK_IDS[stage] in hook_ids else runner for stage, runner in hooks.items()}
        problems.append(problem)
    return Liveness(hooks, tuple(agents), tuple(problems))
