"""One tsconfig of a checkout."""

import os
import re
import shutil
from functools import cached_property
from pathlib import Path
from posixpath import dirname

from spike_hooks.languages.compilers.sources import Sources
from spike_hooks.languages.javascript.names.program import Run, Tsc
from spike_hooks.model import Json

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

    @cached_property
    def _shown(self) -> Json:
        # This costs a process, so it is asked for only where it matters.
        return self.tsc.show_config(self.sources.root / self.config)

    @property
    def options(self) -> Json:
        return dict(self._shown.get("compilerOptions", {}))

    @cached_property
    def references(self) -> list[str]:
        if '"references"' not in self.sources.text(self.config):
            return []
        paths = [
            self.sources.relative(self.folder, str(item.get("path"))) for item in self._shown.get("references", ())
        ]
        configs = [path if path.endswith(".json") else os.path.normpath(f"{path}/tsconfig.json") for path in paths]
        return [self.sources.relative(self.sources.root, config) for config in configs]

    @property
    def is_solution(self) -> bool:
        """Whether it has no files, and only lists other projects."""
        is_emptied = re.search(r'"(files|include)"\s*:\s*\[\s*\]', self.sources.text(self.config))
        return bool(self.references and is_emptied) and not self._shown.get("files")

    def holds(self, path: str) -> bool:
        return path.startswith(f"{dirname(self.config)}/".lstrip("/"))

    def check(self) -> Run:
        return self._run("--noEmit")

    def parse(self) -> Run:
        """Only the errors that keep tsc from checking anything."""
        return self._run("--noEmit", "--listFilesOnly")

    def build(self) -> tuple[Run, list[str]]:
        """Check it, and put its declarations where other projects look for them. Gives their paths too.

        `tsc --build` would write wherever the judged tree's settings say.
        """
        emitted = self._scratch / "declarations"
        run = self._run(*_DECLARE, *_CONFINED, "--outDir", str(emitted), "--declarationDir", str(emitted))
        source, target = self._layout()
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

    def _layout(self) -> tuple[Path, Path]:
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
            return "@ts-check" in self.sources.text(path) or bool(self.options.get("checkJs"))
        return not path.endswith(".json")

    def _run(self, *options: str) -> Run:
        return self.tsc.check(self.sources.root / self.config, self._scratch, *options)
