"""Our commands in lefthook's config. lefthook rewrites the hook file of each stage that its config names."""

from pathlib import Path
from typing import Any

from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.install import plain
from spike_hooks.install.files import Document
from spike_hooks.install.framework import dump_yaml, load_yaml
from spike_hooks.install.launcher import one_liner
from spike_hooks.invocation import HOOK_IDS

COMMAND = "spike-hooks"
_STEMS = ("lefthook", ".lefthook", ".config/lefthook")


def read_config(repo: Repo) -> Document | None:
    """The file for our commands: the main config if that is YAML, else the local one beside it."""
    for stem in _STEMS:
        for suffix in (".yml", ".yaml", ".toml", ".json", ".jsonc"):
            if (repo.root / f"{stem}{suffix}").is_file():
                return Document.read(repo, f"{stem}{suffix}" if suffix.startswith(".y") else f"{stem}-local.yml")
    return None


def _load(document: Document) -> Any:
    config = load_yaml(document) or {}
    stages = [config.get(stage) or {} for stage in HOOK_IDS] if isinstance(config, dict) else [None]
    if not all(isinstance(stage, dict) and isinstance(stage.get("commands") or {}, dict) for stage in stages):
        raise SpikeError(f"{document.name} is not a lefthook config; `lefthook validate` says more")
    return config


def _stages_with_us(config: Any) -> list[str]:
    return [stage for stage in HOOK_IDS if COMMAND in ((config.get(stage) or {}).get("commands") or {})]


def configured_stages(document: Document | None) -> list[str]:
    return _stages_with_us(_load(document)) if document else []


def _saved(document: Document, config: Any) -> Document:
    return document._replace(text=dump_yaml(config) if config else "")


def with_commands(document: Document, folder: Path) -> Document:
    """Our command at each stage that lefthook has, and at pre-commit, which it may take over at any time."""
    config = _load(document)
    taken = [stage for stage in HOOK_IDS if stage in (*config, "pre-commit") or plain.is_lefthooks(folder / stage)]
    missing = [stage for stage in taken if stage not in _stages_with_us(config)]
    for stage in missing:
        # lefthook puts git's arguments in unquoted. Those of the post-* stages are ids and words; the gate needs none.
        arguments = " sh {0}" if stage.startswith("post-") else ""
        command = {"run": one_liner(stage, with_notice=HOOK_IDS[stage] == "spike-gate") + arguments}
        config[stage] = config.get(stage) or {}
        config[stage]["commands"] = config[stage].get("commands") or {}
        config[stage]["commands"][COMMAND] = command
    if missing and not load_yaml(document):  # Only comments, as `lefthook install` writes it: they stay.
        return document._replace(text=f"{document.text.rstrip()}\n{dump_yaml(config)}".lstrip())
    return _saved(document, config) if missing else document


def without_commands(document: Document) -> Document:
    config = _load(document)
    stages = _stages_with_us(config)
    for stage in stages:
        config[stage].get("commands", {}).pop(COMMAND, None)  # Stages may share their commands through an anchor.
        if not config[stage].get("commands", True):
            del config[stage]["commands"]
        if not config[stage]:
            del config[stage]
    return _saved(document, config) if stages else document
