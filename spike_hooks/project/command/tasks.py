"""Named tasks inside a settings file: package.json scripts, tox environments, and task tables in pyproject.toml."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from spike_hooks.languages.roles.harness import Pieces, dig
from spike_hooks.project.command.programs import PackageScript, package_script
from spike_hooks.project.command.shell import commands, operands

_SCRIPT_LISTERS = ("npm-run-all", "npm-run-all2", "run-s", "run-p", "concurrently")
_PYPROJECT_TABLES = {
    "pdm": ("pdm", "scripts"),
    "rye": ("rye", "scripts"),
    "poe": ("poe", "tasks"),
    "pixi": ("pixi", "tasks"),
}
# The tox settings that decide what runs and whether it passes; dependencies and packaging do not.
_TOX_KEYS = (
    *("commands", "commands_pre", "commands_post", "setenv", "set_env", "changedir", "change_dir"),
    *("ignore_errors", "ignore_outcome", "platform"),
)


class Task(NamedTuple):
    pieces: Pieces
    lines: list[str]  # the shell commands that it runs


def package_scripts(package: Any, name: str) -> Task:
    """A script with its pre and post scripts, and those of the same package that they call."""
    scripts = {key: str(value) for key, value in (dig(package, "scripts") or {}).items()}
    found: dict[str, str] = {}
    patterns = [name]
    for pattern in patterns:  # grows as calls are found
        called = [f"{when}{key}" for key in scripts if _selects(pattern, key) for when in ("pre", "", "post")]
        for key in called:
            if key in scripts and key not in found and "no test specified" not in scripts[key]:
                found[key] = scripts[key]
                patterns += _called_scripts(scripts[key])
    return Task({f"scripts.{key}": line.split() for key, line in found.items()}, list(found.values()))


def _selects(pattern: str, script: str) -> bool:
    """npm-run-all takes globs. pnpm takes /patterns/, of which we read anchors and `.*`."""
    if pattern.startswith("/"):
        pattern = f"*{pattern.strip('/').replace('.*', '*')}*".replace("*^", "").replace("$*", "")
    return fnmatchcase(script, pattern)


def _called_scripts(line: str) -> Iterator[str]:
    for folder, words in commands(line, ""):
        if words[0] in _SCRIPT_LISTERS:
            for operand in operands(words[1:], set()):
                yield from _called_scripts(operand) if words[0] == "concurrently" else ()
                yield re.sub(r"^(npm|pnpm|yarn|bun):", "", operand).partition(" ")[0]
        elif (call := package_script(folder, words)) and call == PackageScript("", call.name, False):
            yield call.name


def pyproject_task(pyproject: Any, tool: str, name: str) -> Task:
    if tool == "hatch":
        environment, _, name = name.rpartition(":")
        keys: tuple[str, ...] = ("hatch", "envs", environment.partition(".")[0] or "default", "scripts")
    else:
        keys = _PYPROJECT_TABLES[tool]
    table = dig(pyproject, "tool", *keys) or {}
    names = [name]
    task = Task({}, [])
    for key in names:  # grows as calls are found
        for variant in filter(table.__contains__, (f"pre_{key}", key, f"post_{key}")):
            task.pieces[".".join(("tool", *keys, variant))] = table[variant]
            task.lines.extend(_lines(table[variant]))
        names += {word for line in task.lines for word in line.split()[:1] if word in table}.difference(names)
    return task


def _lines(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [line for item in value.values() for line in _lines(item)]
    if isinstance(value, list):
        return [line for item in value for line in _lines(" ".join(map(str, item)) if isinstance(item, list) else item)]
    return [line.strip() for line in str(value).replace("\\\n", " ").splitlines() if line.strip()]


def tox_sections(table: Any) -> dict[str, Any]:
    """tox's TOML settings under the section names of its INI form."""
    named = {f"testenv:{name}": settings for name, settings in (dig(table, "env") or {}).items()}
    return {"tox": table or {}, "testenv": dig(table, "env_run_base") or {}, **named}


def tox_task(sections: dict[str, Any], environments: list[str]) -> Task:
    core = sections.get("tox") or sections.get("tox:tox") or {}
    task = Task({}, [])
    if not environments:
        environments = _lines(core.get("envlist") or core.get("env_list") or "")
        task.pieces.update({"tox.envlist": sorted(_factors(environments))} if environments else {})
    for label, settings in sections.items():
        kind, _, name = label.partition(":")
        if kind == "testenv" and (not name or _factors([name]) & _factors(environments)):
            for key in filter(settings.__contains__, _TOX_KEYS):
                lines = _lines(settings[key])
                task.pieces[f"{label}.{key}"] = [line.split() for line in lines]
                task.lines.extend(map(_tox_command, lines) if key.startswith("commands") else ())
    return task


def _factors(names: list[str]) -> set[str]:
    return set(re.findall(r"[\w.]+", " ".join(names)))


def _tox_command(line: str) -> str:
    line = re.sub(r"^[\w!,{}-]+: |^[-!] ?", "", line)
    line = re.sub(r"\{env_?python\}", "python", re.sub(r"\{(toxinidir|tox_root)\}", ".", line))
    return re.sub(r"\{posargs:?([^{}]*)\}", r"\1", line)
