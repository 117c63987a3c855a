"""The files of a checkout, as a compiler names them."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from spike_hooks.git.repo import SUBMODULE_MODE, Entry, run_git

NOT_GENERATED = "no commit would hold that module; generate it, or check out its submodule"


class Sources:
    def __init__(self, root: Path, tracked: Mapping[str, Entry], environment: Mapping[str, str]) -> None:
        self.root = root
        self.tracked = tracked
        self._environment = environment
        self._texts: dict[str, str] = {}

    def relative(self, cwd: Path, printed: str) -> str:
        """The path from the root of a file that a program in `cwd` printed."""
        return os.path.normpath(os.path.join(cwd, printed)).removeprefix(f"{self.root}/")

    def text(self, path: str) -> str:
        if path not in self._texts:
            file = self.root / path
            self._texts[path] = file.read_text("utf-8-sig", errors="replace") if os.path.isfile(file) else ""
        return self._texts[path]

    def line(self, path: str, number: int) -> str:
        return "".join(self.text(path).split("\n")[number - 1 : number]).strip()

    def may_come_from_elsewhere(self, *paths: str) -> bool:
        """Whether a missing file is one that no commit would hold: ignored, in a submodule, or outside the tree."""
        if any(os.path.isabs(path) for path in paths):
            return True
        above = (self.tracked.get(str(parent)) for path in paths for parent in PurePosixPath(path).parents)
        if any(entry and entry.mode == SUBMODULE_MODE for entry in above):
            return True
        query = ("check-ignore", "--no-index", "-z", "--stdin")
        return bool(run_git(query, self.root, self._environment, os.fsencode("\0".join(paths))).stdout)

    def tidy(self, message: str) -> str:
        """A message without the checkout's name, which is gone by the time that it is read."""
        return message.replace(f"{self.root}/", "").replace(str(self.root), ".")
