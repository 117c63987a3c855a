"""Installed JavaScript packages in a checkout: a true copy, whose workspace packages are the checkout's own.

Links or hard links would let a test write into the user's packages. Copying takes seconds, so a large copy is kept
for the next checkout, which compares each file's status on both sides and copies only those that differ.
"""

import json
import marshal
import os
import re
import shutil
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from hashlib import blake2b
from pathlib import Path
from typing import Any

from spike_hooks.checkout.disposable import is_real_folder, remove_folder
from spike_hooks.store.files import is_private

NODE_MODULES = "node_modules"
TOOL_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", "__pycache__")
FEWEST_FILES_KEPT = 1000
_MOST_COPIES_KEPT = 4
_KEPT_SECONDS = 24 * 3600
_GROUPS = ("dependencies", "devDependencies", "optionalDependencies")
_PACKAGE_NAME = re.compile(r"(@[\w.-]+/)?\w[\w.-]*")
_LOCAL_PROTOCOLS = ("file:", "link:", "portal:")

# What tells that a file and its copy are as they were. No program can set a change time.
_Status = tuple[int, int, int, int]


def link_destination(link: Path, homes: Sequence[Path], checkout: Path) -> Path:
    """Where the checkout's copy of a link of the user's must lead. The link lies in the first of `homes`."""
    as_written = Path(os.path.normpath(link.parent / os.readlink(link)))
    resolved = Path(os.path.realpath(link))
    for destination, home in ((as_written, homes[0]), *((resolved, home) for home in homes)):
        if destination.is_relative_to(home):
            path = destination.relative_to(home)
            if home == homes[0] or NODE_MODULES not in path.parts:
                return checkout / path
    return resolved


class PackageCopy:
    """Makes `target` equal to the user's folder `source`, whatever `target` held before."""

    def __init__(self, source: Path, target: Path, homes: Sequence[Path], checkout: Path) -> None:
        self._source = source
        self._target = target
        self._homes = homes
        self._checkout = checkout
        self._known: dict[str, _Status] = {}
        self._files: dict[str, _Status] = {}
        self.outside: set[Path] = set()  # where links lead that leave the checkout

    @contextmanager
    def in_place(self, temporary_root: Path) -> Iterator[None]:
        """Make the copy from one that was kept, if there is one, and keep it afterwards if it is large."""
        kept_copies = temporary_root / f"spike-packages-{os.getuid()}"
        name = blake2b(os.fsencode(self._source.resolve()), digest_size=8).hexdigest()
        holder = self._checkout.parent.parent / f"{name}-{os.urandom(4).hex()}"
        for kept in kept_copies.glob(f"{name}-*") if kept_copies.exists() and is_private(kept_copies) else ():
            with suppress(OSError, ValueError, EOFError):  # Another checkout took it first.
                kept.rename(holder)
                self._known = marshal.loads((holder / "status").read_bytes())
                (holder / "files").rename(self._target)
                break
        try:
            self._update()
        except OSError:
            remove_folder(self._target)
            self._update()
        try:
            yield
        finally:
            if len(self._files) >= FEWEST_FILES_KEPT and is_real_folder(self._target):
                with suppress(OSError):
                    self._keep(holder, kept_copies)

    def _keep(self, holder: Path, kept_copies: Path) -> None:
        holder.mkdir(exist_ok=True)
        (holder / "status").write_bytes(marshal.dumps(self._files))
        self._target.rename(holder / "files")
        kept_copies.mkdir(mode=0o700, exist_ok=True)
        if is_private(kept_copies):
            holder.rename(kept_copies / holder.name)
            copies = sorted(((copy.stat().st_mtime, copy) for copy in kept_copies.iterdir()), reverse=True)
            for number, (last_used, copy) in enumerate(copies):
                if number >= _MOST_COPIES_KEPT or time.time() - last_used > _KEPT_SECONDS:
                    remove_folder(copy.rename(holder.with_name(f"old-{copy.name}")))

    def _update(self) -> None:
        self._files = {}
        self._target.mkdir(exist_ok=True)
        self._update_folder("")

    def _update_folder(self, folder: str) -> None:
        # Paths are strings here, since pathlib would double the time.
        target = f"{self._target}{folder}"
        if stat.S_IMODE(os.lstat(target).st_mode) != 0o755:
            os.chmod(target, 0o755)
        present = {entry.name: entry for entry in os.scandir(target)}
        for entry in os.scandir(f"{self._source}{folder}"):
            path, copy = f"{folder}/{entry.name}", present.get(entry.name)
            if entry.is_symlink():
                self._update_link(entry, path, copy)
            elif entry.is_file():
                self._update_file(entry, path, copy)
            elif entry.is_dir() and not (entry.name in TOOL_CACHES and folder == ""):
                if not (copy and copy.is_dir(follow_symlinks=False)):
                    os.mkdir(self._vacated(path, copy))
                self._update_folder(path)
            else:
                continue
            present.pop(entry.name, None)
        for stray in present.values():
            remove_folder(Path(stray.path))

    def _vacated(self, path: str, copy: os.DirEntry[str] | None) -> str:
        if copy:
            remove_folder(Path(copy.path))
        return f"{self._target}{path}"

    def _update_file(self, entry: os.DirEntry[str], path: str, copy: os.DirEntry[str] | None) -> None:
        original = entry.stat()
        if "/.bin/" in path:
            # pnpm's launchers name the user's packages by their absolute paths.
            script = Path(entry.path).read_bytes().replace(bytes(self._homes[0]) + b"/", bytes(self._checkout) + b"/")
            with open(os.open(self._vacated(path, copy), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755), "wb") as file:
                file.write(script)
            return
        status = _status(original, copy.stat(follow_symlinks=False)) if copy else None
        if status is None or status != self._known.get(path):
            target = self._vacated(path, copy)
            shutil.copyfile(entry.path, target)
            os.chmod(target, stat.S_IMODE(original.st_mode))
            os.utime(target, ns=(original.st_atime_ns, original.st_mtime_ns))
            status = _status(original, os.lstat(target))
        self._files[path] = status

    def _update_link(self, entry: os.DirEntry[str], path: str, copy: os.DirEntry[str] | None) -> None:
        wanted = os.readlink(entry)
        if os.path.normpath(os.path.join(os.path.dirname(path[1:]), wanted)).startswith(("..", "/")):
            destination = link_destination(Path(entry.path), self._homes, self._checkout)
            self.outside.update([] if destination.is_relative_to(self._checkout) else [destination])
            wanted = str(destination)
        if not (copy and copy.is_symlink() and os.readlink(copy) == wanted):
            os.symlink(wanted, self._vacated(path, copy))


def _status(original: os.stat_result, copy: os.stat_result) -> _Status:
    return original.st_ino, original.st_ctime_ns, copy.st_ino, copy.st_ctime_ns


def link_workspace_packages(checkout: Path, manifest_paths: Iterable[str]) -> None:
    """Link each dependency that is a folder of the project to that folder.

    The user's install may hold a copy of it (`file:`, pnpm's injected packages), or predate its arrival or its move.
    """
    manifests = {(checkout / path).parent: _read_manifest(checkout / path) for path in manifest_paths}
    by_name: dict[str, Path] = {}
    for folder in sorted(manifests, key=lambda folder: len(folder.parts), reverse=True):
        by_name[str(manifests[folder].get("name"))] = folder
    for folder, manifest in manifests.items():
        members = manifest.get("workspaces")
        patterns = members.get("packages") if isinstance(members, dict) else members
        for pattern in patterns if isinstance(patterns, list) else ():
            for name, member in by_name.items():
                if fnmatch(str(member), os.path.normpath(f"{folder}/{pattern}")):
                    _link(checkout, folder, name, member, replace=False)
        groups = [group for group in map(manifest.get, _GROUPS) if isinstance(group, dict)]
        for name, wanted in (item for group in groups for item in group.items()):
            if str(wanted).startswith(_LOCAL_PROTOCOLS):
                _link(checkout, folder, name, Path(os.path.normpath(folder / wanted.partition(":")[2])), replace=True)
            elif re.fullmatch(r"workspace:[^@/]*", str(wanted)) and name in by_name:
                _link(checkout, folder, name, by_name[name], replace=True)


def _read_manifest(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, RecursionError):
        if is_real_folder(path.parent) and not path.is_symlink():
            manifest = json.loads(path.read_bytes())
            return manifest if isinstance(manifest, dict) else {}
    return {}


def _link(checkout: Path, user: Path, name: str, package: Path, replace: bool) -> None:
    """Make `name` lead to `package` from the folder `user`. Only with `replace` may it hide an installed package."""
    if not (_PACKAGE_NAME.fullmatch(name) and package.is_relative_to(checkout) and os.path.isdir(package)):
        return
    places = [folder / NODE_MODULES / name for folder in (user, *user.parents) if folder.is_relative_to(checkout)]
    found = next(filter(os.path.exists, places), None)
    if found and (not replace or found.resolve() == package):
        return
    place = found or places[0]
    if place.parent.resolve().is_relative_to(checkout):
        with suppress(OSError):
            place.parent.mkdir(parents=True, exist_ok=True)
            remove_folder(place)
            place.symlink_to(package)
