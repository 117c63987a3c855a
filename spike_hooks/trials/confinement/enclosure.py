"""Runs the commands of one checkout under its confinement, and within their memory cap."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from spike_hooks.checkout.disposable import remove_folder
from spike_hooks.checkout.packages import NODE_MODULES
from spike_hooks.checkout.process import Finished, run_command
from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo
from spike_hooks.record.outcome import Outcome
from spike_hooks.trials.confinement import home
from spike_hooks.trials.confinement.choice import Confinement
from spike_hooks.trials.confinement.fence import run_fenced
from spike_hooks.trials.confinement.sandbox import mounts, require_sandbox, run_sandboxed
from spike_hooks.trials.confinement.view import Access, View
from spike_hooks.trials.redirect import probe_folder, record_folder

# What we made up gets this much memory, and so many times what the patched tree has needed.
_SPARE_MEMORY, _TIMES_THE_PATCH = 512 * 1024 * 1024, 4
_NAMES_TMP = ("grep", "-lIE", "['\"`]/tmp[/'\"`]")
_LARGEST_RESULT = 256 * 1024 * 1024


class Turn(NamedTuple):
    """What the commands on one tree share."""

    scratch: Path
    home: Path
    temporary: Path
    is_real: bool
    is_patch: bool
    is_confined: bool


class Enclosure:
    def __init__(
        self,
        repo: Repo,
        trees: Sequence[str],
        root: Path,
        confinement: Confinement,
        environment: Mapping[str, str],
        programs: Sequence[Path],
        kept_out: Sequence[str],
    ) -> None:
        self.root = root
        self.folder = root.parent.parent
        self.users_home = home.users_home(environment)
        self._repo = repo
        self._trees = trees
        self._confinement = confinement
        self._environment = environment
        self._programs = programs
        self._kept_out = kept_out
        self._caches = self.folder / "caches"
        self._probe_bytecode = probe_folder(root) / "__pycache__"
        self._go_cache = home.go_cache(environment)
        self._opened = self.folder.stat().st_ctime
        self._numbers = count()
        self._turns: list[Turn] = []
        self._running: list[Turn] = []
        self._needed: int | None = None

    @property
    def turn(self) -> Turn:
        return self._turns[-1]

    @cached_property
    def view(self) -> View:
        chosen = [Path(path) for path in (*self._confinement.readable, *self._confinement.writable)]
        return View(self._repo, self._environment, self._programs, chosen)

    def forget(self) -> None:
        """Drop what earlier runs have cached."""
        remove_folder(self._caches)
        remove_folder(self._probe_bytecode)

    def drop_links_named_in(self, outcome: Outcome) -> bool:
        """A write through a link to the user's home is refused. Without the link, the run can make that place anew."""
        errors = "\n".join(error.text for failure in outcome.failures.values() for error in failure.errors)
        named = map(Path, re.findall(rf"{re.escape(str(self.folder))}/h\d+/([^'\"\n]+)", errors))
        places = {self.users_home / step for path in named for step in (path, *path.parents)}
        dropped = places.intersection(self._from_home)
        for place in dropped:
            self._from_home.remove(place)
            for turn in self._running:
                remove_folder(turn.home / place.relative_to(self.users_home))
        return bool(dropped)

    def enter(self, environment: Mapping[str, str], scratch: Path, is_real: bool, is_patch: bool) -> Mapping[str, str]:
        """Begin a turn, and return the environment of its commands."""
        for earlier in [turn for turn in self._turns if turn not in self._running]:
            self._turns.remove(earlier)
            remove_folder(earlier.home)
            remove_folder(earlier.temporary)
        kind, number = self._confinement.kind, next(self._numbers)
        is_confined = kind != "none" and (self._confinement.covers_real or not is_real)
        # The names are short, since the path of a socket may have only about a hundred bytes.
        turn = Turn(scratch, self.folder / f"h{number}", self.folder / f"t{number}", is_real, is_patch, is_confined)
        self._turns.append(turn)
        if not is_confined:
            return environment
        home.furnish(turn.home, self.users_home, self._links, self._identity)
        home.make_temporary(turn.temporary, self._caches)
        own = {"TMPDIR": str(turn.temporary), "GOCACHE": str(self._place_go_cache())}
        own["SPIKE_BYTECODE"] = str(self._caches / "python")
        own["npm_config_update_notifier"] = "false"  # In each new home, npm would ask its registry again.
        own |= {} if self._homes(turn) else {"HOME": str(turn.home)}
        # Images often set this. Here bytecode cannot reach the user's folders, and every variant would compile it all.
        own |= {} if is_real or "PYTHONDONTWRITEBYTECODE" not in environment else {"PYTHONDONTWRITEBYTECODE": ""}
        is_offline = kind == "sandbox" and not self._confinement.network
        if withheld := [*self._kept_out, *["network"] * is_offline]:
            own["SPIKE_WITHHELD"] = " ".join(withheld)
        return home.without_other_places(environment) | own

    def run(self, command: str, environment: Mapping[str, str], timeout: float, readable: Iterable[Path]) -> Finished:
        turn, cap = self.turn, self._confinement.memory
        if not turn.is_real and self._needed is not None:
            cap = min(cap, _SPARE_MEMORY + _TIMES_THE_PATCH * self._needed)
        self._running.append(turn)
        try:
            finished = self._start(turn, ["/bin/sh", "-c", command], environment, timeout, cap, readable)
        finally:
            self._running.remove(turn)
        # A warm process holds the patch too, but its forks run variants, which must not raise their own cap.
        if turn.is_patch and finished.rc is not None and (turn.is_real or self._needed is None):
            self._needed = max(self._needed or 0, finished.memory)
        self.remove_traps(turn.scratch)
        return finished

    def remove_traps(self, scratch: Path) -> None:
        if self._confinement.hides:
            _remove_traps(self.root, links_too=False)
            _remove_traps(scratch, links_too=True)
            _remove_traps(record_folder(self.root), links_too=True)

    def _start(
        self,
        turn: Turn,
        argv: Sequence[str],
        environment: Mapping[str, str],
        timeout: float,
        cap: int,
        readable: Iterable[Path],
    ) -> Finished:
        if not turn.is_confined:
            return run_command(argv, self.root, environment, timeout, cap)
        access = self._access(turn, readable)
        if self._confinement.kind == "fence" and not self._has_own_tmp:
            return run_fenced(argv, self.root, environment, timeout, cap, access)
        options = list(mounts(self.view, access, self._homes(turn)))
        return run_sandboxed(argv, self.root, environment, timeout, cap, options)

    @cached_property
    def _has_own_tmp(self) -> bool:
        """The fence cannot give a run a `/tmp` of its own. So where a hook's tests name one, bubblewrap stands in."""
        if self._confinement.hides or not any(self._repo.attempt(*_NAMES_TMP, tree).stdout for tree in self._trees):
            return False
        with suppress(SpikeError):
            require_sandbox()
            return True
        return False

    def _access(self, turn: Turn, readable: Iterable[Path]) -> Access:
        hides = self._confinement.hides
        chosen = [*self._confinement.writable, *(() if hides else [self._go_cache])]
        writable = [Path(path).resolve() for path in chosen if os.path.exists(path)]
        for folder in (self.root, self.folder / "venv", self._caches, self._probe_bytecode, record_folder(self.root)):
            folder.mkdir(exist_ok=True)
            writable.append(folder)
        writable += [turn.scratch, turn.home, turn.temporary]
        hidden = self.view.hidden if hides else sorted(self.view.temporary) if self._has_own_tmp else []
        shown = self.view.shown([*readable, self._go_cache] if self._has_go else readable) if hidden else []
        shown = [*shown, probe_folder(self.root), self.root.parent]
        return Access(writable, hidden, shown, self._confinement.network or not hides)

    def _homes(self, turn: Turn) -> dict[Path, Path]:
        """The sandbox can put a run's home where the user's is. The fence can only point HOME at it."""
        place = self.users_home.resolve()
        is_replaced = self._confinement.kind == "sandbox" and place in self.view.hidden
        return {place: turn.home} if is_replaced else {}

    @cached_property
    def _from_home(self) -> list[Path]:
        """What a run's home has of the user's, besides runtimes."""
        return [] if self._confinement.hides else list(home.untouched(self.users_home, self._opened))

    @property
    def _links(self) -> list[Path]:
        is_fence = self._confinement.kind == "fence"
        return home.outermost([*self._runtimes_at_home, *self._from_home], self.users_home) if is_fence else []

    @cached_property
    def _runtimes_at_home(self) -> list[Path]:
        return [self.users_home / path for path in home.outermost(self.view.runtimes, self.users_home)]

    @cached_property
    def _identity(self) -> bytes:
        return home.git_identity(self._repo)

    @cached_property
    def _has_go(self) -> bool:
        return any(next(self.root.glob(pattern), None) for pattern in ("go.mod", "*/go.mod", "go.work"))

    def _place_go_cache(self) -> Path:
        """Go checks what it takes from its cache, so only a stranger must be kept from writing to the user's."""
        if not self._confinement.hides and self._go_cache.is_dir():
            return self._go_cache
        own = self._caches / "go-build"
        if self._has_go and not os.path.lexists(own):
            home.borrow_go_cache(own, self._go_cache)
        return own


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
