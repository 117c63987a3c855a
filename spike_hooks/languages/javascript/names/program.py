"""The user's `tsc`: where it is, how it is run so that it writes nothing, and what it prints."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spike_hooks.languages.compilers.toolbox import CompilerUnavailable, Output, Toolbox
from spike_hooks.model import Json

_INSTALL = "install the project's dependencies, such as with `npm install`"
_ERROR = re.compile(r"(?:(?P<file>.+?)\((?P<line>\d+),\d+\): )?error TS(?P<code>\d+): (?P<message>.*)")
_CHECK_TIME = re.compile(r"^Check time: +([\d.]+)s", re.MULTILINE)
_FILE_COUNT = re.compile(r"^Files: +\d", re.MULTILINE)
# These overrule any tsconfig that would check less, write a file, or print something else.
_ALWAYS = (
    *("--pretty", "false", "--noResolve", "false", "--noEmitOnError", "false", "--listFiles", "--diagnostics"),
    *("--explainFiles", "false", "--traceResolution", "false", "--listEmittedFiles", "false"),
    *("--generateTrace", "null", "--generateCpuProfile", "null"),
)
_SINCE_5_6 = ("--noCheck", "false", "--noUncheckedSideEffectImports")

Version = tuple[int, ...]


class Error(NamedTuple):
    file: str  # as printed; empty for an error of the whole project
    line: int
    code: int
    message: str
    details: str = ""


class Run(NamedTuple):
    errors: list[Error]
    files: list[str]  # absolute paths
    check_seconds: float


def parse_version(text: object) -> Version:
    """The version at the start of a version or of a simple range; empty if there is none."""
    match = re.match(r"(?:Version |[\^~>=v ]*)(\d+(?:\.\d+)*)", str(text))
    return tuple(map(int, match[1].split("."))) if match else ()


class Tsc:
    """The compiler that `npx tsc` would take in `folder` of the user's trees."""

    def __init__(self, toolbox: Toolbox, homes: list[Path], folder: str) -> None:
        self._toolbox = toolbox
        # A version manager's shim chooses a Node.js by the folder it runs in, so that is never the judged tree.
        self.cwd = homes[0] if homes else Path("/")
        self.path = _locate(toolbox, homes, folder)
        self.version = self._read_version()

    def _read_version(self) -> Version:
        with suppress(OSError, ValueError, KeyError):
            manifest = json.loads((self.path.resolve().parent.parent / "package.json").read_bytes())
            if manifest["name"] == "typescript":
                return parse_version(manifest["version"])
        output = self._run("--version")
        if version := parse_version(output.stdout):
            return version
        raise CompilerUnavailable(f"{self.path} failed ({output.complaint}); {_INSTALL}")

    def show_config(self, config: Path) -> Json:
        """A tsconfig with all that it extends; empty if it is broken, which checking it will report."""
        try:
            return dict(json.loads(self._run("--project", str(config), "--showConfig").stdout))
        except ValueError:
            return {}

    def check(self, config: Path, scratch: Path, *options: str) -> Run:
        newer = _SINCE_5_6 if self.version >= (5, 6) else ()
        # A composite project writes this file even under --noEmit, by default perhaps into the user's node_modules.
        build_info = ("--incremental", "--tsBuildInfoFile", str(scratch / f"{os.urandom(6).hex()}.tsbuildinfo"))
        output = self._run("--project", str(config), *_ALWAYS, *newer, *build_info, *options)
        run = _parse(output.stdout)
        if not _FILE_COUNT.search(output.stdout) and not run.errors:
            raise CompilerUnavailable(f"{self.path} failed ({output.complaint}); make `tsc --noEmit` work")
        return run

    def _run(self, *arguments: str) -> Output:
        # Other options could load a script of the repository's.
        memory = re.findall(r"--max[-_]old[-_]space[-_]size=\d+", self._toolbox.environment.get("NODE_OPTIONS", ""))
        return self._toolbox.run([self.path, *arguments], self.cwd, {"NODE_OPTIONS": " ".join(memory)})


def _locate(toolbox: Toolbox, homes: list[Path], folder: str) -> Path:
    if toolbox.which("node") is None:
        raise CompilerUnavailable("there is no `node` on PATH; install Node.js")
    folders = (Path(folder), *Path(folder).parents)
    places = [home / parent / "node_modules" for home in homes for parent in folders]
    installed = [
        path for place in places for path in (place / "typescript/bin/tsc", place / ".bin/tsc") if path.exists()
    ]
    # Node loads a compiler's own dependencies from any of these folders.
    if installed and not any(toolbox.is_committed(path) for path in (installed[0], *filter(Path.exists, places))):
        return installed[0]
    if on_path := toolbox.which("tsc"):
        return on_path
    if installed:
        raise CompilerUnavailable("git tracks files in node_modules, so its `tsc` is not run; put a `tsc` on PATH")
    raise CompilerUnavailable(f"there is no `tsc` in node_modules or on PATH; {_INSTALL}")


def _parse(stdout: str) -> Run:
    errors: list[Error] = []
    files = []
    for line in stdout.split("\n"):
        if line.startswith(" ") and errors:
            errors[-1] = errors[-1]._replace(details=errors[-1].details + line)
        elif match := _ERROR.match(line):
            errors.append(Error(match["file"] or "", int(match["line"] or 0), int(match["code"]), match["message"]))
        elif line.startswith("/"):
            files.append(line)
    spent = _CHECK_TIME.search(stdout)
    return Run(errors, files, float(spent[1]) if spent else 0)
