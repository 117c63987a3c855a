"""Running a branch's code under bubblewrap. We only choose what it may see; the isolation is all bubblewrap's."""

import json
import os
import pwd
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from spike_hooks.checkout.disposable import remove_folder, users_trees
from spike_hooks.checkout.packages import NODE_MODULES
from spike_hooks.checkout.process import Finished, run_command
from spike_hooks.checkout.venvs import is_tracked
from spike_hooks.errors import SpikeError
from spike_hooks.git import is_in_worktree
from spike_hooks.git.repo import Repo, split_nul
from spike_hooks.store.queue import SECRET_NAME
from spike_hooks.trials.confinement.runtimes import python_import_paths, runtime_paths

_ISOLATION = (
    *("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
# Where people keep their files, and services their sockets. A read-only socket still takes connections.
_PRIVATE_PLACES = ("/home", "/root", "/mnt", "/media", "/run", "/var/run")
_TEMPORARY_PLACES = ("/tmp", "/var/tmp")
_URL_WITH_PASSWORD = re.compile(r"://[^/\s]*:[^/\s]*@")
_LARGEST_RESULT = 256 * 1024 * 1024
_SECONDS = 30


def _bubblewrap() -> str:
    folders = [folder for folder in os.get_exec_path() if not is_in_worktree(folder)]
    program = shutil.which("bwrap", path=os.pathsep.join(folders))
    if program is None:
        remedy = "install it (`apt install bubblewrap`)" if sys.platform == "linux" else "it exists only for Linux"
        raise SpikeError(f"the sandbox needs bubblewrap (bwrap); {remedy}")
    return os.path.abspath(program)


def _cannot_start(output: str) -> SpikeError:
    cause = (output.strip().splitlines() or ["no reason given"])[-1]
    return SpikeError(f"the sandbox cannot start ({cause}); allow unprivileged user namespaces")


def require_sandbox() -> None:
    """Raise an error with the remedy, unless a sandbox can start on this machine."""
    finished = run_command([_bubblewrap(), *_ISOLATION, "/bin/sh", "-c", ":"], Path("/"), os.environ, _SECONDS)
    if finished.rc != 0:
        raise _cannot_start(finished.output)


def without_secrets(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environment.items()
        if not SECRET_NAME.search(name) and not _URL_WITH_PASSWORD.search(value)
    }


def is_the_users(repo: Repo, path: Path | str) -> bool:
    """The user may have the branch checked out, and a link that it tracks must not choose what the sandbox shows."""
    return not is_tracked(repo, path, parts=["."])


class Sandbox:
    """The view of the machine that the commands of one checkout get."""

    def __init__(self, repo: Repo, root: Path, environment: Mapping[str, str], programs: Iterable[Path]) -> None:
        self._root = root
        self._folder = root.parent.parent
        self._temporary = self._folder / "tmp"
        homes = [environment.get("HOME", "")]
        with suppress(KeyError):
            homes.append(pwd.getpwuid(os.getuid()).pw_dir)
        self._trees = users_trees(repo)
        # Each of these is an empty folder in memory. Tools expect to write to some of them; that is discarded.
        self._discarded = _existing((*_TEMPORARY_PLACES, repo.temporary_root, homes[0]))
        private = _existing((*_PRIVATE_PLACES, *homes, environment.get("XDG_RUNTIME_DIR", "")))
        self._hidden = sorted(private | self._discarded | {*self._trees, repo.common_dir.resolve()})
        # Hundreds of programs share a few folders.
        self._is_hidden = cache(partial(_leads_into, tuple(f"{folder}/" for folder in self._hidden)))
        chosen = split_nul(repo.attempt("config", "-z", "--type=path", "--get-all", "spike.sandboxReadable").stdout)
        search_path = [entry for entry in environment["PATH"].split(os.pathsep) if is_the_users(repo, entry)]
        programs = [program for program in programs if is_the_users(repo, program)]
        self._runtimes = runtime_paths({**environment, "PATH": os.pathsep.join(search_path)}, programs)
        self._runtimes.update(repo.root / path for path in chosen)
        imported = {*python_import_paths(self._runtimes, environment)}
        self._sources = {path for path in imported if any(map(path.is_relative_to, self._trees))}
        self._runtimes |= imported
        self._mounts: dict[frozenset[Path], list[str]] = {}

    def forget(self) -> None:
        """Drop what earlier runs have cached."""
        remove_folder(self._temporary)

    def run(
        self,
        command: str,
        environment: Mapping[str, str],
        timeout: float,
        readable: Iterable[Path],
        own: Sequence[Path],
    ) -> Finished:
        """`own` are the folders, beside the checkout, that the command writes and we read afterwards."""
        readable = frozenset(readable)
        if readable not in self._mounts:
            self._mounts[readable] = list(self._view(readable))
        options = [*_ISOLATION, *self._mounts[readable]]
        for folder in (self._folder / "probe", self._root.parent):
            options += ["--ro-bind", str(folder), str(folder)]
        for folder in (self._root, self._temporary, self._folder / "venv", *own):
            folder.mkdir(exist_ok=True)
            options += ["--bind", str(folder), str(folder)]
        for folder in set(self._hidden) - self._discarded:
            options += ["--remount-ro", str(folder)]
        caches = {"TMPDIR": str(self._temporary), "GOCACHE": str(self._temporary / "go-build")}
        status = self._folder / "sandbox-status"
        # It starts from /, so that no relative search path can load the branch's code before the sandbox stands.
        argv = ["/bin/sh", "-c", 'exec "$@" 9>"$0"', str(status), _bubblewrap(), "--json-status-fd", "9", *options]
        argv += ["--chdir", str(self._root), "/bin/sh", "-c", command]
        try:
            finished = run_command(argv, Path("/"), {**environment, **caches}, timeout)
        finally:
            report = _wait_until_empty(status)
        if finished.rc is not None and "exit-code" not in report:
            raise _cannot_start(finished.output)
        _remove_traps(self._root, links_too=False)
        for folder in own:
            _remove_traps(folder, links_too=True)
        return finished

    def _view(self, readable: Iterable[Path]) -> Iterator[str]:
        for folder in self._hidden:
            yield from ("--tmpfs", str(folder))
        spellings = {spelling for path in (*self._runtimes, *readable) for spelling in (path, path.resolve())}
        shown: list[Path] = []
        for path in sorted(filter(None, map(self._below_hidden, spellings))):
            if any(map(path.is_relative_to, shown)) or not os.path.exists(path):
                continue
            if path in self._sources:
                # Python drops a missing folder from its path, before the probe can turn it to the checkout.
                yield from ("--dir", str(path))
            elif not any(folder.is_relative_to(path.resolve()) for folder in self._hidden):
                shown.append(path)
                yield from ("--ro-bind", str(path), str(path))

    def _below_hidden(self, path: Path) -> Path | None:
        """The spelling of `path` that starts with a hidden folder; None if it can be seen anyway."""
        for step in (*reversed(path.parents), path):
            if self._is_hidden(step):
                return step.resolve() / path.relative_to(step)
        return None


def _leads_into(folders: tuple[str, ...], path: Path) -> bool:
    return f"{os.path.realpath(path)}/".startswith(folders)


def _existing(places: Iterable[str | Path]) -> set[Path]:
    return {Path(place).resolve() for place in places if os.path.isabs(place) and os.path.isdir(place)} - {Path("/")}


def _wait_until_empty(status: Path) -> dict[str, int]:
    """Bubblewrap's report. The kernel ends the sandbox's other processes before it lets the first one go."""
    report: dict[str, int] = {}
    with suppress(OSError, ValueError, KeyError):
        for line in status.read_bytes().splitlines():
            report |= json.loads(line)
        # The open file stays with this process if its id is reused. Conda's Pythons have no `os.pidfd_open`.
        with open(f"/proc/{report['child-pid']}/status", "rb") as first_process:
            deadline = time.monotonic() + _SECONDS
            while b"\nState:\tZ" not in os.pread(first_process.fileno(), 4096, 0) and time.monotonic() < deadline:
                time.sleep(0.002)
    return report


def _remove_traps(folder: Path, links_too: bool) -> None:
    """A pipe would hang whoever opens it. Among results, a link or a huge file would be read in their place."""
    folders = [str(folder)]
    while folders:
        with suppress(OSError):
            os.chmod(folders[-1], 0o755)
        with suppress(OSError):
            for entry in list(os.scandir(folders.pop())):
                if entry.is_dir(follow_symlinks=False):
                    folders += [entry.path] if links_too or entry.name != NODE_MODULES else []
                elif entry.is_symlink():
                    if links_too:
                        os.unlink(entry)
                elif not entry.is_file() or (links_too and entry.stat().st_size > _LARGEST_RESULT):
                    os.unlink(entry)
