"""Our entries in the hook frameworks' configuration and in the agents' settings."""

import json
import posixpath
import re
from typing import Any

from spike_hooks.git.files import TreeFiles
from spike_hooks.invocation import AGENTS, HOOK_IDS, OLD_STAGE_NAMES, is_agent_hook
from spike_hooks.project.steps import Reader, Settings
from spike_hooks.syntax.formats import dig, parse_settings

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
    folder, name = posixpath.split(path)
    if folder in (".husky", ".githooks") and name in HOOK_IDS:
        return [Reader(_in_hook_script, (b"spike-hooks", b"spike_hooks"), OUR_HOOKS, follows_links=False)]
    if folder in ("", ".config") and name.lstrip(".").startswith(("lefthook.", "lefthook-local.")):
        return [Reader(_in_lefthook_config, (b"spike-hooks",), OUR_HOOKS, follows_links=False)]
    return []


def more_of_ours(before: Settings, after: Settings) -> list[str]:
    """Our label, if the file gains entries of ours and the old ones run as they did."""
    old, new = before.get(OUR_HOOKS), after.get(OUR_HOOKS)
    is_more = isinstance(old, list) and isinstance(new, list) and set(old[0]) <= set(new[0]) and old[1:] == new[1:]
    return [OUR_HOOKS] if is_more else []


def _calls_us(shell: str) -> bool:
    return bool(re.search(r"spike[-_]hooks\W* (hook|check)\b", shell))


def _in_hook_script(files: TreeFiles, path: str) -> Settings:
    """The statements that call us, and those before them that could keep them from running."""
    from spike_hooks.syntax.treesitter import parse, text, walk

    statements = parse("bash", files.text(path).encode()).named_children
    words = [[text(x) for x in walk(each) if not x.children and x.type != "comment"] for each in statements]
    ours = [index for index, each in enumerate(words) if _calls_us(" ".join(each).replace(' "', ""))]
    kept = [
        each
        for index, each in enumerate(words[: ours[-1] + 1] if ours else ())
        if index in ours or not {"exit", "exec", "return", "SKIP", "PREK_SKIP", "spike_hooks"}.isdisjoint(each)
    ]
    return {OUR_HOOKS: [[], kept]} if kept else {}


def _in_lefthook_config(files: TreeFiles, path: str) -> Settings:
    """Our jobs, each with the conditions of its stage and its groups."""

    def ours(table: Any, conditions: list[Any]) -> list[Any]:
        if not isinstance(table, dict):
            return []
        if "run" in table:
            return [[conditions, table]] if _calls_us(str(table["run"])) else []
        own = [
            *conditions,
            {key: table[key] for key in ("skip", "only", "exclude_tags", "glob", "env") if key in table},
        ]
        jobs = [*(table.get("commands") or {}).values(), *(table.get("jobs") or ()), table.get("group")]
        return [found for job in jobs for found in ours(job, own)]

    config = parse_settings(path, files.text(path))
    entries = [found for stage, table in config.items() for found in ours(table, [stage])]
    return {OUR_HOOKS: [_in_any_order(entries), config.get("rc"), config.get("lefthook")]} if entries else {}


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
        for hook in dig(group, "hooks") or [group]  # Cursor and Copilot have no groups
        if is_agent_hook(str(dig(hook, "command") or dig(hook, "bash")))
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
