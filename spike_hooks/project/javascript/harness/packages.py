"""package.json's scripts, as npm, pnpm, Yarn and the task runners of a workspace run them."""

import json
import posixpath
import re
import shlex
import shutil
from contextlib import suppress
from fnmatch import fnmatchcase

from spike_hooks.git.files import TreeFiles
from spike_hooks.policy import path_matcher
from spike_hooks.project.javascript.harness.paths import RUNNERS, is_sample
from spike_hooks.project.javascript.manifests import read
from spike_hooks.project.manifests import Manifest
from spike_hooks.project.steps import Command, Reader, Settings, Step, Task, join
from spike_hooks.syntax.formats import UNREADABLE, parse_settings, strings_at

MEMBERS = "workspace packages"

_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_FILTER_OPTIONS = ("--workspace", "--filter", "-F", "--scope", "--include", "--from")
_VALUE_OPTIONS = (*_FOLDER_OPTIONS, *_FILTER_OPTIONS, "workspace", "--exclude", "--reporter", "--workspace-concurrency")
_RECURSIVE = ("-ws", "--ws", "--workspaces", "-r", "--recursive", "workspaces", "recursive")
_VERBS = ("run", "run-script", "run-many", "affected", "workspace", "workspaces", "foreach", "recursive")
# With these a package manager can run something else in place of a script, pass over it, or ignore its failure.
_MANAGER_KEYS = ("scriptshell", "nodeoptions", "ignorescripts", "ifpresent", "bail", "workspace", "filter")
_BUILDS_FIRST = re.compile(r"(npm|pnpm|yarn|bun) +(run +)?build *($|&&)")


def _package(files: TreeFiles, folder: str) -> Manifest:
    path = join(folder, "package.json")
    return read(path, files.read(path) or b"")


def script_task(files: TreeFiles, folder: str, pattern: str) -> Task:
    """The scripts that a name or a pattern selects, with their pre and post scripts."""
    path, found = join(folder, "package.json"), {}
    with suppress(*UNREADABLE):
        scripts = json.loads(files.text(path)).get("scripts") or {}
        names = (f"{when}{name}" for name in scripts if _selects(pattern, name) for when in ("pre", "", "post"))
        found = {name: scripts[name] for name in names if scripts.get(name, "").strip()}
    found = {name: line for name, line in found.items() if "no test specified" not in line}
    return Task(path, {f"scripts.{name}": line.split() for name, line in found.items()}, list(found.values()))


def _selects(pattern: str, script: str) -> bool:
    """npm-run-all takes globs. pnpm takes /patterns/, of which we read anchors and `.*`."""
    if pattern.startswith("/"):
        pattern = f"*{pattern.strip('/').replace('.*', '*')}*".replace("*^", "").replace("$*", "")
    return fnmatchcase(script, pattern)


def _member_lists(files: TreeFiles, root: str) -> dict[str, list[str]]:
    """The globs for a workspace's packages, by the file that holds them."""
    lists = {}
    for path in files.find(join(root, name) for name in ("pnpm-workspace.yaml", "package.json", "lerna.json")):
        with suppress(*UNREADABLE):
            is_lerna = path.endswith("lerna.json")
            own = read(path, files.read(path) or b"").members
            lists[path] = sorted(strings_at(json.loads(files.text(path)), "packages") if is_lerna else own)
    return {path: globs for path, globs in lists.items() if globs}


def members(files: TreeFiles, root: str, globs: list[str] | None = None) -> list[str]:
    """The folders of a workspace's packages. With no list of them, pnpm takes every package below the root."""
    globs = globs or next(iter(_member_lists(files, root).values()), None)
    paths = [path for path in files.all() if path.endswith("/package.json") and path.startswith(f"{root}/".lstrip("/"))]
    if globs:
        rules = (
            "!" * glob.startswith("!") + "/" + join(root, re.sub(r"\{.*?\}", "*", glob.lstrip("!")) + "/package.json")
            for glob in sorted(globs, key=lambda glob: glob.startswith("!"))
        )
        paths = list(filter(path_matcher(tuple(rules)), paths))
    paths = [path for path in paths if globs or not is_sample(path)]
    files.load(paths)
    return [posixpath.dirname(path) for path in paths]


def package_step(command: Command, files: TreeFiles) -> Step:
    words, program = command.words, command.program
    own = command._replace(words=words[: words.index("--")] if "--" in words else words)
    root = [command.folder, *own.paths(*_FOLDER_OPTIONS)][-1]
    # For pnpm, -w means the workspace's root.
    filter_options = (*_FILTER_OPTIONS, "-w") if program == "npm" else _FILTER_OPTIONS
    names = [name for name in own.operands((*_VALUE_OPTIONS, *filter_options)) if name not in _VERBS]
    if not names:
        return Step()
    filters = own.values(*filter_options) + (words[2:3] if words[1] == "workspace" else [])
    is_task_runner = program in ("turbo", "lerna", "nx")
    is_recursive = bool(filters) or is_task_runner or any(word in _RECURSIVE for word in own.words)
    folders = _filtered(files, root, filters) if is_recursive else [root]
    configs = {join(root, name): _MANAGER for name in (".npmrc", "pnpm-workspace.yaml")}
    tasks = [Task(path, {MEMBERS: globs}, []) for path, globs in _member_lists(files, root).items() if is_recursive]
    if names[0] == "exec":
        rest = Command(root, words[words.index("exec") :]).wrapped(("-p", "--package")).words
        return Step(commands=[Command(folder, rest) for folder in folders], tasks=tasks)
    if is_task_runner:
        names = [name.rpartition(":")[2] if program == "nx" else name for name in names]
        names += own.values("--target", "--targets")
        tasks += _task_settings(files, root, folders, names)
    else:
        names = ["test" if names[0] in ("t", "tst") else names[0]]
    scripts = [script_task(files, folder, name) for folder in folders for name in names]
    tasks += [task._replace(is_optional=is_recursive) for task in scripts if task.lines]
    # Without such a script, `yarn jest` runs the installed program.
    is_installed = program != "npm" and names[0] in words and not any(task.lines for task in scripts)
    commands = [Command(folder, words[words.index(names[0]) :]) for folder in folders if is_installed]
    return Step(is_recursive and "test" in names, commands, tasks=tasks, configs=configs, folders=[root])


def _filtered(files: TreeFiles, root: str, filters: list[str]) -> list[str]:
    """A filter that goes by dependencies or by git's history is taken to select every package."""

    def matches(folder: str, pattern: str) -> bool:
        name = _package(files, folder).name
        by_name = fnmatchcase(name, pattern) or fnmatchcase(name.rpartition("/")[2], pattern)
        return by_name or fnmatchcase(f"{folder}/", f"{join(root, pattern.strip('{}'))}/*".lstrip("/"))

    wanted = [pattern for pattern in filters if not pattern.startswith("!")]
    takes_all = not wanted or any("..." in pattern or "[" in pattern for pattern in wanted)
    return [
        folder
        for folder in members(files, root)
        if takes_all or any(matches(folder, pattern) for pattern in wanted)
        if not any(matches(folder, pattern[1:]) for pattern in filters if pattern.startswith("!"))
    ]


def _task_settings(files: TreeFiles, root: str, folders: list[str], names: list[str]) -> list[Task]:
    """What Turborepo and Nx know of some tasks. Their inputs decide when an old success is replayed."""
    paths = (join(folder, name) for folder in (root, *folders) for name in ("turbo.json", "nx.json", "project.json"))
    tasks = []
    for path in files.find(paths):
        with suppress(*UNREADABLE):
            document = parse_settings(path, files.text(path))
            settings = {
                f"{table}.{name}": value
                for table in ("tasks", "pipeline", "targetDefaults", "targets")
                for name, value in document.get(table, {}).items()
                if name.rpartition("#")[2] in names
            }
            tasks.append(Task(path, settings, []))
    return tasks


def _manager_settings(files: TreeFiles, path: str) -> Settings:
    text = files.text(path)
    pairs = (line.partition("=")[::2] for line in text.splitlines())
    table = (parse_settings(path, text) or {}) if path.endswith(".yaml") else {k.strip(): v.strip() for k, v in pairs}
    return {key: value for key, value in table.items() if key.replace("-", "").lower() in _MANAGER_KEYS}


_MANAGER = Reader(_manager_settings)


def _manager(files: TreeFiles, root: str, path: str) -> str:
    """The project's package manager. npm can stand in for one that is not installed."""
    named = str(_package(files, root).data.get("packageManager", "")).partition("@")[0]
    manager = named if named in ("npm", *_LOCK_FILES.values()) else ""
    manager = manager or next((tool for name, tool in _LOCK_FILES.items() if join(root, name) in files.all()), "npm")
    return manager if shutil.which(manager, path=path) else "npm"


def _in_every_package(manager: str, script: str) -> str:
    return f"pnpm -r run {script}" if manager == "pnpm" else f"npm run {script} --workspaces --if-present"


def test_command(files: TreeFiles, root: str, path: str) -> str:
    manager = _manager(files, root, path)
    if script_task(files, root, "test").lines:
        return "bun run test" if manager == "bun" else f"{manager} test"
    folders = members(files, root) if _member_lists(files, root) else []
    return _in_every_package(manager, "test") if any(script_task(files, x, "test").lines for x in folders) else ""


def build_command(files: TreeFiles, path: str) -> str:
    """The command that builds the packages which others in the workspace use through files that git does not track."""
    if any(_BUILDS_FIRST.match(line) for line in script_task(files, "", "test").lines[:1]):
        return ""
    packages = {folder: _package(files, folder) for folder in (members(files, "") if _member_lists(files, "") else ())}
    used = {
        name for package in (_package(files, ""), *packages.values()) for name in (*package.requires, *package.local)
    }
    built = {folder: each for folder, each in packages.items() if each.name in used and _is_built(files, folder, each)}
    manager = _manager(files, "", path)
    if built and script_task(files, "", "build").lines:
        return f"{manager} run build"
    names: list[str] = []
    needs = {
        each.name: {*each.requires, *each.local} for x, each in built.items() if script_task(files, x, "build").lines
    }
    while left := [name for name in needs if name not in names]:  # npm builds in the order given
        names.append(min(left, key=lambda name: len(needs[name].intersection(left))))
    if manager == "yarn":
        return " && ".join(f"yarn workspace {shlex.quote(name)} run build" for name in names)
    options = " ".join(f"{'--filter' if manager == 'pnpm' else '--workspace'} {shlex.quote(name)}" for name in names)
    return options and (f"pnpm {options} run build" if manager == "pnpm" else f"npm run build {options}")


def _is_built(files: TreeFiles, folder: str, package: Manifest) -> bool:
    tracked = [path for path in files.all() if path.startswith(f"{folder}/")]
    code = (join(folder, entry) for entry in package.entry_points if not entry.endswith((".json", ".d.ts")))
    return any(not any(fnmatchcase(path, f"{entry}*") for path in tracked) for entry in code)


def package_settings(files: TreeFiles, path: str) -> Settings:
    """What a package.json says about how its tests are run."""
    package = json.loads(files.text(path))
    tables = {runner: table for runner in RUNNERS if isinstance(table := package.get(runner), dict)}
    settings = {f"{runner}.{key}": value for runner, table in tables.items() for key, value in table.items()}
    if isinstance(package.get("jest"), str):
        settings["jest"] = package["jest"]
    return settings | script_task(files, posixpath.dirname(path), "test").settings
