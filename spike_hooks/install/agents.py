"""Our end-of-turn hook in the project settings of coding agents."""

import json
import re
from typing import Any

from spike_hooks.errors import SpikeError
from spike_hooks.install.files import Document
from spike_hooks.install.launcher import one_liner
from spike_hooks.invocation import Agent, is_agent_hook
from spike_hooks.model import Json


def _is_ours(hook: Any) -> bool:
    return isinstance(hook, dict) and is_agent_hook(str(hook.get("command") or hook.get("bash")))


def _holds_ours(entry: Json) -> bool:
    """An entry is a hook, or a group of hooks."""
    return any(map(_is_ours, (entry, *entry.get("hooks", ()))))


def _load(document: Document, agent: Agent) -> Json:
    """The settings, with a list of entries for each of the agent's events."""
    try:
        settings = json.loads(document.text.strip() or "{}")
    except ValueError as error:
        raise SpikeError(f"{document.name} is not plain JSON ({error}); fix it or take out its comments") from None
    hooks = settings.setdefault("hooks", {}) if isinstance(settings, dict) else None
    for event in agent.events:
        entries = hooks.setdefault(event, []) if isinstance(hooks, dict) else None
        if not isinstance(entries, list) or not all(
            isinstance(entry, dict) and isinstance(entry.get("hooks", []), list) for entry in entries
        ):
            raise SpikeError(f"{document.name}: hooks.{event} must be a list of objects, in which `hooks` is a list")
    return dict(settings)


def _saved(document: Document, settings: Json) -> Document:
    indent = re.search(r"^[ \t]+", document.text, re.MULTILINE)
    return document._replace(text=json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n")


def has_hook(document: Document, agent: Agent) -> bool:
    if "spike-hooks" not in document.text:
        return False
    hooks = _load(document, agent)["hooks"]
    return any(_holds_ours(entry) for event in agent.events for entry in hooks[event])


def with_hook(document: Document, agent: Agent) -> Document:
    """An entry of ours that is there already gets today's command, and keeps its other settings."""
    settings = _load(document, agent)
    command = {agent.command_key: one_liner(agent.hook)}
    for event in agent.events:
        entries = settings["hooks"][event]
        ours = [hook for entry in entries for hook in (entry, *entry.get("hooks", ())) if _is_ours(hook)]
        for hook in ours:
            hook.update(command)
        if not ours:
            hook = {"type": "command", **command, **agent.settings}
            entries.append(hook if agent.file_version else {"hooks": [hook]})
    if agent.file_version:
        settings = {"version": agent.file_version} | settings
    return document if settings == _load(document, agent) else _saved(document, settings)


def without_hook(document: Document, agent: Agent) -> Document:
    if not has_hook(document, agent):
        return document
    settings = _load(document, agent)
    hooks = settings["hooks"]
    for event in agent.events:
        for entry in list(filter(_holds_ours, hooks[event])):
            entry["hooks"] = [hook for hook in entry.get("hooks", ()) if not _is_ours(hook)]
            if not entry["hooks"]:
                hooks[event].remove(entry)
        if not hooks[event]:
            del hooks[event]
    if not hooks and not agent.file_version:
        del settings["hooks"]
    return _saved(document, settings)
