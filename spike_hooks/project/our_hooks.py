"""Our entries in the hook frameworks' configuration and in the agents' settings."""

import json
from typing import Any

from spike_hooks.git.files import TreeFiles
from spike_hooks.invocation import AGENTS, HOOK_IDS, OLD_STAGE_NAMES, is_agent_hook
from spike_hooks.languages.formats import dig, parse_settings
from spike_hooks.languages.roles.harness import Reader, Settings

OUR_HOOKS = "spike-hooks entries"

# Top-level keys that decide whether our hooks run, each with the value that its absence stands for.
_FRAMEWORK_DEFAULTS = {
    "default_install_hook_types": ["pre-commit"],
    "default_stages": None,
    "exclude": "^$",
    "fail_fast": False,
    "files": "",
}


def our_readers(path: str) -> list[Reader]:
    if path in (".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"):
        return [Reader(_in_framework_config, tuple(map(str.encode, HOOK_IDS.values())), OUR_HOOKS, follows_links=False)]
    if any(path == agent.settings_file for agent in AGENTS.values()):
        return [Reader(_in_agent_settings, (b"hook agent",), OUR_HOOKS, follows_links=False)]
    return []


def _in_framework_config(files: TreeFiles, path: str) -> Settings:
    config = parse_settings(path, files.text(path))
    ours = [
        {"repo": repo.get("repo"), "rev": repo.get("rev"), "hook": _with_stages_as_sets(hook)}
        for repo in dig(config, "repos") or ()
        for hook in dig(repo, "hooks") or ()
        if dig(hook, "id") in HOOK_IDS.values()
    ]
    if not ours:
        return {}
    governing = {key: config.get(key, default) for key, default in _FRAMEWORK_DEFAULTS.items()}
    python = dig(config, "default_language_version", "python")
    return {OUR_HOOKS: [_in_any_order(ours), _with_stages_as_sets(governing), python]}


def _with_stages_as_sets(settings: dict[str, Any]) -> dict[str, Any]:
    return settings | {
        key: sorted({OLD_STAGE_NAMES.get(stage, stage) for stage in settings[key]})
        for key in ("stages", "default_stages", "default_install_hook_types")
        if isinstance(settings.get(key), list)
    }


def _in_any_order(entries: list[Any]) -> list[str]:
    return sorted(json.dumps(entry, sort_keys=True, default=str) for entry in entries)


def _in_agent_settings(files: TreeFiles, path: str) -> Settings:
    settings = parse_settings(path, files.text(path))
    ours = [
        {"event": event, "matcher": group.get("matcher") or "", "hook": hook}
        for event, groups in (dig(settings, "hooks") or {}).items()
        if isinstance(groups, list)
        for group in groups
        for hook in dig(group, "hooks") or ()
        if is_agent_hook(str(dig(hook, "command")))
    ]
    if not ours:
        return {}
    return {OUR_HOOKS: [_in_any_order(ours), _is_switched_off(settings, [entry["hook"] for entry in ours])]}


def _is_switched_off(settings: Any, ours: list[Any]) -> bool:
    switches = (("hooksConfig", "enabled"), ("hooks", "enabled"), ("tools", "enableHooks"))
    disabled = [*(dig(settings, "hooksConfig", "disabled") or ()), *(dig(settings, "hooks", "disabled") or ())]
    return (
        bool(settings.get("disableAllHooks"))
        or any(dig(settings, *keys) is False for keys in switches)
        or any(hook[key] in disabled for hook in ours for key in ("name", "command") if key in hook)
    )
