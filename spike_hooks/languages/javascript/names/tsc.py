"""Running the user's `tsc` on one tsconfig of a checkout, so that it writes nothing outside."""

import json
import os
import re
import shutil
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from spike_hooks.languages.compilers.driver import Sources
from spike_hooks.languages.compilers.programs import CompilerUnavailable, Output, Programs
from spike_hooks.languages.formats import UNREADABLE, parse_settings, strings_at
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

    def __init__(self, programs: Programs, homes: list[Path], folder: str) -> None:
        self._programs = programs
        # A version manager's shim chooses a Node.js by the folder it runs in, so that is never the judged tree.
        self.cwd = homes[0] if homes else Path("/")
        self.path = _locate(programs, homes, folder)
        self.version = self._read_version()

    def _read_version(self) -> Version:
        with suppress(OSError, ValueError, KeyError):
            manifest = json.loads((self.path.resolve().parent.parent / "package.json").read_bytes())
            if manifest["name"] == "typescript":
                return parse_version(manifest["version"])
        output = self.run("--version")
        if version := parse_version(output.stdout):
            return version
        raise CompilerUnavailable(f"{self.path} failed ({output.complaint}); {_INSTALL}")

    def run(self, *arguments: str) -> Output:
        # Other options could load a script of the repository's.
        memory = re.findall(r"--max[-_]old[-_]space[-_]size=\d+", self._programs.environment.get("NODE_OPTIONS", ""))
        return self._programs.run([self.path, *arguments], self.cwd, {"NODE_OPTIONS": " ".join(memory)})


def _locate(programs: Programs, homes: list[Path], folder: str) -> Path:
    if programs.which("node") is None:
        raise CompilerUnavailable("there is no `node` on PATH; install Node.js")
    folders = (Path(folder), *Path(folder).parents)
    places = [home / parent / "node_modules" for home in homes for parent in folders]
    installed = [
        path for place in places for path in (place / "typescript/bin/tsc", place / ".bin/tsc") if path.exists()
    ]
    # Node loads a compiler's own dependencies from any of these folders.
    if installed and not any(programs.is_committed(path) for path in (installed[0], *filter(Path.exists, places))):
        return installed[0]
    if on_path := programs.which("tsc"):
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


# With the root of the file system as `rootDir`, no source file can put its declarations outside our folder.
_DECLARE = ("--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--declarationMap", "false")
_CONFINED = ("--outFile", "null", "--rootDir", "/")


class Project:
    def __init__(self, sources: Sources, config: str, tsc: Tsc) -> None:
        self.sources = sources
        self.config = config
        self.tsc = tsc
        self.folder = (sources.root / config).parent
        self._scratch = sources.root.parent
        self._written: Json = {}
        with suppress(*UNREADABLE):
            self._written = dict(parse_settings(config, sources.content(config).decode("utf-8-sig")))

    @cached_property
    def _shown(self) -> Json:
        """The tsconfig with all that it extends; empty if it is broken. This costs a process."""
        with suppress(ValueError):
            return dict(
                json.loads(self.tsc.run("--project", str(self.sources.root / self.config), "--showConfig").stdout)
            )
        return {}

    @property
    def options(self) -> Json:
        return dict(self._shown.get("compilerOptions", {}))

    @cached_property
    def references(self) -> list[str]:
        paths = strings_at(self._written, "references.*.path")
        configs = [path if path.endswith(".json") else f"{path}/tsconfig.json" for path in paths]
        return [self.sources.relative(self.folder, config) for config in configs]

    @property
    def is_solution(self) -> bool:
        """Whether it has no files, and only lists other projects."""
        is_emptied = [] in (self._written.get("files"), self._written.get("include"))
        return bool(self.references and is_emptied) and not self._shown.get("files")

    def run(self, *options: str) -> Run:
        newer = _SINCE_5_6 if self.tsc.version >= (5, 6) else ()
        # A composite project writes this file even under --noEmit, by default perhaps into the user's node_modules.
        build_info = ("--incremental", "--tsBuildInfoFile", str(self._scratch / f"{os.urandom(6).hex()}.tsbuildinfo"))
        output = self.tsc.run(
            "--project", str(self.sources.root / self.config), *_ALWAYS, *newer, *build_info, *options
        )
        run = _parse(output.stdout)
        if not _FILE_COUNT.search(output.stdout) and not run.errors:
            raise CompilerUnavailable(f"{self.tsc.path} failed ({output.complaint}); make `tsc --noEmit` work")
        return run

    def build(self) -> tuple[Run, list[str]]:
        """Check it, and put its declarations where other projects look for them. Gives their paths too.

        `tsc --build` would write wherever the judged tree's settings say.
        """
        emitted = self._scratch / "declarations"
        run = self.run(*_DECLARE, *_CONFINED, "--outDir", str(emitted), "--declarationDir", str(emitted))
        source, target = self._folders()
        built = emitted / source.relative_to("/")
        placed = []
        for file in built.rglob("*.d.*ts"):
            destination = target / file.relative_to(built)
            if self._is_free(destination):
                destination.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, destination)
                placed.append(self.sources.relative(self.folder, str(destination)))
        shutil.rmtree(emitted, ignore_errors=True)
        return run, placed

    def _is_free(self, destination: Path) -> bool:
        inside = Path(os.path.realpath(destination)).is_relative_to(self.sources.root)
        return inside and not os.path.lexists(destination) and not any(map(Path.is_file, destination.parents))

    def _folders(self) -> tuple[Path, Path]:
        """The folder of the sources, and that of their declarations."""
        options = self.options
        # A package that some bundler builds seldom says, and nearly always goes from src to dist.
        is_bundled = not options.get("composite")
        source = options.get("rootDir") or ("src" if is_bundled and (self.folder / "src").is_dir() else ".")
        target = options.get("declarationDir") or options.get("outDir") or ("dist" if is_bundled else source)
        return Path(os.path.normpath(self.folder / source)), Path(os.path.normpath(self.folder / target))

    def is_checked(self, path: str) -> bool:
        """Whether tsc looks up the names of a file that it has loaded."""
        if re.search(r"\.[cm]?jsx?$", path):
            return b"@ts-check" in self.sources.content(path) or bool(self.options.get("checkJs"))
        return not path.endswith(".json")
