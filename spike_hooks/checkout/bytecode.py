"""Python's bytecode, carried from one run in a checkout to the next. Compiling it again can cost as much as a run."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spike_hooks.checkout.disposable import remove_folder

_CACHE = "__pycache__"


@contextmanager
def bytecode_set_aside(checkout: Path, files: Iterable[str], shelf: Path) -> Iterator[None]:
    """Take the caches beside `files` out of the checkout, then put back the entries whose source was left alone."""
    folders = {checkout / os.path.dirname(path) for path in files if path.endswith(".py")}
    shelved = {shelf / str(number): folder for number, folder in enumerate(folders)}
    shelf.mkdir()
    for place, folder in shelved.items():
        if _is_real_folder(folder / _CACHE):
            with suppress(OSError):
                (folder / _CACHE).rename(place)
    yield
    for place, folder in shelved.items():
        if _is_real_folder(folder):
            with suppress(OSError):
                _drop_stale(place, folder)
                place.rename(folder / _CACHE)
    remove_folder(shelf)


def _is_real_folder(folder: Path) -> bool:
    return folder.is_dir() and folder.resolve() == folder


def _drop_stale(cache: Path, folder: Path) -> None:
    # Python compares whole seconds and sizes, which a one-character fix can leave the same.
    for compiled in cache.iterdir():
        source = folder / f"{compiled.name.partition('.')[0]}.py"
        if source.is_symlink() or not source.exists() or source.stat().st_ctime_ns >= compiled.stat().st_mtime_ns:
            compiled.unlink()
