"""Running a branch's code under bubblewrap. We only choose what it may see; the isolation is all bubblewrap's."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile

from spike_hooks.checkout.process import Finished, run_command
from spike_hooks.errors import SpikeError
from spike_hooks.git import is_in_worktree
from spike_hooks.trials.confinement.view import Access, View

_ISOLATION = (
    *("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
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


def mounts(view: View, access: Access, homes: Mapping[Path, Path]) -> Iterator[str]:
    """Each hidden folder is an empty one in memory, unless `homes` has another to stand in for it."""
    for folder in access.hidden:
        yield from ("--bind", str(homes[folder]), str(folder)) if folder in homes else ("--tmpfs", str(folder))
    # Python drops a missing folder from its path, before the probe can turn it to the checkout.
    for folder in view.below_hidden(view.sources):
        yield from ("--dir", str(folder))
    for option, paths in (("--ro-bind", access.shown), ("--bind", access.writable)):
        yield from (word for path in paths for word in (option, str(path), str(path)))
    for folder in set(access.hidden).difference(view.temporary, homes, access.writable):
        yield from ("--remount-ro", str(folder))
    if access.network:
        yield "--share-net"


def run_sandboxed(
    argv: Sequence[str], cwd: Path, environment: Mapping[str, str], timeout: float, cap: int, options: Sequence[str]
) -> Finished:
    with NamedTemporaryFile(prefix="status-", dir=cwd.parent.parent) as status:
        start = ["/bin/sh", "-c", 'exec "$@" 9>"$0"', status.name, _bubblewrap(), "--json-status-fd", "9"]
        # It starts from /, so that no relative search path can load the branch's code before the sandbox stands.
        argv = [*start, *_ISOLATION, *options, "--chdir", str(cwd), *argv]
        finished = run_command(argv, Path("/"), environment, timeout, cap)
        if finished.rc is not None and b"exit-code" not in status.read():
            raise _cannot_start(finished.output)
    return finished
