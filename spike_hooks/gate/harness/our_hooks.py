"""Our entries in the hook frameworks' configuration and in the agents' settings."""

import json
from typing import Any

from spike_hooks.git.files import TreeFiles
from spike_hooks.invocation import HOOK_IDS, OLD_STAGE_NAMES, is_agent_hook
from spike_hooks.languages.roles.harness import OUR_HOOKS, Pieces, dig

HOOK_ID_BYTES = tuple(hook_id.encode() for hook_id in HOOK_IDS.values())

# Top-level keys that decide whether our hooks run, each with the value that its absence stands for.
_FRAMEWORK_DEFAULTS = {
    "default_install_hook_types": ["pre-commit"],
    "default_stages": None,
    "exclude": "^$",
    "fail_fast": False,
    "files": "",
}


def in_framework_config(_files: TreeFiles, path: str, text: str) -> Pieces:
    config = _load_framework_config(path, text)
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


def _load_framework_config(path: str, text: str) -> Any:
    if path.endswith(".toml"):
        import tomllib

        return tomllib.loads(text)
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        raise ValueError(error) from None


def _with_stages_as_sets(settings: dict[str, Any]) -> dict[str, Any]:
    return settings | {
        key: sorted({OLD_STAGE_NAMES.get(stage, stage) for stage in settings[key]})
        for key in ("stages", "default_stages", "default_install_hook_types")
        if isinstance(settings.get(key), list)
    }


def _in_any_order(entries: list[Any]) -> list[str]:
    return sorted(json.dumps(entry, sort_keys=True, default=str) for entry in entries)


def in_agent_settings(_files: TreeFiles, _path: str, text: str) -> Pieces:
    from spike_hooks.languages.tokens import scan

    # Gemini CLI allows comments in its settings.
    settings = json.loads("".join(token.text for token in scan(text) if token.kind != "comment"))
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
