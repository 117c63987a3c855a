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
    return isinstance(hook, dict) and is_agent_hook(str(hook.get("command")))


def _load(document: Document, agent: Agent) -> tuple[Json, list[Json]]:
    """The settings, and within them the list of hook groups for the agent's event."""
    try:
        settings = json.loads(document.text.strip() or "{}")
    except ValueError as error:
        raise SpikeError(f"{document.name} is not plain JSON ({error}); fix it or take out its comments") from None
    hooks = settings.setdefault("hooks", {}) if isinstance(settings, dict) else None
    groups = hooks.setdefault(agent.event, []) if isinstance(hooks, dict) else None
    if isinstance(groups, list) and all(isinstance(g, dict) and isinstance(g.get("hooks", []), list) for g in groups):
        return settings, groups
    raise SpikeError(f"{document.name}: hooks.{agent.event} must be a list of objects, each with a list of `hooks`")


def _saved(document: Document, settings: Json) -> Document:
    indent = re.search(r"^[ \t]+", document.text, re.MULTILINE)
    return document._replace(text=json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n")


def has_hook(document: Document, agent: Agent) -> bool:
    if "spike-hooks" not in document.text:
        return False
    return any(_is_ours(hook) for group in _load(document, agent)[1] for hook in group.get("hooks", ()))


def with_hook(document: Document, agent: Agent) -> Document:
    if has_hook(document, agent):
        return document
    settings, groups = _load(document, agent)
    groups.append({"hooks": [{"type": "command", "command": one_liner("agent"), "timeout": agent.timeout}]})
    return _saved(document, settings)


def without_hook(document: Document, agent: Agent) -> Document:
    if not has_hook(document, agent):
        return document
    settings, groups = _load(document, agent)
    for group in [group for group in groups if any(map(_is_ours, group.get("hooks", ())))]:
        group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
        if not group["hooks"]:
            groups.remove(group)
    if not groups:
        del settings["hooks"][agent.event]
    if not settings["hooks"]:
        del settings["hooks"]
    return _saved(document, settings)
