"""The config of a JavaScript test runner, as data that no code formatter changes, and the files that it loads."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from spike_hooks.git.files import TreeFiles
from spike_hooks.project.javascript.harness.packages import package_settings
from spike_hooks.project.javascript.harness.paths import CONFIGS, is_sample, setup_paths
from spike_hooks.project.steps import Settings, join
from spike_hooks.syntax.formats import UNREADABLE, parse_settings
from spike_hooks.syntax.javascript import grammar_of
from spike_hooks.syntax.treesitter import Node, parse, text, walk

_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
# The keys that name code which a runner loads before the tests, or in place of a part of itself.
_SETUP_KEYS = (
    *("setupFiles", "setupFilesAfterEnv", "globalSetup", "globalTeardown", "require", "file", "import", "preset"),
    *("testEnvironment", "runner", "testRunner", "testSequencer", "testResultsProcessor", "filter"),
)
_SHARED_CONFIG = r"\.\.?/(.*/)?[^/]*(config|shared|base|preset|jest|vitest|mocha)[^/]*"
_TYPES = ("type_annotation", "type_arguments", "type_parameters", "type_alias_declaration", "interface_declaration")


def runner_settings(path: str, source: str) -> Settings:
    if path.endswith((".yml", ".yaml", ".json", ".jsonc")):
        return {"settings": parse_settings(path, source)}
    root = parse(grammar_of(path), source.encode())
    if not posixpath.basename(path).startswith("vite.config."):
        return {"settings": _data(root)}
    return {"test": [_data(node) for node in block]} if (block := _test_block(root)) else {}


def loaded_files(files: TreeFiles, folders: Iterable[str], named: list[str]) -> dict[str, str]:
    """The configs of runners that start in `folders` or are given `named`, and all that those lead to, by kind."""
    pending = [*named, *(join(folder, name) for folder in folders for name in ("package.json", *sorted(CONFIGS)))]
    found: dict[str, str] = {}
    while pending := [path for path in files.find(pending) if path not in found]:
        files.load(pending)
        found |= {path: "package" if path.endswith("package.json") else "config" for path in pending}
        paths, pending = pending, []
        for path in paths:
            folder = posixpath.dirname(path)
            with suppress(*UNREADABLE):
                is_package = found[path] == "package"
                settings = package_settings(files, path) if is_package else runner_settings(path, files.text(path))
                for key, value in _strings(settings, ""):
                    if key in _SETUP_KEYS:
                        found |= {setup: "setup" for setup in setup_paths(folder, value) if setup not in found}
                    elif key in ("projects", "workspace") or re.search(r"vitest\.(workspace|projects)\.", path):
                        pending += _projects(files, join(folder, value.removeprefix("<rootDir>/")))
                    elif (
                        key in ("imports", "extends")
                        and re.fullmatch(_SHARED_CONFIG, value)
                        and "tsconfig" not in value
                    ):
                        pending += setup_paths(folder, value)
    return found


def _strings(value: Any, key: str) -> Iterator[tuple[str, str]]:
    """Every string in a config, with the nearest key above it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(item, str(name).rpartition(".")[2])
    elif isinstance(value, list) or (isinstance(value, tuple) and not _is_token(value)):
        for item in value:
            yield from _strings(item, key)


def _projects(files: TreeFiles, glob: str) -> list[str]:
    """The configs that an entry in a list of projects stands for."""
    glob = re.sub(r"\{.*?\}", "*", glob).rstrip("/")
    return [
        path
        for path in files.all()
        if (fnmatchcase(path, glob) and re.search(r"config\.\w+$", path) and "tsconfig" not in path and "." in glob)
        or (posixpath.basename(path) in ("package.json", *CONFIGS) and fnmatchcase(posixpath.dirname(path), glob))
        if not is_sample(path) or is_sample(glob)
    ]


def _is_token(value: Any) -> bool:
    return isinstance(value, tuple) and value[:1] == (None,)


def _data(node: Node) -> Any:
    """Literals as themselves, any other token as `(None, text)`, and other code as a tuple of its parts."""
    if node.type in ("true", "false", "number"):
        with suppress(ValueError):
            return parse_settings(".json", text(node))
    if node.type == "string":
        return text(node)[1:-1]
    members = [child for child in node.named_children if child.type not in ("comment", *_TYPES)]
    if node.type == "program":
        return _program(members)
    if node.type == "named_imports":
        return None, *sorted(" ".join(text(each).split()) for each in members if each.children[0].type != "type")
    if node.type == "call_expression" and text(members[0]) == "require":
        return {"imports": _data(members[-1])}
    if node.type == "variable_declarator" and members[0].type == "identifier" and members[1:]:
        return {text(members[0]): _data(members[-1])}
    if node.type == "array":
        return [_data(member) for member in members]
    if node.type == "object":
        return _object(members)
    if node.type in ("parenthesized_expression", "formal_parameters", "required_parameter") and len(members) == 1:
        return _data(members[0])
    if node.type in ("as_expression", "satisfies_expression"):
        return _data(members[0])
    parts = [_data(child) for child in node.children if child.type not in ("comment", ";", ",", *_TYPES)]
    return tuple(parts) if node.children else (None, text(node))


def _program(statements: list[Node]) -> tuple[Any, ...]:
    """The order of imports that bind names is a formatter's choice."""
    imports = [each for each in statements if any(part.type == "import_clause" for part in each.children)]
    needed = sorted((_data(each) for each in imports if each.children[1].type != "type"), key=repr)
    return {"imports": tuple(needed)}, *(_data(each) for each in statements if each not in imports)


def _object(members: list[Node]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for member in members:
        if value := member.child_by_field_name("value"):
            table[_key(member)] = _data(value)
        else:  # A spread overrides the keys before it.
            table[f"...{sum(key.startswith('...') for key in table)}"] = ((None, *sorted(table)), _data(member))
    return table


def _key(pair: Node) -> str:
    return text(pair.child_by_field_name("key")).strip("'\"")


def _test_block(root: Node) -> list[Node]:
    """Vitest's part of a Vite config, with the declarations that it uses."""
    block, declarations = [], dict[str, list[Node]]()
    for node in walk(root):
        value = node.child_by_field_name("value")
        if node.type == "pair" and _key(node) == "test" and value and value.type != "regex":  # not a bundler's rule
            block.append(value)
        elif _sets_test(node):
            block.append(node)
        elif node.type in ("variable_declarator", "function_declaration"):
            for name in _names(node.child_by_field_name("name") or node):
                declarations.setdefault(name, []).append(node)
    for node in block:  # grows as declarations are found
        block += [declaration for name in _names(node) for declaration in declarations.pop(name, ())]
    return block


def _sets_test(node: Node) -> bool:
    """As `{ test }` and `config.test.exclude = ...` do."""
    if node.type == "expression_statement":
        return "test" in text(node).partition("=")[0].strip().split(".")[1:]
    return node.type == "shorthand_property_identifier" and text(node) == "test"


def _names(node: Node) -> list[str]:
    return [text(part) for part in walk(node) if part.type in _NAMES]
