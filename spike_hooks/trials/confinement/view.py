"""What of the machine the commands of one checkout may see. The sandbox and the fence both enforce it."""

import os
import pwd
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from spike_hooks.checkout.disposable import users_trees
from spike_hooks.checkout.venvs import is_tracked
from spike_hooks.git.repo import Repo
from spike_hooks.trials.confinement.runtimes import python_import_paths, runtime_paths

# Where people keep their files, and services their sockets. A read-only socket still takes connections.
_PRIVATE_PLACES = ("/home", "/root", "/mnt", "/media", "/run", "/var/run", "/Users", "/Volumes")
_TEMPORARY_PLACES = ("/tmp", "/var/tmp")
_NAME_SERVERS = Path("/etc/resolv.conf")  # often a link into /run


class Access(NamedTuple):
    """What one command gets. It can read all that is not `hidden`."""

    writable: list[Path]
    hidden: list[Path]
    shown: list[Path]  # readable, though below a hidden folder
    network: bool


def is_the_users(repo: Repo, path: Path | str) -> bool:
    """The user may have the branch checked out, and a link that it tracks must not choose what we show."""
    return not is_tracked(repo, path, parts=["."])


class View:
    def __init__(
        self, repo: Repo, environment: Mapping[str, str], programs: Iterable[Path], chosen: Iterable[Path]
    ) -> None:
        homes = [environment.get("HOME", "")]
        with suppress(KeyError):
            homes.append(pwd.getpwuid(os.getuid()).pw_dir)
        trees = users_trees(repo)
        self.temporary = _existing((*_TEMPORARY_PLACES, repo.temporary_root))
        private = _existing((*_PRIVATE_PLACES, *homes, environment.get("XDG_RUNTIME_DIR", "")))
        self.hidden = sorted(private | self.temporary | {*trees, repo.common_dir.resolve()})
        # Hundreds of programs share a few folders.
        self.is_hidden = cache(partial(_leads_into, tuple(f"{folder}/" for folder in self.hidden)))
        search_path = [entry for entry in environment["PATH"].split(os.pathsep) if is_the_users(repo, entry)]
        programs = [program for program in programs if is_the_users(repo, program)]
        self.runtimes = runtime_paths({**environment, "PATH": os.pathsep.join(search_path)}, programs)
        self.runtimes.update((*chosen, _NAME_SERVERS))
        imported = {*python_import_paths(self.runtimes, environment)}
        # The folders of the user's tree on Python's path. The probe turns them to the checkout.
        self.sources = {path for path in imported if any(map(path.is_relative_to, trees))}
        self.runtimes |= imported - self.sources
        self._shown: dict[frozenset[Path], list[Path]] = {}

    def shown(self, readable: Iterable[Path]) -> list[Path]:
        """Those of the runtimes and of `readable` that lie below a hidden folder, and hold none."""
        readable = frozenset(readable)
        if readable not in self._shown:
            shown: list[Path] = []
            for path in self.below_hidden((*self.runtimes, *readable)):
                resolved = f"{path.resolve()}/"
                holds_hidden = any(f"{folder}/".startswith(resolved) for folder in self.hidden) or resolved == "//"
                if not holds_hidden and not (shown and path.is_relative_to(shown[-1])):
                    shown.append(path)
            self._shown[readable] = shown
        return self._shown[readable]

    def below_hidden(self, paths: Iterable[Path]) -> list[Path]:
        """Each spelling that starts with a hidden folder, in order."""
        spellings = {spelling for path in paths if os.path.exists(path) for spelling in (path, path.resolve())}
        return sorted({found for path in spellings for found in self._from_hidden(path)})

    def _from_hidden(self, path: Path) -> Iterator[Path]:
        for step in (*reversed(path.parents), path):
            if self.is_hidden(step):
                yield step.resolve() / path.relative_to(step)
                return


def _leads_into(folders: tuple[str, ...], path: Path) -> bool:
    return f"{os.path.realpath(path)}/".startswith(folders)


def _existing(places: Iterable[str | Path]) -> set[Path]:
    return {Path(place).resolve() for place in places if os.path.isabs(place) and os.path.isdir(place)} - {Path("/")}
