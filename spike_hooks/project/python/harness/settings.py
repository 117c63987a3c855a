"""pytest's settings in every format that it reads, tox's environments, and the task tables of pyproject.toml."""

import posixpath
import re
import shlex
from contextlib import suppress
from typing import Any

from spike_hooks.git.files import TreeFiles
from spike_hooks.project.steps import Command, Settings, Step, Task, join
from spike_hooks.syntax.formats import UNREADABLE, dig, parse_settings

EMPTY = "empty pytest settings"

# In these settings a line is one value. All the others are split like shell arguments, or are single values.
_LINE_LISTS = ("markers", "filterwarnings", "env")
# A header, a dotted key or an inline table; or an escape, with which a key can be spelled without its letters.
_MENTION = r"""^[ \t]*+\[.*pytest|pytest["']?[ \t]*+(\.|=[ \t]*+\{)|\\[uU]"""
# The tox settings that decide what runs and whether it passes; dependencies and packaging do not.
_TOX_KEYS = (
    *("commands", "commands_pre", "commands_post", "setenv", "set_env", "changedir", "change_dir"),
    *("ignore_errors", "ignore_outcome", "platform"),
)


def pytest_settings(path: str, text: str) -> Settings:
    name = posixpath.basename(path).casefold()
    if not name.endswith(".toml"):
        text = "\n".join(text.splitlines())  # for pytest a form feed ends a line too, and so a comment
    is_own_file = name.lstrip(".").startswith("pytest.")
    # Where nothing looks like pytest's table, the rest need not parse.
    if not is_own_file and not re.search(_MENTION, text, re.MULTILINE):
        return {}
    document = parse_settings(name if name.endswith(".toml") else ".ini", text)
    native = dict(dig(document, "tool", "pytest") or {})
    tables = {
        "tool.pytest.ini_options": native.pop("ini_options", None),
        "tool.pytest": native or None,
        "tool:pytest": document.get("tool:pytest") if name.endswith(".cfg") else None,
        "pytest": None if name == "pyproject.toml" else document.get("pytest"),
    }
    tables = {label: table for label, table in tables.items() if table is not None}
    found = {f"{label}.{key}": _normalized(key, table[key]) for label, table in tables.items() for key in table}
    # Even without a key, such a file or table keeps pytest from reading the next one.
    return found or ({EMPTY: True} if tables or is_own_file else {})


def _normalized(key: str, value: Any) -> Any:
    """One form for the spellings of a value that pytest treats alike."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        items = [str(item) for item in value]
    elif key in _LINE_LISTS:
        items = [line.strip() for line in str(value).splitlines() if line.strip()]
    else:
        items = str(value).split()
        with suppress(ValueError):
            items = shlex.split(str(value))
    if key == "markers":
        return sorted(marker.partition(":")[0].strip() for marker in items)  # the rest is a description
    return [item.lower() if item.lower() in ("true", "false") else item for item in items]


def task_runner(command: Command, files: TreeFiles) -> Step:
    """`hatch run NAME` and its kin run the task of that name, and failing that the program."""
    tool, words = command.program, command.words[2:] if command.words[1:2] == ["run"] else command.words[1:]
    name, keys = "".join(words[:1]), [tool, "tasks" if tool in ("poe", "pixi") else "scripts"]
    if tool == "hatch":
        environment, _, name = name.rpartition(":")
        keys[1:1] = ["envs", environment.partition(".")[0] or "default"]
    task, names = Task(join(command.folder, "pyproject.toml"), {}, []), [name]
    with suppress(*UNREADABLE):
        table = dig(parse_settings(task.path, files.text(task.path)), "tool", *keys) or {}
        for key in names:  # grows as calls are found
            for variant in filter(table.__contains__, (f"pre_{key}", key, f"post_{key}")):
                task.settings[".".join(("tool", *keys, variant))] = table[variant]
                task.lines.extend(_lines(table[variant]))
            names += {word for line in task.lines for word in line.split()[:1] if word in table}.difference(names)
    return Step(tasks=[task]) if task.settings else Step(commands=[Command(command.folder, words)])


def _lines(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [line for item in value.values() for line in _lines(item)]
    if isinstance(value, list):
        return [line for item in value for line in _lines(" ".join(map(str, item)) if isinstance(item, list) else item)]
    return [line.strip() for line in str(value).replace("\\\n", " ").splitlines() if line.strip()]


def tox(command: Command, files: TreeFiles) -> Step:
    usual = [join(command.folder, name) for name in ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml")]
    tasks = []
    for path in files.find(command.paths("-c", "--conf") or usual):
        with suppress(*UNREADABLE):
            tasks.append(_tox_task(path, _tox_sections(path, files.text(path)), command.values("-e")))
    return Step(runs_tests=True, tasks=tasks)


def _tox_sections(path: str, text: str) -> Any:
    """tox's settings under the section names of its INI form."""
    if not path.endswith(".toml"):
        return parse_settings(".ini", text)
    document = parse_settings(path, text)
    table = dig(document, "tool", "tox") if path.endswith("pyproject.toml") else document
    if legacy := dig(table, "legacy_tox_ini"):
        return parse_settings(".ini", legacy)
    named = {f"testenv:{name}": settings for name, settings in (dig(table, "env") or {}).items()}
    return {"tox": table or {}, "testenv": dig(table, "env_run_base") or {}, **named}


def _tox_task(path: str, sections: dict[str, Any], environments: list[str]) -> Task:
    core = sections.get("tox") or sections.get("tox:tox") or {}
    task = Task(path, {}, [])
    if not environments:
        environments = _lines(core.get("envlist") or core.get("env_list") or "")
        task.settings.update({"tox.envlist": sorted(_factors(environments))} if environments else {})
    for label, settings in sections.items():
        kind, _, name = label.partition(":")
        if kind == "testenv" and (not name or _factors([name]) & _factors(environments)):
            for key in filter(settings.__contains__, _TOX_KEYS):
                lines = _lines(settings[key])
                task.settings[f"{label}.{key}"] = [line.split() for line in lines]
                task.lines.extend(map(_tox_command, lines) if key.startswith("commands") else ())
    return task


def _factors(names: list[str]) -> set[str]:
    return set(re.findall(r"[\w.]+", " ".join(names)))


def _tox_command(line: str) -> str:
    line = re.sub(r"^[\w!,{}-]+: |^[-!] ?", "", line)
    line = re.sub(r"\{env_?python\}", "python", re.sub(r"\{(toxinidir|tox_root)\}", ".", line))
    return re.sub(r"\{posargs:?([^{}]*)\}", r"\1", line)
