"""Finding and running a compiler without running anything that the repository supplies."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from spike_hooks.checkout.disposable import users_trees, without_git_variables
from spike_hooks.checkout.process import run_command
from spike_hooks.git.repo import Repo, run_git
from spike_hooks.invocation import users_environment
from spike_hooks.policy import POLICY_FILE


class CompilerUnavailable(Exception):
    """The compiler gives no answer. The message is the cause, then the remedy."""


class Output(NamedTuple):
    rc: int
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        """The line that most likely says why the program failed."""
        lines = (self.stderr.strip() or self.stdout.strip() or f"exit code {self.rc}").splitlines()
        return next((line for line in lines if re.search(r"(Error|ERROR):|\.(mod|work):\d", line)), lines[0]).strip()


class Programs:
    """The user's own programs, less those that a commit could have put there."""

    def __init__(self, repo: Repo, timeout: float) -> None:
        self._repo = repo
        self._timeout = timeout
        self._tracks = cache(self._ask_git)
        # Git's variables would lead a compiler's own git calls back to the user's repository.
        self._inherited = without_git_variables(repo, users_environment())

    @cached_property
    def environment(self) -> dict[str, str]:
        folders = self._inherited.get("PATH", os.defpath).split(os.pathsep)
        trusted = [folder for folder in folders if os.path.isabs(folder) and not self.is_committed(Path(folder))]
        return self._inherited | {"PATH": os.pathsep.join(trusted) or os.defpath}

    def is_committed(self, path: Path) -> bool:
        """Whether git tracks anything at or below `path`, or in the `node_modules` that holds it."""
        for home in users_trees(self._repo):
            for spelling in {path, Path(os.path.realpath(path))}:
                if spelling.is_relative_to(home):
                    head, packages, _ = spelling.relative_to(home).as_posix().partition("node_modules")
                    if self._tracks(home, head + packages):
                        return True
        return False

    def _ask_git(self, home: Path, path: str) -> bool:
        query = ["-c", "core.fsmonitor=false", "ls-files", "--", f":(literal,icase){path}"]
        return bool(run_git(query, home, self._inherited).stdout)

    def which(self, program: str) -> Path | None:
        found = shutil.which(program, path=self.environment["PATH"])
        return Path(found) if found and not self.is_committed(Path(found)) else None

    def run(self, argv: Sequence[str | Path], cwd: Path, settings: Mapping[str, str]) -> Output:
        # `run_command` mixes the two streams and cuts long output, so the answer goes to a file.
        with NamedTemporaryFile(prefix="spike-compiler-") as stdout:
            redirected = ["/bin/sh", "-c", 'exec "$@" > "$0"', stdout.name, *map(str, argv)]
            finished = run_command(redirected, cwd, self.environment | dict(settings), self._timeout)
            if finished.rc is None:
                raise CompilerUnavailable(f"it ran for over {self._timeout:g} s; raise `timeout` in {POLICY_FILE}")
            return Output(finished.rc, os.fsdecode(stdout.read()), finished.output)
