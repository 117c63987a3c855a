"""Running the user's `tsc` on one tsconfig of a checkout, so that it writes nothing outside."""

import json
import os
import re
import shutil
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spike_hooks.names.compilers.driver import Sources
from spike_hooks.names.compilers.programs import CompilerUnavailable, Output, Programs
from spike_hooks.names.javascript.packages import Version, parse_version
from spike_hooks.names.javascript.tsconfig import Tsconfig

_INSTALL = "install the project's dependencies, such as with `npm install`"
_NO_INPUTS = (18002, 18003)
_ERROR = re.compile(r"(?:(?P<file>.+?)\((?P<line>\d+),\d+\): )?error TS(?P<code>\d+): (?P<message>.*)")
_CHECK_TIME = re.compile(r"^Check time: +([\d.]+)s", re.MULTILINE)
_FILE_COUNT = re.compile(r"^Files: +\d", re.MULTILINE)
# These overrule any tsconfig that would check less, write a file, or print something else.
_ALWAYS = (
    *("--pretty", "false", "--noResolve", "false", "--noEmitOnError", "false", "--listFiles", "--diagnostics"),
    *("--explainFiles", "false", "--traceResolution", "false", "--listEmittedFiles", "false"),
    *("--generateTrace", "null", "--generateCpuProfile", "null"),
)
_YOUNG_GENERATION = "--max-semi-space-size=64"  # tsc keeps most of what it allocates, so collecting often is wasted
# With the root of the file system as `rootDir`, no source file can put its declarations outside our folder.
_DECLARE = ("--noEmit", "false", "--declaration", "--emitDeclarationOnly", "--declarationMap", "false")
_CONFINED = ("--outFile", "null", "--rootDir", "/")
_SINCE_5_6 = ("--noCheck", "false", "--noUncheckedSideEffectImports")


class TscError(NamedTuple):
    file: str  # empty for an error of the whole project
    line: int
    code: int
    message: str
    details: str = ""


class TscRun(NamedTuple):
    errors: list[TscError]
    files: list[str]
    check_seconds: float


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
        return self._programs.run(
            [self.path, *arguments], self.cwd, {"NODE_OPTIONS": " ".join([_YOUNG_GENERATION, *memory])}
        )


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


def _parse(stdout: str) -> TscRun:
    errors: list[TscError] = []
    files = []
    for line in stdout.split("\n"):
        if line.startswith(" ") and errors:
            errors[-1] = errors[-1]._replace(details=errors[-1].details + line)
        elif match := _ERROR.match(line):
            errors.append(TscError(match["file"] or "", int(match["line"] or 0), int(match["code"]), match["message"]))
        elif line.startswith("/"):
            files.append(line)
    spent = _CHECK_TIME.search(stdout)
    return TscRun(errors, files, float(spent[1]) if spent else 0)


def turn_off_checks(sources: Sources, paths: Iterable[str]) -> None:
    """Have tsc take types from these files of a checkout, and spend no time on their errors. Each gains a line."""
    for path in paths:
        content = (sources.root / path).read_bytes().removeprefix(BOM_UTF8)
        if not content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            start = content.find(b"\n") + 1 if content.startswith(b"#!") else 0
            (sources.root / path).write_bytes(content[:start] + b"// @ts-nocheck\n" + content[start:])


class Project:
    """One tsconfig of a checkout, in which checks are turned off for the files `unchecked`."""

    def __init__(self, sources: Sources, tsconfig: Tsconfig, tsc: Tsc, unchecked: Set[str]) -> None:
        self.sources = sources
        self.tsconfig = tsconfig
        self.config = tsconfig.path
        self.options = tsconfig.options
        self.tsc = tsc
        self._unchecked = unchecked
        self._folder = (sources.root / self.config).parent
        self._scratch = sources.root.parent

    def run(self, *options: str, only: Iterable[str] | None = None) -> TscRun:
        """With `only`, just those files are loaded, and what they import. The answer's paths start from the root."""
        sources, name = self.sources, os.urandom(6).hex()
        config = sources.root / self.config
        if only is not None:
            files = [str(sources.root / path) for path in sorted(only)]
            references = [{"path": str(sources.root / path)} for path in self.tsconfig.references]
            part = {"extends": str(config), "files": files, "include": [], "references": references}
            (config := self._folder / f"tsconfig.{name}.json").write_text(json.dumps(part))
        newer = _SINCE_5_6 if self.tsc.version >= (5, 6) else ()
        # A composite project writes this file even under --noEmit, by default perhaps into the user's node_modules.
        build_info = ("--incremental", "--tsBuildInfoFile", str(self._scratch / f"{name}.tsbuildinfo"))
        output = self.tsc.run("--project", str(config), *_ALWAYS, *newer, *build_info, *options)
        run = _parse(output.stdout)
        if not _FILE_COUNT.search(output.stdout) and not run.errors:
            raise CompilerUnavailable(f"{self.tsc.path} failed ({output.complaint}); make `tsc --noEmit` work")
        loaded = [sources.relative(self.tsc.cwd, file) for file in run.files]
        return TscRun(
            [self._located(error) for error in run.errors if error.code not in _NO_INPUTS], loaded, run.check_seconds
        )

    def _located(self, error: TscError) -> TscError:
        path = error.file and self.sources.relative(self.tsc.cwd, error.file)
        line = error.line - (path in self._unchecked)
        return error._replace(file=path, line=line, message=self.sources.tidy(error.message))

    def build(self, *options: str) -> tuple[TscRun, dict[str, str]]:
        """Check it, and give the text of its declarations by their path in its output folder.

        `tsc --build` would write wherever the judged tree's settings say.
        """
        emitted = self._scratch / "declarations"
        run = self.run(*options, *_DECLARE, *_CONFINED, "--outDir", str(emitted), "--declarationDir", str(emitted))
        built = emitted / self._folders()[0].relative_to("/")
        declarations = {str(file.relative_to(built)): os.fsdecode(file.read_bytes()) for file in built.rglob("*.d.*ts")}
        shutil.rmtree(emitted, ignore_errors=True)
        return run, declarations

    def place(self, declarations: dict[str, str]) -> list[str]:
        """Put declarations where other projects look for them, and give their paths."""
        placed = []
        target = self._folders()[1]
        for path, text in declarations.items():
            if self._is_free(destination := target / path):
                destination.parent.mkdir(parents=True, exist_ok=True)
                destination.write_bytes(os.fsencode(text))
                placed.append(self.sources.relative(target, path))
        return placed

    def _is_free(self, destination: Path) -> bool:
        inside = Path(os.path.realpath(destination)).is_relative_to(self.sources.root)
        return inside and not os.path.lexists(destination) and not any(map(Path.is_file, destination.parents))

    def _folders(self) -> tuple[Path, Path]:
        """The folder of the sources, and that of their declarations."""
        folder = self._folder
        # A package that some bundler builds seldom says, and nearly always goes from src to dist.
        is_bundled = not self.options.get("composite")
        source = self.options.get("rootDir", folder / "src" if is_bundled and (folder / "src").is_dir() else folder)
        usual = folder / "dist" if is_bundled else source
        target = next((self.options[key] for key in ("declarationDir", "outDir") if key in self.options), usual)
        return Path(os.path.normpath(self.sources.root / source)), Path(os.path.normpath(self.sources.root / target))
