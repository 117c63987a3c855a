"""Where the project's interpreters, tools and libraries are installed, so that a sandbox can show just those."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import spike_hooks
from spike_hooks.checkout.packages import NODE_MODULES

# A folder with one of these is an installation and nothing else.
_INSTALLATION_MARKS = ("pyvenv.cfg", "conda-meta", "pkg/tool", "release", "shims")
# Of any other prefix, such as ~/.local or ~/.cargo, the rest may hold credentials.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include")
_LIBRARY_VARIABLES = (
    *("NODE_PATH", "LD_LIBRARY_PATH", "GOROOT", "GOMODCACHE", "JAVA_HOME", "RUSTUP_HOME", "COREPACK_HOME"),
    "PLAYWRIGHT_BROWSERS_PATH",
)
_LIBRARIES_AT_HOME = (
    *(".local/lib", ".cache/node/corepack", ".yarn/berry/cache", ".volta/tools", ".cache/ms-playwright"),
    *(".rustup", ".cargo/registry", ".m2/repository", ".tool-versions", ".config/mise", ".local/share/pnpm/.tools"),
)
_MOST_LINKS = 40


def _listed(environment: Mapping[str, str], name: str) -> list[Path]:
    return [Path(os.path.normpath(entry)) for entry in environment.get(name, "").split(os.pathsep) if entry[:1] == "/"]


def runtime_paths(environment: Mapping[str, str], programs: Iterable[Path]) -> set[Path]:
    """The installations of all that is on PATH, of `programs`, and of ours, which reports the tests' results."""
    home = Path(environment.get("HOME") or "/")
    found = {Path(spike_hooks.__file__).parent, *(home / path for path in _LIBRARIES_AT_HOME)}
    found.update(path for name in _LIBRARY_VARIABLES for path in _listed(environment, name))
    found.update(path / "pkg/mod" for path in _listed(environment, "GOPATH") or [home / "go"])
    programs = [Path(sys.executable), *programs]
    found.update(programs)
    folders = [*_listed(environment, "PATH"), *(hop.parent for program in programs for hop in _hops(str(program)))]
    on_path = set(_listed(environment, "PATH"))
    seen = set()
    while folders:
        folder = folders.pop()
        if folder in seen:
            continue
        seen.add(folder)
        installation = _installation(folder, home)
        found.update(installation)
        if folder in on_path or folder.name == "bin":
            found.add(folder)
            with suppress(OSError):
                for hop in (hop for entry in os.scandir(folder) if entry.is_symlink() for hop in _hops(entry.path)[1:]):
                    found.add(hop)
                    folders.append(hop.parent)
    return found


def _hops(program: str) -> list[Path]:
    """A path, and each place that its links lead through."""
    hops = [program]
    while len(hops) < _MOST_LINKS and os.path.islink(hops[-1]):
        hops.append(os.path.normpath(os.path.join(os.path.realpath(os.path.dirname(hops[-1])), os.readlink(hops[-1]))))
    return list(map(Path, hops))


def _installation(folder: Path, home: Path) -> list[Path]:
    """What a program in `folder` may need besides itself."""
    if NODE_MODULES in folder.parts:
        return [Path(*folder.parts[: folder.parts.index(NODE_MODULES) + 1])]
    prefix = folder.parent
    if folder.name not in ("bin", "shims") or prefix == home:
        return []
    if any(os.path.exists(prefix / mark) for mark in _INSTALLATION_MARKS):
        return [prefix]
    return [prefix / part for part in _PREFIX_PARTS]


def python_import_paths(installations: Iterable[Path], environment: Mapping[str, str]) -> Iterator[Path]:
    """The folders that PYTHONPATH and editable installs add."""
    yield from _listed(environment, "PYTHONPATH")
    for place in installations:
        for listing in (place if place.name == "lib" else place / "lib").glob("python*/site-packages/*.pth"):
            with suppress(OSError):
                lines = os.fsdecode(listing.read_bytes()).splitlines()
                yield from (Path(os.path.normpath(line)) for line in lines if line.startswith("/"))
