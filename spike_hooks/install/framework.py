"""Our entry in `.pre-commit-config.yaml`. It is added and removed as text, so the rest stays as it is."""

import io
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from spike_hooks.errors import SpikeError
from spike_hooks.git.history import settings
from spike_hooks.git.repo import Repo
from spike_hooks.install.files import Document
from spike_hooks.install.launcher import can_start, one_liner
from spike_hooks.install.plain import is_frameworks
from spike_hooks.invocation import HOOK_IDS, OLD_STAGE_NAMES

CONFIG_FILE = ".pre-commit-config.yaml"


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.allow_duplicate_keys = True
    yaml.width = sys.maxsize
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def load_yaml(document: Document) -> Any:
    try:
        return _yaml().load(document.text)
    except YAMLError as error:
        raise SpikeError(f"{document.name} is not valid YAML: {' '.join(str(error).split())}") from None


def _load(text: str) -> Any:
    config = load_yaml(Document(CONFIG_FILE, text if text.strip() else "repos: []"))
    repos = config.get("repos") if isinstance(config, dict) else None
    if not isinstance(repos, list) or not all(isinstance(repo, dict) for repo in repos):
        raise SpikeError(f"{CONFIG_FILE} needs a list of `repos`; `pre-commit validate-config` says more")
    return config


def dump_yaml(config: Any) -> str:
    stream = io.StringIO()
    _yaml().dump(config, stream)
    return stream.getvalue()


def _our_hooks(repo_entry: Any) -> list[Any]:
    hooks = repo_entry.get("hooks")
    ours = HOOK_IDS.values()
    return (
        [hook for hook in hooks if isinstance(hook, dict) and hook.get("id") in ours] if isinstance(hooks, list) else []
    )


def _entry_lines(source: tuple[str, str] | None) -> list[str]:
    hook = ["  - id: spike-gate", "    stages: [pre-commit]"]
    if source:
        return [f"repo: {json.dumps(source[0])}", f"rev: {json.dumps(source[1])}", "hooks:", *hook]
    local = ["name: spike-hooks gate", "entry: >-", f"  {one_liner('gate')}", "language: system"]
    local += ["always_run: true", "pass_filenames: false", "require_serial: true", "verbose: true"]
    return ["repo: local", "hooks:", *hook, *(f"    {line}" for line in local)]


def _item_span(config: Any, lines: list[str], index: int) -> range:
    """The lines of one item of `repos`, without the comments and blank lines that follow it."""
    start = config["repos"].lc.item(index)[0]
    while not lines[start].lstrip().startswith("-"):
        start -= 1
    indent = lines[start].index("-")
    end = start + 1
    for number, line in enumerate(lines[start + 1 :], start + 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if len(line) - len(line.lstrip()) <= indent:
                break
            end = number + 1
    return range(start, end)


def _validate_entry(entry: Any) -> None:
    from pre_commit.clientlib import CONFIG_REPO_DICT, cfgv

    try:
        cfgv.validate(json.loads(json.dumps(entry)), CONFIG_REPO_DICT)
    except cfgv.ValidationError as error:
        raise SpikeError(f"pre-commit would refuse this entry: {' '.join(str(error).split())}") from None


def with_gate(document: Document, source: tuple[str, str] | None) -> Document:
    """The config with `spike-gate` last, from the repository and revision `source` or from this machine."""
    config = _load(document.text)
    repos = config["repos"]
    if any(hook["id"] == "spike-gate" for repo_entry in repos for hook in _our_hooks(repo_entry)):
        return document
    first, *rest = _entry_lines(source)
    entry = _yaml().load("\n".join([first, *rest]))
    _validate_entry(entry)
    if not repos or repos.fa.flow_style():
        repos.append(entry)
        repos.fa.set_block_style()
        return document._replace(text=dump_yaml(config))
    lines = document.text.removesuffix("\n").split("\n")
    last = _item_span(config, lines, len(repos) - 1)
    indent = " " * lines[last.start].index("-")
    lines[last.stop : last.stop] = [f"{indent}- {first}", *(f"{indent}  {line}" for line in rest)]
    return document._replace(text="\n".join(lines) + "\n")


def without_our_hooks(document: Document) -> Document:
    config = _load(document.text)
    repos = config["repos"]
    index = next((index for index, repo_entry in enumerate(repos) if _our_hooks(repo_entry)), None)
    if index is None:
        return document
    others = [hook for hook in repos[index]["hooks"] if hook not in _our_hooks(repos[index])]
    if not others and len(repos) > 1 and not repos.fa.flow_style():
        lines = document.text.split("\n")
        span = _item_span(config, lines, index)
        return without_our_hooks(document._replace(text="\n".join(lines[: span.start] + lines[span.stop :])))
    if others:
        repos[index]["hooks"] = others
    else:
        del repos[index]
    return without_our_hooks(document._replace(text=dump_yaml(config)))


def configured_stages(document: Document) -> Iterator[str]:
    """The git stages at which the config runs one of our hooks."""
    for repo_entry in _load(document.text)["repos"]:
        for hook in _our_hooks(repo_entry):
            stages = [OLD_STAGE_NAMES.get(stage, stage) for stage in hook.get("stages") or HOOK_IDS]
            yield from (stage for stage in stages if HOOK_IDS.get(stage) == hook["id"])


def runs_at(repo: Repo, folder: Path, stage: str) -> bool:
    """Whether git calls pre-commit or prek at `stage`. On newer git, prek registers in the config, not in a file."""
    events = settings(repo, r"^hook\.prek.*\.event$")
    return is_frameworks(folder / stage) or any(event == stage for _, _, event in events)


def can_run_us(repo: Repo) -> bool:
    """The framework installs us itself, unless our entry is a local one."""
    entries = _load(Document.read(repo, CONFIG_FILE).text)["repos"]
    return any(entry.get("repo") != "local" and _our_hooks(entry) for entry in entries) or can_start(repo)


def install_framework(repo: Repo) -> None:
    """Let pre-commit write its hook for the pre-commit stage alone; it keeps an existing one running."""
    command = [sys.executable, "-P", "-E", "-m", "pre_commit", "install", "-t", "pre-commit", "--allow-missing-config"]
    done = subprocess.run(command, cwd=repo.root, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise SpikeError(f"`pre-commit install` failed: {' '.join((done.stdout + done.stderr).split())}")
