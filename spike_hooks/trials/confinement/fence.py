"""The confinement that needs nothing installed and no rights: Landlock on Linux, and Seatbelt on macOS."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from landlockpy import AccessFS, AccessNet, Ruleset, Scope, abi_version

from spike_hooks.checkout.process import MOST_MEMORY, Finished, run_command
from spike_hooks.trials.confinement.view import Access

_IS_LINUX = sys.platform == "linux"
# The other devices are out of reach, since root could read or write a whole disk through one.
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm", "dri", "nvidia*")
_READ = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.RESOLVE_UNIX
_WRITE = (AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.REMOVE_DIR | AccessFS.REMOVE_FILE | AccessFS.REFER) | (
    AccessFS.MAKE_DIR | AccessFS.MAKE_REG | AccessFS.MAKE_SOCK | AccessFS.MAKE_FIFO | AccessFS.MAKE_SYM
)
_NEVER = AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK
_OF_A_FILE = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.RESOLVE_UNIX
# What Landlock can refuse only from some version on.
_REFUSED_FROM = {"emptying your files": 3, "signals to your processes": 6, "your Unix sockets": 9}
_SECONDS = 30


@cache
def why_missing() -> str:
    """Empty once the fence has refused a write on this machine, and allowed another."""
    with TemporaryDirectory(prefix="spike-fence-") as name:
        inside, outside = Path(name).resolve() / "inside", Path(name) / "outside"
        inside.mkdir()
        try:
            argv = ["/bin/sh", "-c", "echo > ../outside; echo > written"]
            output = run_fenced(argv, inside, {}, _SECONDS, MOST_MEMORY, Access([inside], [], [], True)).output
        except OSError as error:
            return f"this kernel offers no Landlock ({error.strerror})"
        if outside.exists():
            return "it let a write through"
        return "" if (inside / "written").exists() else f"it cannot start ({output.strip().splitlines()[-1:]})"


def gaps() -> list[str]:
    version = abi_version() if _IS_LINUX else sys.maxsize
    newer = [gap for gap, first in _REFUSED_FROM.items() if version < first]
    return ["the network", "the modes and times of your files", *newer]


def run_fenced(
    argv: Sequence[str], cwd: Path, environment: Mapping[str, str], timeout: float, cap: int, access: Access
) -> Finished:
    writable = [*access.writable, *(device for name in _DEVICES for device in Path("/dev").glob(name))]
    readable = [*_all_but([*access.hidden, Path("/dev")], Path("/")), *access.shown] if access.hidden else [Path("/")]
    if not _IS_LINUX:
        rules = json.dumps([readable, writable, cwd], default=str)
        seatbelt = [sys.executable, "-I", str(Path(__file__).with_name("seatbelt.py")), rules]
        return run_command([*seatbelt, *argv], Path("/"), environment, timeout, cap)
    scoped = Scope.SIGNAL if access.network else Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET
    with Ruleset(handled_fs=_READ | _WRITE | _NEVER, handled_net=AccessNet.NONE, scoped=scoped) as ruleset:
        for paths, rights in ((readable, _READ), (writable, _READ | _WRITE)):
            for path in paths:
                with suppress(OSError):  # What is gone, or closed to us, stays refused.
                    ruleset.allow_path(path, rights if path.is_dir() else rights & _OF_A_FILE)
        return run_command(argv, cwd, environment, timeout, cap, ruleset.fileno())


def _all_but(hidden: Sequence[Path], folder: Path) -> Iterator[Path]:
    """A rule can only allow, so hiding a folder means allowing all that lies beside the way to it."""
    with suppress(OSError):
        for entry in folder.iterdir():
            if entry not in hidden and not entry.is_symlink():
                inner = [place for place in hidden if str(place).startswith(f"{entry}/")]
                yield from _all_but(inner, entry) if inner else [entry]
