"""The runtime versions that a repository pins for its CI."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from spike_hooks.git.repo import Repo

_VERSION_FILES = {".python-version": "python", ".nvmrc": "node", ".node-version": "node", ".go-version": "go"}
_ASDF_NAMES = {"nodejs": "node", "golang": "go"}
_SETUP_INPUT = re.compile(r"(python|node|go)-version")
_VERSION = re.compile(r"(?:v|python-?)?(\d+(?:\.\d+)*)(?:\.x|\+.*)?")


class Pin(NamedTuple):
    path: str
    tool: str
    version: str


def _settings_in(node: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        yield from node.items()
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _settings_in(child)


def _in_workflow(text: str) -> Iterator[tuple[str, str]]:
    # The base loader keeps 3.10 a string.
    settings = list(_settings_in(YAML(typ="base").load(text)))
    for key, value in settings:
        if tool := _SETUP_INPUT.fullmatch(str(key)):
            reference = re.search(r"(?:matrix|env)\.([\w-]+)", str(value))
            for choices in [other for name, other in settings if name == reference[1]] if reference else [value]:
                for choice in choices if isinstance(choices, list) else str(choices).split():
                    yield tool[1], str(choice)


def _in_file(path: str, text: str) -> Iterator[tuple[str, str]]:
    if path in _VERSION_FILES:
        yield from ((_VERSION_FILES[path], word) for word in re.sub("#.*", "", text).split())
    elif path == ".tool-versions":
        rows = [line.split() for line in re.sub("#.*", "", text).splitlines()]
        yield from ((_ASDF_NAMES.get(row[0], row[0]), version) for row in rows for version in row[1:])
    elif path == "package.json":
        manager, _, version = str(dict(json.loads(text)).get("packageManager", "")).partition("@")
        yield manager, version
    elif path.endswith((".yml", ".yaml")):
        yield from _in_workflow(text)


def _pins(repo: Repo, tree: str) -> Iterator[Pin]:
    files = repo.entries(tree, [*_VERSION_FILES, ".tool-versions", "package.json", ".github/workflows"])
    for path, entry in files.items():
        try:
            found = list(_in_file(path, repo.blob(entry.oid).decode("utf-8-sig")))
        except (ValueError, TypeError, YAMLError):
            continue  # A file that its own tool cannot read pins nothing.
        yield from (Pin(path, tool, match[1]) for tool, version in found if (match := _VERSION.fullmatch(version)))


def pin_warnings(repo: Repo, tree: str, versions: Mapping[str, str]) -> Iterator[str]:
    pinned: dict[tuple[str, str], list[str]] = {}
    for pin in _pins(repo, tree):
        pinned.setdefault((pin.tool, pin.path), []).append(pin.version)
    for (tool, path), choices in pinned.items():
        if tool in versions and not any(f"{versions[tool]}.".startswith(f"{choice}.") for choice in choices):
            yield f"{tool} is {versions[tool]} here, but {path} pins {', '.join(dict.fromkeys(choices))}"
