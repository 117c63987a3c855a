"""The home and temporary folders of a confined run. They are new each time, but for caches keyed by content."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from spike_hooks.git.repo import Repo

# These would lead a tool back to a folder that it cannot write.
_ELSEWHERE = r"XDG_(\w+_HOME|RUNTIME_DIR)|TE?MP|(UV|PIP)_CACHE_DIR|(?i:npm_config_cache)|GOTMPDIR|GIT_CONFIG_GLOBAL"
_SHARED_BY_PROGRAMS = (".cache", ".config", ".local", ".local/share", ".local/state", "Library", "Library/Caches")
_GIT_SETTINGS = r"^(user\.(name|email)|init\.defaultbranch)$"
_MOST_LOOKED_AT = 200  # in one folder of the user's home
_LARGEST_COPIED = 64 * 1024


def users_home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or os.path.expanduser("~"))


def git_identity(repo: Repo) -> bytes:
    """What a test that makes commits needs of the user's git config. The rest may hold tokens."""
    lines = []
    for record in filter(
        None, repo.attempt("config", "-z", "--global", "--includes", "--get-regexp", _GIT_SETTINGS).stdout.split(b"\0")
    ):
        key, _, value = record.partition(b"\n")
        lines.append(b'[%s]\n%s = "%s"\n' % (*key.split(b"."), re.sub(rb'["\\\n]', rb"\\\g<0>", value)))
    return b"".join(lines)


def untouched(home: Path, since: float, folder: str = "") -> Iterator[Path]:
    """What the user's home holds, less what was written lately: the tests will want to write that again."""
    with suppress(OSError):
        for entry in list((home / folder).iterdir()):
            if (name := os.path.join(folder, entry.name)) in _SHARED_BY_PROGRAMS:
                yield from untouched(home, since, name)
            elif all(changed < since for changed in islice(_change_times(str(entry)), _MOST_LOOKED_AT)):
                yield entry


def _change_times(top: str) -> Iterator[float]:
    paths = [top]
    for path in paths:  # The list grows as it is read, the nearest first.
        with suppress(OSError):
            yield os.lstat(path).st_ctime
            paths += (entry.path for entry in islice(os.scandir(path), _MOST_LOOKED_AT))


def outermost(paths: Iterable[Path], home: Path) -> list[Path]:
    """Those below `home` that exist and lie in no other, relative to it."""
    found: list[Path] = []
    for path in sorted(path.relative_to(home) for path in paths if home in path.parents and os.path.exists(path)):
        if not (found and path.is_relative_to(found[-1])):
            found.append(path)
    return found


def furnish(own: Path, home: Path, paths: Iterable[Path], identity: bytes) -> None:
    """Make a home in which `paths` of the user's can be read. To delete one removes only its link."""
    for folder in (".cache", ".config"):
        (own / folder).mkdir(parents=True)
    (own / ".gitconfig").write_bytes(identity)
    for path in paths:
        source, target = home / path, own / path
        with suppress(OSError):
            target.parent.mkdir(parents=True, exist_ok=True)
            # A copy can be written, too. Dot files may hold keys, which should not lie around.
            if not str(path).startswith(".") and source.is_file() and source.stat().st_size <= _LARGEST_COPIED:
                shutil.copy(source, target)
            else:
                target.symlink_to(source)


def make_temporary(own: Path, caches: Path) -> None:
    own.mkdir()
    # Compiling everything again would cost these more than the tests do.
    for name in (f"jest_{_base_36(os.getuid())}", "node-compile-cache"):
        with suppress(OSError):
            (caches / name).mkdir(parents=True, exist_ok=True)
            (own / name).symlink_to(caches / name)


def _base_36(number: int) -> str:
    return (_base_36(number // 36) if number >= 36 else "") + "0123456789abcdefghijklmnopqrstuvwxyz"[number % 36]


def without_other_places(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if not re.fullmatch(_ELSEWHERE, name)}


def go_cache(environment: Mapping[str, str]) -> Path:
    usual = users_home(environment) / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    return Path(environment.get("GOCACHE") or Path(environment.get("XDG_CACHE_HOME") or usual, "go-build"))


def borrow_go_cache(own: Path, users: Path) -> None:
    """Go must write to its cache, and an empty one costs a build of the standard library. Outputs never change."""
    for entry in users.glob("??/*"):
        target = own / entry.parent.name / entry.name
        with suppress(OSError):
            target.parent.mkdir(parents=True, exist_ok=True)
            if entry.name.endswith("-d"):
                target.symlink_to(entry)
            else:
                shutil.copyfile(entry, target)
