"""The Python code that Dockerfiles, Procfiles, scripts, workflows and other settings files name."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from posixpath import basename, normpath
from typing import Any

from spike_hooks.names.python.facts import (
    IN_TABLE,
    LAUNCHED,
    RUN_AS_MAIN,
    TENTATIVE,
    Facts,
    Ref,
    dotted_ref,
    word_set,
)
from spike_hooks.syntax.formats import UNREADABLE, parse_settings

_PYTHON = r"python[\d.]*|\$[({]?PYTHON\w*[)}]?|coverage"
_SERVERS = "gunicorn|uvicorn|hypercorn|daphne|granian|waitress-serve|uwsgi"
_TAKE_APP = ("celery", "flask")
_VARIABLES = "DJANGO_SETTINGS_MODULE|FLASK_APP"
_CODE_KEYS = r"\(\)|_target_|class|class_path|factory|callable|handler|task|func|function"
# A file with none of this names no Python code, and needs no parser.
_PROGRAMS = f"python|coverage|uv run|{_SERVERS}|celery|flask|{_VARIABLES}"
_MAY_NAME_CODE = rf"""({_CODE_KEYS})["']?\s*[:=]\s*["']?\w+\.\w"""
_COMMAND_KEYS = word_set(
    """run command commands commands_pre commands_post entrypoint entry script before_script after_script args cmd cmds
    startcommand execstart execstartpre"""
)
_PRINTING = ("echo", "printf", "grep", "pgrep", "pkill", "sed")

# A command as its words, or a line of shell; or a dotted path under a key that names code.
_Entry = list[str] | str | Ref


def read_launch_file(name: str, content: bytes) -> Facts:
    text = "\n".join(content.decode("utf-8-sig", "replace").splitlines())
    if not re.search(f"(?i:{_PROGRAMS})|{_MAY_NAME_CODE}", text):
        return Facts()
    refs: list[Ref] = []
    with suppress(*UNREADABLE):
        for entry in _entries(name, text):
            if isinstance(entry, Ref):
                refs.append(entry)
            else:
                for words in _commands(entry) if isinstance(entry, str) else [entry]:
                    refs += filter(None, _launched(words))
    return Facts(refs=tuple(ref._replace(line=_line_of(ref, text)) for ref in dict.fromkeys(refs)))


def _line_of(ref: Ref, text: str) -> int:
    """Parsers of settings keep no line numbers, so this is the first line that spells it outside a comment."""
    spelt = re.search(rf"(?m)^(?![ \t]*#).*?(?<![\w-]){'[.:/]'.join(map(re.escape, ref.parts))}(?![\w-])", text)
    return text.count("\n", 0, spelt.end() if spelt else 0) + 1


def _entries(name: str, text: str) -> Iterator[_Entry]:
    if name.endswith((".yml", ".yaml")):
        for document in re.split(r"(?m)^---.*", text):
            yield from _settings(parse_settings(name, document), "", set())
    elif name.endswith((".ini", ".conf", ".service")):
        yield from _settings(parse_settings(".ini", text), "", set())
    elif name.startswith("Procfile"):
        yield from (line.partition(":")[2] for line in text.split("\n") if not line.lstrip().startswith("#"))
    elif name.startswith("Makefile"):
        recipes = (line for line in text.replace("\\\n", " ").split("\n") if line.startswith("\t"))
        yield from (line.lstrip("\t@-+ ").replace("$(PYTHON)", "python") for line in recipes)
    elif "dockerfile" in name.lower() or name.startswith("Containerfile"):
        yield from _dockerfile(text)
    else:
        yield text


def _dockerfile(text: str) -> Iterator[_Entry]:
    kept = "\n".join(line for line in text.split("\n") if not line.lstrip().startswith("#"))
    entry_point: list[str] = []
    for line in kept.replace("\\\n", " ").split("\n"):
        instruction, _, rest = line.strip().partition(" ")
        if instruction.upper() in ("RUN", "CMD", "ENTRYPOINT", "HEALTHCHECK", "ENV"):
            try:
                words = [str(word) for word in json.loads(rest)]
            except UNREADABLE:
                yield f"env {rest}"
                continue
            yield entry_point + words if instruction.upper() == "CMD" else words
            entry_point = words if instruction.upper() == "ENTRYPOINT" else entry_point


def _settings(value: Any, key: str, seen: set[int]) -> Iterator[_Entry]:
    if isinstance(value, str):
        if key.lower() in _COMMAND_KEYS or key == "environment":
            yield value
        elif re.fullmatch(_VARIABLES, key):
            yield [f"{key}={value}"]
        elif re.fullmatch(_CODE_KEYS, key) and "." in value and (ref := dotted_ref(value, 0, TENTATIVE | IN_TABLE)):
            yield ref
    elif isinstance(value, dict | list) and id(value) not in seen:  # YAML's aliases can repeat one without end
        seen.add(id(value))
        if isinstance(value, dict):
            parts = (value.get(name) for name in ("entrypoint", "command", "args"))
            yield [word for part in parts if isinstance(part, list) for word in part if isinstance(word, str)]
        for name, item in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from _settings(item, str(name), seen)


def _commands(shell: str) -> Iterator[list[str]]:
    if re.search(_PROGRAMS, shell, re.IGNORECASE):
        from spike_hooks.syntax.treesitter import parse, text, walk

        for node in walk(parse("bash", shell.encode(errors="replace"))):
            if node.type in ("command", "variable_assignment"):
                words = node.named_children if node.type == "command" else [node]
                yield [text(word).strip("\"'") for word in words]


def _launched(words: list[str]) -> Iterator[Ref | None]:
    """Wrappers such as `uv run` and `exec` come first, so a program counts wherever it stands."""
    if not set(_PRINTING).isdisjoint(words[:2]):
        return
    for at, word in enumerate(words):
        program, rest = basename(word), words[at + 1 :]
        if setting := re.fullmatch(rf"""(?:{_VARIABLES}|--settings)=["']?([\w.:]+)["']?""", word):
            yield dotted_ref(setting[1].removesuffix(".py"), 0, LAUNCHED | TENTATIVE)
        elif program in ("sh", "bash") and rest[:1] == ["-c"]:
            yield from (ref for command in _commands("".join(rest[1:2])) for ref in _launched(command))
        elif re.fullmatch(_PYTHON, program) or (word == "run" and words[at - 1 : at] == ["uv"]):
            yield _module_or_script(rest[1:] if rest[:1] == ["run"] else rest)
        elif re.fullmatch(_SERVERS, program):
            targets = (one.rpartition("=")[2].partition("(")[0] for one in rest)
            yield from (
                dotted_ref(one, 0, LAUNCHED | (0 if "." in one else TENTATIVE)) for one in targets if ":" in one
            )
        elif program in _TAKE_APP:
            options = pairwise(part for one in rest for part in one.split("=", 1))
            apps = (
                value.partition("(")[0].removesuffix(".py") for option, value in options if option in ("-A", "--app")
            )
            yield from (dotted_ref(app, 0, LAUNCHED | TENTATIVE) for app in apps)


def _module_or_script(arguments: list[str]) -> Ref | None:
    kept = [word for before, word in pairwise(["", *arguments]) if before not in ("-W", "-X")]
    for option, value in pairwise([*kept, ""]):
        if option == "-m":
            is_module = all(map(str.isidentifier, value.split(".")))
            return Ref("import", value, (), 0, LAUNCHED | RUN_AS_MAIN, 0, "") if is_module else None
        if not option.startswith("-") or option == "-c":
            script = re.fullmatch(r"([\w-]+(?:/[\w-]+)*)\.py", normpath(option))
            return script and Ref("import", script[1].replace("/", "."), (), 0, LAUNCHED | TENTATIVE, 0, "")
    return None
