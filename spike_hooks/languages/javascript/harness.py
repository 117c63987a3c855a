"""The settings of JavaScript test runners."""

import json

from spike_hooks.git.files import TreeFiles
from spike_hooks.languages.roles.harness import Pieces, dig
from spike_hooks.languages.tokens import Code
from spike_hooks.project.command.tasks import package_scripts

_RUNNER_KEYS = ("jest", "mocha", "ava")
_DECLARATIONS = ("const", "let", "var", "function")
_STATEMENT_STARTS = (*_DECLARATIONS, ";", "}", "export", "import", "module", "return", "if")


def package_settings(_files: TreeFiles, _path: str, text: str) -> Pieces:
    package = json.loads(text)
    settings = {
        f"{runner}.{key}": value
        for runner in _RUNNER_KEYS
        if isinstance(table := dig(package, runner), dict)
        for key, value in table.items()
    }
    if isinstance(config_path := dig(package, "jest"), str):
        settings["jest"] = config_path
    return settings | package_scripts(package, "test").pieces


def runner_config(_files: TreeFiles, path: str, text: str) -> Pieces:
    """All of the file but its comments and formatting."""
    if path.endswith((".yml", ".yaml")):
        return {"settings": [line.rstrip() for line in text.splitlines() if line.strip()[:1] not in ("", "#")]}
    if path.endswith(".json"):
        return {"settings": json.loads(text)}
    code = Code(text)
    return {"settings": code.normalized(range(len(code)))}


def vite_test_block(_files: TreeFiles, _path: str, text: str) -> Pieces:
    """Vitest's part of a Vite config, with the declarations that it uses."""
    code = Code(text)
    spans = [span for index in range(len(code)) if (span := _test_setting(code, index))]
    declared = {code[index + 1]: index for index in range(len(code)) if code[index] in _DECLARATIONS}
    for span in spans:  # grows as declarations are found
        for index in span:
            is_key = code[index - 1] == "." != code[index - 2] or code[index + 1] == ":"
            if not is_key and code[index] in declared:
                spans.append(_statement(code, declared.pop(code[index])))
    return {"test": [code.normalized(span) for span in spans]} if spans else {}


def _test_setting(code: Code, index: int) -> range | None:
    if (code.string(index) or code[index]) != "test":
        return None
    if code[index - 1] == "." and code[index + 1] in ("=", "."):
        return _statement(code, index)
    if code[index - 1] not in ("{", ",") or code[index + 1] not in (":", ",", "}"):
        return None
    if code[index + 1] != ":":
        return None if code.string(index) else range(index, index + 1)
    if code[index + 2].startswith("/"):  # a bundler rule's pattern
        return None
    return range(index + 2, next((at for at in code.outline(index, len(code)) if code[at] in (",", "}")), len(code)))


def _statement(code: Code, start: int) -> range:
    ends = (at for at in code.outline(start + 1, len(code)) if code[at] in _STATEMENT_STARTS and code[at - 1] != "=")
    return range(start, next(ends, len(code)))
