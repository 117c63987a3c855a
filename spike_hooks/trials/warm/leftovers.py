"""What a fork leaves in the folders that it shares with the next."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from spike_hooks.checkout.disposable import remove_folder
from spike_hooks.checkout.packages import NODE_MODULES
from spike_hooks.trials.bytecode import PYCACHE

_Stamp = tuple[int, ...]


class Contents:
    """What some folders hold now."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._stamps = dict(self._entries())

    def lacks_any_of(self, earlier: "Contents") -> bool:
        return not self._stamps.keys() >= earlier._stamps.keys()

    def restore(self) -> bool:
        """Remove what has been added. False if something was changed or removed, which we cannot undo."""
        kept = {}
        for path, stamp in self._entries():
            if path in self._stamps:
                kept[path] = stamp
            else:
                remove_folder(Path(path))
        return kept == self._stamps

    def _entries(self) -> Iterator[tuple[str, _Stamp]]:
        folders = [str(folder) for folder in self._folders]
        while folders:
            with suppress(OSError):
                for entry in list(os.scandir(folders.pop())):
                    if entry.name in (PYCACHE, NODE_MODULES):
                        continue
                    status = entry.stat(follow_symlinks=False)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                        yield entry.path, (status.st_ino,)
                    else:
                        yield entry.path, (status.st_ino, status.st_size, status.st_ctime_ns)
